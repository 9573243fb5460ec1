"""Showing a run where there is no terminal to draw on."""

import sys

from fq.cli import wording
from fq.cli.output import Json, say_json
from fq.cli.theme import Theme
from fq.core.text import harmless

LINE_WIDTH = 160


class View:
    """The answer alone on standard output, once it is final; progress on standard error."""

    animated = False

    def __init__(self) -> None:
        self.theme = Theme()
        self._shown_diff = ""

    def width(self) -> int:
        return LINE_WIDTH

    def lines(self, lines: list[str]) -> None:
        if lines:
            sys.stderr.write("\n".join(lines) + "\n")
            sys.stderr.flush()

    def notice(self, text: str) -> None:
        self.lines([self.theme("warn", harmless(text))])

    def event(self, event: Json) -> None:
        if event["type"] == "tool_result" and event.get("diff") == self._shown_diff:
            return  # it was just approved
        if event["type"] == "progress" and not self.animated and not event["done"] % max(1, event["total"] // 10):
            self.lines([wording.progress_bar(event["done"], event["total"], None)])
        self.lines(wording.lines_for(event, self.theme, self.width()))

    def note_shown(self, approval: Json) -> None:
        self._shown_diff = approval["diff"]

    def draw(self, typed: str = "") -> None:
        """Called when there is nothing more to read."""

    def pause(self) -> None:
        """Clear what is only for now, since something else will use the terminal."""

    def end(self, event: Json) -> None:
        if answer := event.get("answer"):
            sys.stdout.write(harmless(answer).rstrip("\n") + "\n")
            sys.stdout.flush()
        self.lines(wording.ending(event, self.theme, with_bill=False))


class JsonView(View):
    def event(self, event: Json) -> None:
        say_json(event)

    def draw(self, typed: str = "") -> None:
        sys.stdout.flush()

    def pause(self) -> None:
        sys.stdout.flush()

    def end(self, event: Json) -> None:
        self.lines(wording.ending(event, self.theme, with_bill=False))


def choose_view(as_json: bool = False) -> View:
    if as_json:
        return JsonView()
    if not sys.stdout.isatty():
        return View()
    from fq.cli.terminal.view import TerminalView

    return TerminalView()
