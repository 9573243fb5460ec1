"""Showing a run where there is no terminal to draw on."""

import sys

from fq.cli.lines import ending, progress_bar
from fq.cli.output import say_json
from fq.cli.steps import Steps
from fq.cli.theme import Theme
from fq.core.text import harmless
from fq.protocol.events import Event, PendingApproval, ProgressEvent
from fq.protocol.runs import Outcome

LINE_WIDTH = 160


class View:
    """The answer alone on standard output, once it is final; progress on standard error."""

    animated = False
    resumable = True  # False: the run is erased when it ends

    def __init__(self) -> None:
        self.theme = Theme()
        self._steps = Steps(redraws=False)

    def width(self) -> int:
        return LINE_WIDTH

    def lines(self, lines: list[str]) -> None:
        if lines:
            sys.stderr.write("\n".join(lines) + "\n")
            sys.stderr.flush()

    def notice(self, text: str) -> None:
        self.lines([self.theme("warn", harmless(text))])

    def event(self, event: Event) -> None:
        if isinstance(event, ProgressEvent) and not self.animated and not event.done % max(1, event.total // 10):
            self.lines([progress_bar(event.done, event.total, None)])
        self.lines(self._steps.lines(event, self.theme, self.width()))

    def note_shown(self, approval: PendingApproval) -> None:
        self._steps.shown_diffs |= {approval.diff, *(edit.diff for edit in approval.following)} - {""}

    def draw(self, typed: list[str], *, escapes: bool) -> None:
        """Called when there is nothing more to read. `escapes`: whether Esc interrupts."""

    def hide(self) -> None:
        """Erase the live lines until the next `draw`."""

    def close(self) -> None:
        """No more events will come."""
        self.pause()

    def pause(self) -> None:
        """Clear what is only for now, since something else will use the terminal."""

    def end(self, outcome: Outcome) -> None:
        if outcome.answer:
            sys.stdout.write(harmless(outcome.answer).rstrip("\n") + "\n")
            sys.stdout.flush()
        self.lines(ending(outcome, self.theme, with_bill=False, resumable=self.resumable))


class JsonView(View):
    def event(self, event: Event) -> None:
        say_json(event)

    def draw(self, typed: list[str], *, escapes: bool) -> None:
        sys.stdout.flush()

    def pause(self) -> None:
        sys.stdout.flush()

    def end(self, outcome: Outcome) -> None:
        self.lines(ending(outcome, self.theme, with_bill=False, resumable=self.resumable))
