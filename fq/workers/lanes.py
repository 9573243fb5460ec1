"""Taking messages from Huey's queues into threads."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fq.core.capacity import QUICK_TOOL_SECONDS, Capacity
from fq.core.errors import FqError
from fq.core.stop import Stop
from fq.store.backends.signals import Signals
from fq.workers.queues import Queue

log = logging.getLogger(__name__)


def lane_topic(background: bool) -> str:
    return "lane:background" if background else "lane:interactive"


class Lane:
    """Takes a message only when a thread is free, so that the rest stay there for other workers."""

    def __init__(self, background: bool, threads: int, queues: Callable[[], list[Queue]], signals: Signals) -> None:
        self._topic = lane_topic(background)
        self._queues = queues
        self._signals = signals
        self.capacity = Capacity(threads)
        self._pool = ThreadPoolExecutor(self.capacity.threads, thread_name_prefix=self._topic)
        self._woken = threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def serve(self, leaving: Stop) -> None:
        with self._signals.listening(self._topic, self.wake):
            while not leaving.is_set():
                self._woken.clear()
                # Nothing signals that a run has stayed long enough in a tool to give up its place.
                patience = self._signals.poll if self.capacity.has_room else QUICK_TOOL_SECONDS
                if not self._take():
                    self._woken.wait(patience)

    def _take(self) -> bool:
        taken = False
        try:
            for queue in self._queues():
                if self.capacity.has_room and (task := queue.take()):
                    self.capacity.add_running(1)
                    self._pool.submit(self._execute, task)
                    taken = True
        except FqError:
            return False  # the store is down, which the sweeper logs
        except Exception:
            log.exception("A message in the queue could not be read")
        return taken

    def _execute(self, task: Callable[[], None]) -> None:
        try:
            task()
        finally:
            was_full = not self.capacity.has_room
            self.capacity.add_running(-1)
            if was_full:
                self.wake()
