"""Have the model plan queries, run them, and cut the evidence into windows."""

import json

from fq.core.errors import FqError, UsageError
from fq.data import evidence, prompts
from fq.data.claims import read_plan
from fq.data.figures import counted
from fq.data.findings import Profile, Query
from fq.data.table import Table
from fq.data.windows import pack, tokens
from fq.models.errors import ModelError
from fq.nodes.analysis.job import Job
from fq.nodes.analysis.read import ask
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext
from fq.store.backends.base import StoreFull


def plan(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    profiles = job.get("profiles", list[Profile])
    if not job.has("planned"):
        job.stage("Planning.")
        _ask_for_plan(job, profiles)
    planned = job.get("planned", list[Query])
    queries = job.in_duckdb("query", list[Query], queries=planned, with_charts=True) if planned else []
    room = job.brief().room.evidence
    (folder := context.folder / "windows").mkdir(exist_ok=True)
    left_out = 0
    if job.given["exhaustive"]:
        sizes = job.in_duckdb("slide", list[int], tables=job.get("tables", list[Table]), folder=folder, room=room)
    else:
        packed, left_out = pack(evidence.pieces(profiles, queries, share_rows=job.share_rows), room)
        sizes = [tokens(window.text) for window in packed]
        for number, window in enumerate(packed):
            (folder / f"{number}.json").write_text(json.dumps(vars(window)))
    unseen = [f"{counted(left_out, 'further piece')} of evidence did not fit the model's window"] if left_out else []
    job.put(queries=queries, sizes=sizes, unseen=unseen)
    return {}


def _ask_for_plan(job: Job, profiles: list[Profile]) -> None:
    brief = job.brief()
    first, _ = pack(evidence.pieces(profiles, [], share_rows=job.share_rows), brief.room.evidence // 2)
    prompt = brief.prompt(prompts.PLAN, first[0].text if first else "")
    try:
        perspectives, queries = ask(job.context, prompt, brief.room.reply, read_plan)
    except (StoreFull, UsageError):
        raise
    except FqError as error:
        if isinstance(error, ModelError) and error.kind in ("auth", "unreachable"):
            raise  # no window would fare better, and the run can be resumed
        job.put(planned=[], notices=[f"The model made no plan: {str(error).splitlines()[0]}"])
    else:
        job.put(planned=queries, perspectives=perspectives)
