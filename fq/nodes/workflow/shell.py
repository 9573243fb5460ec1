"""A `shell` step. Alone, it runs in the workflow's own run; beside other work, as a child run."""

from dataclasses import asdict

from fq.core.errors import FqError
from fq.core.runs import Run, RunInput
from fq.core.text import one_line
from fq.nodes.state import WaitingState
from fq.nodes.workflow.children import child_request, start_children
from fq.nodes.workflow.command import StepCommand
from fq.nodes.workflow.flow import Flow
from fq.policy.secrets import has_redaction_marker
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.tables import SCRATCH, Json
from fq.workflows import progress, templates
from fq.workflows.definition import StepDefinition
from fq.workflows.parsing import MAX_STEPS

# Linux takes no longer variable.
MAX_VARIABLE_BYTES = 128_000


def shell(flow: Flow, step: StepDefinition) -> None:
    context, state = flow.context, flow.states[step.name]

    def make(child_id: str, values: Json) -> tuple[Run, RunInput]:
        request = child_request(flow)
        request.payload = _arguments(step, values)
        return Run(child_id, "shell", step.name, context.run.queue, one_line(context.redact(step.text), 200)), request

    alone = not flow.working and flow.ready == [step.name]
    if not (state.inline or (alone and step.for_each is None and not (state.resumed and state.children))):
        start_children(flow, step, make)
        return
    state = state if state.inline else progress.started(state, inline=True)
    slot = state.attempt * MAX_STEPS + [*flow.states].index(step.name)
    command = StepCommand(context, slot, **_arguments(step, flow.values_for(step)))
    result = command.run(lambda begin: flow.change(step, state, begin))
    if not flow.states[step.name].inline:  # it was refused, which counts as an attempt
        flow.change(step, state)
    flow.end(step, result, command.record)
    command.drop_secrets()


def shell_child(state: WaitingState, context: RunContext) -> WaitingState:
    """The whole graph of such a child. It is done whatever the exit code: the workflow judges that."""
    scratch = SCRATCH.of(context.run.id)
    if not scratch.get(context.leased.store, "result"):
        command = StepCommand(context, 1, **context.request.payload)
        result = command.run(context.leased.write)

        def record(tx: Transaction, run: Run) -> None:
            command.record(tx, run)
            scratch.put(tx, "result", asdict(result))

        context.leased.write(record)
        command.drop_secrets()
    return {"result": {}}


def _arguments(step: StepDefinition, values: Json) -> Json:
    env = {name: templates.render(value, values) for name, value in step.env.items()}
    for name, value in env.items():
        if "\0" in value or len(value.encode(errors="replace")) > MAX_VARIABLE_BYTES:
            raise FqError(f"The variable {name} is over {MAX_VARIABLE_BYTES:,} bytes or holds a NUL. Use a file.")
        if has_redaction_marker(value):
            raise FqError(f"The variable {name} would hold a marker in place of a secret. Pass a secret in a file.")
    return {"text": step.text, "env": env, "timeout": step.timeout}
