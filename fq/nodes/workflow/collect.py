"""Taking in the steps that have ended, or else waiting for the first that does."""

from dataclasses import asdict

from fq.core.runs import Run, Wait
from fq.nodes.state import WaitingState
from fq.nodes.wait import wait
from fq.nodes.workflow.flow import Flow, StepResult, flow_of
from fq.nodes.workflow.outcomes import child_result
from fq.runtime.context import RunContext
from fq.store import approvals, lifecycle
from fq.store.records import Transaction
from fq.store.tables import SCRATCH
from fq.workflows.definition import StepDefinition


def collect(state: WaitingState, context: RunContext) -> WaitingState:
    flow = flow_of(context)
    if flow.next_step or not flow.working:
        return {}
    unfinished = set(context.leased.records.run(context.run.id).child_runs.unfinished)
    steps = [flow.workflow.steps[name] for name in flow.working]
    for step in steps:
        if step.kind == "approve":
            result = _answer(flow, step)
        else:
            result = _of_children(flow, step) if unfinished.isdisjoint(flow.states[step.name].children) else None
        if result:
            flow.end(step, result)
            return {}
    # Interrupted right here, which spares each step two checkpoints. All of the above can be repeated.
    return wait({"wait": asdict(Wait(children=True, first_of=[flow.id_prefix(step) for step in steps]))}, context)


def _answer(flow: Flow, step: StepDefinition) -> StepResult | None:
    leased = flow.context.leased
    asked = approvals.find(leased.store, f"{flow.id_prefix(step)}{flow.states[step.name].attempt}")
    assert asked
    answer = asked.answer
    if not answer and asked.id not in leased.run.approvals:  # the run failed meanwhile, and was resumed
        answer = leased.write(lambda tx, run: approvals.ask(tx, run, asked))
    if not answer:
        return None
    denial = f"It was denied: {answer.text}" if answer.text else "It was denied."
    return StepResult({"reason": flow.context.redact(answer.text)}, "" if answer.approved else denial)


def _of_children(flow: Flow, step: StepDefinition) -> StepResult | None:
    context = flow.context
    children = flow.states[step.name].children
    results = [child_result(context, id) for id in children]
    if halted := [id for id, result in zip(children, results, strict=True) if result.error == lifecycle.HALTED]:

        def take_up(tx: Transaction, run: Run) -> None:
            for id in halted:
                lifecycle.requeue(tx, tx.run(id))

        context.leased.write(take_up)
        return None
    if step.for_each is None:
        return results[0]
    items = (SCRATCH.of(context.run.id).get(context.leased.store, f"items:{step.name}") or {})["items"]
    each = [{**result.values, "item": item, "error": result.error} for item, result in zip(items, results, strict=True)]
    failed = [(number, result) for number, result in enumerate(results, 1) if result.error]
    if not failed:
        return StepResult({"results": each})
    error = f"{len(failed)} of {len(results)} items failed. Item {failed[0][0]}: {failed[0][1].error}"
    return StepResult({"results": each}, error, final=any(result.final for _, result in failed))
