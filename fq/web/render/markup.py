"""Markdown, code and diffs as HTML. Whatever they hold stays text, and nothing is loaded from elsewhere."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Generic, Keyword, Literal, Name, String, is_token_subtype
from pygments.util import ClassNotFound

from fq.core.text import harmless

# Longer code is shown whole, but plain: a lexer takes about a millisecond for each kilobyte.
HIGHLIGHTED_CHARS = 40_000
_CLASSES = (
    (Comment, "c"),
    (Keyword, "k"),
    (Name.Tag, "k"),
    (String, "s"),
    (Generic.Inserted, "s"),
    (Generic.Deleted, "d"),
    (Literal, "n"),
    (Name.Function, "f"),
    (Name.Class, "f"),
    (Name.Builtin, "f"),
)
SECTION_CHARS = 2000
_LINK_DEFINITION = re.compile(r"^ {0,3}\[[^]:\n]+\]:", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(harmless(text)))


def sections(text: str) -> list[str]:
    """The text in parts that render alone as they would together. More text can change only the last."""
    if len(text) <= SECTION_CHARS or has_link_definition(text):
        return [text]
    *lines, _unfinished = text.split("\n")
    starts, cuts = [0, *accumulate(len(line) + 1 for line in lines)], [0]
    for token in _BLOCKS.parse(harmless(text[: starts[-1]]).replace("\r", " ")):
        line = token.map[0] if token.map and token.level == 0 else 0
        if starts[line] - cuts[-1] >= SECTION_CHARS and not lines[line - 1].strip():
            cuts.append(starts[line])
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]


def has_link_definition(text: str) -> bool:
    """It holds for the whole text, which therefore cannot be rendered in parts."""
    return bool(_LINK_DEFINITION.search(text))


def highlighted(code: str, language: str) -> Markup:
    return _spans(harmless(code), _lexer(language.lower(), False) if len(code) <= HIGHLIGHTED_CHARS else None)


@lru_cache(maxsize=64)  # the inbox shows the same diffs at each change
def diff_rows(text: str, path: str = "") -> Markup:
    """Every line of a unified diff but its file headers, with line numbers, and code in its own colours."""
    lexer = _lexer(path.rpartition("/")[2], True) if len(text) <= HIGHLIGHTED_CHARS else None
    rows = [
        f'<span class="{kind}" data-n="{number or ""}">'
        + (str(escape(line)) if kind == "hunk" else f"<b>{escape(line[:1])}</b>{_spans(line[1:], lexer)}")
        + "</span>"
        for kind, number, line in _diff_lines(harmless(text))
    ]
    return Markup("".join(rows))


def diff_size(text: str) -> tuple[int, int]:
    """Lines added and removed."""
    kinds = [kind for kind, _, _ in _diff_lines(text)]
    return kinds.count("add"), kinds.count("del")


def _diff_lines(text: str) -> Iterator[tuple[str, int, str]]:
    # A hunk's counts tell a header from a removed line that starts with two dashes.
    old = new = old_left = new_left = 0
    for line in text.removesuffix("\n").split("\n"):
        if (old_left > 0 or new_left > 0) and line[:1] in ("+", "-", " ", ""):
            kind = {"+": "add", "-": "del"}.get(line[:1], "same")
            yield kind, old if kind == "del" else new, line
            old, old_left = (old, old_left) if kind == "add" else (old + 1, old_left - 1)
            new, new_left = (new, new_left) if kind == "del" else (new + 1, new_left - 1)
        elif hunk := _HUNK.match(line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            yield "hunk", 0, line
        elif not line.startswith(("--- ", "+++ ", "diff --git ")):
            yield "hunk", 0, line


@lru_cache(maxsize=256)
def _lexer(name: str, is_file: bool) -> Lexer | None:
    try:
        return (get_lexer_for_filename if is_file else get_lexer_by_name)(name, stripnl=False) if name else None
    except ClassNotFound:
        return None


@lru_cache(maxsize=32)  # the finished code of a reply that is still growing
def _spans(code: str, lexer: Lexer | None) -> Markup:
    tokens = list(lexer.get_tokens(code + "\n")) if lexer else []
    # What is approved must be what is shown, and a lexer may drop or change characters.
    if "".join(text for _, text in tokens) != code + "\n":
        return escape(code)
    parts = []
    for number, (kind, text) in enumerate(tokens, 1):
        shown = escape(text[:-1] if number == len(tokens) else text)
        name = _class_of(kind)
        parts.append(f'<span class="t{name}">{shown}</span>' if name and shown else shown)
    return Markup("".join(parts))


@cache
def _class_of(kind: Any) -> str:
    return next((name for family, name in _CLASSES if is_token_subtype(kind, family)), "")


def _code(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    language = next(iter(tokens[index].info.split()), "")
    code = highlighted(tokens[index].content.removesuffix("\n"), language)
    bar = f'<div class="bar"><span>{escape(language)}</span><button type="button" data-copy>Copy</button></div>'
    return f'<div class="code">{bar}<pre tabindex="0"><code>{code}</code></pre></div>'


def _link(address: object) -> str:
    if not re.match(r"(?i)https?://|mailto:", str(address)):
        return "<a>"
    return f'<a href="{escape(address)}" title="{escape(address)}" target="_blank" rel="noopener noreferrer">'


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    """As a link, since loading it would send its address, and whatever a model put in that, to a stranger."""
    return f"{_link(tokens[index].attrGet('src'))}[image: {escape(tokens[index].content)}]</a>"


def _cell(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    side = str(tokens[index].attrGet("style") or "").removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{escape(side)}">'


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    rules = {
        "fence": _code,
        "code_block": _code,
        "image": _image,
        "th_open": _cell,
        "td_open": _cell,
        "link_open": lambda renderer, tokens, index, *_: _link(tokens[index].attrGet("href")),
        "table_open": lambda *_: '<div class="scroll" tabindex="0"><table>',
        "table_close": lambda *_: "</table></div>",
    }
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser


_MARKDOWN = _parser()
_BLOCKS = _parser().disable("inline")
