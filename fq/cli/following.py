"""Following a run to its end: through restarts of the service, approvals, and the user's keys."""

import select
import signal
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from fq.cli import wording
from fq.cli.client import Interrupted, Link, Patience, call
from fq.cli.output import Json
from fq.cli.views import View
from fq.core.errors import EXIT_CANCELLED, EXIT_FAILED, EXIT_WAITING, FqError

if TYPE_CHECKING:
    from fq.cli.terminal.asking import Question
    from fq.cli.terminal.keyboard import Keyboard

FRAME_SECONDS = 0.08
_EXIT_CODES = {"done": 0, "failed": EXIT_FAILED, "cancelled": EXIT_CANCELLED}


class Leave(Exception):
    """Stop following, with this exit code. The run goes on."""

    def __init__(self, exit_code: int) -> None:
        self.exit_code = exit_code


class Follower:
    def __init__(self, run_id: str, view: View, *, after: int = 0, cancels: bool = True, steers: bool = False) -> None:
        """`cancels`: whether Ctrl-C cancels the run, or only detaches. `steers`: typed lines go to the run."""
        self.run_id, self.view, self.after = run_id, view, after
        self.unsent = ""  # what was typed too late to steer
        self._cancels, self._steers = cancels, steers
        self._keyboard: Keyboard | None = None
        self._question: Question | None = None
        self._link: Link | None = None
        self._cleanup = ExitStack()

    def follow(self, op: str = "", **params: object) -> int:
        """`op` submits the run first. It is repeated until the run's first event shows that it was stored."""
        with self._cleanup:
            self._cleanup.callback(signal.signal, signal.SIGQUIT, signal.signal(signal.SIGQUIT, _detach))
            try:
                last = self._to_the_end(op, params)
            except KeyboardInterrupt:
                return self._on_ctrl_c(submitting=bool(op) and not self.after)
            except Leave as leave:
                if not leave.exit_code:
                    self._say_detached()
                return leave.exit_code
            finally:
                self._drop_question()
                self.view.pause()
                self.unsent += self._keyboard.typed if self._keyboard and self._steers else ""
                if self._link:
                    self._link.close()
        self.view.end(last)
        return _EXIT_CODES[last["type"]]

    def _to_the_end(self, op: str, params: Json) -> Json:
        patience = Patience(self.view.notice, f"If the run was stored it goes on: `fq attach {self.run_id}`.")
        while True:
            try:
                if op and not self.after:
                    self._link = Link(op, {**params, "run_id": self.run_id, "follow": True})
                else:
                    self._link = Link("following.follow", {"run_id": self.run_id, "after": self.after})
                if self.view.animated:
                    self._open_keyboard()
                return self._read(self._link, patience)
            except Interrupted as cause:
                if self._link:
                    self._link.close()
                self._drop_question()
                patience.wait(cause)

    def _read(self, link: Link, patience: Patience) -> Json:
        while True:
            keyboard = self._keyboard if self._question or self._steers else None
            if not self._question:
                self.view.draw(keyboard.typed if keyboard else "")
            timeout = FRAME_SECONDS if self.view.animated and not self._question else None
            sources: list[Link | Keyboard] = [link, keyboard] if keyboard else [link]
            ready = select.select(sources, [], [], timeout)[0]
            if keyboard and keyboard in ready:
                self._on_keys(keyboard)
            for frame in link.read() if link in ready else ():
                patience.reset()
                if "seq" in frame:
                    self._on_event(frame)
                elif "result" in frame:
                    last: Json = frame["result"]
                    return last
                elif "pause" in frame:
                    self._on_pause(frame["pause"])
                else:
                    self.view.notice(frame["notice"])

    def _on_event(self, event: Json) -> None:
        self.after = event["seq"]
        if self._question:
            self._question.hide()
        self.view.event(event)
        if self._question:
            self.view.pause()
            self._question.show()

    def _on_pause(self, pause: Json | None) -> None:
        if self._question and pause and pause.get("approval") == self._question.approval:
            return  # another has queued behind it
        self._drop_question("Answered elsewhere.")
        if not pause:
            return
        self.view.pause()
        if "approval" in pause and (keyboard := self._open_keyboard()):
            from fq.cli.terminal.asking import Question

            self._question = Question(pause, keyboard, self.view.theme)
            self.view.note_shown(pause["approval"])
            return
        shown = wording.approval_lines(pause["approval"], self.view.theme) if "approval" in pause else []
        self.view.lines([*shown, *wording.how_to_answer(pause, self.run_id)])
        raise Leave(EXIT_WAITING)

    def _on_keys(self, keyboard: "Keyboard") -> None:
        lines = keyboard.read()
        if not (question := self._question):
            for line in filter(str.strip, lines or []):
                if line.startswith("/") or not call("runs.steer", run_id=self.run_id, text=line):
                    self.unsent += f"{line} "
            return
        outcome = question.take(lines)
        if outcome:
            self._drop_question()
        if outcome == "later":
            self.view.lines(wording.how_to_answer(question.pause, self.run_id))
            raise Leave(EXIT_WAITING)

    def _open_keyboard(self) -> "Keyboard | None":
        if not self._keyboard:
            from fq.cli.terminal.keyboard import Keyboard

            if keyboard := Keyboard.open(reading=self._steers):
                self._keyboard = self._cleanup.enter_context(keyboard)
        return self._keyboard

    def _drop_question(self, why: str = "") -> None:
        if self._question:
            self._question.close(why)
        self._question = None

    def _on_ctrl_c(self, submitting: bool) -> int:
        self._drop_question()
        self.view.pause()
        if not self._cancels:
            self._say_detached()
            return EXIT_CANCELLED
        try:
            if submitting and self._link:  # a cancel must not overtake its run
                with suppress(Interrupted, OSError):
                    next(self._link.read(), None)
            call("runs.cancel", run_id=self.run_id)
        except FqError:
            if not submitting:
                raise
        self.view.notice("Cancelled.")
        return EXIT_CANCELLED

    def _say_detached(self) -> None:
        self.view.pause()
        self.view.notice(f"Detached. The run goes on: `fq attach {self.run_id}`.")


def _detach(*_: object) -> None:
    raise Leave(0)
