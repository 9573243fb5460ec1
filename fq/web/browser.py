"""Opening a page in this machine's browser, paired."""

import subprocess
import sys
from collections.abc import Mapping

from fq.web.access.devices import Devices

_OPEN = "import sys, webbrowser; webbrowser.open(sys.stdin.read())"


def open_in_browser(env: Mapping[str, str], address: str, path: str = "/") -> None:
    """In a process of its own, since `webbrowser` may wait for the browser, or start one that takes the terminal."""
    if sys.platform != "darwin" and not any(env.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")):
        return
    quiet = subprocess.DEVNULL
    command, without_terminal = [sys.executable, "-P", "-c", _OPEN], {**env, "TERM": ""}
    opener = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env=without_terminal, start_new_session=True
    )
    assert opener.stdin
    with opener.stdin as link:
        link.write(Devices(env).new_link(address, path, own_user_only=True).encode())
