"""Send the windows out as child runs, and wait for them.

Evidence windows all go out at once. An exhaustive analysis cuts its windows into a few stretches, each read in
order with its own running summary, and sends the next window of every stretch as one wave.
"""

import json
import math

from fq.core.runs import Concurrency, Run, RunInput, Wait, Waits
from fq.data import prompts
from fq.data.prompts import Brief
from fq.data.windows import Window
from fq.models.providers import model_queue
from fq.nodes.analysis.job import Job
from fq.nodes.calling import endpoint_of
from fq.nodes.state import WaitingState
from fq.protocol.events import ProgressEvent
from fq.runtime.context import RunContext
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.tables import REQUESTS, Json

REMOTE_CONCURRENCY = 8
MOST_STRETCHES = 16


def windows(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    count = len(job.get("sizes", list[int]))
    endpoint = endpoint_of(context)
    width = context.settings.provider_concurrency or (1 if endpoint.local else REMOTE_CONCURRENCY)
    depth = math.ceil(count / min(width, MOST_STRETCHES)) if job.given["exhaustive"] else 1
    sent = context.run.child_runs.made
    if context.leased.records.run(context.run.id).child_runs.unfinished:
        raise Waits(Wait(children=True))
    if sent >= count:
        return {}
    wave = (job.get("waves", list[int]) or [0])[0]
    brief, queue = job.brief(), model_queue(endpoint, context.run.origin.host)
    texts = {number: context.redact(window_at(context, number).text) for number in range(wave, count, depth)}

    def send(tx: Transaction, run: Run) -> None:
        if not run.child_runs.planned:
            run.child_runs.planned = count
            tx.emit(run, ProgressEvent(done=0, total=count))
        job.scratch.put(tx, "waves", {"value": [wave + 1]})
        for number, text in texts.items():
            notes = _notes_before(tx, run, number, wave)
            child = Run(child_id(run, number), "window", run.mode, queue, model=run.model, parent=run.id)
            child.origin, child.concurrency = run.origin, Concurrency(queue, width)
            child.execution.cleaned_up = True
            lifecycle.submit(
                tx,
                child,
                RunInput("", "", context.request.settings, payload=_payload(job, brief, text, notes)),
            )
            if wave:  # the store need not keep a second copy of the data
                REQUESTS.delete(tx, child_id(run, number - 1))

    context.leased.write(send)
    raise Waits(Wait(children=True))


def child_id(run: Run, number: int) -> str:
    return f"{run.id}.w{number}"


def window_at(context: RunContext, number: int) -> Window:
    return Window(**json.loads((context.folder / "windows" / f"{number}.json").read_bytes()))


def _notes_before(tx: Transaction, run: Run, number: int, wave: int) -> str:
    """The stretch's latest summary, which a failed window leaves as it was."""
    for earlier in range(number - 1, number - 1 - min(wave, 5), -1):
        if notes := (lifecycle.outcome(tx, child_id(run, earlier)) or {}).get("notes"):
            return str(notes)
    return ""


def _payload(job: Job, brief: Brief, text: str, notes: str) -> Json:
    prompt = brief.prompt(prompts.ROWS if job.given["exhaustive"] else prompts.EVIDENCE, text, notes)
    return {**vars(prompt), "reply_tokens": brief.room.reply}
