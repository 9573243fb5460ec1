"""Snapshots around each call with an effect, for `fq diff`, `fq undo` and the verification gate."""

import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from fq.core.runs import Run, RunInput
from fq.policy.action import Action
from fq.runtime.context import session_folder
from fq.store.records import Transaction
from fq.store.table import Reader
from fq.store.tables import SEEN, SESSIONS, STEPS, Step
from fq.tools.base import ToolInvocation
from fq.workspace.snapshots.history import Snapshots
from fq.workspace.snapshots.recording import Recording

_GIT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME")


def snapshots_of_run(store: Reader, state_dir: Path, run: Run, request: RunInput, env: Mapping[str, str]) -> Snapshots:
    """An ephemeral session keeps its own, so that they go with it. A worktree outlasts its session."""
    session = None if run.worktree or request.project else SESSIONS.get(store, run.session)
    kept_in = session_folder(state_dir, run.session) if session and session.ephemeral else None
    return snapshots_of(state_dir, request.workspace, env, kept_in)


def snapshots_of(state_dir: Path, workspace: str, env: Mapping[str, str], kept_in: Path | None = None) -> Snapshots:
    return _snapshots(state_dir, workspace, kept_in, *(env.get(name, "") for name in _GIT_VARIABLES))


@lru_cache(maxsize=4)
def _snapshots(state_dir: Path, workspace: str, kept_in: Path | None, *values: str) -> Snapshots:
    env = {name: value for name, value in zip(_GIT_VARIABLES, values, strict=True) if value}
    return Snapshots(state_dir, Path(workspace), env, kept_in)


class ChangeRecorder:
    """The workspace before and after one call. The first is journalled, so that it survives the worker."""

    def __init__(self, invocation: ToolInvocation, action: Action) -> None:
        context = invocation.context
        self._invocation = invocation
        self._snapshots = snapshots_of_run(
            context.leased.store, context.state_dir, context.run, context.request, context.command_env
        )
        self._key: str = invocation.journal.setdefault("step", str(time.time_ns()))
        self._changed: list[str] = []
        self._recording: Recording | None = None
        if not invocation.repeated:
            paths = [str(context.path(path).resolve()) for path in action.writes] or None
            step = Step("", paths=paths, host=context.host, began=int(self._key))
            step.command, step.folder = action.command, str(invocation.folder)
            self._recording = Recording.begin(self._snapshots, step, context.request.cwd)
        elif stored := STEPS.of(context.run.root).get(context.leased.store, self._key):
            stored.command, stored.folder = action.command, str(invocation.folder)
            self._recording = Recording(self._snapshots, stored, context.request.cwd)

    def begin(self, tx: Transaction, run: Run) -> None:
        if self._recording:
            STEPS.of(run.root).put(tx, self._key, self._recording.step)

    def end(self) -> list[str]:
        """The paths that the call changed, or may have."""
        if self._recording:
            self._changed = self._recording.end(self._invocation.context.host)
            for notice in self._snapshots.take_notices():
                self._invocation.context.notice(notice)
        return self._changed

    def save(self, tx: Transaction, run: Run) -> None:
        steps = STEPS.of(run.root)
        if not (self._recording and self._recording.matters):
            steps.delete(tx, self._key)
            return
        step = self._recording.step
        steps.put(tx, self._key, step)
        # What its own command changed is no surprise to the model.
        for path in self._changed[:1000] if step.paths is None else ():
            SEEN.of(run.transcript).delete(tx, str(self._invocation.context.place.workspace / path))
