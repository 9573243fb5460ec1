"""Noticing what there is to tell, and delivering it. No run waits for either."""

import time
from contextlib import suppress
from pathlib import Path

from fq.core.chore import Chore
from fq.core.locks import locked
from fq.core.runs import Run
from fq.store.backends.base import numbered
from fq.store.feed import ChangedRuns
from fq.store.tables import EVENTS, REQUESTS, RUNS
from fq.workers.expiry import ORPHAN_SECONDS
from fq.workers.notifications import messages, outbox, sender, subscriptions
from fq.workers.notifications.outbox import Delivery, Recipients
from fq.workers.worker import Worker, WorkerListener

# A client that reconnects, or is between two requests, has not gone.
GRACE_SECONDS = 2.0


class Notifier(WorkerListener):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._changed = ChangedRuns(worker.store, lambda: subscriptions.subscribed_runs(worker))
        self._unsettled: dict[str, float] = {}  # runs that may have news: when each last changed or had a client
        self._delivering = Chore(self.deliver_due)
        self._outbox_stamp = 0
        self._next_due = float("inf")
        self._undelivered = False

    @property
    def has_work(self) -> bool:
        return bool(self._unsettled) or self._undelivered

    def on_sweep(self) -> None:
        self.look_for_news()
        self._look_at_outbox()
        if self._next_due <= time.time():
            self._delivering.start()

    def look_for_news(self) -> None:
        worker, now = self._worker, time.monotonic()
        self._unsettled |= {run: now for run in self._changed.take() if subscriptions.is_subscribed(worker, run)}
        for run_id, since in list(self._unsettled.items()):
            try:
                with subscriptions.unattended(worker, run_id) as recipients:
                    if recipients and now - since < GRACE_SECONDS:
                        continue
                    if recipients:
                        self._tell(run_id, recipients)
                del self._unsettled[run_id]
            except subscriptions.SomebodyAttached:
                self._unsettled[run_id] = now

    def deliver_due(self) -> None:
        state_dir = self._worker.state_dir
        with locked(state_dir / "notifications" / "sending.lock"):
            due = {path: entry for path, entry in outbox.read_all(state_dir).items() if entry.due <= time.time()}
            for path in [path for path, entry in due.items() if not entry.address or self._is_outdated(entry)]:
                path.unlink(missing_ok=True)
                del due[path]
            while due:
                network = next(iter(due.values())).network
                batch = [path for path, entry in due.items() if entry.network == network][: sender.AT_ONCE]
                _send({path: due.pop(path) for path in batch}, network)

    def _tell(self, run_id: str, recipients: Recipients) -> None:
        worker = self._worker
        if not (run := RUNS.get(worker.store, run_id)):
            # It was deleted, or its submit was cut short.
            if time.time() - subscriptions.subscribed_at(worker, run_id) > ORPHAN_SECONDS:
                subscriptions.unsubscribe(worker, run_id)
            return
        if self._has_news(run):
            request = REQUESTS.get(worker.store, run_id)
            message = messages.about_run(
                run, request.project or request.project_folder if request else "", worker.state_dir
            )
            if message.key != subscriptions.last_told(worker, run_id):
                outbox.post(worker.state_dir, recipients, message)
                subscriptions.note_told(worker, run_id, message.key)
        if run.finished:
            subscriptions.unsubscribe_if_ended(worker, run)

    def _has_news(self, run: Run) -> bool:
        if run.status == "done":
            return not (EVENTS.of(run.id).get(self._worker.store, numbered(run.events)) or {}).get("quiet")
        return run.status == "failed" or bool(messages.wait_of(run))

    def _is_outdated(self, delivery: Delivery) -> bool:
        run = RUNS.get(self._worker.store, delivery.message.run) if delivery.message.wait else None
        return bool(run and messages.wait_of(run) != delivery.message.wait)

    def _look_at_outbox(self) -> None:
        """Its files are read only when the folder has changed."""
        with suppress(FileNotFoundError):
            stamp = outbox.folder_in(self._worker.state_dir).stat().st_mtime_ns
            # Two changes close together can get one time stamp.
            if stamp != self._outbox_stamp or abs(time.time() - stamp / 1e9) < 3:
                waiting = outbox.read_all(self._worker.state_dir).values()
                self._outbox_stamp = stamp
                self._next_due = min((entry.due for entry in waiting), default=float("inf"))
                self._undelivered = any(entry.address for entry in waiting)


def _send(batch: dict[Path, Delivery], network: dict[str, str]) -> None:
    letters = [{"address": entry.address, **vars(entry.message)} for entry in batch.values()]
    for (path, entry), error in zip(batch.items(), sender.send(letters, network), strict=True):
        if error:
            outbox.note_failure(path, entry, error)
        else:
            outbox.note_success(path)
