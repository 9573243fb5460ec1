"""What the client and the service agree on.

A connection carries one request, a line of JSON: `{"op", "build", "params"}`. The service answers with lines
of JSON and hangs up. A line is one of:

    {"result": ...}                  the last line of an operation that succeeded
    {"error", "exit", "passing"}     the last line of one that failed; if `passing`, the client tries again
    {"seq", "type", "run", ...}      a run's event
    {"pause": ...}                   what the followed run needs from a person now, or null
    {"notice": ...}                  something to tell the user that is no part of the run
"""

import os
import time
from collections.abc import Callable, Mapping

import fq
from fq.core.paths import state_dir

# The limit is 104 bytes on macOS and 108 on Linux.
MAX_SOCKET_PATH = 100
_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


def new_id() -> str:
    """An id that sorts by time. The client makes a run's id, so that a repeated submit is recognised."""
    number = (time.time_ns() // 1_000_000) << 20 | int.from_bytes(os.urandom(3)) >> 4
    return "".join(_DIGITS[number >> shift & 31] for shift in range(60, -1, -5))


def build() -> int:
    """When this copy of fq was installed. A service gives way to a client with a later one."""
    return os.stat(fq.__file__).st_ctime_ns


def service_path(env: Mapping[str, str]) -> str:
    """The path, less its suffix, of the socket, lock and log of the service for this environment's store."""
    name = "service"
    if url := env.get("FQ_REDIS_URL"):
        import zlib

        name += f"-{zlib.crc32(os.fsencode(url)):08x}"
    return os.path.join(state_dir(env), name)


def at_socket(path: str, use: Callable[[str], object]) -> None:
    """Call `bind` or `connect` on a path of any length, through a short link if it is too long."""
    if len(os.fsencode(path)) <= MAX_SOCKET_PATH:
        use(path)
        return
    folder = f"/tmp/fq-{os.urandom(8).hex()}"
    os.symlink(os.path.dirname(path), folder)
    try:
        use(os.path.join(folder, os.path.basename(path)))
    finally:
        os.unlink(folder)
