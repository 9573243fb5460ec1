"""The process that keeps a session's private network, and lets the user open the servers in it.

A child that bubblewrap put in a new network namespace only makes sockets there. This process stays outside. For each
port that listens inside, it listens on the host's loopback and relays inwards. Nothing is ever relayed outwards.
The host's port is one that the system picks, so a confined command cannot pose as a service such as Ollama.

The network's folder holds:

    start     locked by whoever starts, joins or ends the keeper; its time is that of the last join
    alive     locked by the keeper
    users     share-locked by each command in the network
    state     where the namespaces can be opened, and the host's port for each port inside

It runs without site-packages, so it imports nothing of fq's.
"""

import fcntl
import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

POLL_SECONDS = 0.2
IDLE_SECONDS = 10
MOST_PORTS = 32
_LISTENING = "0A"
_MAKE_SOCKETS = """
import os, socket
link = socket.socket(fileno=0)
link.send(b"%d" % os.getpid())
while family := link.recv(1):
    with socket.socket(family[0]) as made:
        socket.send_fds(link, [b"."], [made.fileno()])
"""


def listening(pid: int) -> dict[int, str]:
    """The TCP ports that listen in a process's network, each with an address that reaches it."""
    found = {}
    for table, family, loopback in (("tcp6", socket.AF_INET6, "::1"), ("tcp", socket.AF_INET, "127.0.0.1")):
        with suppress(OSError), open(f"/proc/{pid}/net/{table}") as rows:
            for _, local, _, state, *_ in map(str.split, rows):
                if state == _LISTENING:
                    digits, port = local.split(":")
                    words = (int(digits[start : start + 8], 16) for start in range(0, len(digits), 8))
                    packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
                    found[int(port, 16)] = socket.inet_ntop(family, packed) if any(packed) else loopback
    return found


class Keeper:
    def __init__(self, bwrap: str) -> None:
        self._link, theirs = socket.socketpair()
        isolated = [bwrap, "--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", "--"]
        with theirs:
            self._child = subprocess.Popen(
                [*isolated, sys.executable, "-I", "-S", "-c", _MAKE_SOCKETS], stdin=theirs.fileno()
            )
        self._pid = int(self._link.recv(32))
        # Named through descriptors of this process, they cannot come to mean another's namespaces.
        opened = {kind: os.open(f"/proc/{self._pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")}
        self._namespaces = {kind: f"/proc/{os.getpid()}/fd/{descriptor}" for kind, descriptor in opened.items()}
        self._inside: dict[int, str] = {}
        self._listeners: dict[int, socket.socket] = {}
        self._host_ports: dict[int, int] = {}
        self._save()

    def run(self) -> None:
        while self._child.poll() is None and not _retire():
            self._follow_ports()
            ready = select.select(self._listeners.values(), [], [], POLL_SECONDS)[0]
            for port in (port for port, listener in self._listeners.items() if listener in ready):
                with suppress(OSError):
                    visitor, target = self._listeners[port].accept()[0], (self._inside[port], port)
                    threading.Thread(target=_relay, args=(visitor, self._socket(port), target), daemon=True).start()

    def _follow_ports(self) -> None:
        inside = dict(sorted(listening(self._pid).items())[:MOST_PORTS])
        if inside == self._inside:
            return
        self._inside = inside
        for port in self._listeners.keys() - inside:
            self._listeners.pop(port).close()
        for port in inside.keys() - self._listeners:
            try:  # a server that restarts keeps its address
                listener = socket.create_server(("127.0.0.1", self._host_ports.get(port, 0)))
            except OSError:
                listener = socket.create_server(("127.0.0.1", 0))
            listener.setblocking(False)
            self._listeners[port], self._host_ports[port] = listener, listener.getsockname()[1]
        with suppress(OSError):
            self._save()

    def _socket(self, port: int) -> socket.socket:
        self._link.send(bytes([socket.AF_INET6 if ":" in self._inside[port] else socket.AF_INET]))
        return socket.socket(fileno=socket.recv_fds(self._link, 1, 1)[1][0])

    def _save(self) -> None:
        ports = [[port, self._host_ports[port]] for port in sorted(self._listeners)]
        with open("state.new", "w") as file:
            json.dump({"pid": self._pid, "namespaces": self._namespaces, "ports": ports}, file)
        os.rename("state.new", "state")


def _relay(visitor: socket.socket, server: socket.socket, target: tuple[str, int]) -> None:
    with visitor, server, suppress(OSError):
        server.connect(target)
        inwards = threading.Thread(target=_copy, args=(visitor, server), daemon=True)
        inwards.start()
        _copy(server, visitor)
        inwards.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _retire() -> bool:
    """Whether nobody uses the network or is about to. If so, nobody can join it any more."""
    with suppress(BlockingIOError), open("start", "rb") as start, open("users", "rb") as users:
        for file in (start, users):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if abs(time.time() - os.stat("start").st_mtime) > IDLE_SECONDS:
            os.unlink("state")
            return True
    return False


def main() -> None:
    """The caller waits until the output is closed, which is when the network is ready or has failed."""
    if os.fork():
        return
    os.umask(0o077)
    os.close(os.open("users", os.O_CREAT, 0o600))
    fcntl.flock(os.open("alive", os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX)
    ready = os.dup(1)
    os.dup2(2, 1)
    keeper = Keeper(sys.argv[1])
    os.close(ready)
    keeper.run()


if __name__ == "__main__":
    main()
