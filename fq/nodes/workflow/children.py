"""Starting a step as child runs: one, or one for each item."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fq.core.errors import FqError
from fq.core.runs import Concurrency, Run, RunInput
from fq.core.settings import Settings
from fq.core.text import one_line
from fq.nodes.workflow.command import CUT_MARK
from fq.nodes.workflow.flow import Flow
from fq.nodes.workflow.outcomes import child_result
from fq.store import lifecycle
from fq.store.records import Transaction
from fq.store.tables import REQUESTS, SCRATCH, Json
from fq.workflows import progress, templates
from fq.workflows.definition import StepDefinition
from fq.workflows.parsing import MAX_ITEMS

# Given a child's id and its templates' values.
Maker = Callable[[str, Json], tuple[Run, RunInput]]


def start_children(flow: Flow, step: StepDefinition, make: Maker) -> None:
    """After a resume, an item that passed stays as it is, and a run that broke off goes on where it was."""
    state, values = flow.states[step.name], flow.values_for(step)
    name = f"{flow.id_prefix(step)}{state.attempt + 1}"
    items = items_of(step, values)
    made = [make(f"{name}-{number}", values | {"item": item}) for number, item in enumerate(items or (), 1)]
    made = [make(name, values)] if items is None else made
    kept = _kept(flow, state.children) if state.resumed and len(state.children) == len(made) else {}
    ids = tuple(kept.get(place, child.id) for place, (child, _) in enumerate(made))

    def submit(tx: Transaction, run: Run) -> None:
        SCRATCH.of(run.id).put(tx, f"items:{step.name}", {"items": items})
        for place, (child, request) in enumerate(made):
            if place in kept:
                _go_on(tx, tx.run(kept[place]), child.model, request)
                continue
            child.parent, child.origin, child.step = run.id, run.origin, step.name
            if items is not None:
                child.step_items, child.concurrency = len(items), Concurrency(flow.id_prefix(step), step.concurrency)
            lifecycle.submit(tx, child, request)

    flow.change(step, progress.started(state, ids), submit)


def child_request(flow: Flow, prompt: str = "") -> RunInput:
    return replace(flow.context.request.with_prompt(prompt), payload={}, schema=None, require_verified=False)


def model_of(flow: Flow, step: StepDefinition) -> str:
    named = flow.context.settings.small_model if step.model == "small" else step.model
    return named or flow.context.run.model


def items_of(step: StepDefinition, values: Json) -> list[Any] | None:
    if step.for_each is None:
        return None
    if isinstance(step.for_each, list):
        return [templates.render(item, values) if isinstance(item, str) else item for item in step.for_each]
    if (items := templates.evaluate(step.for_each, values)) is None:  # as from a step that was skipped
        return []
    if isinstance(items, str):
        if CUT_MARK in items:
            raise FqError("`for_each` was given output that was too long to keep whole. Print less.")
        items = [line for line in items.splitlines() if line.strip()]
    if not isinstance(items, list):
        raise FqError(f"`for_each` needs a list or lines of text, and got {one_line(templates.as_text(items), 60)!r}.")
    if len(items) > MAX_ITEMS:
        raise FqError(f"`for_each` takes up to {MAX_ITEMS:,} items, and got {len(items):,}. Split the work.")
    return items


def trusted_names(step: StepDefinition) -> tuple[str, ...]:
    """The names whose values are the author's or the user's own words."""
    if isinstance(step.for_each, str):
        named = templates.references(step.for_each, expression=True)
    else:
        texts = [item for item in step.for_each or () if isinstance(item, str) and "{" in item]
        named = [found for text in texts for found in templates.references(text)]
    return ("inputs", "item") if all(path[0] == "inputs" for path, _ in named) else ("inputs",)


def _kept(flow: Flow, earlier: tuple[str, ...]) -> dict[int, str]:
    runs = enumerate(map(flow.context.leased.records.run, earlier))
    return {
        place: run.id for place, run in runs if run.status == "failed" or not child_result(flow.context, run.id).error
    }


def _go_on(tx: Transaction, child: Run, model: str, request: RunInput) -> None:
    """With the model and the settings that the resume mended."""
    if child.status == "failed" and (stored := REQUESTS.get(tx, child.id)):
        REQUESTS.put(tx, child.id, replace(stored, settings=request.settings))
        child.model, settings = model, Settings.model_validate(request.settings)
        if child.spending.cost is None and (settings.input_price or settings.output_price):
            child.spending.cost = settings.price_of(child.spending.usage)
        lifecycle.requeue(tx, child)
