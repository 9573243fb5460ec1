"""Markdown as styled lines. Code keeps its own line ends and no padding, so that it can be copied."""

import io
import re
from functools import cache
from typing import ClassVar

from rich import markdown
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme as RichTheme

from fq.cli.terminal.markdown_syntax import parse
from fq.cli.theme import Theme

_LONG_WORD = 24  # such as a URL, which may as well be folded
_VISIBLE = re.compile(r"^(?:\x1b\[[0-9;]*m| )*+.")


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).removesuffix("\n")
        text = Syntax(code, self.lexer_name, theme=self.theme, background_color="default").highlight(code)
        text.remove_suffix("\n")
        if options.max_width < console.width:  # inside a list or a quote, which crop
            text.justify, text.no_wrap, text.overflow = "default", False, "fold"
            yield text
        else:
            yield from text.render(console)
            yield Segment.line()


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [row.cells for row in [self.header and self.header.row, *(self.body.rows if self.body else [])] if row]
        words = (" ".join(cell.content.plain for cell in column).split() for column in zip(*rows, strict=True))
        if sum(min(_LONG_WORD, max(map(cell_len, column), default=0)) + 2 for column in words) > options.max_width:
            # A table would break numbers and dates in two, so each row becomes a paragraph.
            for row in rows[1:] or rows:
                pairs = zip(rows[0], row, strict=True)
                named = (Text.assemble((f"{name.content} ", "markdown.hr"), cell.content) for name, cell in pairs)
                yield Text("  ").join(named)
            return
        for table in super().__rich_console__(console, options):
            for column in getattr(table, "columns", ()):
                column.overflow = "fold"  # rich would cut a long cell
            yield table


class _Markdown(markdown.Markdown):
    elements: ClassVar = {
        **markdown.Markdown.elements,
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
        "table_open": _Table,
    }


def render(text: str, theme: Theme, width: int) -> list[str]:
    console = _console(theme, width)
    document = _Markdown("", code_theme=theme.code_style, hyperlinks=False)
    document.parsed = parse(text)
    with console.capture() as captured:
        console.print(document, crop=False, justify="default")
    lines = [line.rstrip(" ") if _VISIBLE.search(line) else "" for line in captured.get().split("\n")]
    while lines and not lines[-1]:
        lines.pop()
    return lines[next((index for index, line in enumerate(lines) if line), 0) :]


@cache
def _console(theme: Theme, width: int) -> Console:
    accent, dim = (f"color({theme.colours.get(role, 7)})" for role in ("accent", "dim"))
    styles = {f"markdown.h{level}": f"bold {accent}" if level < 3 else "bold" for level in range(1, 7)}
    styles |= dict.fromkeys(
        ("markdown.code", "markdown.item.bullet", "markdown.item.number", "markdown.link_url"), accent
    )
    styles |= dict.fromkeys(("markdown.block_quote", "markdown.hr", "markdown.table.border"), dim)
    styles |= {"markdown.table.header": "bold", "markdown.code_block": "none", "markdown.link": "none"}
    return Console(
        file=io.StringIO(),
        width=width,
        color_system="256" if theme.name else None,
        force_terminal=bool(theme.name),
        theme=RichTheme(styles),
    )
