"""Pausing a run at its cost or token cap."""

from fq.core.errors import FqError
from fq.core.runs import Approval, Wait, Waits
from fq.core.stop import Stopped
from fq.store import approvals, lifecycle
from fq.tools.context import RunContext


def check_caps(context: RunContext) -> None:
    """Each yes allows as much again. A no cancels the run."""
    run, settings = context.run, context.settings
    if settings.max_cost and run.cost is None:
        raise FqError(
            f"max_cost cannot be kept: the price of {run.model} is unknown. Set input_price and output_price."
        )
    tokens = run.usage.input_tokens + run.usage.output_tokens
    by_cost = (run.cost or 0) / settings.max_cost if settings.max_cost else 0
    by_tokens = tokens / settings.max_run_tokens if settings.max_run_tokens else 0
    if not (times := int(max(by_cost, by_tokens))):
        return
    if by_cost >= by_tokens:
        reason = f"The run has cost ${run.cost:.2f}, and max_cost is ${settings.max_cost:g}."
    else:
        reason = f"The run has used {tokens:,} tokens, and max_run_tokens is {settings.max_run_tokens:,}."
    args = {"tokens": tokens, "cost": run.cost}
    asked = Approval(f"{run.id}-cap{times}", "continue", args, "low", reason, kind="cost")
    answer = context.held.write(lambda tx, run: approvals.ask(tx, run, asked))
    if not answer:
        raise Waits(Wait(approval=asked.id))
    if not answer.approved:
        context.held.write(lambda tx, run: lifecycle.finish(tx, run, "cancelled"))
        raise Stopped
