"""A command with its plainly set variables written out, as in `LOG=/tmp/a.log; make > $LOG`.

This is a likely reading, not a certain one. It is used only for a command that the sandbox will confine.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from fq.policy.bash.syntax import LONGEST_COMMAND, syntax_tree

# Stands for the sandbox's own $TMPDIR, where mktemp makes its files.
OWN_TEMP = "/TMPDIR"

_MOST_VARIABLES = 32
_MOST_ROUNDS = 8
_READ_TYPES = {"variable_assignment", "command_name", "simple_expansion", "expansion", "heredoc_body", "raw_string"}
_PLAIN = r"[\w./:@%+=-]"
_LITERAL = re.compile(rf"""({_PLAIN}+)|"((?:{_PLAIN}| )+)"|'((?:{_PLAIN}| )+)'""")
_MKTEMP = re.compile(r'"?\$\(mktemp(?: -[dq]| --directory| --suffix[= ][\w.]+| -d?t [\w.-]+)*\)"?')
_PRINTS_A_FACT = re.compile(r"\$\((?:date|pwd|whoami|uname|git rev-parse|git describe)(?: [\w %+:.=-]*)?\)")
_PRINTS_A_FOLDER = re.compile(r"\$\((?:pwd|npm bin|go env GO\w+|git rev-parse --show-toplevel)\)|\$PWD\b|\$\{PWD\}")
_WITH_DEFAULT = re.compile(rf"\$\{{(\w+):?-({_PLAIN}+)\}}")
_KILLS_AT_EXIT = re.compile(r'\btrap "(kill(?: -\w+)?(?: \$\w+)+(?: 2>/dev/null)?)"')
_DESTROYS = re.compile(r"\b(?:rm|unlink|truncate)\b")
_REFERENCE = re.compile(r"\$(\w+)|\$\{(\w+)(?::\?)?\}")
_SETS_ANY = re.compile(r"\b(?:eval|declare|typeset)\b|\bIFS=(?!\S* read )")


@dataclass(frozen=True)
class _Value:
    """It holds between these two offsets of the source."""

    text: str
    start: int
    end: int


def readings(command: str, home: str) -> list[str]:
    """One for each round of its longest loop over plain words. None if there is nothing to write out."""
    if "$" not in command or len(command) > LONGEST_COMMAND or _SETS_ANY.search(command):
        return []
    source = _KILLS_AT_EXIT.sub(r"trap '\1'", command)
    nodes = list(_nodes(syntax_tree(source.encode(errors="replace"))))
    rounds = (len(node.children_by_field_name("value")) for node in nodes if node.type == "for_statement")
    most = max([1, *(count for count in rounds if count <= _MOST_ROUNDS)])
    found = list(dict.fromkeys(_written_out(source, nodes, home, index) for index in range(most)))
    return [] if found == [command] else found


def _written_out(command: str, nodes: list[Node], home: str, round_index: int) -> str:
    source = command.encode(errors="replace")
    given = {"HOME": home, "TMPDIR": OWN_TEMP}
    values = {
        name: _Value(text, 0, len(source))
        for name, text in given.items()
        if _LITERAL.fullmatch(text) and not _times_set(name, command)
    }
    pieces, position, assignments = [], 0, 0
    for node in nodes:
        text = _text(node, source) if node.type in _READ_TYPES else ""
        if node.type == "for_statement" and (assignments := assignments + 1) <= _MOST_VARIABLES:
            name = _text(node.children[1], source)
            items = [_text(item, source) for item in node.children_by_field_name("value")]
            if not _DESTROYS.search(command):  # one match stands for all, unless their number is the risk
                items = [item.replace("*", "x") for item in items]
            literals = [_literal(item, values, node.start_byte) for item in items]
            if 0 < len(items) <= _MOST_ROUNDS and all(literals) and _times_set(name, command) == 1:
                values[name] = _Value(literals[round_index % len(items)], node.start_byte, node.end_byte)
        elif node.type == "command_name" and (new := _program(text, command)) != text:
            pieces += [source[position : node.start_byte], new.encode()]
            position = node.end_byte
        elif node.type == "variable_assignment" and (assignments := assignments + 1) <= _MOST_VARIABLES:
            name, _, value = text.partition("=")
            if (literal := _literal(value, values, node.start_byte)) and _times_set(name, command) == 1:
                values[name] = _Value(literal, node.end_byte, _end_of_scope(node))
        elif node.start_byte >= position and (new := _replacement(node, text, values)):
            pieces += [source[position : node.start_byte], new.encode()]
            position = node.end_byte
    return b"".join([*pieces, source[position:]]).decode(errors="replace")


def _nodes(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def _text(node: Node, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def _program(text: str, command: str) -> str:
    """A program is judged by its name, wherever it lies, and `${CC:-cc}` as `cc`."""
    default = _WITH_DEFAULT.fullmatch(text.strip('"'))
    return default[2] if default and not _times_set(default[1], command) else _PRINTS_A_FOLDER.sub(".", text)


def _replacement(node: Node, text: str, values: dict[str, _Value]) -> str:
    if node.type in ("simple_expansion", "expansion"):
        return _substituted(text, values, node.start_byte) if _REFERENCE.fullmatch(text.strip()) else ""
    if node.type == "heredoc_body":
        return _PRINTS_A_FACT.sub("x", text)
    if node.type == "raw_string" and node.parent and (node.parent.text or b"").startswith(b"trap "):
        return _substituted(text, values, node.start_byte)
    return ""


def _substituted(text: str, values: dict[str, _Value], offset: int) -> str:
    def value_of(match: re.Match[str]) -> str:
        value = values.get(match[1] or match[2])
        return value.text if value and value.start <= offset < value.end else match[0]

    return _REFERENCE.sub(value_of, text)


def _literal(value: str, values: dict[str, _Value], offset: int) -> str:
    if _MKTEMP.fullmatch(value):
        return f"{OWN_TEMP}/tmp"
    if not value.startswith("'"):
        value = _substituted(re.sub(r"^~(?=/|\Z)", "${HOME}", value), values, offset)
    match = _LITERAL.fullmatch(value)
    return match[match.lastindex or 0] if match else ""


def _times_set(name: str, command: str) -> int:
    word = rf"(?<![\w$/.-]){re.escape(name)}\b"
    by_a_builtin = rf"\b(?:read|unset|mapfile|readarray|getopts|printf -v|local) (?:[^\s;|&]+ +){{0,8}}?['\"]?{word}"
    return len(re.findall(rf"{word}(?:[+:]?=|\[)|\b(?:for|select) +{word}|{by_a_builtin}", command))


def _end_of_scope(node: Node) -> int:
    """Up to where the assignment has surely run. After `a &&`, that is the end of the `&&` chain."""
    is_conditional = is_in_list = False
    while parent := node.parent:
        before, after = (sibling.type if sibling else "" for sibling in (node.prev_sibling, node.next_sibling))
        is_export = parent.type == "declaration_command" and (parent.text or b"").startswith(b"export ")
        if parent.type == "list" and before != "||" and not (is_conditional and after == "||"):
            is_conditional, is_in_list = is_conditional or before == "&&", True
        elif is_in_list and not before and parent.type in ("redirected_statement", "pipeline"):
            pass  # the grammar puts all of `a && b 2>&1 | c` in the pipe, where bash puts only b
        elif parent.type == "program" and not is_conditional and after != "&":
            return parent.end_byte
        elif not is_export:
            break
        node = parent
    return node.end_byte
