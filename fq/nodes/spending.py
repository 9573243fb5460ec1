"""Pausing a run at its cost or token cap."""

from fq.core.errors import FqError
from fq.core.runs import Approval, Wait, Waits
from fq.runtime.context import RunContext
from fq.store import approvals


def check_caps(context: RunContext) -> None:
    """Each yes allows as much again. A no cancels the run."""
    run, settings = context.run, context.settings
    if not (settings.max_cost or settings.max_run_tokens):
        return
    # A sub-agent's bill joins its parent's only at its end.
    root = context.leased.records.run(run.root)
    family = [root, *context.leased.records.descendants(root)]
    cost = (
        None
        if any(member.spending.cost is None for member in family)
        else sum(member.spending.cost or 0 for member in family)
    )
    if settings.max_cost and cost is None:
        raise FqError(
            f"max_cost cannot be kept: the price of {run.model} is unknown. Set input_price and output_price."
        )
    tokens = sum(member.spending.usage.input_tokens + member.spending.usage.output_tokens for member in family)
    by_cost = (cost or 0) / settings.max_cost if settings.max_cost else 0
    by_tokens = tokens / settings.max_run_tokens if settings.max_run_tokens else 0
    if (times := int(max(by_cost, by_tokens))) <= root.spending.caps_passed:
        return
    if by_cost >= by_tokens:
        reason = f"The run has cost ${cost:.2f}, and max_cost is ${settings.max_cost:g}."
    else:
        reason = f"The run has used {tokens:,} tokens, and max_run_tokens is {settings.max_run_tokens:,}."
    args = {"tokens": tokens, "cost": cost, "times_the_cap": times}
    asked = Approval(
        f"{run.id}-cap{root.spending.caps_passed + 1}", approvals.PAST_CAP, args, "low", reason, kind="cost"
    )
    if not context.leased.write(lambda tx, run: approvals.ask(tx, run, asked)):
        raise Waits(Wait(approval=asked.id))
