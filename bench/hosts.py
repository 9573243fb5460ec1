"""Machines for a campaign: each a network namespace with a state folder and a worker, on a cable that can fail."""

import ctypes
import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.support.waiting import wait_until

HUB = "10.77.0.1"
QUEUE = "shared"


def ip(words, inside=0):
    enter = ["nsenter", "-t", str(inside), "-n"] if inside else []
    subprocess.run([*enter, "ip", *words.split()], check=True)


def enter_network(pid):
    """For `Zygote`: the worker moves to the network of this process."""
    with open(f"/proc/{pid}/ns/net") as namespace:
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


@contextmanager
def frozen(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
    yield
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


class Machine:
    def __init__(self, fq, number, config):
        self._fq, self._name, self._address = fq, f"host{number}", f"10.77.{number}.2"
        self._home = fq.write("config.toml", config, folder=fq.home / self._name).parent
        self._holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        inside, ours = self._holder.pid, os.readlink("/proc/self/ns/net")
        wait_until(lambda: os.readlink(f"/proc/{inside}/ns/net") != ours)
        ip(f"link add {self._name} type veth peer name cable netns {inside}")
        ip(f"addr add 10.77.{number}.1/24 dev {self._name}")
        ip(f"link set {self._name} up")
        for words in (f"addr add {self._address}/24 dev cable", "link set cable up"):
            ip(words, inside)
        ip(f"route add default via 10.77.{number}.1", inside)
        self._forgotten = []
        self._start()

    def close(self):
        with self._holder:
            self._holder.kill()

    @contextmanager
    def partition(self):
        ip(f"link set {self._name} down")
        yield
        ip(f"link set {self._name} up")

    @contextmanager
    def lost_replies(self):
        """Its requests arrive and take effect, and it hears nothing."""
        ip(f"route add blackhole {self._address}/32")
        yield
        ip(f"route del blackhole {self._address}/32")

    @contextmanager
    def half_open_connections(self):
        """As behind a router that forgets: its present connections go silent for good, and new ones work."""
        listed = subprocess.check_output(["ss", "-Htn", "state", "established", "dst", self._address], text=True)
        for port in set(re.findall(rf"{re.escape(self._address)}:(\d+)", listed)) - {*self._forgotten}:
            ip(f"rule add to {self._address} ipproto tcp dport {port} blackhole")
            self._forgotten.append(port)
        while len(self._forgotten) > 200:  # or the machine would run out of ports
            ip(f"rule del to {self._address} ipproto tcp dport {self._forgotten.pop(0)} blackhole")
        yield

    def freeze(self):
        return frozen(self._pid)

    @contextmanager
    def kill(self):
        os.kill(self._pid, signal.SIGKILL)
        yield
        self._start()

    def _start(self):
        url = self._fq.redis.url.replace("127.0.0.1", HUB)
        place = {"host": self._name, "patch": ["bench.hosts", "enter_network", self._holder.pid]}
        self._pid = self._fq.start_worker(QUEUE, **place, FQ_HOME=str(self._home), FQ_REDIS_URL=url)
