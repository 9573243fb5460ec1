"""An `approve` step: a person says yes or no. No approval policy answers for them."""

from fq.core.runs import Approval
from fq.core.text import one_line
from fq.nodes.workflow.flow import Flow
from fq.store import approvals
from fq.workflows import progress, templates
from fq.workflows.definition import StepDefinition


def approve(flow: Flow, step: StepDefinition) -> None:
    state = progress.started(flow.states[step.name])
    text = flow.context.redact(templates.render(step.text, flow.values_for(step)).strip())
    args = {"question": one_line(text, 200)}  # for lists
    asked = Approval(f"{flow.id_prefix(step)}{state.attempt}", step.name, args, "low", text, kind="step")
    flow.change(step, state, lambda tx, run: approvals.ask(tx, run, asked))
