"""From a workflow's file to its definition. Whatever can be known to be wrong is refused here, with its line."""

import re
from collections.abc import Callable, Collection
from graphlib import CycleError
from typing import Any, get_args

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from fq.core.errors import FqError, UsageError
from fq.core.text import one_line
from fq.workflows import yaml_nodes
from fq.workflows.definition import NO_MODEL, InputDefinition, StepDefinition, StepKind, Workflow
from fq.workflows.references import check_template
from fq.workflows.yaml_nodes import LineFault, choices, line_of, mapping, one_or_more, text, whole_number

MAX_STEPS = 1000
MAX_ITEMS = 1000
MAX_ATTEMPTS = 100
MAX_CONCURRENCY = 64
MAX_TIMEOUT = 86_400
DEFAULT_ATTEMPTS = 3
_KINDS: tuple[StepKind, ...] = get_args(StepKind)
_OF_WORK = ("for_each", "concurrency", "on_failure", "allow_failure")
_KEYS = {
    "ask": ("mode", "model", "schema", *_OF_WORK),
    "shell": ("env", "timeout", *_OF_WORK),
    "analyze": ("question", "baseline", "model", *_OF_WORK),
    "approve": ("on_denial",),
}
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,39}")
# Go's templates, as in `docker ps --format '{{.ID}}'`, are not ours.
_TEMPLATE = re.compile(r"\{\{-?\s*(?:inputs|steps|item|feedback)\b|\{\{\s*[A-Za-z_(][\w.()]*\s*(?:\||\}\})|\{%-?\s")
_GO_KEYWORD = re.compile(r"\{\{\s*(?:end|else)\s*\}\}")
_ITEM_VARIABLE = re.compile(r"\$\{?(item|ITEM)\b")
Fields = dict[str, Node]
SchemaCheck = Callable[[dict[str, Any]], object]


def parse(source: str, name: str, path: str, modes: Collection[str], check_schema: SchemaCheck) -> Workflow:
    try:
        return _workflow(yaml_nodes.compose(source), name, path, modes, check_schema)
    except LineFault as fault:
        raise UsageError(f"{path}, line {fault.line}: {fault}") from None


def _workflow(root: Node, name: str, path: str, modes: Collection[str], check_schema: SchemaCheck) -> Workflow:
    top = mapping(root, "A workflow", ("description", "inputs", "steps", "answer"))
    given = _named(top["steps"], "`steps`") if "steps" in top else {}
    if not 1 <= len(given) <= MAX_STEPS:
        raise LineFault(top.get("steps", root), f"A workflow needs `steps`: from 1 to {MAX_STEPS:,} of them.")
    workflow, fields = Workflow(name, path, {}), dict[str, Fields]()
    workflow.description = text(top["description"], "`description`").strip() if "description" in top else ""
    inputs = _named(top["inputs"], "`inputs`") if "inputs" in top else {}
    workflow.inputs = {key: _input(key, node) for key, node in inputs.items()}
    for (key, node), (named_at, _) in zip(given.items(), top["steps"].value, strict=True):
        step, fields[key] = _step(key, node, line_of(named_at))
        step.needs = _step_names(fields[key]["needs"], given) if "needs" in fields[key] else [*workflow.steps][-1:]
        _read_rework(step, fields[key], given)
        _read_options(step, fields[key], modes, check_schema)
        workflow.steps[key] = step
    _check_order(workflow, fields)
    for step in workflow.steps.values():
        _check_templates(workflow, step, fields[step.name])
    if "answer" in top:
        workflow.answer = text(top["answer"], "`answer`")
        check_template(workflow, None, top["answer"])
    return workflow


def _named(node: Node, what: str) -> Fields:
    found, keys = mapping(node, what), set()
    for name, (at, _) in zip(found, node.value, strict=True):
        if not _NAME.fullmatch(name):
            raise LineFault(at, f"{one_line(name, 60)!r} cannot be a name. Use up to 40 letters, digits and _.")
        if (key := name.replace("-", "_").lower()) in keys:
            raise LineFault(at, f"{name} is too like an earlier name in {what}.")
        keys.add(key)
    return found


def _input(name: str, node: Node) -> InputDefinition:
    if not isinstance(node, MappingNode):
        return InputDefinition(text(node, f"The input {name}"))
    fields = mapping(node, f"The input {name}", ("description", "default"))
    return InputDefinition(**{key: text(value, f"`{key}`") for key, value in fields.items()})


def _step(name: str, node: Node, line: int) -> tuple[StepDefinition, Fields]:
    kinds = [kind for kind in _KINDS if kind in mapping(node, f"The step {name}")]
    if len(kinds) != 1:
        raise LineFault(line, f"The step {name} needs exactly one of: {', '.join(_KINDS)}.")
    kind = kinds[0]
    fields = mapping(node, f"The {kind} step {name}", (kind, "needs", "when", "attempts", *_KEYS[kind]))
    step = StepDefinition(name, kind, line)
    if kind == "analyze":
        step.files = [text(file, "A file to analyse") for file in one_or_more(fields[kind])]
        step.text = text(fields["question"], "`question`") if "question" in fields else ""
    else:
        step.text = text(fields[kind], f"`{kind}`")
    if not ("".join(step.files) if kind == "analyze" else step.text).strip():
        raise LineFault(fields[kind], f"`{kind}` is empty.")
    if kind == "shell" and _TEMPLATE.search(_GO_KEYWORD.sub("", step.text)):
        how = 'Pass the value through `env`, as in `env: {NAME: "{{ inputs.name }}"}`, and write "$NAME".'
        raise LineFault(fields[kind], f"`shell` takes no template, as a value could become a command. {how}")
    return step, fields


def _step_names(node: Node, known: Collection[str]) -> list[str]:
    for item in one_or_more(node):
        if (name := text(item, "A step's name")) not in known:
            raise LineFault(item, f"There is no step {one_line(name, 60)!r}. {choices(name, known)}")
    return [item.value for item in one_or_more(node)]


def _read_rework(step: StepDefinition, fields: Fields, known: Collection[str]) -> None:
    if back := fields.get("on_failure") or fields.get("on_denial"):
        step.back_to, step.attempts = text(back, "The step to go back to"), DEFAULT_ATTEMPTS
        _step_names(back, known)
    if "attempts" in fields:
        step.attempts = whole_number(fields["attempts"], "`attempts`", MAX_ATTEMPTS)
        step.back_to = step.back_to or step.name
    if "allow_failure" in fields:
        step.allow_failure = yaml_nodes.yes_or_no(fields["allow_failure"], "`allow_failure`")


def _read_options(step: StepDefinition, fields: Fields, modes: Collection[str], check_schema: SchemaCheck) -> None:
    for key, node in fields.items():
        match key:
            case "when" | "model":
                setattr(step, key, text(node, f"`{key}`"))
            case "mode":
                if (mode := text(node, "`mode`")) not in modes:
                    raise LineFault(node, f"There is no mode {one_line(mode, 60)!r}. {choices(mode, modes)}")
                step.mode = mode
            case "for_each":
                step.for_each = _items(node)
            case "concurrency":
                step.concurrency = whole_number(node, "`concurrency`", MAX_CONCURRENCY)
            case "timeout":
                step.timeout = whole_number(node, "`timeout`, in seconds,", MAX_TIMEOUT)
            case "baseline":
                step.baseline = [text(file, "A baseline") for file in one_or_more(node)]
            case "env":
                step.env = _variables(node)
            case "schema":
                step.schema = _schema(node, check_schema)
    _check_combination(step, fields)


def _check_combination(step: StepDefinition, fields: Fields) -> None:
    if "concurrency" in fields and "for_each" not in fields:
        raise LineFault(fields["concurrency"], "`concurrency` limits `for_each`, which this step lacks.")
    if step.kind == "shell" and "for_each" in fields and (used := _ITEM_VARIABLE.search(step.text)):
        is_set = used[1] in step.env or re.search(rf"(?<![${{\w]){used[1]}\b", step.text)
        if not is_set:
            raise LineFault(fields["shell"], f'Nothing sets ${used[1]}. Add `env: {{{used[1]}: "{{{{ item }}}}"}}`.')
    if "question" in fields and step.model == NO_MODEL:
        raise LineFault(fields["question"], "A question needs a model. Leave out this, or `model: none`.")


def _items(node: Node) -> str | list[Any]:
    if not isinstance(node, SequenceNode):
        return text(node, "`for_each`")
    if len(node.value) > MAX_ITEMS:
        raise LineFault(node, f"`for_each` takes up to {MAX_ITEMS:,} items.")
    return [(text if isinstance(item, ScalarNode) else yaml_nodes.json_value)(item, "An item") for item in node.value]


def _variables(node: Node) -> dict[str, str]:
    found = mapping(node, "`env`")
    for name, value in found.items():
        if not (name.isascii() and name.isidentifier()):
            raise LineFault(value, f"{one_line(name, 60)!r} cannot be a variable's name.")
    return {name: text(value, f"The variable {name}") for name, value in found.items()}


def _schema(node: Node, check_schema: SchemaCheck) -> dict[str, Any]:
    mapping(node, "`schema`")
    schema: dict[str, Any] = yaml_nodes.json_value(node, "`schema`")
    try:
        check_schema(schema)
    except FqError as error:
        raise LineFault(node, str(error)) from None
    return schema


def _check_order(workflow: Workflow, fields: dict[str, Fields]) -> None:
    try:
        earlier = workflow.earlier
    except CycleError as error:
        circle = error.args[1]
        at = next(fields[name]["needs"] for name in circle if "needs" in fields[name])
        hint = "A step without `needs` follows the one above it."
        raise LineFault(at, f"These steps wait for each other: {' → '.join(circle)}. {hint}") from None
    for name, step in workflow.steps.items():
        if step.back_to and step.back_to not in (name, *earlier[name]):
            at = fields[name].get("on_failure") or fields[name]["on_denial"]
            raise LineFault(at, f"{name} cannot go back to {step.back_to}, which does not come before it.")


def _check_templates(workflow: Workflow, step: StepDefinition, fields: Fields) -> None:
    for key, node in fields.items():
        if key in ("when", "for_each"):
            for item in (item for item in one_or_more(node) if isinstance(item, ScalarNode)):
                check_template(workflow, step, item, expression=item is node, has_item=False)
        elif key in ("ask", "approve", "analyze", "question", "baseline", "env"):
            for value in mapping(node, "`env`").values() if key == "env" else one_or_more(node):
                check_template(workflow, step, value, has_item=step.for_each is not None)
