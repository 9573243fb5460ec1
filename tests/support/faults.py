"""Faults to inject into a service or a worker. `Zygote` calls one of these in the process before it starts."""

import os
import signal
from functools import wraps
from pathlib import Path
from types import SimpleNamespace

from tests.support.waiting import wait_until

# What a write is about, by the table that it touches first in this order.
_BOUNDARIES = {
    "journal": "journal",
    "approvals": "answer",
    "transcript": "message",
    "checkpoints": "checkpoint",
}
BOUNDARIES = [
    f"{side}-{name}" for name in (*_BOUNDARIES.values(), "enqueue", "command") for side in ("before", "after")
]


def park_at_any_rate_limit():
    from fq.nodes import calling

    calling.LONGEST_WAIT_SECONDS = 0


def die_before_answering(op, folder):
    """The first such request is carried out, and the service is killed before it can say so."""
    from fq.service import server

    def answer(connection, line, give_way, answer=server.answer):
        last = answer(connection, line, give_way)
        if f'"op": "{op}"'.encode() in line and not Path(folder, op).exists():
            Path(folder, op).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return last

    server.answer = answer


def belong_to_another_user():
    """The service takes itself for another user's, which a test that is not root could not make it."""
    from fq.service import server

    server.os = SimpleNamespace(**{**vars(os), "getuid": lambda: os.getuid() + 1})


def lose_every_first_read(table):
    """Redis seems to be down the first time that each bucket of this table is read."""
    from fq.store.backends.base import StoreDown
    from fq.store.backends.redis import RedisStore

    seen = set()

    def flaky(self, bucket, keys, read=RedisStore.get_many):
        if bucket.startswith(table) and bucket not in seen:
            seen.add(bucket)
            raise StoreDown("Redis is not reachable.")
        return read(self, bucket, keys)

    RedisStore.get_many = flaky


def clean_up_late(folder):
    """The worker cleans up after its first run only once `folder` has a file `go`, and then makes `cleaned`."""
    from fq.workers import runner

    def late(*args, clean_up=runner.clean_up):
        wait_until(Path(folder, "go").exists)
        clean_up(*args)
        Path(folder, "cleaned").touch()

    runner.clean_up = late


def die_at_boundaries(folder, journal=True):
    """Whichever process first reaches the boundary that a file in `folder` is named for takes the file and dies."""
    from fq.store.backends.redis import RedisStore
    from fq.store.backends.sqlite import SqliteStore
    from fq.workers.queues import Queue
    from fq.workspace.processes.commands import Command

    def reach(boundary):
        try:
            Path(folder, boundary).unlink()
        except FileNotFoundError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    def surround(owner, method, name_of):
        original = getattr(owner, method)

        @wraps(original)
        def surrounded(self, *args):
            reach(f"before-{name_of(*args)}")
            result = original(self, *args)
            reach(f"after-{name_of(*args)}")
            return result

        setattr(owner, method, surrounded)

    def name_of_write(batch):
        tables = {bucket.partition(":")[0] for bucket, _ in batch.writes}
        return next((name for table, name in _BOUNDARIES.items() if table in tables), "other")

    for store in (SqliteStore, RedisStore):
        surround(store, "commit", name_of_write)
    surround(Queue, "put", lambda run_id: "enqueue")
    surround(Command, "run", lambda *_: "command")
    if not journal:
        _forget_what_has_begun()


def _forget_what_has_begun():
    """Take the journal out: neither its entries nor a command's claim tell a worker what an earlier one did."""
    from fq.store import journal
    from fq.tools.base import ToolInvocation

    journal.find = lambda *_: None
    ToolInvocation.folder = property(
        lambda invocation: invocation.context.folder / f"{invocation.slot}-{invocation.context.leased.lease}"
    )
