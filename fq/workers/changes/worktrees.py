"""A worktree's life: made for a session, merged by a run that can be undone, and removed once nothing needs it."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from fq.core.errors import FqError, UsageError
from fq.core.paths import disk_usage, home_dir
from fq.core.runs import Origin, Run, RunInput
from fq.nodes.agent.changes import snapshots_of
from fq.policy.paths import within
from fq.protocol.changes import Discarded, MergeReport, WorktreeInfo
from fq.store.tables import REQUESTS, RUNS, SESSIONS, UNFINISHED, Step
from fq.workers.changes.file_runs import changing_files, record_change
from fq.workers.worker import Worker
from fq.workspace.processes import background
from fq.workspace.snapshots.undo import UndoPlan
from fq.workspace.worktrees import checkout, record
from fq.workspace.worktrees.checkout import Git
from fq.workspace.worktrees.merging import Merge
from fq.workspace.worktrees.record import Worktree

# After its last turn or merge, for a follow-up turn or an undo.
KEPT_SECONDS = 3600
log = logging.getLogger(__name__)


def enter(worker: Worker, worktree_id: str, project: str, session: str, env: Mapping[str, str]) -> Worktree:
    """It is made if it is not there, or not whole."""
    if within(os.path.realpath(home_dir(env)), project):
        raise UsageError("Your home directory is too wide for a worktree. Change to a project's repository.")
    path = record.path_of(worker.state_dir, worktree_id)
    with record.holding(path) as lock:
        git, worktree = Git(env, lock), record.load(path)
        if worktree and worktree.ready and os.path.isdir(path):
            worktree.used = time.time()
            worktree.save()
            return worktree
        if worktree:
            checkout.remove(worktree, git, keep_commits=True)
        worktree = Worktree(worktree_id, path, project, session, worker.store.name, used=time.time())
        try:
            checkout.make(worktree, git, snapshots_of(worker.state_dir, path, env))
        except (FqError, OSError):
            with suppress(FqError, OSError):  # else the clean-up does it
                _remove(worker, worktree, git, keep_commits=True)
            raise
        return worktree


def existing(worker: Worker, run: Run) -> Worktree | None:
    worktree = record.load(record.path_of(worker.state_dir, run.worktree)) if run.worktree else None
    return worktree if worktree and worktree.ready and os.path.isdir(worktree.path) else None


def work_in(worker: Worker, worktree: Worktree, env: Mapping[str, str]) -> Merge:
    return Merge(worktree, *(snapshots_of(worker.state_dir, path, env) for path in (worktree.path, worktree.project)))


def merge(worker: Worker, run_id: str, merge_id: str, env: Mapping[str, str], *, resolve: bool) -> MergeReport:
    """`merge_id` names the run that records it. With `resolve`, only the worktree is changed."""
    with changing_files, _idle(worker, run_id) as (worktree, lock):
        if not (worktree.ready and os.path.isdir(worktree.path)):
            raise _gone(run_id)
        if not os.path.isdir(worktree.project):
            raise UsageError(f"The project {worktree.project} is gone. The work is in {worktree.path}.")
        # One that was cut short is finished under its own name, so that one undo takes back all of it.
        merge_id = merge_id if resolve else worktree.merging or merge_id
        work, place = work_in(worker, worktree, env), worktree.path if resolve else worktree.project

        def note(plan: UndoPlan, step: Step) -> None:
            worktree.merging = worktree.merging if resolve else merge_id
            worktree.before_merge.setdefault(merge_id, worktree.base)
            worktree.save()
            run = Run(merge_id, "merge", "merge", worker.host, f"merge {run_id}{' --resolve' * resolve}")
            run.session, run.worktree = (
                worktree.session if SESSIONS.get(worker.store, worktree.session) else "",
                worktree.id,
            )
            run.origin = Origin(worker.host, str(worker.state_dir))
            request = RunInput(place, place, project=worktree.project if resolve else "")
            answer = f"Merged {', '.join(file.path for file in plan.listed()[:50])}."
            worker.records.transact(lambda tx: record_change(tx, worker.host, run, request, step, answer=answer))

        if resolve:
            files, worktree.base = work.mark_conflicts(Git(env, lock), note)
        elif (files := work.apply(note)) and work.conflicts:
            files = [file for file in files if file.action == "conflict"]
        else:
            files += work.left_behind()
            worktree.base, worktree.merging = work.base_after(), ""
        worktree.used = time.time()
        worktree.save()
        return MergeReport(
            run=run_id,
            session=worktree.session,
            path=worktree.path,
            files=files,
            merge_run=merge_id if RUNS.get(worker.store, merge_id) and (resolve or not work.conflicts) else "",
            complete=not resolve and not any(file.action in ("conflict", "left") for file in files),
        )


def take_back(worker: Worker, merge_run: Run) -> None:
    """A merge is being undone, so its work counts as unmerged again."""
    path = record.path_of(worker.state_dir, merge_run.worktree)
    if record.load(path):
        with record.holding(path):
            if (worktree := record.load(path)) and worktree.ready and merge_run.id in worktree.before_merge:
                worktree.base, worktree.merging = worktree.before_merge[merge_run.id], ""
                worktree.save()


def discard(worker: Worker, run_id: str, env: Mapping[str, str]) -> Discarded:
    with _idle(worker, run_id) as (worktree, lock):
        for command in background.running(worker.state_dir):
            if within(command.cwd, worktree.path):
                background.stop(worker.state_dir, id=command.id)
        commit = _remove(worker, worktree, Git(env, lock), keep_commits=False)
        return Discarded(path=worktree.path, branch=worktree.branch, commit=commit)


def list_all(worker: Worker, env: Mapping[str, str]) -> list[WorktreeInfo]:
    found = [worktree for worktree in record.load_all(worker.state_dir) if worktree.ready]
    busy = _folders_in_use(worker) if found else set()
    prompts = {run.id: run.prompt for run in RUNS.get_many(worker.store, [worktree.id for worktree in found])}

    def state_of(worktree: Worktree) -> Literal["in use", "unmerged", "merged"]:
        if _holds_any(worktree, busy):
            return "in use"
        return "unmerged" if _has_work(worker, worktree, env) else "merged"

    return [
        WorktreeInfo(
            run=worktree.id,
            session=worktree.session,
            path=worktree.path,
            project=worktree.project,
            branch=worktree.branch,
            state=state_of(worktree),
            size=disk_usage(worktree.path),
            title=prompts.get(worktree.id, ""),
        )
        for worktree in found
    ]


def remove_unneeded(worker: Worker, env: Mapping[str, str]) -> None:
    """Also what a kill left half made or half removed."""
    for seen in record.load_all(worker.state_dir):
        try:
            with record.holding(seen.path) as lock:
                worktree = record.load(seen.path)
                if worktree and not (worktree.ready and _is_needed(worker, worktree, env)):
                    _remove(worker, worktree, Git(env, lock), keep_commits=True)
        except (FqError, OSError) as error:
            log.warning("The worktree %s could not be removed: %s", seen.path, error)


def _is_needed(worker: Worker, worktree: Worktree, env: Mapping[str, str]) -> bool:
    session = SESSIONS.get(worker.store, worktree.session)
    last = RUNS.get(worker.store, session.last_run) if session else None
    return (
        worktree.store != worker.store.name  # whose runs are not known here
        or max(worktree.used, last.ended if last else 0) > time.time() - KEPT_SECONDS
        or bool(last and last.status == "failed" and REQUESTS.get(worker.store, last.id))  # it can be resumed
        or _holds_any(worktree, _folders_in_use(worker))
        or _has_work(worker, worktree, env)
        or checkout.is_held_by_git(worktree, Git(env))
    )


def _has_work(worker: Worker, worktree: Worktree, env: Mapping[str, str]) -> bool:
    """True also if that cannot be told."""
    with suppress(FqError):
        work = work_in(worker, worktree, env)
        return bool(work.left_behind() or work.plan())
    return os.path.lexists(worktree.path)


def _holds_any(worktree: Worktree, folders: set[str]) -> bool:
    return any(within(folder, worktree.path) for folder in folders)


def _folders_in_use(worker: Worker) -> set[str]:
    folders = {*_unfinished_runs(worker), *(command.cwd for command in background.running(worker.state_dir))}
    for process in Path("/proc").glob("[0-9]*"):  # such as the user's shell or editor
        with suppress(OSError):
            folders.add(os.readlink(process / "cwd"))
    return folders


def _unfinished_runs(worker: Worker) -> dict[str, str]:
    """By workspace, the oldest that may still change it."""
    runs = RUNS.get_many(worker.store, [run_id for run_id, _ in UNFINISHED.items(worker.store, reverse=True)])
    return {
        request.workspace: run.id
        for run in runs
        if run.kind not in ("title", "extraction") and (request := REQUESTS.get(worker.store, run.id))
    }


@contextmanager
def _idle(worker: Worker, run_id: str) -> Iterator[tuple[Worktree, int]]:
    """The worktree of any run in it, and its lock."""
    known = {worktree.id for worktree in record.load_all(worker.state_dir)}
    worktree_id = run_id  # it outlasts its runs
    if run_id not in known:
        run = worker.records.run(worker.records.run(run_id).root)
        if not (worktree_id := run.worktree):
            raise UsageError(f"Run {run_id} has no worktree: it worked in the project itself.")
        if run.origin.host != worker.host:
            raise UsageError(f"The worktree of run {run_id} is on {run.origin.host}. Use fq there.")
    if worktree_id not in known:
        raise _gone(run_id)
    with record.holding(path := record.path_of(worker.state_dir, worktree_id)) as lock:
        if not (worktree := record.load(path)):
            raise _gone(run_id)
        if unfinished := _unfinished_runs(worker).get(worktree.path):
            raise UsageError(f"Run {unfinished} has not ended.", "run_unfinished", unfinished)
        yield worktree, lock


def _remove(worker: Worker, worktree: Worktree, git: Git, *, keep_commits: bool) -> str:
    commit = checkout.remove(worktree, git, keep_commits=keep_commits) if worktree.git_dir else ""
    with suppress(FqError):
        snapshots_of(worker.state_dir, worktree.path, git.env).forget_workspace()
    worktree.forget()
    return commit


def _gone(run_id: str) -> UsageError:
    return UsageError(f"The worktree of run {run_id} has been removed.")
