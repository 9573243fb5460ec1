"""A schedule in words, for the terminal and the web app."""

import time

from fq.protocol.schedules import ScheduleInfo
from fq.wording.figures import duration


def job_of(found: ScheduleInfo) -> str:
    inputs = (f"{name}={text}" for name, text in found.inputs.items())
    return " ".join(["workflow", found.workflow, *inputs]) if found.workflow else found.prompt


def next_of(found: ScheduleInfo) -> str:
    if found.next is None:
        return "paused by failures" if found.state == "failing" else "paused"
    left = found.next - time.time()
    return f"{found.next_local}, {f'in {duration(left)}' if left >= 1 else 'due'}"
