"""What the local service and `fq worker` both do from start to end."""

import gc
import logging
import os
import signal
import threading
from collections.abc import Sequence
from typing import NoReturn

from fq.core.stop import Stop
from fq.workers.memory_jobs import MemoryJobs
from fq.workers.sweeper import Sweeper, keep_beating
from fq.workers.worker import Worker, WorkerListener

log = logging.getLogger(__name__)


class Process:
    def __init__(self) -> None:
        self.asked_to_leave = Stop()
        self.hurry = Stop()
        self.worker: Worker | None = None
        self.sweeper: Sweeper | None = None
        self._over = Stop()
        os.umask(0o077)
        logging.basicConfig(format="%(asctime)s %(process)d %(levelname)s %(message)s")
        log.setLevel(logging.INFO)
        # These turn on tracing, or send model calls to a gateway.
        for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
            del os.environ[name]
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)

    def begin(self, worker: Worker, *listeners: WorkerListener) -> None:
        worker.listeners += [MemoryJobs(worker), *listeners]
        worker.start(_execute)
        self.worker, self.sweeper = worker, Sweeper(worker)
        threading.Thread(target=self.sweeper.serve, args=(self.asked_to_leave,), daemon=True).start()
        threading.Thread(target=keep_beating, args=(worker, self._over), daemon=True).start()

    def end(self) -> NoReturn:
        if self.worker:
            self.worker.hand_over(self.hurry, self._over)
        logging.shutdown()
        os._exit(0)  # threads that wait on a model cannot be joined

    def _on_signal(self, *_: object) -> None:
        # The interrupted thread may hold a Stop's lock.
        threading.Thread(target=(self.hurry if self.asked_to_leave.is_set() else self.asked_to_leave).set).start()


def _execute(worker: Worker, run_id: str) -> None:
    from fq.workers.runner import execute  # imports LangGraph, which most requests do not need

    execute(worker, run_id)


def warm_up(protocols: Sequence[str] = ()) -> None:
    """Do the slow imports ahead of the first run."""
    from fq.workers import runner  # noqa: F401, I001
    from fq.models import chat
    from fq.tools.registry import built_in
    from fq.workspace.processes.commands import LAUNCHER

    built_in()
    LAUNCHER.start()
    for protocol in protocols:
        chat.warm_up(protocol)
    gc.freeze()
