"""What the benchmarks share: a throwaway user of the installed fq, the instant model, timing and tables."""

import fcntl
import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.redis_server import RedisServer
from tests.support.user import FQ, User


class InstantModel:
    def __enter__(self):
        script = Path(__file__).with_name("instant_model.py")
        self._process = subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True)
        self.url = f"http://127.0.0.1:{self._process.stdout.readline().strip()}"
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()

    def first_request_of(self, command):
        self._ask("DELETE")
        command()
        return self._ask("GET")["first_request"]

    def _ask(self, method):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(self.url, method=method)) as reply:
            return json.load(reply)


@contextmanager
def new_user(model, redis=False, zygote=None):
    """With no `zygote`, fq starts its own service, as it does for anyone."""
    with (
        tempfile.TemporaryDirectory(prefix="fq-bench-", ignore_cleanup_errors=True) as folder,
        ExitStack() as stack,
    ):
        server = stack.enter_context(RedisServer(Path(folder, "redis"))) if redis else None
        user = User(Path(folder), model, zygote, server)
        user.cold = not zygote
        stack.callback(user.close)
        user.run("runs")
        yield user


def command(argv, env, cwd, expect="", data=None):
    """A function that runs the whole process, with its output in a pipe, and checks that it did the work."""

    def run():
        source = {"input": data} if data else {"stdin": subprocess.DEVNULL}
        done = subprocess.run(argv, env=env, cwd=cwd, capture_output=True, start_new_session=True, **source)
        assert done.returncode == 0 and expect.encode() in done.stdout, (
            argv,
            done.stdout[-500:],
            done.stderr[-2000:],
        )

    return run


def on_a_terminal(argv, env, cwd, expect):
    """As `command`, with a pseudo-terminal whose output is read and not drawn."""

    def run():
        reader, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        streams, shown = dict.fromkeys(("stdin", "stdout", "stderr"), device), bytearray()
        # `setsid -c` makes it the controlling terminal.
        with subprocess.Popen(
            ["setsid", "-c", *argv], env={**env, "TERM": "xterm-256color"}, cwd=cwd, **streams
        ) as done:
            os.close(device)
            with open(reader, "rb", buffering=0) as screen, suppress(OSError):
                while data := screen.read(1 << 16):
                    shown += data
        assert done.returncode == 0 and all(shown.count(w.encode()) >= expect.count(w) for w in {*expect.split()}), (
            shown[-500:]
        )

    return run


def fq_command(user, *args, expect="", data=None, **env):
    return command([FQ, *map(str, args)], {**user.env, **env}, user.work, expect, data)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(rounds, *works, pause=0.03):
    """Milliseconds for each, taken in turn so that drift falls on all alike. The first round warms up."""
    timings = [[] for _ in works]
    for _ in range(rounds + 1):
        for timing, work in zip(timings, works, strict=True):
            time.sleep(pause)  # so that what one leaves to do is not charged to the next
            timing.append(seconds(work) * 1000)
    return [statistics.median(timing[1:]) for timing in timings]


def megabytes(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def ms(value):
    return f"{value:,.0f} ms" if value >= 10 else f"{value:.1f} ms"
