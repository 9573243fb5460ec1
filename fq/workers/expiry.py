"""Removing finished runs' events and files once `keep_days` have passed, and sessions that are deleted or ephemeral."""

import os
import shutil
import time
from pathlib import Path

from fq.core.locks import is_locked
from fq.core.runs import Run
from fq.protocol.sessions import SessionSummary
from fq.store import sessions
from fq.store.backends.base import numbered
from fq.store.notes import COMMANDS
from fq.store.removal import forget_run
from fq.store.tables import ENDED, REQUESTS, SESSION_RUNS, SESSIONS, runs_table
from fq.workers.worker import Worker

BATCH = 200
# A file is made just before the record that it belongs to.
ORPHAN_SECONDS = 600


def expire_runs(worker: Worker) -> None:
    for key, run_id in ENDED.items(worker.store, before=numbered(time.time()), limit=BATCH):
        run = runs_table(run_id).get(worker.store, run_id)
        request = REQUESTS.get(worker.store, run_id)
        days = request.settings.get("keep_days", worker.settings.keep_days) if request else 0
        session = SESSIONS.get(worker.store, run.session) if run and run.session else None
        if run and session and session.ephemeral:
            if run.finished and run.id == session.last_run and run.ended + ephemeral_seconds(run) <= time.time():
                remove_session(worker, session, erase=True)
        # A run that was resumed has a later entry.
        elif run and run.finished and run.ended + days * 86_400 <= time.time():
            forget_run(worker.records, run, keep_outcome=bool(run.session) and "." not in run.id)
            remove_files(worker.files_of(run), run.id)
        worker.records.transact(lambda tx, key=key: ENDED.delete(tx, key))  # type: ignore[misc]


def ephemeral_seconds(run: Run) -> int:
    """How long an ephemeral session outlasts its last turn if no client deletes it. A named one may go on."""
    return 60 if run.session == run.id else 86_400


def remove_session(worker: Worker, session: SessionSummary, *, erase: bool) -> None:
    """Its runs must have finished. `erase` also clears the store's free pages of it."""
    from fq.memory.database import memory_in
    from fq.runtime.context import session_folder
    from fq.workspace.processes.commands import Command, stop_all

    stop_all([Command(Path(command.folder)) for command in COMMANDS.get(worker.store, session.id).values()])
    for run_id, _ in SESSION_RUNS.of(session.id).items(worker.store):
        if run := runs_table(run_id).get(worker.store, run_id):
            forget_run(worker.records, run, keep_outcome=False)
            remove_files(worker.files_of(run), run_id)
    shutil.rmtree(session_folder(worker.state_dir, session.id), ignore_errors=True)
    memory = memory_in(worker.state_dir)
    memory.forget_session(session.id)
    (worker.state_dir / "chat-history" / session.id).unlink(missing_ok=True)
    worker.records.transact(lambda tx: sessions.remove(tx, session, worker.host))
    if erase:
        memory.erase_deleted()
        worker.store.erase_deleted()


def remove_files(state_dir: Path, run_id: str) -> None:
    for folder in (state_dir / "runs" / run_id, *(state_dir / "runs").glob(f"{run_id}.*")):
        shutil.rmtree(folder, ignore_errors=True)


def clear_disk(worker: Worker) -> None:
    """Remove old snapshots, worktrees and dead workers' locks, and what another host expired but could not reach."""
    from fq.workers.changes import worktrees
    from fq.workspace.snapshots.history import Snapshots
    from fq.workspace.worktrees.record import load_all

    state, now = worker.state_dir, time.time()
    worktrees.remove_unneeded(worker, os.environ)
    merge_bases = [snapshot for worktree in load_all(state) for snapshot in worktree.snapshots]
    Snapshots(state, state, {}).prune(worker.settings.keep_days, merge_bases)
    for lock in (state / "workers").iterdir():
        if lock.stat().st_mtime < now - ORPHAN_SECONDS and not is_locked(lock):
            lock.unlink(missing_ok=True)
    for file in (*(state / "windows").glob("*"), *(state / "pasted").glob("*")):
        if file.stat().st_mtime < now - worker.settings.keep_days * 86_400:
            file.unlink(missing_ok=True)
    for folder in (state / "runs").glob("*"):
        old = folder.stat().st_mtime < now - worker.settings.keep_days * 86_400
        run = runs_table(folder.name).get(worker.store, folder.name) if old else None
        if run and not REQUESTS.get(worker.store, run.id):
            remove_files(state, run.id)
    for file in (state / "environments").glob("*"):
        if file.stat().st_mtime < now - ORPHAN_SECONDS:
            run = runs_table(file.name).get(worker.store, file.name)
            if run and run.finished:
                file.unlink(missing_ok=True)
