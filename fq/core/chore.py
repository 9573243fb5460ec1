"""Work that must not hold up the loop that finds it."""

import logging
import threading
from collections.abc import Callable

from fq.core.errors import FqError

log = logging.getLogger(__name__)


class Chore:
    """Work for a thread of its own, one at a time. Whatever it leaves undone the loop finds again."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._thread: threading.Thread | None = None
        self._complaint = ""

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def start(self) -> None:
        if not self.running:
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()

    def _run(self) -> None:
        try:
            self._work()
            self._complaint = ""
        except (FqError, OSError) as error:
            if str(error) != self._complaint:
                log.warning("%s", error)
            self._complaint = str(error)
        except Exception:
            log.exception("A chore failed")
