"""Whom to tell of a run: a file that is written when it is submitted, and removed when there is no more to tell.

A client that follows the run holds a shared lock on the file, which tells any process that somebody is attached.
"""

import fcntl
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fq.core.paths import write_private
from fq.core.runs import Run
from fq.protocol.wire import is_id
from fq.workers.notifications.outbox import Recipients
from fq.workers.worker import Worker


class SomebodyAttached(Exception):
    pass


def subscribe(worker: Worker, run_id: str, addresses: Sequence[str], env: Mapping[str, str]) -> None:
    if addresses and not (path := _path(worker, run_id)).exists():
        write_private(path, json.dumps([worker.store.name, vars(Recipients.of(addresses, env))]).encode())


def is_subscribed(worker: Worker, run_id: str) -> bool:
    return _path(worker, run_id).exists()


def unsubscribe(worker: Worker, run_id: str) -> None:
    _path(worker, run_id).unlink(missing_ok=True)
    _path(worker, run_id, "told").unlink(missing_ok=True)


def unsubscribe_if_ended(worker: Worker, run: Run) -> None:
    if is_subscribed(worker, run.id):
        with worker.resuming(run):
            if worker.records.run(run.id).finished:  # else it was resumed meanwhile
                unsubscribe(worker, run.id)


def subscribed_runs(worker: Worker) -> list[str]:
    return [path.name for path in _path(worker, "").glob("[!.]" * 13)]


def subscribed_at(worker: Worker, run_id: str) -> float:
    return _path(worker, run_id).stat().st_mtime


@contextmanager
def attached(worker: Worker, run_id: str) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(FileNotFoundError):
            if is_id(run_id):
                fcntl.flock(stack.enter_context(_path(worker, run_id).open("rb")), fcntl.LOCK_SH)
        yield


@contextmanager
def unattended(worker: Worker, run_id: str) -> Iterator[Recipients | None]:
    """Keeps clients and other workers off meanwhile. Gives None if the run is not this store's to tell of."""
    with ExitStack() as stack:
        recipients = None
        try:
            file = stack.enter_context(_path(worker, run_id).open("rb"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            store, saved = json.load(file)
            if store == worker.store.name and is_subscribed(worker, run_id):
                recipients = Recipients(**saved)
        except BlockingIOError:
            raise SomebodyAttached from None
        except FileNotFoundError:
            pass
        except ValueError:  # a power cut can leave it empty
            unsubscribe(worker, run_id)
        yield recipients


def last_told(worker: Worker, run_id: str) -> str:
    path = _path(worker, run_id, "told")
    return path.read_text() if path.exists() else ""


def note_told(worker: Worker, run_id: str, key: str) -> None:
    write_private(_path(worker, run_id, "told"), key.encode())


def _path(worker: Worker, run_id: str, folder: str = "runs") -> Path:
    return worker.state_dir / "notifications" / folder / run_id
