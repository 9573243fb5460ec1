"""A workflow, once its file has been checked. A run stores the one that it started with."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter
from typing import Any, Literal

from pydantic import TypeAdapter

StepKind = Literal["ask", "shell", "analyze", "approve"]
NO_MODEL = "none"  # as an analysis's model: what SQL alone measures


@dataclass
class StepDefinition:
    name: str
    kind: StepKind
    line: int
    text: str = ""  # the prompt, the command, the question about the data, or what to approve
    needs: list[str] = field(default_factory=list)
    when: str = ""
    for_each: str | list[Any] | None = None  # an expression, or the items
    concurrency: int = 4
    back_to: str = ""  # on a failure or a denial
    attempts: int = 1
    allow_failure: bool = False
    mode: str = ""
    model: str = ""
    schema: dict[str, Any] | None = None
    env: dict[str, str] = field(default_factory=dict)
    timeout: float = 3600
    files: list[str] = field(default_factory=list)
    baseline: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        """Its name within ids, where a dash is a separator."""
        return self.name.replace("-", "_")


@dataclass
class InputDefinition:
    description: str = ""
    default: str | None = None  # None: it must be given


@dataclass
class Workflow:
    name: str
    path: str
    steps: dict[str, StepDefinition]
    description: str = ""
    inputs: dict[str, InputDefinition] = field(default_factory=dict)
    answer: str = ""

    @cached_property
    def earlier(self) -> dict[str, set[str]]:
        """For each step, all that must end before it starts. Raises `CycleError`."""
        found: dict[str, set[str]] = {}
        for name in TopologicalSorter({name: step.needs for name, step in self.steps.items()}).static_order():
            needs = self.steps[name].needs
            found[name] = set(needs).union(*(found[need] for need in needs))
        return found

    def from_step(self, name: str) -> list[str]:
        """The step and all that depend on it, which is what going back to it repeats."""
        return [other for other in self.steps if other == name or name in self.earlier[other]]


_ADAPTER = TypeAdapter(Workflow)


def dump_workflow(workflow: Workflow) -> str:
    return _ADAPTER.dump_json(workflow, exclude_defaults=True).decode()


@lru_cache(maxsize=8)  # a run loads it again after each wait
def load_workflow(dumped: str) -> Workflow:
    """Runs share the result, so it must not be changed."""
    return _ADAPTER.validate_json(dumped)
