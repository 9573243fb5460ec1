"""Extracting a session's lasting facts once it has gone quiet.

Until then the environment is held in memory only. If it is lost, the next quiet spell covers these turns too.
"""

import time
from dataclasses import replace

from fq.core.runs import Environment, Run
from fq.store.tables import REQUESTS
from fq.workers.worker import Worker

QUIET_SECONDS = 300


def note_turn(worker: Worker, run: Run, environment: Environment) -> None:
    request = REQUESTS.get(worker.store, run.id)
    if not run.background and run.session and request and request.settings.get("memory", True):
        delay = 0 if run.turn.compacted else min(QUIET_SECONDS, worker.settings.idle_seconds / 2)
        # Runs from one script or shell share one copy.
        environment = next((kept for *_, kept in worker.resting.copy().values() if kept == environment), environment)
        worker.resting[run.session] = time.monotonic() + delay, run.id, environment


def extract_due(worker: Worker) -> None:
    for session, (due, run_id, environment) in list(worker.resting.items()):
        if due > time.monotonic():
            continue
        del worker.resting[session]
        if request := REQUESTS.get(worker.store, run_id):
            run = worker.records.run(run_id)
            job = Run(f"{run.id}.memory", "extraction", run.mode, run.queue, session=session, model=run.model)
            job.concurrency.key = f"extraction:{session}"
            worker.launch(job, replace(request, cwd=""), environment)
