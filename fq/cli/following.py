"""Showing a run to its end, with its approvals and the user's keys."""

import select
import signal
import sys
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from fq.cli.lines import approval_lines
from fq.cli.views import JsonView, View
from fq.client import Client
from fq.client.stream import Stream
from fq.core.errors import EXIT_CANCELLED, EXIT_FAILED, EXIT_WAITING, FqError
from fq.protocol.events import Event
from fq.protocol.frames import Frame, Remark
from fq.protocol.runs import Cancel, Follow, Outcome, Paused, StartRun, Steer, Unpaused
from fq.protocol.wire import new_id
from fq.wording.advice import how_to_answer, with_advice

if TYPE_CHECKING:
    from fq.cli.terminal.asking import Question
    from fq.cli.terminal.keyboard import Keyboard

FRAME_SECONDS = 0.08
_EXIT_CODES = {"done": 0, "failed": EXIT_FAILED, "cancelled": EXIT_CANCELLED}


def choose_view(as_json: bool = False) -> View:
    if as_json:
        return JsonView()
    if not sys.stdout.isatty():
        return View()
    from fq.cli.terminal.view import TerminalView

    return TerminalView()


class Leave(Exception):
    """Stop following, with this exit code. The run goes on."""

    def __init__(self, exit_code: int) -> None:
        self.exit_code = exit_code


class Follower:
    def __init__(self, client: Client, view: View, *, cancels: bool = True, steers: bool = False) -> None:
        """`cancels`: whether Ctrl-C cancels the run, or only detaches. `steers`: typed lines go to the run."""
        self.client, self.view = client, view
        self.run_id = ""
        self.unsent = ""  # what was typed too late to steer
        self._cancels, self._steers = cancels, steers
        self._stored = False
        self._keyboard: Keyboard | None = None
        self._question: Question | None = None
        self._cleanup = ExitStack()

    def start(self, request: StartRun) -> int:
        """Submit a run and follow it. Gives the exit code."""
        self.run_id = request.key or new_id()
        return self._show(self.client.stream(request.replace(key=self.run_id, follow=True)))

    def follow(self, run_id: str, after: int = 0) -> int:
        self.run_id, self._stored = run_id, True
        return self._show(self.client.stream(Follow(run=run_id, after=after)))

    def _show(self, stream: Stream[Outcome]) -> int:
        with self._cleanup, closing(stream):
            self._cleanup.callback(signal.signal, signal.SIGQUIT, signal.signal(signal.SIGQUIT, _detach))
            try:
                self._read(stream)
            except KeyboardInterrupt:
                return self._on_ctrl_c(stream)
            except Leave as leave:
                if not leave.exit_code:
                    self._say_detached()
                return leave.exit_code
            except FqError as error:
                if error.code in ("service_unavailable", "service_frozen"):
                    error.subject = self.run_id
                raise
            finally:
                self._drop_question()
                self.view.pause()
                self.unsent += self._keyboard.typed if self._keyboard and self._steers else ""
        self.view.end(stream.result)
        return EXIT_FAILED if stream.result.code == "not_verified" else _EXIT_CODES[stream.result.status]

    def _read(self, stream: Stream[Outcome]) -> None:
        while True:
            for frame in stream.read():
                self._on_frame(frame)
            if stream.finished:
                return
            if self.view.animated:
                self._open_keyboard()
            keyboard = self._keyboard if self._question or self._steers else None
            if not self._question:
                self.view.draw(keyboard.typed if keyboard else "")
            timeout = min(stream.timeout, FRAME_SECONDS if self.view.animated and not self._question else 1)
            sources = [*stream.descriptors, *([keyboard.fileno()] if keyboard else [])]
            ready = select.select(sources, [], [], timeout)[0]
            if keyboard and keyboard.fileno() in ready:
                self._on_keys(keyboard)

    def _on_frame(self, frame: Frame) -> None:
        if isinstance(frame, Paused):
            self._on_pause(frame)
        elif isinstance(frame, Unpaused):
            self._drop_question("Answered elsewhere.")
        else:
            if self._question:
                self._question.hide()
            if isinstance(frame, Event):
                self._stored = True
                self.view.event(frame)
            elif isinstance(frame, Remark):
                self.view.notice(with_advice(frame.message, frame.code, frame.subject))
            if self._question:
                self.view.pause()
                self._question.show()

    def _on_pause(self, pause: Paused) -> None:
        if self._question and pause.approval == self._question.approval:
            return  # told again, after a reconnect
        self._drop_question("Answered elsewhere.")
        self.view.pause()
        if pause.approval and (keyboard := self._open_keyboard()):
            from fq.cli.terminal.asking import Question

            self._question = Question(self.client, pause, keyboard, self.view.theme)
            self.view.note_shown(pause.approval)
            return
        shown = approval_lines(pause.approval, self.view.theme) if pause.approval else []
        self.view.lines([*shown, *how_to_answer(pause, self.run_id)])
        raise Leave(EXIT_WAITING)

    def _on_keys(self, keyboard: "Keyboard") -> None:
        lines = keyboard.read()
        if not (question := self._question):
            for line in filter(str.strip, lines or []):
                if line.startswith("/") or not self.client.send(Steer(run=self.run_id, text=line)):
                    self.unsent += f"{line} "
            return
        result = question.take(lines)
        if result:
            self._drop_question()
        if result == "later":
            self.view.lines(how_to_answer(question.pause, self.run_id))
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

    def _on_ctrl_c(self, stream: Stream[Outcome]) -> int:
        self._drop_question()
        self.view.pause()
        if not self._cancels:
            self._say_detached()
            return EXIT_CANCELLED
        if not self._stored and stream.descriptors:  # a cancel must not overtake its run
            with suppress(FqError):
                next((frame for frame in stream.frames() if isinstance(frame, Event)), None)
        try:
            self.client.send(Cancel(run=self.run_id))
        except FqError as error:
            if error.code != "unknown_run":
                raise
        self.view.notice("Cancelled.")
        return EXIT_CANCELLED

    def _say_detached(self) -> None:
        self.view.pause()
        self.view.notice(f"Detached. The run goes on: `fq attach {self.run_id}`.")


def _detach(*_: object) -> None:
    raise Leave(0)
