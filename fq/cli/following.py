"""Showing a run to its end, with its approvals and the user's keys."""

import select
import signal
import sys
from contextlib import ExitStack, closing, suppress
from typing import cast

from fq.cli.lines import approval_lines, other_project_lines
from fq.cli.terminal.controls import Controls, Typing
from fq.cli.views import JsonView, View
from fq.client import Client
from fq.client.stream import Stream
from fq.core.errors import EXIT_CANCELLED, EXIT_FAILED, EXIT_WAITING, FqError
from fq.protocol.events import Event, QueuedEvent
from fq.protocol.frames import Frame, Remark
from fq.protocol.runs import Cancel, Follow, Interrupt, Outcome, Paused, PolicyName, SetPolicy, StartRun, Unpaused
from fq.protocol.wire import new_id
from fq.wording.advice import how_to_answer, with_advice

FRAME_SECONDS = 0.08
STILL_SECONDS = 0.25  # with nothing to animate, how soon Ctrl-Z takes effect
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
    def __init__(self, client: Client, view: View, *, cancels: bool = True, typing: Typing | None = None) -> None:
        """`cancels`: whether Ctrl-C cancels the run, or only detaches."""
        self.client, self.view = client.using(), view
        self.client.on_remark = self._on_frame
        self.run_id = ""
        self.queued: QueuedEvent | None = None
        self._cancels, self.typing = cancels, typing or Typing()
        self.has_plan = self._stored = self._escaped = False

    def start(self, request: StartRun) -> int:
        """Submit a run and follow it. Gives the exit code."""
        request = request.replace(key=request.key or new_id(), follow=True)
        return self.show(request.key, self.client.stream(request))

    def follow(self, run_id: str, after: int = 0) -> int:
        self._stored = True
        return self.show(run_id, self.client.stream(Follow(run=run_id, after=after)))

    def show(self, run_id: str, stream: Stream[Outcome]) -> int:
        self.run_id = run_id
        with ExitStack() as stack, closing(stream):
            self._controls = stack.enter_context(Controls(self.client, self.view, self.run_id, self.typing))
            stack.callback(signal.signal, signal.SIGQUIT, signal.signal(signal.SIGQUIT, _detach))
            try:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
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
                self._stop_showing()
        self.view.end(stream.result)
        self.has_plan = stream.result.status == "done" and self.queued is not None and self.queued.mode == "plan"
        return EXIT_FAILED if stream.result.code == "not_verified" else _EXIT_CODES[stream.result.status]

    def _read(self, stream: Stream[Outcome]) -> None:
        controls = self._controls
        while True:
            for frame in stream.read():
                self._on_frame(frame)
            if stream.finished:
                return
            if self._stored:  # a key's request must not overtake its run
                self._act_on_keys()
            controls.draw()
            timeout = FRAME_SECONDS if self.view.animated and not controls.pause else STILL_SECONDS
            ready = select.select([*stream.descriptors, *controls.descriptors], [], [], min(stream.timeout, timeout))[0]
            if any(descriptor in ready for descriptor in controls.descriptors):
                self._on_keys()

    def _on_frame(self, frame: Frame) -> None:
        match frame:
            case Paused() if not self._controls.ask(frame):
                shown = approval_lines(frame.approval.replace(following=()), self.view.theme) if frame.approval else []
                self._leave_waiting(
                    frame, [*other_project_lines(frame.workspace, self.client.context.cwd, self.view.theme), *shown]
                )
            case Unpaused():
                self._controls.drop_question("Answered elsewhere.")
            case Event():
                self._stored, self.queued = True, frame if isinstance(frame, QueuedEvent) else self.queued
                self._controls.hide()
                self.view.event(frame)
            case Remark():
                self._controls.hide()
                self.view.notice(with_advice(frame.message, frame.code, frame.subject))

    def _on_keys(self) -> None:
        match self._controls.read():
            case "interrupt" if self._cancels or self.typing.goes_to:
                self._escaped = True
            case "later" | "interrupt" if pause := self._controls.pause:
                self._leave_waiting(pause, [])

    def _act_on_keys(self) -> None:
        if policy := self.typing.new_policy:
            self.typing.new_policy = ""
            if not self.client.send(SetPolicy(run=self.run_id, policy=cast(PolicyName, policy))):
                self._on_frame(Remark(message=f"The approval policy is {policy} from your next prompt on."))
        if self._escaped:
            self._interrupt()

    def _leave_waiting(self, pause: Paused, lines: list[str]) -> None:
        self._stop_showing()
        self.view.lines([*lines, *how_to_answer(pause, self.run_id)])
        raise Leave(EXIT_WAITING)

    def _interrupt(self) -> None:
        self._escaped = False
        self._controls.drop_question()
        self.typing.queued[:0] = self.client.send(Interrupt(run=self.run_id))

    def _on_ctrl_c(self, stream: Stream[Outcome]) -> int:
        self._stop_showing()
        if not self._cancels:
            self._say_detached()
            return EXIT_CANCELLED
        if not self._stored and stream.descriptors:  # a cancel must not overtake its run
            with suppress(FqError):
                next((frame for frame in stream.frames() if isinstance(frame, Event)), None)
        try:
            self._interrupt()  # which keeps the reply so far
            self.client.send(Cancel(run=self.run_id))
        except FqError as error:
            if error.code != "unknown_run":
                raise
        self.view.notice("Cancelled.")
        return EXIT_CANCELLED

    def _stop_showing(self) -> None:
        self._controls.drop_question()
        self.view.close()

    def _say_detached(self) -> None:
        self._stop_showing()
        self.view.notice(f"Detached. The run goes on: `fq attach {self.run_id}`.")


def _detach(*_: object) -> None:
    raise Leave(0)
