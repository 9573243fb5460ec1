"""Checking that each value which a template names will be there when it is needed."""

from yaml import Node

from fq.workflows import templates
from fq.workflows.definition import StepDefinition, Workflow
from fq.workflows.yaml_nodes import LineFault, choices, line_of

# What a step gives, and what each is while the step has given nothing.
_ALWAYS = {"status": "pending", "error": ""}
_BY_KIND: dict[str, dict[str, object]] = {
    "ask": {"answer": "", "value": None},
    "shell": {"output": "", "exit_code": None},
    "analyze": {"answer": "", "findings": [], "changes": []},
    "approve": {"reason": ""},
}


def empty_result(step: StepDefinition) -> dict[str, object]:
    return {**_ALWAYS, **({"results": []} if step.for_each is not None else _BY_KIND[step.kind])}


def check_template(
    workflow: Workflow, step: StepDefinition | None, node: Node, *, expression: bool = False, has_item: bool = False
) -> None:
    """With no step, it is the workflow's answer."""
    if not expression and "{" not in node.value:
        return
    try:
        for path, line in templates.references(node.value, expression=expression):
            if fault := _fault_of(workflow, step, path, has_item):
                raise LineFault(_line_within(node, line), fault)
    except templates.TemplateFault as fault:
        raise LineFault(_line_within(node, fault.line), f"This template is not valid: {fault}.") from None


def _line_within(node: Node, line: int | None) -> int:
    """Only a `|` block keeps its lines as the file has them."""
    return line_of(node) + ((line or 1) if getattr(node, "style", "") == "|" else 0)


def _fault_of(workflow: Workflow, step: StepDefinition | None, path: list[str], has_item: bool) -> str:
    root, *rest = path
    known = ["inputs", "steps", *["feedback"] * bool(step), *["item"] * has_item]
    if root not in known:
        return f"There is no value {root!r} here. {choices(root, known)}"
    if root == "inputs" and rest and rest[0] not in workflow.inputs:
        return _unknown("input", rest[0], root, [*workflow.inputs])
    if root != "steps" or not rest:
        return ""
    if not (other := workflow.steps.get(rest[0])):
        return _unknown("step", rest[0], root, [*workflow.steps])
    if step and other.name not in workflow.earlier[step.name] and not _sends_back(workflow, other, step):
        return f"{step.name} uses the step {other.name}, which does not come before it. Add it to `needs`."
    if rest[1:] and rest[1] not in (fields := empty_result(other)):
        return f"The step {other.name} gives no {rest[1]!r}. It gives: {', '.join(fields)}."
    return ""


def _sends_back(workflow: Workflow, later: StepDefinition, step: StepDefinition) -> bool:
    return later.back_to in (step.name, *workflow.earlier[step.name])


def _unknown(what: str, name: str, root: str, known: list[str]) -> str:
    dashed = next((other for other in known if other.startswith(f"{name}-")), "")
    return f"There is no {what} {name!r}. " + (f"Write {root}['{dashed}']." if dashed else choices(name, known))
