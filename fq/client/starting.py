"""Starting the service: once, however many clients race."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from fq.core.errors import FqError
from fq.core.locks import try_lock
from fq.core.paths import make_private_dir
from fq.core.service_environment import service_environment
from fq.protocol import wire

MAX_LOG_BYTES = 1 << 20


def start_service(path: str, env: Mapping[str, str]) -> None:
    """The socket is bound here, so that requests queue on it while the service loads."""
    try:
        make_private_dir(os.path.dirname(path))
        if (lock := try_lock(f"{path}.lock")) is None:
            return
        with ExitStack() as stack:
            stack.callback(os.close, lock)
            # A service that leaves deletes its lock file, and a lock on that one excludes nobody.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(lock), os.stat(f"{path}.lock")):
                    _spawn(path, lock, stack.enter_context(socket.socket(socket.AF_UNIX)), env)
    except OSError as error:
        folder = os.path.dirname(path)
        raise FqError(f"Cannot start the service in {folder}: {error.strerror}. Mend that, or set FQ_HOME.") from None


def _spawn(path: str, lock: int, listener: socket.socket, env: Mapping[str, str]) -> None:
    with suppress(FileNotFoundError):
        os.unlink(f"{path}.sock")
    wire.at_socket(f"{path}.sock", listener.bind)
    os.chmod(f"{path}.sock", 0o600)
    listener.listen(1024)
    with open(os.open(f"{path}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as log:
        if log.tell() > MAX_LOG_BYTES:
            log.truncate(0)
        supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", "fq.service.supervisor", str(listener.fileno()), str(lock)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=service_environment(env),
            pass_fds=[listener.fileno(), lock],
            start_new_session=True,
        )
    threading.Thread(target=supervisor.wait, daemon=True).start()  # or a long-lived client would keep a zombie
