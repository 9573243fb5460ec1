"""The client, and a handle on one run."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, Self

from fq.client.link import NotRunning
from fq.client.stream import Stream
from fq.core.paths import state_dir
from fq.protocol import changes, runs, schedules
from fq.protocol.events import Event, PendingApproval, Scope
from fq.protocol.frames import Frame, R, Remark, Request
from fq.protocol.records import to_json
from fq.protocol.runs import AnswerReceipt, Outcome, RunSummary, Status
from fq.protocol.schedules import ScheduleInfo
from fq.protocol.service import GetStatus, ServiceStatus
from fq.protocol.wire import ClientContext
from fq.protocol.workflows import ListWorkflows, RunWorkflow, WorkflowInfo

# True or False says yes or no. Text is the reply to a question, or else the reason for a no. None leaves it waiting.
Decision = bool | str | None
Path = str | os.PathLike[str]
Setting = str | bool | float | Sequence[str] | None
# The umask can be read only by setting it. Two threads at once could leave the wrong one behind.
_reading_umask = threading.Lock()


class Client:
    """It holds no connection, so threads can share it and it needs no closing."""

    def __init__(
        self,
        cwd: Path = ".",
        env: Mapping[str, str] | None = None,
        *,
        mcp_servers: Sequence[Mapping[str, object]] = (),
        on_remark: Callable[[Remark], object] = lambda remark: None,
    ) -> None:
        """Runs work in `cwd` with `env`. `on_remark` is told of what is no part of a run, such as a delay."""
        variables = dict(os.environ if env is None else env)
        if variables.get("FQ_HOME"):
            variables["FQ_HOME"] = os.path.dirname(state_dir(variables))
        try:
            folder = os.path.realpath(cwd)
        except FileNotFoundError:  # only a request that needs it is refused
            folder = ""
        with _reading_umask:
            os.umask(umask := os.umask(0o077))
        self.context = ClientContext(cwd=folder, env=variables, umask=umask, mcp_servers=mcp_servers)
        self.on_remark = on_remark

    def using(self, **settings: Setting) -> Self:
        """A copy whose requests have these settings. None, or empty text, changes nothing."""
        other = object.__new__(type(self))
        given = {
            name: value if isinstance(value, str) else to_json(value)
            for name, value in settings.items()
            if value not in (None, "")
        }
        other.context = self.context.replace(settings={**self.context.settings, **given})
        other.on_remark = self.on_remark
        return other

    def ask(
        self,
        prompt: str,
        *,
        mode: str | None = None,
        model: str | None = None,
        approval: str | None = None,
        session: str | None = None,
        attachments: Mapping[str, bytes | str] | None = None,
        schema: Mapping[str, object] | None = None,
        ephemeral: bool = False,
        worktree: bool = False,
    ) -> "RunHandle":
        """Returns once the run is stored. `attachments` are images, text or data, by file name.

        With a JSON Schema, the outcome's `value` is the parsed answer. An ephemeral run outlasts its end by a minute.
        With `worktree`, the session works on a branch and checkout of its own, until the handle's `merge`.
        """
        request = runs.Ask(
            prompt=prompt,
            session=session or "",
            attachments={
                name: data.encode() if isinstance(data, str) else data for name, data in (attachments or {}).items()
            },
            schema=schema,
            ephemeral=ephemeral,
            worktree=worktree,
        )
        chosen = self.using(default_mode=mode, default_model=model, approval_policy=approval)
        return RunHandle(self, chosen.send(request).run)

    def analyze(
        self,
        files: Sequence[Path],
        *,
        question: str = "",
        model: str | None = None,
        no_model: bool = False,
        exhaustive: bool = False,
        baseline: Sequence[Path] = (),
        options: Mapping[str, object] | None = None,
    ) -> "RunHandle":
        """`options` are for loading, such as {"delimiter": ";"}."""
        request = runs.Analyze(
            files=_names(files),
            question=question,
            no_model=no_model,
            exhaustive=exhaustive,
            baseline=_names(baseline),
            options=options or {},
        )
        return RunHandle(self, self.using(default_model=model).send(request).run)

    def run_workflow(
        self,
        name: str,
        inputs: Mapping[str, str] | None = None,
        *,
        model: str | None = None,
        approval: str | None = None,
        session: str | None = None,
        worktree: bool = False,
    ) -> "RunHandle":
        """Returns once the run is stored. A wrong file or input raises, and nothing runs."""
        request = RunWorkflow(name=name, inputs=inputs or {}, session=session or "", worktree=worktree)
        return RunHandle(self, self.using(default_model=model, approval_policy=approval).send(request).run)

    def workflows(self) -> list[WorkflowInfo]:
        return self.send(ListWorkflows())

    def worktrees(self) -> list[changes.WorktreeInfo]:
        """Those on this machine, oldest first."""
        return self.send(changes.ListWorktrees())

    def run(self, run_id: str) -> "RunHandle":
        return RunHandle(self, self.send(runs.GetRun(run=run_id)).id)

    def runs(self, *, status: Status | None = None, limit: int = 250) -> list[RunSummary]:
        """Of all projects, newest first. A `limit` of 0 gives all."""
        return list(self.send(runs.ListRuns(limit=limit, status=status)).runs)

    def watch(self) -> Iterator[RunSummary]:
        """Each unfinished run, and then any run whenever its status or its approval changes. It does not end."""
        frames = self.frames(self.stream(runs.Watch(since=time.time())))
        return (frame.run for frame in frames if isinstance(frame, runs.RunChanged))

    def approvals(self) -> list[PendingApproval]:
        """Of all projects, oldest first."""
        return self.send(runs.ListApprovals())

    def approve(self, approval_id: str, *, scope: Scope = "once", command: str = "", reply: str = "") -> AnswerReceipt:
        """`command` runs in place of the one that was shown. `reply` answers a question."""
        answer = runs.AnswerApproval(approval=approval_id, approved=True, scope=scope, command=command, text=reply)
        return self.send(answer)

    def deny(self, approval_id: str, reason: str = "") -> AnswerReceipt:
        return self.send(runs.AnswerApproval(approval=approval_id, approved=False, text=reason))

    def add_schedule(
        self,
        cron: str,
        prompt: str = "",
        *,
        workflow: str = "",
        inputs: Mapping[str, str] | None = None,
        timezone: str = "",
        worktree: bool = False,
        mode: str | None = None,
        model: str | None = None,
        approval: str | None = None,
    ) -> ScheduleInfo:
        """Run a prompt, or a workflow, at these times, in this client's directory and environment."""
        request = schedules.AddSchedule(
            cron=cron, prompt=prompt, workflow=workflow, inputs=inputs or {}, timezone=timezone, worktree=worktree
        )
        return self.using(default_mode=mode, default_model=model, approval_policy=approval).send(request)

    def schedules(self) -> list[ScheduleInfo]:
        """Of all projects, oldest first."""
        return self.send(schedules.ListSchedules())

    def pause_schedule(self, schedule_id: str) -> ScheduleInfo:
        return self.send(schedules.PauseSchedule(id=schedule_id))

    def resume_schedule(self, schedule_id: str, *, new_environment: bool = False) -> ScheduleInfo:
        """`new_environment` replaces its variables and keys with this client's."""
        return self.send(schedules.ResumeSchedule(id=schedule_id, new_environment=new_environment))

    def remove_schedule(self, schedule_id: str) -> None:
        self.send(schedules.RemoveSchedule(id=schedule_id))

    def run_schedule(self, schedule_id: str) -> "RunHandle":
        """Start its run now, as a tick would."""
        return RunHandle(self, self.send(schedules.RunSchedule(id=schedule_id)).run)

    def status(self) -> ServiceStatus:
        """It starts no service."""
        try:
            return self.result(Stream(self.context, GetStatus(), start=False))
        except NotRunning:
            return ServiceStatus(pid=None)

    def stop_service(self) -> bool:
        """False if it was not running. Its runs go on when it next starts."""
        from fq.client.stopping import stop_service

        return stop_service(self.context, self.on_remark)

    def send(self, request: Request[R]) -> R:
        """Any request of `fq.protocol`."""
        return self.result(self.stream(request))

    def stream(self, request: Request[R]) -> Stream[R]:
        return Stream(self.context, request)

    def frames(self, stream: Stream[R], timeout: float | None = None) -> Iterator[Frame]:
        for frame in stream.frames(timeout):
            if isinstance(frame, Remark):
                self.on_remark(frame)
            yield frame

    def result(self, stream: Stream[R], timeout: float | None = None) -> R:
        for _ in self.frames(stream, timeout):
            pass
        return stream.result


class RunHandle:
    """The run goes on whether or not this is kept."""

    def __init__(self, client: Client, run_id: str) -> None:
        self.client, self.id = client, run_id

    def __repr__(self) -> str:
        return f"RunHandle({self.id!r})"

    def events(self, after: int = 0, *, until: Literal["pause", "end"] = "pause") -> Iterator[Event]:
        """From the one after `after`, until the run ends or waits for a person. An answer given meanwhile counts."""
        frames = self.client.frames(self.client.stream(self.following(after, until)))
        return (frame for frame in frames if isinstance(frame, Event))

    def wait(
        self, on_approval: Callable[[PendingApproval], Decision] | None = None, *, timeout: float | None = None
    ) -> Outcome:
        """Until the run ends, or waits for an answer that `on_approval` does not give.

        Raises `TimeoutError` if one stretch of work takes more than `timeout` seconds. The run goes on.
        """
        while True:
            outcome = self.client.result(self.client.stream(self.waiting()), timeout)
            if not (on_approval and outcome.approval and self.decide(outcome.approval, on_approval(outcome.approval))):
                return outcome

    def summary(self) -> RunSummary:
        return self.client.send(runs.GetRun(run=self.id))

    def steer(self, text: str) -> bool:
        """The model gets it at its next step. False if the run is past that."""
        return self.client.send(runs.Steer(run=self.id, text=text))

    def cancel(self) -> Status:
        """Gives the status that the run had."""
        return self.client.send(runs.Cancel(run=self.id))

    def interrupt(self) -> list[str]:
        """Cancel, but keep the reply so far and the background commands. Gives the words that the model never saw."""
        return self.client.send(runs.Interrupt(run=self.id))

    def resume(self) -> None:
        """Go on with a failed run, or give this client's keys to one that has lost its own."""
        self.client.send(runs.Resume(run=self.id))

    def report(self, format: runs.ReportFormat = "md") -> str:
        """Of a finished analysis."""
        return self.client.send(runs.GetReport(run=self.id, format=format))

    def diff(self) -> changes.RunDiff:
        """What it changed; in a worktree, all that is not merged yet."""
        return self.client.send(changes.GetDiff(run=self.id))

    def undo(self) -> changes.UndoReport:
        return self.client.send(changes.Undo(run=self.id))

    def merge(self, *, resolve: bool = False) -> changes.MergeReport:
        """Bring its worktree's work into the project. On a conflict nothing changes, and `complete` is false."""
        return self.client.send(changes.MergeWorktree(run=self.id, resolve=resolve))

    def discard(self) -> changes.Discarded:
        """Remove its worktree and branch, merged or not."""
        return self.client.send(changes.Discard(run=self.id))

    def following(self, after: int, until: Literal["pause", "end"]) -> runs.Follow:
        return runs.Follow(run=self.id, after=after, until_paused=until == "pause")

    def waiting(self) -> runs.Follow:
        return runs.Follow(run=self.id, events=False, until_paused=True)

    def decide(self, approval: PendingApproval, decision: Decision) -> bool:
        """False if it is left waiting."""
        if decision is None:
            return False
        text = decision if isinstance(decision, str) else ""
        approved = bool(text) if approval.kind == "question" else decision is True
        self.client.send(runs.AnswerApproval(approval=approval.id, approved=approved, text=text))
        return True


def _names(files: Sequence[Path]) -> list[str]:
    return [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
