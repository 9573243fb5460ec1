"""Ending a workflow: with its answer, or at its failed step."""

from fq.core.messages import Message
from fq.core.runs import Run
from fq.core.stop import Stopped
from fq.core.text import cut_middle
from fq.nodes.agent.verify import verdict
from fq.nodes.state import WaitingState
from fq.nodes.workflow.flow import Flow, flow_of, text_of
from fq.runtime.context import RunContext
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.tables import SESSIONS, Json
from fq.tools.long_output import interrupted_output
from fq.workflows import progress, templates

SHOWN_OUTPUT_CHARS = 2000


def finish(state: WaitingState, context: RunContext) -> WaitingState:
    flow = flow_of(context)
    if flow.next_step or flow.working:  # it failed here, and has been resumed
        return {}
    if failed := progress.having(flow.states, "failed"):
        _fail(flow, failed)
    result = _answer(flow)
    _tell_session(flow, result["answer"])
    check = context.leased.records.run(context.run.id).turn.check
    if verification := verdict(check):
        result["verification"] = verification
    if context.request.require_verified and not check.command:
        result |= {"verification": verification or "not verified: no code was changed", "code": "not_verified"}
    return {"result": result}


def _fail(flow: Flow, failed: list[str]) -> None:
    """The steps become pending in the commit that ends the run, so nothing but a resume can start them again."""
    name = failed[0]
    step, state = flow.workflow.steps[name], flow.states[name]
    tries = f" {state.failures} times" if state.failures > 1 else ""
    others = f" These failed too: {', '.join(failed[1:])}." if failed[1:] else ""
    output = cut_middle(flow[name].get("output", ""), SHOWN_OUTPUT_CHARS)
    error = f"The step {name} (line {step.line}) failed{tries}. {state.error}{others}\n{output}".rstrip()

    def end(tx: Transaction, run: Run) -> None:
        flow.reset_failed(tx)
        lifecycle.finish(tx, run, "failed", error=error, code="step_failed")

    flow.context.leased.write(end)
    raise Stopped


def _answer(flow: Flow) -> Json:
    if flow.workflow.answer:
        answer = flow.context.redact(templates.render(flow.workflow.answer, flow.values_for(None)).strip())
        return {"answer": answer, "quiet": not answer}
    passed = (flow[name] for name in reversed(progress.having(flow.states, "done")))
    last = next(filter(text_of, passed), {})
    return {"answer": text_of(last), "value": last.get("value")}


def _tell_session(flow: Flow, answer: str) -> None:
    """So that a later turn can ask about it."""
    context = flow.context
    if context.run.turn.start is not None or not SESSIONS.get(context.leased.store, context.run.session):
        return
    transcript = context.transcript
    transcript.close_open_calls(lambda slot: interrupted_output(context, slot))
    told = f"The user ran the workflow `{context.run.prompt}`, which answered:\n{templates.as_data(answer)}"
    transcript.append(Message("user", context=told), also=lambda tx, run: setattr(run.turn, "start", transcript.end))
