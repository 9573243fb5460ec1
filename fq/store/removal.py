"""Removing what has expired, and what the user has deleted."""

from fq.core.runs import Run
from fq.store import artefacts
from fq.store.backends.base import numbered
from fq.store.records import Records, Transaction
from fq.store.tables import EVENTS, INNER_RUNS, REQUESTS, RUN_TABLES, SESSION_TABLES, WORK, runs_table


def forget_run(records: Records, run: Run, *, keep_outcome: bool) -> None:
    """Remove a finished run and its children. `keep_outcome` spares its record and its last event."""
    for child in INNER_RUNS.values(records.store, after=f"{run.id}.", before=f"{run.id}/"):
        if child.finished:
            forget_run(records, child, keep_outcome=False)

    def change(tx: Transaction) -> None:
        stored = runs_table(run.id).get(tx, run.id)
        if not stored or not stored.finished:
            return
        events, key = EVENTS.of(run.id), numbered(stored.events)
        outcome = events.get(records.store, key)
        for table in RUN_TABLES:
            table.of(run.id).drop(tx)
        REQUESTS.delete(tx, run.id)
        if keep_outcome and outcome:
            events.put(tx, key, outcome)
            return
        runs_table(run.id).delete(tx, run.id)
        WORK.delete(tx, run.id)
        if not stored.session:  # then it was its own
            artefacts.disown(tx, run.id)
            for table in SESSION_TABLES:
                table.of(run.id).drop(tx)

    records.transact(change)
