"""Keeping the service up, for systemd or launchd. A client does it, so the service starts as it always does."""

import os
import signal
import sys
from typing import NoReturn

from fq.client.blocking import Client
from fq.core.locks import locked
from fq.core.paths import make_private_dir
from fq.protocol.wire import service_path


def keep_service_up(client: Client) -> NoReturn:
    """A watch keeps the service from leaving, and starts another if it dies. SIGTERM stops both."""
    path = service_path(client.context.env)
    make_private_dir(os.path.dirname(path))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with locked(f"{path}.keeper"):  # by which `fq schedule show` knows of it
            while True:
                for _ in client.watch():
                    pass
    except KeyboardInterrupt:
        client.stop_service()
        sys.exit(0)
