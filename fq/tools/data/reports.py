"""Starting a background analysis, and finding its report."""

import json
from dataclasses import replace
from pathlib import PurePath

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run, RunInput
from fq.core.text import one_line
from fq.data.findings import REPORT_VERSION, Report, from_json
from fq.store import artefacts
from fq.store.backends.base import Store
from fq.store.tables import Json


def report_name(run_id: str) -> str:
    return f"report-{run_id}.json"


def analysis_of(
    run_id: str,
    queue: str,
    model: str,
    place: RunInput,
    files: list[str],
    question: str,
    exhaustive: bool,
    options: Json,
) -> tuple[Run, RunInput]:
    """With no `model`, the report is what SQL measures."""
    if exhaustive and not place.settings.get("send_raw_rows", True):
        raise UsageError("An exhaustive analysis shows the model every row, which send_raw_rows = false forbids.")
    title = f"analyze {' '.join(PurePath(file).name for file in files)}" + (f": {question}" if question else "")
    payload = {
        "files": files,
        "question": question,
        "exhaustive": exhaustive,
        "options": options,
        "notices": [],
    }
    run = Run(run_id, "analysis", "analysis", queue, one_line(title, 200), model=model)
    return run, replace(place.with_prompt(""), payload=payload, modes={})


def report_of(store: Store, run: Run) -> Report:
    if run.kind != "analysis":
        raise UsageError(f"Run {run.id} is not an analysis.", "no_report", run.id)
    kept = [item for item in artefacts.listed(store, run.transcript) if item.name == report_name(run.id)]
    if not kept:
        state = "is not finished" if not run.finished else f"failed: {run.error}" if run.error else "was cancelled"
        raise FqError(f"Analysis {run.id} {state.rstrip('.')}.", "no_report", run.id)
    stored = json.loads(artefacts.content(store, kept[-1].digest))
    if stored["version"] > REPORT_VERSION:
        raise FqError("This report was written by a newer fq. Upgrade fq.")
    return from_json(Report, stored)
