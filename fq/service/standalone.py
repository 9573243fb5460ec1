"""`fq worker`: a worker with no socket. Like the service, it fires its host's schedules and sends notifications."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from fq.core.config import load_config
from fq.core.stop import Stopped
from fq.models.choice import configured_endpoints
from fq.service.handlers.schedules import running
from fq.store.backends.base import StoreDown
from fq.workers.environments import environment_of
from fq.workers.notifications.notifier import Notifier
from fq.workers.process import Process, log, warm_up
from fq.workers.schedules.scheduler import Scheduler
from fq.workers.worker import Worker, WorkerListener


def unattended_work(worker: Worker) -> list[WorkerListener]:
    return [Scheduler(worker, running.submit), Notifier(worker)]


def run_worker(env: Mapping[str, str], queues: Sequence[str], threads: int | None) -> NoReturn:
    """`fq worker`: serve these queues, and the model queue of each provider that `env` sets up."""
    config = load_config(env, None, {"threads": threads})
    for queue in queues:
        load_config({**env, "FQ_QUEUE": queue}, None)
    environment = environment_of(env, config, os.umask(0o077))
    endpoints = configured_endpoints(environment.for_models)
    names = queues or [*filter(None, [config.settings.queue])]
    process = Process()
    warm_up([endpoint.protocol for endpoint in endpoints[:1]])
    with suppress(Stopped):
        while not process.worker:
            try:
                worker = Worker(env, config.settings, names, environment, endpoints)
                process.begin(worker, *unattended_work(worker))
            except StoreDown as error:
                log.warning("%s Trying again.", error)
                process.asked_to_leave.sleep(2)
        worker = process.worker
        log.info("Worker %s serves %s on %s", worker.id, ", ".join(worker.own_queues), worker.store.name)
        while True:
            # A signal that lands on another thread is handled only when this one wakes.
            process.asked_to_leave.sleep(0.5)
    process.end()
