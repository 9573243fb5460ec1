"""What is left to do after a run has ended. Every part of it can be repeated."""

import shutil
from contextlib import suppress

from fq.core.errors import FqError
from fq.core.runs import Environment, Run, RunInput
from fq.core.settings import Settings
from fq.memory.database import memory_in
from fq.memory.recall import turn_text
from fq.nodes.agent.changes import snapshots_of_run
from fq.policy.secrets import redact, secret_values
from fq.runtime.context import run_folder
from fq.store.approvals import project_key
from fq.store.backends.base import numbered
from fq.store.records import Transaction
from fq.store.tables import ENDED, EVENTS, REQUESTS, SESSIONS, STEPS, TRANSCRIPT
from fq.workers import environments, expiry, raw_copies
from fq.workers.worker import Worker
from fq.workspace.processes import background
from fq.workspace.processes.commands import Command, stop_all
from fq.workspace.snapshots.recording import Recording


def clean_up(worker: Worker, run: Run, environment: Environment | None = None) -> None:
    with worker.resuming(run):
        if run.finished and worker.records.run(run.id).finished:  # else it was resumed meanwhile
            _clean_up(worker, run, environment or environments.load(run))


def _clean_up(worker: Worker, run: Run, environment: Environment | None) -> None:
    request = REQUESTS.get(worker.store, run.id)
    if worker.is_origin_of(run):
        environments.remove(run)
    # A resume collects a failed run's command. Nobody could reach what a sub-agent left running.
    if run.status == "cancelled" or run.delegated or (run.step and run.status == "done"):
        _stop_commands(worker, run)
    shutil.rmtree(run_folder(worker.files_of(run), run.id) / "tmp", ignore_errors=True)
    if run.execution.cleaned_up:
        return
    # What a command changed before it was stopped can be undone too.
    steps, was_stopped = STEPS.of(run.id), environment and run.status != "done"
    cut_short = {key: step for key, step in steps.items(worker.store) if not step.after} if was_stopped else {}
    for step in cut_short.values():
        assert request and environment
        snapshots = snapshots_of_run(worker.store, worker.files_of(run), run, request, environment.variables)
        Recording(snapshots, step, request.cwd).end(worker.host)
    if request and environment:
        raw_copies.clear_secrets(worker, run, request, environment)
    settings = Settings.model_validate(request.settings if request else {})
    if request and settings.memory and run.kind == "agent" and run.session and run.status == "done":
        with suppress(FqError):  # the next recall tells the user of a broken memory file
            _remember_turn(worker, run, request, secret_values(environment.for_models) if environment else [])

    def mark(tx: Transaction) -> None:
        stored = tx.find(run.id)
        if stored and stored.finished:
            stored.execution.cleaned_up = True
            for key, step in cut_short.items():
                steps.put(tx, key, step)
            if not run.parent:
                ephemeral = (session := SESSIONS.get(tx, run.session)) and session.ephemeral
                seconds = expiry.ephemeral_seconds(run) + 1 if ephemeral else settings.keep_days * 86_400
                ENDED.put(tx, f"{numbered(stored.ended + seconds)}:{run.id}", run.id)

    worker.records.transact(mark)


def _remember_turn(worker: Worker, run: Run, request: RunInput, secrets: list[str]) -> None:
    prompt = TRANSCRIPT.of(run.session).get(worker.store, numbered(run.turn.start or 0))
    outcome = EVENTS.of(run.id).get(worker.store, numbered(run.events))
    if prompt and outcome:
        text = redact(turn_text(prompt.text, outcome["answer"]), secrets)
        memory_in(worker.files_of(run)).add_turn(
            project_key(run.origin.host, request.project_folder), run.session, run.id, text
        )


def _stop_commands(worker: Worker, run: Run) -> None:
    own = run_folder(worker.files_of(run), run.id)
    folders = [own, *own.parent.glob(f"{run.id}.*")] if run.child_runs.made else [own]
    spared = {c.folder for c in background.running(worker.files_of(run)) if c.run == run.id and run.turn.interrupted}
    stop_all([Command(path) for folder in folders for path in folder.glob("[0-9]*") if str(path) not in spared])
