"""Executing one run under a lease, until it ends, waits or is handed over."""

import errno
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig

from fq.core.errors import FqError
from fq.core.runs import Environment, Run, RunInput, Wait
from fq.core.settings import Settings
from fq.core.stop import Stop, Stopped
from fq.graphs.kinds import graph_of
from fq.graphs.mode_files import built_in_modes
from fq.models.providers import is_model_queue
from fq.nodes.hooks.session_events import after_run
from fq.runtime.context import RunContext
from fq.store import lifecycle
from fq.store.backends.base import StoreDown
from fq.store.checkpoints import RunSaver
from fq.store.leased import LeasedRun
from fq.store.records import Transaction
from fq.store.tables import REQUESTS
from fq.workers import environments
from fq.workers.cleanup import clean_up
from fq.workers.worker import Worker

log = logging.getLogger(__name__)
Ending = Callable[[Transaction, Run], None]
# Runs have limits of their own, such as max_steps.
_NO_LIMIT = 2**31


def execute(worker: Worker, run_id: str) -> None:
    run = worker.records.run(run_id)
    environment = _environment(worker, run)
    if (
        not environment
        and run.origin.host != worker.host
        and is_model_queue(run.queue)
        and run.queue not in worker.own_queues
    ):
        return  # another host's work on a shared model queue
    lease, stop = f"{worker.id}-{os.urandom(4).hex()}", Stop()
    worker.leases[lease] = run_id, stop
    try:
        with worker.store.signals.listening(f"lease:{lease}", stop.set):
            if worker.leaving.is_set():
                worker.wake(run_id, run.queue, run.background)
                return
            if not (claimed := worker.records.transact(lambda tx: lifecycle.claim(tx, run_id, lease))):
                return
            with suppress(Stopped):
                _advance(worker, LeasedRun(worker.records, claimed, stop), environment)
        run = worker.records.run(run_id)
        if run.finished:
            clean_up(worker, run, environment)
        if run.status == "done" and environment:
            for listener in worker.listeners:
                listener.on_done(run, environment)
    finally:
        del worker.leases[lease]


def _environment(worker: Worker, run: Run) -> Environment | None:
    if worker.is_origin_of(run):
        return environments.load(run)
    return worker.own_environment


def _advance(worker: Worker, leased: LeasedRun, environment: Environment | None) -> None:
    try:
        ending = _invoke(worker, leased, environment) if environment else _park(Wait(environment=True))
    except Stopped:
        leased.stop.check()
        worker.records.transact(lambda tx: lifecycle.release(tx, leased.run.id, leased.lease, died=False))
        return
    except StoreDown:
        raise
    except Exception as error:
        reason, code = _explain(error, worker, leased), error.code if isinstance(error, FqError) else "failed"
        leased.write(lambda tx, run: lifecycle.finish(tx, run, "failed", error=reason, code=code))
        return
    leased.write(ending)


def _invoke(worker: Worker, leased: LeasedRun, environment: Environment) -> Ending:
    context = _context(worker, leased, environment)
    config: RunnableConfig = {"configurable": {"thread_id": leased.run.id}, "recursion_limit": _NO_LIMIT}
    saver = RunSaver(leased, after_step=worker.leaving.check, defers=leased.run.kind in ("agent", "workflow"))
    graph = graph_of(context)
    start: dict[str, Any] | None = None if saver.get_tuple(config) else {}
    try:
        state = graph.copy({"checkpointer": saver}).invoke(start, config, context=context, durability="sync")
    except FqError as error:
        if not isinstance(error, StoreDown):
            after_run(context, error)
        raise
    if "__interrupt__" in state:
        return _park(Wait(**state["__interrupt__"][0].value))
    after_run(context)
    return lambda tx, run: lifecycle.finish(tx, run, "done", **state.get("result", {}))


def _context(worker: Worker, leased: LeasedRun, environment: Environment) -> RunContext:
    run = leased.run
    request = REQUESTS.get(leased.store, run.id)
    if not request:
        raise FqError("Its request has expired. Ask again.")
    if request.cwd and not os.path.isdir(request.cwd):
        raise FqError(f"The directory {request.cwd} does not exist on {worker.host}. Put it back.")

    def launch(new: Run, its_request: RunInput) -> None:
        worker.launch(new, its_request, environment)
        for listener in worker.listeners:
            listener.on_launch(new, environment)

    return RunContext(
        leased,
        request,
        Settings.model_validate(request.settings),
        environment,
        built_in_modes() | request.modes,
        worker.host,
        worker.files_of(run),
        worker.leaving,
        launch,
        worker.lanes[run.background].capacity,
    )


def _park(wait: Wait) -> Ending:
    return lambda tx, run: lifecycle.park(tx, run, wait)


def _explain(error: Exception, worker: Worker, leased: LeasedRun) -> str:
    if isinstance(error, FqError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space."
    leased.write(lambda tx, run: None)  # raises if the run has moved on, and taken its checkpoints from under this one
    log.error("A run failed", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}. The log in {worker.state_dir} has the details."
