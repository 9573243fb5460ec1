"""Opening a page of `fq web`, which is started if it is not running."""

import subprocess
import sys
import threading
import time
from collections.abc import Mapping

from fq.core.errors import FqError
from fq.web.browser import open_in_browser
from fq.web.running import running_address

START_SECONDS = 30


class Pages:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._starting = threading.Lock()
        self._server: subprocess.Popen[bytes] | None = None

    def open(self, path: str) -> None:
        with self._starting:
            address = running_address(self._env) or self._start()
        open_in_browser(self._env, address, path)

    def stop_own_server(self) -> None:
        if self._server:
            self._server.terminate()

    def _start(self) -> str:
        command = [sys.executable, "-P", "-m", "fq", "web", "--no-open"]
        quiet, deadline = subprocess.DEVNULL, time.monotonic() + START_SECONDS
        self._server = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=self._env)
        while not (address := running_address(self._env)):
            if self._server.poll() or time.monotonic() > deadline:
                raise FqError("`fq web` did not start. Run it in a terminal to see why.")
            time.sleep(0.02)
        return address
