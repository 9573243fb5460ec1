"""What a notification says. It passes through other people's servers, so it quotes nothing of a run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fq.core.runs import Run
from fq.core.web_address import link_to
from fq.store.schedules import Schedule


@dataclass
class Notification:
    key: str  # the same for the same news
    title: str
    body: str
    level: Literal["success", "warning", "failure"]
    run: str = ""
    wait: str = ""  # what the run waits for. Once that is over, the news is not worth sending


def wait_of(run: Run) -> str:
    """What it needs a person for, if anything."""
    return run.approvals[0] if run.approvals else "environment" if run.wait and run.wait.environment else ""


def about_run(run: Run, workspace: str, state_dir: Path) -> Notification:
    what = f"Workflow {_plain(run.mode)}" if run.kind == "workflow" else "Analysis" if run.kind == "analysis" else "Run"
    level: Literal["success", "warning", "failure"]
    if run.finished:
        level, news = ("success", "is done") if run.status == "done" else ("failure", "failed")
        verb = "report" if run.kind == "analysis" and run.status == "done" else "attach"
    else:
        level, news, verb = "warning", "needs you", "resume"
    title = f"fq: {what} in {_plain(os.path.basename(workspace))} {news}"
    body = f"{link_to(state_dir, f'runs/{run.id}')}\nOr on {_host(run.origin.host)}: fq {verb} {run.id}"
    return Notification(f"{run.id} {wait_of(run) or run.events}", title, body, level, run.id, wait_of(run))


def about_schedule(schedule: Schedule, state_dir: Path) -> Notification:
    news = "is paused after repeated failures" if schedule.state == "failing" else "could not start"
    title = f"fq: A schedule in {_plain(os.path.basename(schedule.cwd))} {news}"
    body = f"{link_to(state_dir, 'schedules')}\nOr on {_host(schedule.origin.host)}: fq schedule show {schedule.id}"
    return Notification(f"{schedule.id} {schedule.last and schedule.last.at}", title, body, "failure")


def _host(name: str) -> str:
    return _plain(name.rpartition("@")[2])


def _plain(name: str) -> str:
    """No markup, and nothing that a chat service would take for a mention."""
    return re.sub(r"[^\w .-]", "_", name)[:60]
