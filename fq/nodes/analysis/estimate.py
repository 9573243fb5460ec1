"""Ask first if the windows would cost more than the budget."""

from fq.core.messages import Usage
from fq.core.runs import Approval, Wait, Waits
from fq.data.figures import counted
from fq.data.windows import INSTRUCTION_TOKENS, tokens
from fq.nodes.analysis.job import Job
from fq.nodes.calling import cost_of, endpoint_of
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext
from fq.store import approvals

USUAL_REPLY_TOKENS = 500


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
    if not (answer := context.leased.write(lambda tx, run: approvals.ask(tx, run, asked))):
        raise Waits(Wait(approval=asked.id))
    if not answer.approved:
        job.put(sizes=[], notices=["The model's reading was declined, so this is what SQL alone measured."])
    return {}
