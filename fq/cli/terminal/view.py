"""Showing a run on a terminal: Markdown as it streams, dimmed thinking, a line for each call, and a spinner."""

import os
import re
import sys
import textwrap
import time
from contextlib import suppress

from fq.cli.connect import connect
from fq.cli.lines import ending, progress_bar
from fq.cli.steps import Steps
from fq.cli.terminal.blocks import Blocks
from fq.cli.terminal.screen import Screen, cells, wrapped
from fq.cli.theme import Theme
from fq.cli.views import View
from fq.core.errors import FqError
from fq.core.text import harmless
from fq.protocol import events
from fq.protocol.records import to_json
from fq.protocol.runs import Outcome
from fq.protocol.settings import GetSetting
from fq.wording.figures import duration

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
HINT_AFTER_SECONDS = 3
_DOING = {"text": "writing", "thinking": "thinking", "stage": "working"}
# Text with none of these reads the same as Markdown, which saves loading the renderer for a short answer.
_MARKUP = re.compile(r"[*_`#>|~\[\\&<\t]|^\s*(?:[-+=]|\d+[.)])|^ |  $|[^\x00-\u24ff]", re.MULTILINE)


def current_theme() -> Theme:
    with suppress(FqError):  # the request that follows reports a broken config
        return Theme(connect().send(GetSetting(name="theme")))
    return Theme("dark")


class TerminalView(View):
    animated = True

    def __init__(self, theme: Theme | None = None, debug: bool = False) -> None:
        super().__init__()
        self._debug = debug
        self.theme = theme or current_theme()
        self._screen = Screen(sys.stdout.fileno())
        self._steps = Steps(redraws=self._screen.redraws)
        self._settled: list[str] = []
        self._blocks, self._kind = Blocks(), "text"
        self._tail: tuple[str, list[str]] = ("", [])
        self._needs_gap = self._interrupted = False
        self._reply: list[str] = []
        self._last_reply = ""
        self._doing, self._since = "waiting", time.monotonic()
        self._progress: list[events.ProgressEvent] = []  # the first and the latest
        self._answer_is_output = False

    def width(self) -> int:
        return self._screen.size()[0]

    def lines(self, lines: list[str]) -> None:
        if not os.isatty(2):
            super().lines([re.sub(r"\x1b\[[0-9;]*m", "", line) for line in lines])
        elif lines:
            self._end_text()
            self._screen.update([*self._settled, *(wrapped(line, self.width()) for line in lines)])
            self._settled, self._needs_gap = [], True

    def event(self, event: events.Event) -> None:
        match event:
            case events.TextEvent() | events.ThinkingEvent():
                self._add_text(event.type, event.text)
            case events.RetryEvent():
                self._blocks, self._reply = Blocks(), []
            case events.ReplyEvent():
                self._end_text()
                self._last_reply, self._reply = "".join(self._reply), []
            case events.ProgressEvent():
                self._progress = [*self._progress[:1], event]
            case events.StepEvent(status="done") if event.text:
                self._answer_is_output = event.kind == "shell"
            case events.CancelledEvent():
                self._interrupted = event.interrupted
        if self._debug and not isinstance(event, events.TextEvent | events.ThinkingEvent):
            self.lines([self.theme("dim", to_json(event))])
        super().event(event)
        if (doing := _DOING.get(event.type, "running" if self._steps.running else "waiting")) != self._doing:
            self._doing, self._since = doing, time.monotonic()

    def draw(self, typed: list[str], *, escapes: bool) -> None:
        tail = self._blocks.tail()
        if tail[0] != self._tail[0]:
            self._tail = tail[0], self._render(*tail)
        live = [*self._tail[1], *self._steps.live(self.theme, self.width()), self._status(escapes), *typed]
        self._screen.update(self._settled, live)
        self._settled = []

    def pause(self) -> None:
        self._end_text()
        self.hide()

    def hide(self) -> None:
        self._screen.update(self._settled)
        self._settled = []

    def close(self) -> None:
        self.lines(self._steps.cut_short(self.theme, self.width()))
        self.pause()

    def end(self, outcome: Outcome) -> None:
        if self._answer_is_output and outcome.answer:  # which is not Markdown
            self.pause()
            self._screen.update(["", *harmless(outcome.answer).split("\n")])
        elif outcome.answer.strip() not in ("", self._last_reply.strip()):
            self._add_text("text", outcome.answer)
        self.pause()
        last = ending(outcome, self.theme, with_bill=True, resumable=self.resumable, interrupted=self._interrupted)
        self.lines(["", *last] if last and self._needs_gap else last)

    def show_document(self, markdown: str) -> None:
        self._add_text("text", markdown)
        self.pause()

    def _add_text(self, kind: str, text: str) -> None:
        if kind != self._kind:
            self._end_text()
            self._kind = kind
        if kind == "text":
            self._reply.append(text)
        for piece in self._blocks.add(harmless(text)):
            self._settle(*piece)

    def _end_text(self) -> None:
        self._settle(*self._blocks.tail())
        self._blocks = Blocks()

    def _settle(self, text: str, continues: bool) -> None:
        if lines := self._render(text, continues):
            self._settled += lines
            self._needs_gap, self._tail = True, ("", [])

    def _render(self, text: str, continues: bool) -> list[str]:
        if not text.strip():
            return []
        if self._kind == "thinking":
            wrapped = (
                part for line in text.strip().split("\n") for part in textwrap.wrap(line, self.width() - 1) or [""]
            )
            lines = [self.theme("dim", line) for line in wrapped]
        elif _MARKUP.search(text):
            from fq.cli.terminal.markdown import render

            lines = render(text, self.theme, self.width() - 1)
        else:
            lines = textwrap.wrap(text.strip(), self.width() - 1, break_on_hyphens=False)
        return ["", *lines] if lines and self._needs_gap and not continues else lines

    def _status(self, escapes: bool) -> str:
        waited = time.monotonic() - self._since
        text = f"{self._doing} {duration(waited)}" if waited > 1 else self._doing
        if self._progress:
            first, last = self._progress[0], self._progress[-1]
            done, spent = last.done - first.done, last.at - first.at
            left = spent / done * (last.total - last.done) if done > 0 else None
            text = progress_bar(last.done, last.total, left)
        hint = " · Esc interrupts" * escapes + " · Ctrl-\\ detaches"
        if waited > HINT_AFTER_SECONDS and cells(text + hint) + 3 < self.width():
            text += hint
        return f"{self.theme('accent', SPINNER[int(time.monotonic() * 12) % len(SPINNER)])} {self.theme('dim', text)}"
