"""Showing and reverting what runs changed. An undo is stored as a run, so that it can be undone in turn."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run, RunInput
from fq.nodes.agent.changes import snapshots_of_run
from fq.protocol.changes import RunDiff, Selection, UndoReport
from fq.protocol.records import from_json, to_plain
from fq.store import idempotency
from fq.store.notes import UNDONE, Undone
from fq.store.records import Transaction
from fq.store.tables import EVENTS, REQUESTS, RUNS, SESSIONS, STEPS, Step
from fq.workers.changes import worktrees
from fq.workers.changes.file_runs import changing_files, record_change
from fq.workers.worker import Worker
from fq.workspace.snapshots import restoring, undo
from fq.workspace.snapshots.diffs import diff_of_steps
from fq.workspace.snapshots.history import Snapshots, gap, gaps
from fq.workspace.snapshots.recording import attribute_old_steps
from fq.workspace.snapshots.undo import UndoPlan
from fq.workspace.worktrees.record import made_at

SEARCHED_RUNS = 1000
_CHANGING = ("restore", "remove", "move_back")


def choose_run(worker: Worker, workspace: str, run_id: str = "", session_id: str = "") -> Run:
    """The named run, or else the last one that changed something here or in a worktree, restorable or not."""
    if run_id:
        return worker.records.run(worker.records.run(run_id).root)
    for before in range(0, SEARCHED_RUNS, 100):
        for run in RUNS.values(worker.store, reverse=True, limit=before + 100)[before:]:
            changed = session_id in ("", run.session) and has_changes(worker, run)
            request = REQUESTS.get(worker.store, run.id) if changed and run.origin.host == worker.host else None
            if request and workspace in (request.workspace, request.project):
                return run
    raise UsageError(f"No recent run {'of this session ' * bool(session_id)}has changed files in {workspace}.")


def has_changes(worker: Worker, run: Run) -> bool:
    return bool(worker.store.count(STEPS.of(run.id).bucket))


def changed_the_project(worker: Worker, run: Run) -> bool:
    return not _request(worker, run).project


def diff_run(worker: Worker, run: Run, env: Mapping[str, str]) -> RunDiff:
    """For a turn in a worktree, all the work there that is not merged yet, if there is any."""
    worktree = None if run.kind in ("undo", "merge") else worktrees.existing(worker, run)
    if worktree and (files := worktrees.work_in(worker, worktree, env).diff()):
        return RunDiff(run=run.id, files=files, gaps=[], unmerged=True, worktree=worktree.path)
    snapshots, steps = changes_of(worker, [run], env)
    return RunDiff(
        run=run.id, files=diff_of_steps(snapshots, steps), gaps=gaps(steps), worktree=worktree.path if worktree else ""
    )


def plan_undo(worker: Worker, runs: Sequence[Run], env: Mapping[str, str], selection: Selection) -> UndoReport:
    selection = _checked(worker, runs, selection)
    snapshots, steps = changes_of(worker, runs, env)
    with snapshots.objects.session():
        return _report(runs[0], undo.plan(snapshots, steps, selection))


def undo_runs(
    worker: Worker, runs: Sequence[Run], env: Mapping[str, str], selection: Selection, undo_id: str
) -> UndoReport:
    """`runs` are in order. The client names the undo, so that a repeated request does not undo it again."""
    with changing_files:
        if known := idempotency.recall(worker.store, f"undo:{undo_id}"):
            return from_json(UndoReport, known)
        if runs[0].id == undo_id:  # a repeat after a crash, which found its own record to be the last run
            runs = [worker.records.run(runs[0].prompt.removeprefix("undo "))]
        selection = _checked(worker, runs, selection)
        snapshots, steps = changes_of(worker, runs, env)

        def record(plan: UndoPlan, step: Step) -> None:
            worker.records.transact(lambda tx: _record(tx, worker, runs[0], undo_id, plan, step))

        for merge in (run for run in reversed(runs) if run.kind == "merge"):
            worktrees.take_back(worker, merge)
        report = _report(runs[0], restoring.undo(snapshots, steps, selection, record))
        with suppress(FqError):  # the files have changed, and the user must hear of it even if the store is full
            report.undo_run = undo_id if RUNS.get(worker.store, undo_id) else ""
            worker.records.transact(lambda tx: idempotency.remember(tx, f"undo:{undo_id}", to_plain(report)))
        return report


def changes_of(worker: Worker, runs: Sequence[Run], env: Mapping[str, str]) -> tuple[Snapshots, list[Step]]:
    """The runs' steps and the snapshots that they refer to. A step that another host has counts as a gap."""
    request = _request(worker, runs[0])
    if any(_request(worker, run).workspace != request.workspace for run in runs):
        raise UsageError("These turns changed more than one project. Undo each run on its own.")
    snapshots = snapshots_of_run(worker.store, worker.files_of(runs[0]), runs[0], request, env)
    found: list[Step] = []
    for run in runs:
        steps = [step for step in STEPS.of(run.id).values(worker.store) if step.after or run.finished]
        elsewhere = [step for step in steps if step.host != worker.host and step.after and not gaps([step])]
        for step in elsewhere:
            reason = f"Run {run.id} has snapshots on {step.host}. Use fq there, and name the run."
            if len(elsewhere) == len(steps):
                raise UsageError(reason)
            step.after = gap(reason)
        found += [step if step.after else replace(step, after=gap("A step was cut short.")) for step in steps]
        if old := [step for step in steps if step.own is None and step.after.startswith("tree:")]:
            calls = (event.get("args", {}) for event in EVENTS.of(run.id).values(worker.store))
            commands = [args["command"] for args in calls if isinstance(args.get("command"), str)]
            attribute_old_steps(snapshots, old, "\n".join(commands), request.cwd)
    return snapshots, found


def _report(run: Run, plan: UndoPlan) -> UndoReport:
    files = plan.listed()
    actions = {file.action for file in files}
    stays = actions - {*_CHANGING, "leave"} or actions == {"leave"} or any(file.partly for file in files)
    return UndoReport(run=run.id, files=files, gaps=plan.gaps, complete=not (stays or plan.gaps))


def _record(tx: Transaction, worker: Worker, target: Run, undo_id: str, plan: UndoPlan, step: Step) -> None:
    request = _request(worker, target)
    run = Run(undo_id, "undo", "undo", target.queue, f"undo {target.id}", session=target.session)
    run.origin, run.worktree = replace(target.origin), target.worktree
    place = RunInput(request.cwd, request.workspace, request.settings, project=request.project)
    reverted = [file.path for file in plan.listed() if file.action in _CHANGING][:50]
    is_new = record_change(
        tx, worker.host, run, place, step, answer=f"Reverted {', '.join(reverted)}.", undid=target.id
    )
    is_seen_by_the_model = bool(request.project) or not run.worktree
    if is_new and is_seen_by_the_model and SESSIONS.get(tx, run.session):  # the next turn tells it
        earlier = UNDONE.get(tx, run.session).files
        UNDONE.put(tx, run.session, Undone(sorted({*earlier, *reverted})))


def _checked(worker: Worker, runs: Sequence[Run], selection: Selection) -> Selection:
    """Refuse runs that cannot be undone now. For those in a worktree, a path in the project stands for its copy."""
    if unfinished := next((run for run in runs if not run.finished), None):
        raise UsageError(f"Run {unfinished.id} has not ended.", "run_unfinished", unfinished.id)
    if not (request := _request(worker, runs[0])).project:
        return selection
    if runs[0].origin.host == worker.host and not made_at(worker.state_dir, request.workspace):
        raise UsageError(f"Run {runs[0].id} worked in a worktree that has been removed, so it has nothing to undo.")
    return selection.replace(paths=[f"{path}/".removeprefix(f"{request.project}/") or "." for path in selection.paths])


def _request(worker: Worker, run: Run) -> RunInput:
    if not (request := REQUESTS.get(worker.store, run.id)):
        raise UsageError(f"The snapshots of run {run.id} have expired (keep_days).")
    return request
