"""Wake-ups between threads. They are hints: whoever waits for one also looks at the store now and then."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


class Signals:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[str, list[Callable[[], object]]] = {}
        # Seconds between looks. Lowered while other processes write to a store that cannot signal for them.
        self.poll = 1.0

    def send(self, topics: Iterable[str]) -> None:
        with self._lock:
            listeners = [listener for topic in topics for listener in self._listeners.get(topic, ())]
        for listener in listeners:
            listener()

    @contextmanager
    def listening(self, topic: str, listener: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self._listeners.setdefault(topic, []).append(listener)
        try:
            yield
        finally:
            with self._lock:
                self._listeners[topic].remove(listener)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    @contextmanager
    def watching(self, topic: str) -> Iterator[Callable[..., None]]:
        """Gives a function that returns once the topic was signalled since its last return, or at a timeout."""
        signalled = threading.Event()

        def wait(seconds: float | None = None) -> None:
            signalled.wait(self.poll if seconds is None else seconds)
            signalled.clear()

        with self.listening(topic, signalled.set):
            yield wait
