"""Runs that this host keeps an eye on: for the shell window that started them, or until their keys can go.

The zsh plugin reads `windows/ID.counts` and `windows/ID.news` at each prompt, which costs it no process.
"""

import json
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fq.core.paths import state_dir, write_private
from fq.core.runs import Environment, Run
from fq.core.text import harmless, one_line
from fq.store.tables import RUNS
from fq.workers import environments
from fq.workers.worker import Worker, WorkerListener

_shown: list[str] = []  # the runs that a client of this process is showing
_reporting = threading.Lock()


class ShellNotices(WorkerListener):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def on_launch(self, run: Run, environment: Environment) -> None:
        watch(self._worker, run, environment.variables.get("_FQ_WINDOW", ""))

    def on_sweep(self) -> None:
        report_changes(self._worker)


def watch(worker: Worker, run: Run, window: str) -> None:
    window = window if window.isalnum() else ""
    if window or run.queue != worker.host:
        told = "" if run.finished else _state(run)  # whoever resumes a run knows what it waits for
        _save(worker, run.id, {"window": window, "store": worker.store.name, "told": told})
        report_changes(worker)


def tell_window(env: Mapping[str, str], topic: str, text: str) -> None:
    if (window := env.get("_FQ_WINDOW", "")).isalnum():
        write_private(Path(state_dir(env), "windows", f"{window}.{topic}"), text.encode())


@contextmanager
def showing(worker: Worker, run_id: str) -> Iterator[None]:
    """While a client shows a run, no prompt tells of it."""
    _shown.append(run_id)
    try:
        yield
    finally:
        _shown.remove(run_id)
        report_changes(worker)


def mark_told(worker: Worker, run: Run) -> None:
    """A client has just shown the run's state, so no prompt needs to."""
    if entry := _load(worker.state_dir / "watched" / run.id):
        _save(worker, run.id, {**entry, "told": _state(run)})
        report_changes(worker)


def report_changes(worker: Worker) -> None:
    with _reporting:
        counts: dict[str, Counter[str]] = {}
        for file in (worker.state_dir / "watched").glob("[!.]" * 13):
            entry = _load(file)
            if entry and entry["store"] == worker.store.name:
                counts.setdefault(entry["window"], Counter())[_look_at(worker, file, entry)] += 1
        for window, count in counts.items():
            path, text = (
                worker.state_dir / "windows" / f"{window}.counts",
                f"{count['working']} {count['waiting']}",
            )
            if text == "0 0":
                path.unlink(missing_ok=True)
            elif window and (not path.exists() or path.read_text() != text):
                write_private(path, text.encode())


def _look_at(worker: Worker, file: Path, entry: dict[str, str]) -> str:
    run = RUNS.get(worker.store, file.name)
    if not run:
        file.unlink(missing_ok=True)
        return ""
    if run.id in _shown:
        return "working"
    if (state := _state(run)) and state != entry["told"]:
        _announce(worker, run, entry["window"])
        _save(worker, run.id, {**entry, "told": state})
    if run.finished:
        with worker.resuming(run):
            if worker.records.run(run.id).finished:
                environments.remove(run)
                file.unlink(missing_ok=True)
    return "" if run.finished else "waiting" if state else "working"


def _state(run: Run) -> str:
    """What there is to tell of it, if anything."""
    needs_keys = "environment" if run.wait and run.wait.environment else ""
    return run.status if run.finished else run.approvals[0] if run.approvals else needs_keys


def _announce(worker: Worker, run: Run, window: str) -> None:
    if not window or run.status == "cancelled":
        return
    look = "report" if run.kind == "analysis" else "attach"
    what, verb = {"done": ("is done", look), "failed": ("failed", "attach")}.get(run.status, ("needs you", "resume"))
    path = worker.state_dir / "windows" / f"{window}.news"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with path.open("a", encoding="utf-8") as news:
        news.write(f"“{harmless(one_line(run.prompt, 40))}” {what}: fq {verb} {run.id}\n")


def _load(file: Path) -> dict[str, str] | None:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        return None


def _save(worker: Worker, run_id: str, entry: dict[str, str]) -> None:
    write_private(worker.state_dir / "watched" / run_id, json.dumps(entry).encode())
