"""An undo or a merge is stored as a run that has already ended, so that it can be shown and undone like any other."""

import threading
from dataclasses import replace

from fq.core.runs import Run, RunInput
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.tables import STEPS, Step

# Each plans from the files as they are, so they go one at a time.
changing_files = threading.RLock()


def record_change(tx: Transaction, host: str, run: Run, request: RunInput, step: Step, **result: str) -> bool:
    """False if an earlier try stored the run, which then gains the step."""
    STEPS.of(run.id).put(tx, str(step.began), replace(step, host=host))
    if is_new := lifecycle.submit(tx, run, request):
        lifecycle.finish(tx, tx.run(run.id), "done", **result)
    return is_new
