"""Extracting a session's lasting facts, and naming it, once it has gone quiet.

Until then the environment is held in memory only. If it is lost, the next quiet spell covers these turns too.
"""

import time
from dataclasses import dataclass, replace

from fq.core.runs import Concurrency, Environment, Run, RunInput
from fq.store.tables import REQUESTS, SESSIONS
from fq.workers.worker import Worker, WorkerListener

QUIET_SECONDS = 300


@dataclass
class _Pending:
    due: float
    run_id: str  # the session's last
    environment: Environment


class MemoryJobs(WorkerListener):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._pending: dict[str, _Pending] = {}  # by session

    @property
    def has_work(self) -> bool:
        return bool(self._pending)

    def on_done(self, run: Run, environment: Environment) -> None:
        request = REQUESTS.get(self._worker.store, run.id)
        if run.kind in ("agent", "compaction") and run.session and request and _jobs(request):
            delay = 0 if run.turn.compacted else min(QUIET_SECONDS, self._worker.settings.idle_seconds / 2)
            # Runs from one script or shell share one copy.
            kept = (job.environment for job in self._pending.copy().values())
            environment = next((other for other in kept if other == environment), environment)
            self._pending[run.session] = _Pending(time.monotonic() + delay, run.id, environment)

    def on_sweep(self) -> None:
        worker = self._worker
        for session, pending in list(self._pending.items()):
            if pending.due > time.monotonic():
                continue
            del self._pending[session]
            if request := REQUESTS.get(worker.store, pending.run_id):  # else its session was deleted
                run = worker.records.run(pending.run_id)
                untitled = (stored := SESSIONS.get(worker.store, session)) and stored.untitled
                for name, kind in _jobs(request).items():
                    if kind != "title" or untitled:
                        job = Run(f"{run.id}.{name}", kind, run.mode, run.queue, session=session, model=run.model)
                        job.concurrency = Concurrency(f"extraction:{session}")
                        worker.launch(job, replace(request, cwd=""), pending.environment)


def _jobs(request: RunInput) -> dict[str, str]:
    """The kinds of run that follow a turn, by the ends of their ids."""
    jobs = {"memory": "extraction"} if request.settings.get("memory", True) else {}
    return jobs | {"title": "title"} if request.titled else jobs
