"""The service itself: its state, its warm-up and its end."""

import os
import threading
import time
from collections import Counter
from contextlib import suppress

from fq import __version__
from fq.core.errors import FqError
from fq.models.choice import configured_endpoints
from fq.store.tables import UNFINISHED, WORK, Json
from fq.workers import watching
from fq.workers.call import Call, Caller
from fq.workers.process import warm_up
from fq.workers.sweeper import living_workers

STOP_PATIENCE_SECONDS = 1.0


def status(call: Call) -> Json:
    about: Json = {"pid": os.getpid(), "version": __version__}
    try:
        worker = call.worker
        work, workers = WORK.values(worker.store), living_workers(worker)
        unfinished = worker.store.count(UNFINISHED.bucket)
    except FqError as error:
        return {**about, "error": str(error)}
    running = Counter(entry.lease.partition("-")[0] for entry in work)
    depths = Counter(entry.queue for entry in work if not entry.lease and not entry.finished)
    served = Counter(queue for info in workers for queue in info.queues)
    served.update(worker.borrowed_queues)
    return {
        **about,
        "store": worker.store.name,
        "unfinished": unfinished,
        "workers": [
            {
                **{name: getattr(info, name) for name in ("id", "host", "pid", "queues")},
                "heartbeat": round(max(0, time.time() - info.beat), 1),
                "running": running[info.id],
            }
            for info in workers
        ],
        "queues": [
            {"name": name, "depth": depths[name], "workers": served[name]} for name in sorted({*served, *depths})
        ],
    }


def warm(call: Call, caller: Json) -> None:
    """Load what this client's first run will need."""
    client, name = Caller(**caller), ""
    with suppress(FqError):
        name = client.config.settings.default_model
        endpoints = configured_endpoints(client.environment.for_models)
        name = name or (endpoints[0].name if endpoints else "")
    protocol = "anthropic" if name.startswith("anthropic") else "openai"
    threading.Thread(target=warm_up, args=([protocol],), daemon=True).start()
    watching.tell_window(client.env, "model", name.removesuffix(":"))


def stop(call: Call) -> None:
    """The connection closes when the process has ended."""
    call.process.asked_to_leave.set()
    call.send({"result": os.getpid()})
    time.sleep(STOP_PATIENCE_SECONDS)
    call.process.hurry.set()
    threading.Event().wait()
