"""An `ask` step: an agent's run, with a conversation of its own."""

from dataclasses import replace

from fq.core.errors import FqError
from fq.core.runs import Run, RunInput
from fq.core.text import one_line
from fq.nodes.workflow.children import child_request, model_of, start_children, trusted_names
from fq.nodes.workflow.flow import Flow, text_of
from fq.store.tables import Json
from fq.workflows import templates
from fq.workflows.definition import StepDefinition


def ask(flow: Flow, step: StepDefinition) -> None:
    context, trusted, rework = flow.context, trusted_names(step), _why_again(flow, step)
    mode, model = step.mode or context.settings.default_mode, model_of(flow, step)

    def make(child_id: str, values: Json) -> tuple[Run, RunInput]:
        if not (prompt := templates.render(step.text, values, trusted=trusted).strip()):
            raise FqError("Its prompt came out empty.")
        given, request = context.request, child_request(flow, prompt + rework)
        request.schema, request.piped, request.images = step.schema, given.piped, given.images
        if step.model:  # it outranks the mode's
            request.modes = {**request.modes, mode: replace(context.modes[mode], model="")}
        return Run(child_id, "agent", mode, context.run.queue, one_line(prompt, 200), model=model), request

    start_children(flow, step, make)


def _why_again(flow: Flow, step: StepDefinition) -> str:
    """A person's reason is an instruction. What a step printed or answered is data."""
    parts = []
    for name in flow.states[step.name].feedback:
        sender = flow[name]
        if flow.workflow.steps[name].kind == "approve":
            parts.append(f"The user did not approve it, and said: {sender['reason'] or '(nothing)'}")
        else:
            shown = "\n".join(filter(None, (text_of(sender), sender["error"])))
            parts.append(f"Then the step {name} failed:\n{templates.as_data(shown)}")
    if not parts:
        return ""
    earlier = text_of(flow[step.name]) if step.for_each is None else ""
    said = [f"You answered:\n{templates.as_data(earlier)}"] if earlier else []
    return "\n\n".join(["", "You have tried this before, and what you changed is still in place.", *said, *parts])
