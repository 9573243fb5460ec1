"""Why a run that needs nothing from a person is not moving."""

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.store.tables import CONCURRENCY, WORK
from fq.workers.sweeper import living_workers
from fq.workers.worker import Worker


def why_delayed(worker: Worker, run: Run) -> FqError | None:
    """For a run that has had time to start. None if nothing holds it up."""
    if ahead := run_ahead_of(worker, run):
        return FqError("Waiting for the session's earlier run to end.", "run_unfinished", ahead.id)
    if run.wait and run.wait.children and run.child_runs.unfinished and run.kind != "analysis":
        run = worker.records.run(run.child_runs.unfinished[0])  # a sub-agent's delay is its parent's
    if run.status != "queued" or run.concurrency.blocked:
        return None
    return unserved(worker, run.queue) or _all_busy(worker, run)


def run_ahead_of(worker: Worker, run: Run) -> Run | None:
    one_at_a_time = run.concurrency.blocked and run.concurrency.limit == 1
    members = CONCURRENCY.get(worker.store, run.concurrency.key) if one_at_a_time else None
    return worker.records.run(members[0]) if members and members[0] != run.id else None


def unserved(worker: Worker, queue: str) -> FqError | None:
    if worker.serves(queue) or any(queue in info.queues for info in living_workers(worker)):
        return None
    return FqError(f"The queue {queue} has no live worker.", "no_worker", queue)


def _all_busy(worker: Worker, run: Run) -> FqError | None:
    if worker.serves(run.queue) and worker.lanes[run.background].capacity.has_room:
        return None
    serving = [info for info in living_workers(worker) if run.queue in info.queues]
    owners = [w.lease.partition("-")[0] for w in WORK.values(worker.store) if w.background == run.background]
    if not serving or any(owners.count(info.id) < info.threads for info in serving):
        return None
    return FqError(f"Waiting for a free thread: every worker of {run.queue} is busy.", "workers_busy")
