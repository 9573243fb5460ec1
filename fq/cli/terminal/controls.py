"""The keys during a run: Esc, words for the model, answers to approvals, and Ctrl-Z."""

import os
import re
import signal
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from fq.cli.terminal.keyboard import ESCAPE, SHIFT_TAB, Keyboard
from fq.cli.views import View
from fq.client import Client, UsageError
from fq.core.text import harmless, one_line
from fq.protocol.runs import Paused, Steer

if TYPE_CHECKING:
    from prompt_toolkit.completion import Completer

    from fq.cli.terminal.asking import Question
    from fq.cli.terminal.editor import LineEditor

_FINISH_FIRST = "Enter ends the line that you were typing, and Ctrl-U clears it. Then you can answer."


class Typing:
    """What is typed during a run, and where it goes. By default it is left unread, for the shell."""

    def __init__(self, goes_to: Literal["", "shell", "run"] = "") -> None:
        self.goes_to = goes_to
        self.completer: Completer | None = None
        self.ahead = ""  # keys for the shell
        self.queued: list[str] = []  # commands, and words that came too late to steer
        self.draft = ""
        self.new_policy = ""  # until the run has been told of it

    def take_command(self, line: str) -> bool:
        """False if the line is for the model."""
        return False

    def next_policy(self) -> None:
        """Shift-Tab was pressed."""


class Controls:
    def __init__(self, client: Client, view: View, run_id: str, typing: Typing) -> None:
        self._client, self._view, self._run_id, self._typing = client, view, run_id, typing
        self.pause: Paused | None = None
        self._keyboard: Keyboard | None = None
        self._question: Question | None = None
        self._one_by_one: set[str] = set()
        self._signalled = 0

    def __enter__(self) -> "Controls":
        self._handlers = {number: signal.signal(number, self._on_signal) for number in (signal.SIGTSTP, signal.SIGCONT)}
        return self

    def __exit__(self, *_: object) -> None:
        self._release()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._typing.draft = self._draft_text

    @property
    def descriptors(self) -> list[int]:
        return [self._keyboard.fileno()] if self._keyboard and self._keyboard.reading else []

    def ask(self, pause: Paused) -> bool:
        """False if there is no terminal to ask on."""
        if self.pause and self.pause.approval == pause.approval:
            return True  # told again, after a reconnect
        self.drop_question("Answered elsewhere.")
        self.pause = pause if pause.approval and self._open_keyboard() else None
        return bool(self.pause)

    def drop_question(self, why: str = "") -> None:
        if self._question:
            self._question.close(why)
        if self._question and self._keyboard:
            self._keyboard.set_reading(bool(self._typing.goes_to))
        self._question = self.pause = None

    def hide(self) -> None:
        if self._question:
            self._question.hide()

    def draw(self) -> None:
        if self._signalled:
            self._suspend()
        keyboard = self._open_keyboard() if self._view.animated or self.pause else None
        if keyboard and self.pause and not self._question:
            self._open_question(keyboard, self.pause)
        if not self._question:
            self._view.draw(self._draft_rows(), escapes=bool(self.descriptors))
            return
        self._view.pause()
        self._question.show([self._view.theme("dim", _FINISH_FIRST), *self._draft_rows()] if self._draft_text else [])

    def read(self) -> Literal["", "interrupt", "later"]:
        assert self._keyboard
        keys = self._keyboard.read()
        if interrupts := keys.endswith(ESCAPE):
            keys = keys.rstrip(ESCAPE)
        while keys.startswith(SHIFT_TAB) and self._typing.goes_to == "run":
            keys = keys.removeprefix(SHIFT_TAB)
            self._typing.next_policy()
        if self._question and not self._draft_text:
            result = self._question.take(keys)
            if result == "later":
                return "later"
            if result:
                self.drop_question()
        elif self._question or self._typing.goes_to == "run":
            self._edit_draft(keys)
        else:
            self._typing.ahead += keys
        return "interrupt" if interrupts else ""

    @cached_property
    def _draft(self) -> "LineEditor":
        from fq.cli.terminal.editor import LineEditor

        return LineEditor(self._typing.completer)

    @property
    def _draft_text(self) -> str:
        return self._draft.text if "_draft" in vars(self) else ""

    def _draft_rows(self) -> list[str]:
        theme, width = self._view.theme, self._view.width()
        queued = [theme("dim", harmless(one_line(f"next: {line}", width - 1))) for line in self._typing.queued]
        return queued + (self._draft.rows(theme("accent", "↳ "), width) if self._draft_text else [])

    def _edit_draft(self, keys: str) -> None:
        typing = self._typing
        for line in self._draft.feed(keys):
            if not (line and line.strip()):
                continue
            if typing.goes_to != "run":
                typing.ahead += f"{line}\r"
            elif not (typing.take_command(line) or self._steer(line)):
                typing.queued.append(line)

    def _steer(self, text: str) -> bool:
        try:
            return self._client.send(Steer(run=self._run_id, text=text))
        except UsageError as error:  # a file that cannot be attached, or the run is not stored yet
            self._draft.text = text
            self.hide()
            self._view.notice(str(error))
            return True

    def _open_question(self, keyboard: Keyboard, pause: Paused) -> None:
        """What was typed before the question was there is no answer to it, nor is the rest of that line."""
        from fq.cli.terminal.asking import Question

        keyboard.set_reading(True)
        typing, early = self._typing, keyboard.read().rstrip(ESCAPE)
        if typing.goes_to != "run":
            *lines, early = re.split(r"(?<=[\r\n])", typing.ahead + early)
            typing.ahead = "".join(lines)
        if early:
            self._edit_draft(early)
        self._view.pause()
        self._question = Question(self._client, pause, keyboard.fileno(), self._view, self._one_by_one)

    def _open_keyboard(self) -> Keyboard | None:
        if not self._keyboard and (keyboard := Keyboard.open()):
            keyboard.set_reading(bool(self._typing.goes_to))
            self._keyboard = keyboard
        return self._keyboard

    def _release(self) -> None:
        """Leave the terminal as it was found. A question that is open is asked again once it is back."""
        pause = self.pause
        self.drop_question()
        self.pause = pause
        if self._keyboard:
            self._keyboard.close()
        self._keyboard = None

    def _on_signal(self, number: int, _frame: object) -> None:
        self._signalled = number

    def _suspend(self) -> None:
        """Outside the signal's handler, which may have cut into a redraw."""
        if self._signalled == signal.SIGTSTP:
            self._view.hide()
            self._release()
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, self._on_signal)
        else:
            self._release()
        self._signalled = 0
