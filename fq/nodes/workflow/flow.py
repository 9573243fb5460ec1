"""What a workflow's nodes share: its definition, and its steps' states and results.

They are in the store and not in a checkpoint, so that one commit starts or ends a step together with its child runs,
its journal entry and its events.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from fq.core.runs import Run
from fq.core.text import one_line
from fq.protocol.events import StepEvent
from fq.runtime.context import RunContext
from fq.store import approvals
from fq.store.records import Transaction
from fq.store.table import StoreTable
from fq.store.tables import SCRATCH, Json
from fq.workflows import progress
from fq.workflows.definition import StepDefinition, load_workflow
from fq.workflows.progress import StepState
from fq.workflows.references import empty_result
from fq.workflows.values import InputText

SHOWN_CHARS = 200

_STATES = StoreTable(SCRATCH.bucket, StepState)
_VERSIONS = StoreTable(SCRATCH.bucket, str)  # of a run's states: each commit that changes one gives a new version
_SHOWN_AS: dict[str, Any] = {"tolerated": "failed", "sent_back": "failed"}
Also = Callable[[Transaction, Run], object]


@dataclass
class StepResult:
    values: Json = field(default_factory=dict)  # what templates can read
    error: str = ""
    final: bool = False  # going back cannot mend it

    @property
    def text(self) -> str:
        return text_of(self.values)


def text_of(values: Mapping[str, Any]) -> str:
    """What a step said or printed."""
    if "results" in values:
        return "\n\n".join(filter(None, map(text_of, values["results"])))
    return str(values.get("answer") or values.get("output") or "")


class Flow(Mapping[str, Json]):
    """As a mapping, it is `steps` in a template."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.workflow = load_workflow(context.request.payload["workflow"])
        self._results, self._states = SCRATCH.of(context.run.id), _STATES.of(context.run.id)
        self._version, self._last = _VERSIONS.of(context.run.id), _last_written(context.run.id)
        self._adopt(self._last.get(self._version.get(context.leased.store, "version") or "") or self._read_states())

    def __getitem__(self, name: str) -> Json:
        status = self.states[name].status
        stored = self._results.get(self.context.leased.store, f"result:{name}") or {}
        return {**empty_result(self.workflow.steps[name]), **stored, "status": _SHOWN_AS.get(status, status)}

    def __iter__(self) -> Iterator[str]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self.states)

    def values_for(self, step: StepDefinition | None) -> Json:
        senders = self.states[step.name].feedback if step else ()
        feedback = "\n\n".join(
            self[name].get("reason") or text_of(self[name]) or self[name]["error"] for name in senders
        )
        inputs = {name: InputText(text) for name, text in self.context.request.payload["inputs"].items()}
        return {"inputs": inputs, "steps": self, "feedback": feedback}

    def id_prefix(self, step: StepDefinition) -> str:
        """What the ids of the step's child runs, or of its approvals, start with."""
        run = self.context.run.id
        return f"{run}-{step.key}." if step.kind == "approve" else f"{run}.{step.key}-"

    def end(self, step: StepDefinition, result: StepResult, also: Also | None = None) -> None:
        result.error = self.context.redact(result.error)
        state = progress.ended(step, self.states[step.name], result.error, final=result.final)
        self.change(step, state, also, result)

    def change(
        self, step: StepDefinition, state: StepState, also: Also | None = None, result: StepResult | None = None
    ) -> None:
        """Commit the step's new state, and the going back that it allows."""
        changed = {**self.states, step.name: state}
        new = progress.gone_back(self.workflow, changed)
        events = [self._event(step.name, state, result)]
        reset = [name for name in new if new[name] is not changed[name]]
        events += [self._event(name, new[name]) for name in reset if new[name].status != changed[name].status]

        def commit(tx: Transaction, run: Run) -> str:
            version = self._put_states(tx, {name: new[name] for name in (step.name, *reset)})
            if result:
                self._results.put(tx, f"result:{step.name}", {**result.values, "error": result.error})
            for name in reset:
                if changed[name].status == "running":
                    approvals.withdraw(tx, run, f"{self.id_prefix(self.workflow.steps[name])}{new[name].attempt}")
            # A step's calls come between its start and its end.
            if also and result:
                also(tx, run)
            for event in events:
                tx.emit(run, event)
            if also and not result:
                also(tx, run)
            return version

        self._last.clear()
        self._last[self.context.leased.write(commit)] = new
        self._adopt(new)

    def reset_failed(self, tx: Transaction) -> None:
        self._put_states(tx, progress.for_resume(self.states))

    def _read_states(self) -> dict[str, StepState]:
        stored = self._states.items(self.context.leased.store, after="state:", before="state;")
        return progress.initial(self.workflow) | {key.removeprefix("state:"): state for key, state in stored}

    def _put_states(self, tx: Transaction, states: progress.States) -> str:
        """Gives their version."""
        for name, state in states.items():
            self._states.put(tx, f"state:{name}", state)
        self._version.put(tx, "version", version := os.urandom(8).hex())
        return version

    def _adopt(self, states: dict[str, StepState]) -> None:
        self.states = states
        self.ready, self.working = progress.ready(self.workflow, states), progress.working(self.workflow, states)
        # One that this run had begun to execute itself comes first.
        self.next_step = next(iter([name for name, state in states.items() if state.inline] + self.ready), "")

    def _event(self, name: str, state: StepState, result: StepResult | None = None) -> StepEvent:
        step, text = self.workflow.steps[name], (result.error or result.text) if result else ""
        if state.status == "sent_back":
            again = "It is tried again" if step.back_to == name else f"Back to {step.back_to}"
            text = f"{one_line(text, SHOWN_CHARS - 80)} {again}, for attempt {state.failures + 1} of {step.attempts}."
        total = len(state.children) if step.for_each is not None and state.status != "pending" else 0
        return StepEvent(
            step=name,
            status=_SHOWN_AS.get(state.status, state.status),
            kind=step.kind,
            attempt=state.attempt,
            done=total if result else 0,
            total=total,
            text=one_line(text, SHOWN_CHARS),
        )


@lru_cache(maxsize=8)
def _last_written(run_id: str) -> dict[str, dict[str, StepState]]:
    """The states that this process last stored, by their version, which spares a wake-up the reading of them all."""
    return {}


def flow_of(context: RunContext) -> Flow:
    if "flow" not in context.memo:
        context.memo["flow"] = Flow(context)
    flow: Flow = context.memo["flow"]
    return flow
