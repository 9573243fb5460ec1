"""Where the service listens, and how a request travels.

A connection carries one request, an `Envelope` on a line of JSON. The service answers with frames, a line of JSON
each, of which the last is a `Success` or a `Failure`, and hangs up. While it has nothing to say it sends empty lines,
so that a client can tell a slow request from a frozen service.
"""

import _thread  # `threading` can wait until the request has been sent
import os
import time
from collections.abc import Callable, Mapping, Sequence

import fq
from fq.core.paths import state_dir
from fq.protocol.records import Record

# Raise it with any change that an earlier client or service would misread.
PROTOCOL_VERSION = 2
HEARTBEAT_SECONDS = 1.0
MAX_REQUEST_BYTES = 256 << 20
# The limit is 104 bytes on macOS and 108 on Linux.
MAX_SOCKET_PATH = 100
_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"
_drawing, _last_id = _thread.allocate_lock(), 0


class ClientContext(Record):
    """Where a client stands. The service reads the settings from there, and a run takes it along."""

    cwd: str
    env: Mapping[str, str]
    umask: int
    settings: Mapping[str, str] = {}  # these outrank all others
    mcp_servers: Sequence[Mapping[str, object]] = ()  # as in config.toml


class Sender(Record):
    """The part of an envelope that every version of the protocol keeps."""

    op: str  # the name of the request's class
    build: int
    protocol: int = 1
    version: str = "0.1.0"


class Envelope(Sender):
    request: object
    context: ClientContext


def new_id() -> str:
    """An id that sorts by time. One process never makes the same twice."""
    global _last_id
    drawn = (time.time_ns() // 1_000_000) << 20 | int.from_bytes(os.urandom(3)) >> 4
    with _drawing:
        number = _last_id = max(drawn, _last_id + 1 + drawn % 1024)
    return "".join(_DIGITS[number >> shift & 31] for shift in range(60, -1, -5))


def is_id(text: str) -> bool:
    return len(text) == 13 and not text.strip(_DIGITS)


def build() -> int:
    """When this copy of fq was installed, or 0 if it has been removed since."""
    try:
        return os.stat(fq.__file__).st_ctime_ns
    except OSError:
        return 0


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
