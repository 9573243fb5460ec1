"""Keeping the service up, for systemd or launchd. A client does it, so the service starts as it always does."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from fq.client.blocking import Client
from fq.core.locks import locked
from fq.core.paths import make_private_dir
from fq.protocol.runs import Watch
from fq.protocol.wire import service_path

# A service learns that fq was upgraded only from a new request.
RENEW_SECONDS = 60


def keep_service_up(client: Client) -> NoReturn:
    """A watch keeps the service from leaving, and starts another if it dies. SIGTERM stops both."""
    path = service_path(client.context.env)
    make_private_dir(os.path.dirname(path))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with locked(f"{path}.keeper"):  # by which `fq schedule show` knows of it
            while True:
                with suppress(TimeoutError):
                    client.result(client.stream(Watch(since=time.time())), RENEW_SECONDS)
    except KeyboardInterrupt:
        client.stop_service()
        sys.exit(0)
