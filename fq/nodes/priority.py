"""A local server answers one request at a time, so background calls let a person's run go first."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from fq.core.stop import Stop
from fq.models.providers import Endpoint

# Covers the gap between two calls of one run, in which a tool works.
QUIET_SECONDS = 0.5

_calls: list[str] = []
_last_ended: dict[str, float] = {}


@contextmanager
def turn_at(endpoint: Endpoint, stop: Stop, *, interactive: bool) -> Iterator[None]:
    server = endpoint.base_url
    if not interactive:
        while endpoint.local and (server in _calls or time.monotonic() < _last_ended.get(server, 0) + QUIET_SECONDS):
            stop.sleep(0.05)
        yield
        return
    _calls.append(server)
    try:
        yield
    finally:
        _last_ended[server] = time.monotonic()
        _calls.remove(server)
