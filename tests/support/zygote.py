"""A process that has imported fq once, and forks services and workers from that, which saves a second each.

They run the product's own code. `patch` names a function of the tests that is called first, to inject faults.
"""

import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import traceback
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Zygote:
    def __init__(self):
        self._socket, theirs = socket.socketpair()
        self._lock = threading.Lock()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.support.zygote", str(theirs.fileno())],
                cwd=ROOT,
                env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def fork(self, descriptors, **order):
        """Gives the new process's id. The first descriptor is its log."""
        with self._lock:
            socket.send_fds(self._socket, [json.dumps(order).encode()], descriptors)
            return int(self._socket.recv(32))

    def close(self):
        self._socket.close()
        self._process.wait()


def _become(order, descriptors):
    from fq.service.standalone import run_worker
    from fq.service.supervisor import supervise

    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.chdir("/")
    os.environ.clear()
    os.environ.update(order["env"])
    for stream in (1, 2):
        os.dup2(descriptors[0], stream)
    if host := order.get("host"):
        socket.gethostname = lambda: host
    if order.get("patch"):
        module, function, *arguments = order["patch"]
        getattr(importlib.import_module(module), function)(*arguments)
    if "queues" in order:
        run_worker(order["env"], order["queues"], order["threads"])
    supervise(*descriptors[1:])


def _serve(link):
    from fq.workers.fast_imports import speed_up_imports

    speed_up_imports(redis=True)
    from fq.models import chat
    from fq.tools.registry import built_in

    for module in ("service.server", "workers.runner", "store.backends.redis", "graphs.agent"):
        importlib.import_module(f"fq.{module}")
    built_in()
    chat.warm_up("openai")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while (received := socket.recv_fds(link, 1 << 16, 3))[0]:
        if (pid := os.fork()) == 0:
            try:
                link.close()
                _become(json.loads(received[0]), received[1])
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        for descriptor in received[1]:
            os.close(descriptor)
        link.sendall(b"%d" % pid)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
