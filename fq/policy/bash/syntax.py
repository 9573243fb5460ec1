"""A bash command line as a flat list of commands and redirections.

tree-sitter's grammar is not bash's, and it differs without reporting an error. So only plain node types count
as understood, each word is read again from its source, and the text between nodes must be blank.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from fq.policy.bash.words import Word, read_word

LONGEST_COMMAND = 200_000

_BASH = Language(tree_sitter_bash.language())
_JOINERS = {"&&", "||", ";", "|", "|&", "&"}
_SEQUENCES = {"program", "list", "pipeline", "subshell"}
_ONE_LINE = {"command", "redirected_statement", "file_redirect"}
_WORDS = {"command_name", "word", "number", "string", "raw_string", "concatenation"}
_WORD_PARTS = {"string_content", "simple_expansion", "variable_name", "special_variable_name"}
_PLAIN = _SEQUENCES | _ONE_LINE | _WORDS | _WORD_PARTS | {"variable_assignment", "file_descriptor", "comment"}
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*+")
_SPACES = re.compile(rb"(?:\\\n)*+[ \t](?:[ \t]|\\\n)*+")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_SUBSTITUTION = re.compile(rb"(?<!\\)(?:\\\\)*+(?:`|\$\()")


@dataclass
class SimpleCommand:
    """`then` holds the operators that follow it. It is `nested` inside a loop, a substitution or the like."""

    words: list[Word]
    assigned: list[str] = field(default_factory=list)
    then: list[str] = field(default_factory=list)
    nested: bool = False


@dataclass(frozen=True)
class Redirect:
    target: Word
    writes: bool


@dataclass
class Script:
    """`unclear` names the first thing that is not plain. If `opaque`, `steps` may lack commands that run."""

    steps: list[SimpleCommand | Redirect] = field(default_factory=list)
    unclear: str = ""
    opaque: bool = False
    documents: list[str] = field(default_factory=list)

    @property
    def commands(self) -> list[SimpleCommand]:
        return [step for step in self.steps if isinstance(step, SimpleCommand)]


@lru_cache(maxsize=8)
def parse(command: str) -> Script:
    """The policy, undo and the check of evidence each read a command, and share the result. Do not change it."""
    if len(command) > LONGEST_COMMAND:
        return Script(unclear=f"more than {LONGEST_COMMAND:,} characters", opaque=True)
    reader = _Reader(command.encode(errors="replace"))
    if _CONTROL.search(command):
        reader.give_up("control characters")
    return reader.read()


def syntax_tree(source: bytes) -> Node:
    return Parser(_BASH).parse(_for_the_grammar(source)).root_node


def _for_the_grammar(source: bytes) -> bytes:
    """It loses the dash of `python - <<EOF`, and fails on `<<EOF 2>&1 | tail`. Words are read from the source."""
    source = re.sub(rb"(?<= )-(?= +<<)", b"_", source)
    return re.sub(rb"""(<< ?['"]?\w+['"]? )2>&1(?= ?\|)""", rb"\1    ", source)


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.script = Script()
        self.last = SimpleCommand([])

    def read(self) -> Script:
        root = syntax_tree(self.source)
        margins = self.source[: root.start_byte] + self.source[root.end_byte :]
        if root.has_error or not _BLANK.fullmatch(margins):
            self.give_up("syntax that fq cannot read")
        pending = [(root, False)]
        while pending:
            node, nested = pending.pop()
            self.visit(node, nested)
            nested = nested or node.type not in _PLAIN
            pending += [(child, nested) for child in reversed(node.children)]
        return self.script

    def visit(self, node: Node, nested: bool) -> None:
        kind = node.type
        if not node.is_named:
            if kind in _JOINERS:
                self.last.then.append(kind)
            return
        if kind not in _PLAIN:
            self.doubt("a here-document" if "heredoc" in kind else "shell syntax: " + kind.replace("_", " "))
        if (kind in _SEQUENCES or kind in _ONE_LINE) and not self.is_spaced_as_bash_would(node):
            self.give_up("spacing that fq cannot read")
        if kind == "command" or (kind == "declaration_command" and b"=" not in (node.text or b"")):
            self.add_command(node, nested)
        elif kind == "file_redirect":
            self.add_redirect(node)
        elif kind == "heredoc_redirect":
            self.add_document(node)
        elif kind == "variable_assignment" and node.parent and node.parent.type != "command":
            self.doubt("a variable")
        elif kind in ("word", "regex", "extglob_pattern") and _SUBSTITUTION.search(node.text or b""):
            self.give_up("a substitution inside an expansion")

    def add_command(self, node: Node, nested: bool) -> None:
        self.last = SimpleCommand([], nested=nested)
        for child in node.children:
            if child.type == "variable_assignment":
                name, _, value = self.text(child).partition("=")
                self.last.assigned.append(name)
                if not read_word(value).known:
                    self.doubt("a variable")
            elif child.type == "subshell":
                self.give_up("syntax that fq cannot read")
            elif not child.type.endswith("_redirect"):
                self.last.words.append(read_word(self.text(child)))
        self.script.steps.append(self.last)

    def add_redirect(self, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        targets = [read_word(self.text(child)) for child in node.children_by_field_name("destination")]
        descriptor = node.child_by_field_name("descriptor")
        closes = operator.endswith("-")
        # The grammar takes the arguments that follow a redirection for more of its targets.
        arguments = targets if closes else targets[1:]
        if arguments or (descriptor and not self.text(descriptor).isdigit()):
            self.doubt("arguments after a redirection")
            self.last.words += arguments
        if targets and not closes and not (operator in (">&", "<&") and targets[0].text in ("0", "1", "2")):
            self.script.steps.append(Redirect(targets[0], writes=">" in operator))

    def add_document(self, node: Node) -> None:
        parts = {child.type: self.text(child) for child in node.children}
        body = parts.get("heredoc_body", "")
        self.script.documents.append(body)
        self.last.words += [read_word(self.text(child)) for child in node.children_by_field_name("argument")]
        quoted = any(mark in parts.get("heredoc_start", "") for mark in "'\"\\")
        if not quoted and _SUBSTITUTION.search(body.encode()):
            self.give_up("a substitution inside a here-document")

    def is_spaced_as_bash_would(self, node: Node) -> bool:
        position, previous = node.start_byte, None
        for child in node.children:
            gap = self.source[position : child.start_byte]
            if not _BLANK.fullmatch(gap) or (previous and not self.separates(node, previous, gap, child)):
                return False
            position, previous = child.end_byte, child
        return _BLANK.fullmatch(self.source[position : node.end_byte]) is not None

    def separates(self, parent: Node, before: Node, gap: bytes, after: Node) -> bool:
        joined = gap.replace(b"\\\n", b"")
        if after.type == "comment":
            return bool(joined)
        if parent.type in _SEQUENCES:
            if before.type == "comment" or (before.is_named and after.is_named):
                return b"\n" in joined
            return not before.is_named or b"\n" not in joined or after.type == ")"
        if gap:
            return _SPACES.fullmatch(gap) is not None
        if after.type.endswith("_redirect"):
            # Digits that touch a redirection are its descriptor, and so is {name}.
            touching = self.text(before).rpartition(" ")[2]
            return self.text(after)[:1] in "<>&" and not touching.isdigit() and not touching.endswith("}")
        return not (before.is_named and after.is_named)

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def doubt(self, what: str) -> None:
        self.script.unclear = self.script.unclear or what

    def give_up(self, what: str) -> None:
        if not self.script.opaque:
            self.script.unclear, self.script.opaque = what, True
