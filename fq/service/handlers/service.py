"""The service itself: its state, its warm-up and its end."""

import os
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fq import __version__
from fq.core.errors import FqError
from fq.core.paths import state_dir
from fq.core.text import one_line
from fq.models.choice import configured_endpoints
from fq.protocol.service import GetStatus, QueueStatus, ServiceStatus, StopService, WarmUp, WorkerStatus
from fq.service import shell_notices
from fq.service.connection import Connection
from fq.store.tables import UNFINISHED, WORK
from fq.workers.process import warm_up
from fq.workers.schedules.scheduler import Scheduler
from fq.workers.sweeper import living_workers
from fq.workspace.processes import background

DRAIN_SECONDS = 1.0


def status(connection: Connection, request: GetStatus) -> ServiceStatus:
    about = ServiceStatus(pid=os.getpid(), version=__version__)
    try:
        worker = connection.worker
        work, workers = WORK.values(worker.store), living_workers(worker)
        unfinished = worker.store.count(UNFINISHED.bucket)
    except FqError as error:
        return about.replace(error=str(error))
    running = Counter(entry.lease.partition("-")[0] for entry in work)
    depths = Counter(entry.queue for entry in work if not entry.lease and not entry.finished)
    served = Counter(queue for info in workers for queue in info.queues)
    served.update(worker.borrowed_queues)
    return about.replace(
        store=worker.store.name,
        unfinished=unfinished,
        workers=[
            WorkerStatus(
                id=info.id,
                host=info.host,
                pid=info.pid,
                queues=info.queues,
                heartbeat=round(max(0, time.time() - info.beat), 1),
                running=running[info.id],
            )
            for info in workers
        ],
        queues=[
            QueueStatus(name=name, depth=depths[name], workers=served[name]) for name in sorted({*served, *depths})
        ],
    )


def warm(connection: Connection, request: WarmUp) -> None:
    caller, name = connection.caller, ""
    with suppress(FqError):
        name = caller.config.settings.default_model
        endpoints = configured_endpoints(caller.environment.for_models)
        name = name or (endpoints[0].name if endpoints else "")
    protocol = "anthropic" if name.startswith("anthropic") else "openai"
    threading.Thread(target=warm_up, args=([protocol],), daemon=True).start()
    shell_notices.tell_window(caller.env, "model", name.removesuffix(":"))


def stop(connection: Connection, request: StopService) -> None:
    with suppress(OSError):
        for command in background.running(Path(state_dir(connection.caller.env))):
            still = f"`{one_line(command.command, 80)}` still runs in the background."
            connection.remark(FqError(still, "still_running", command.id))
        listeners = connection.process.worker.listeners if connection.process.worker else []
        if any(isinstance(listener, Scheduler) and listener.has_work for listener in listeners):
            connection.remark("The service fires no schedule until it next starts.")
    connection.process.asked_to_leave.set()
    time.sleep(DRAIN_SECONDS)
    connection.process.hurry.set()
    threading.Event().wait()
