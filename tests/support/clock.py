"""A clock for schedules that a test moves by hand, and a service that does not make it wait."""

from datetime import UTC, datetime
from pathlib import Path

from fq.core.paths import write_private

START = int(datetime(2040, 1, 2, 8, 0, 30, tzinfo=UTC).timestamp())


class Clock:
    def __init__(self, fq):
        self._path, self.now = fq.home / "clock", START
        self.patch = ["tests.support.clock", "follow", str(self._path)]
        self.advance(0)

    def advance(self, seconds):
        self.now += seconds
        write_private(self._path, str(self.now).encode())


def follow(path):
    """Called in a service or worker before it starts."""
    from fq.workers import sweeper
    from fq.workers.notifications import notifier, outbox
    from fq.workers.schedules import scheduler

    scheduler.now = lambda: int(Path(path).read_text())
    sweeper.SWEEP_SECONDS, notifier.GRACE_SECONDS, outbox.RETRY_SECONDS = 0.1, 0.3, (0.5,) * 100
