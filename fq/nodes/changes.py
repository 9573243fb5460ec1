"""Snapshots around each call with an effect, for `fq diff`, `fq undo` and the verification gate."""

import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.policy.action import Action
from fq.store.records import Transaction
from fq.store.tables import SEEN, STEPS, Step
from fq.tools.base import Use
from fq.workspace.snapshots import Snapshots

_GIT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME")


def snapshots_of(state_dir: Path, workspace: str, env: Mapping[str, str]) -> Snapshots:
    return _snapshots(state_dir, workspace, *(env.get(name, "") for name in _GIT_VARIABLES))


@lru_cache(maxsize=4)
def _snapshots(state_dir: Path, workspace: str, *values: str) -> Snapshots:
    env = {name: value for name, value in zip(_GIT_VARIABLES, values, strict=True) if value}
    return Snapshots(state_dir, Path(workspace), env)


def take(snapshots: Snapshots, paths: list[str] | None) -> str:
    return snapshots.take() if paths is None else snapshots.take_files([Path(path) for path in paths])


class Watch:
    """The workspace before and after one call. The first is journalled, so that it survives the worker."""

    def __init__(self, use: Use, action: Action) -> None:
        context = use.context
        self._use = use
        self._snapshots = snapshots_of(context.state_dir, context.request.workspace, context.command_env)
        self._key: str = use.journal.setdefault("step", str(time.time_ns()))
        self._changed: list[str] = []
        self._step: Step | None = None
        paths = [str(context.path(path).resolve()) for path in action.writes] or None
        if use.repeated:
            self._step = STEPS.of(context.run.root).get(context.leased.store, self._key)
        elif (paths or not context.place.broad) and (before := self._take(paths)):
            self._step = Step(before, paths=paths, host=context.host, began=int(self._key))

    def begin(self, tx: Transaction, run: Run) -> None:
        if self._step:
            STEPS.of(run.root).put(tx, self._key, self._step)

    def end(self) -> list[str]:
        """The paths that the call changed."""
        if self._step and (after := self._take(self._step.paths)):
            self._step.after, self._step.ended = after, time.time_ns()
            if after != self._step.before:
                self._changed = self._snapshots.changed(self._step.before, after)
        return self._changed

    def save(self, tx: Transaction, run: Run) -> None:
        steps = STEPS.of(run.root)
        if not (self._step and self._changed):
            steps.delete(tx, self._key)
            return
        steps.put(tx, self._key, self._step)
        if self._step.paths is None:
            # What its own command changed is no surprise to the model.
            for path in self._changed[:1000]:
                SEEN.of(run.transcript).delete(tx, str(self._use.context.place.workspace / path))

    def _take(self, paths: list[str] | None) -> str:
        try:
            return take(self._snapshots, paths)
        except (FqError, OSError) as error:
            self._use.context.notice(f"This step cannot be undone: {error}")
            return ""
