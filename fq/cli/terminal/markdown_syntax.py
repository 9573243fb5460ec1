"""The Markdown that answers are read as. What could be code, a glob or a formula stays text.

So `*` and `_` alone mark nothing, a backslash escapes nothing, and `&amp;` and `List<int>` are as written.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.rules_inline import StateInline, link
from markdown_it.token import Token

_BOLD = re.compile(
    r"(?<![A-Za-z0-9*/)\]])\*\*(?![\s*/,)]|\.\w+\s)(?:`[^`]*`|[^`*]|\*(?!\*))++(?<![\s*/(])\*\*(?![A-Za-z0-9*])"
)
# Not `handlers[name](event)`.
_LINK = re.compile(r"(?<![\w)\]])\[[^\]]+\]\((?=[^\s()]*[./#][^\s()]*\))")
_TABLE_ROW = re.compile(r"^ *\|.*`.*$", re.MULTILINE)
_FENCED = re.compile(r"(^ *(?:```|~~~).*?(?:^ *(?:```|~~~)|\Z))", re.MULTILINE | re.DOTALL)


def parse(text: str) -> list[Token]:
    parts = _FENCED.split(text)
    parts[::2] = [_TABLE_ROW.sub(_with_pipes_escaped, part) for part in parts[::2]]
    return list(_with_own_numbers(_PARSER.parse("".join(parts))))


def _with_own_numbers(tokens: list[Token]) -> Iterator[Token]:
    """A list counts up from its first number, so an item with another number begins a list of its own."""
    following: dict[int, int] = {}  # the number that the next item would get, by depth
    for token in tokens:
        if token.type == "ordered_list_open":
            following.pop(token.level + 1, None)
        elif token.type == "list_item_open" and token.info:
            number = int(token.info)
            if following.get(token.level, number) != number:
                yield Token("ordered_list_close", "ol", -1)
                yield Token("ordered_list_open", "ol", 1, attrs={"start": number})
            following[token.level] = number + 1
        yield token


def _with_pipes_escaped(row: re.Match[str]) -> str:
    """A pipe in a cell's code would start another cell, and a table drops the cells that it has no column for."""
    return re.sub(r"`[^`]*`", lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), row[0])


def _bold(state: StateInline, silent: bool) -> bool:
    if not (found := _BOLD.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        outer_end = state.posMax
        state.push("strong_open", "strong", 1)
        state.pos, state.posMax = found.start() + 2, found.end() - 2
        state.md.inline.tokenize(state)
        state.push("strong_close", "strong", -1)
        state.posMax = outer_end
    state.pos = found.end()
    return True


def _link(state: StateInline, silent: bool) -> bool:
    return bool(_LINK.match(state.src, state.pos)) and link(state, silent)


def _quote(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Not `>>> 1 + 1` or `>= 3`."""
    start = state.bMarks[first] + state.tShift[first]
    return state.src[start : start + 2] in ("> ", ">\n") and blockquote(state, first, last, silent)


_PARSER = MarkdownIt(options_update={"html": False}).enable("table").disable(["escape", "entity", "image", "reference"])
_PARSER.inline.ruler.at("emphasis", _bold)
_PARSER.inline.ruler.at("link", _link)
_PARSER.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
