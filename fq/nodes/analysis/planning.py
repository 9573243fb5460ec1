"""Planning queries and windows, and asking first if they are costly."""

import json

from fq.core.errors import FqError, UsageError
from fq.core.messages import Usage
from fq.core.runs import Approval, Wait, Waits
from fq.data import evidence, prompts
from fq.data.claims import read_plan
from fq.data.figures import counted
from fq.data.findings import Profile, Query
from fq.data.table import Table
from fq.data.windows import INSTRUCTION_TOKENS, pack, tokens
from fq.models.errors import ModelError
from fq.nodes.analysis.job import Job
from fq.nodes.analysis.window import ask
from fq.nodes.calling import cost_of, endpoint_of
from fq.nodes.state import WaitingState
from fq.store import approvals
from fq.store.base import StoreFull
from fq.tools.context import RunContext

USUAL_REPLY_TOKENS = 500


def plan(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    profiles = job.get("profiles", list[Profile])
    if not job.has("planned"):
        job.stage("Planning.")
        _ask_for_plan(job, profiles)
    planned = job.get("planned", list[Query])
    queries = job.in_duckdb("query", list[Query], queries=planned) if planned else []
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


def estimate(state: WaitingState, context: RunContext) -> WaitingState:
    """A no leaves the report of what SQL measured."""
    job = Job(context)
    sizes = job.get("sizes", list[int])
    each = INSTRUCTION_TOKENS + tokens(job.brief().schema)
    usage = Usage(sum(sizes) + each * len(sizes), USUAL_REPLY_TOKENS * len(sizes))
    total, budget = usage.input_tokens + usage.output_tokens, context.settings.analysis_token_budget
    one_call = Usage(usage.input_tokens // max(1, len(sizes)), USUAL_REPLY_TOKENS)  # long requests are priced higher
    price = cost_of(context.settings, endpoint_of(context), one_call)
    cost = None if price is None else round(price * len(sizes), 2)
    if total <= budget and not (context.settings.max_cost and (cost or 0) > context.settings.max_cost):
        return {}
    reason = (
        f"This takes about {counted(len(sizes) + 1, 'call')} to {context.run.model} and {total:,} tokens, at "
        f"{'an unknown price' if cost is None else f'about ${cost:,.2f}'}. The budget is {budget:,} tokens."
    )
    args = {"calls": len(sizes) + 1, "tokens": total, "cost": cost}
    asked = Approval(f"{context.run.id}-budget", "analyze", args, "low", reason, kind="cost")
    if not (answer := context.held.write(lambda tx, run: approvals.ask(tx, run, asked))):
        raise Waits(Wait(approval=asked.id))
    if not answer.approved:
        job.put(sizes=[], notices=["The model's reading was declined, so this is what SQL alone measured."])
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
