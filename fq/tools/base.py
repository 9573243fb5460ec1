"""A tool is one typed function that declares its effect. An `FqError` that it raises is its result."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from fq.core.errors import FqError
from fq.core.messages import Image, ToolSpec
from fq.core.runs import Approval, Run
from fq.policy.action import Action, Effect
from fq.policy.evidence import Rank
from fq.runtime.context import RunContext
from fq.store import artefacts, journal
from fq.store.records import Transaction
from fq.store.tables import Json
from fq.workspace.files.edits import FileEdit

UNKNOWN_OUTCOME = (
    "This call was started, but its worker or host was lost before its outcome was recorded. It may or may not "
    "have taken effect, and it was not run again. Check what happened before you repeat it."
)


@dataclass
class ToolResult:
    text: str
    failed: bool = False
    note: str = ""  # fq's own words to the model, which stand outside the fence around `text`
    images: list[Image] = field(default_factory=list)
    shown: Json = field(default_factory=dict)  # for clients: `diff`, `exit_code`, `todos`
    also: Callable[[Transaction, Run], object] | None = None  # committed together with the result
    pending: bool = False  # it waited for something that still goes on, so the same call again is no loop


def with_files(result: ToolResult, files: list[tuple[str, str, bytes]]) -> ToolResult:
    """Keep files, each a name, a media type and its content, with the session. The model sees the images."""
    earlier = result.also

    def keep(tx: Transaction, run: Run) -> None:
        if earlier:
            earlier(tx, run)
        for name, media_type, data in files:
            artefacts.keep(tx, tx.run(run.root).transcript, name, media_type, data)

    result.images = [
        Image(kind, artefacts.digest_of(data), name) for name, kind, data in files if kind.startswith("image/")
    ]
    result.also = keep
    return result


@dataclass
class ToolInvocation:
    """One call of a tool."""

    context: RunContext
    slot: int  # where its result goes in the transcript, which makes it the call's name in the run
    confined: bool = False
    read_only: bool = False
    approval: Approval | None = None
    journal: Json = field(default_factory=dict)
    repeated: bool = False  # an earlier worker began this call
    call_id: str = ""  # only for a call that is not the model's

    def __post_init__(self) -> None:
        if not (self.repeated or self.read_only):
            self.journal["site"] = self.context.site

    @property
    def folder(self) -> Path:
        """Made before a call with an effect begins. If a repeated call has none, its host was lost."""
        return self.context.folder / journal.folder_name(self.journal, self.slot)

    def record(self, **facts: Any) -> None:
        """Add to the call's journal entry. Raises `Stopped` if the run is no longer this worker's."""
        self.journal |= facts
        self.context.leased.write(lambda tx, run: journal.save(tx, run.id, self.slot, self.journal, has_effect=True))


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    effect: Effect
    function: Callable[..., str | ToolResult]  # takes a `ToolInvocation`, then the arguments by name
    check: Callable[[Json], Json]  # gives the arguments with their defaults, or raises `FqError`
    reads: str = ""  # the argument that names the path or paths it reads
    writes: str = ""
    command: str = ""  # the argument that is a shell command
    url: str = ""  # the argument that it sends a request to
    plan: Callable[..., FileEdit] | None = None  # the edit that it would make, for the approval's diff
    # Whether it can be called again after a crash without repeating its effect.
    recovers: bool = False
    evidence: Rank | None = None  # what kind of check its exit code is, for the verification gate
    deferred: bool = False  # left out of requests, unless a mode names it; `tool_search` finds it
    guide: str = ""  # on a whole family of tools; `tool_search` gives it once
    # Adds to the description what depends on the run.
    details: Callable[[RunContext], str] | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    def action(self, args: Json) -> Action:
        reads, writes = (_paths(args.get(name)) for name in (self.reads, self.writes))
        return Action(self.name, self.effect, args.get(self.command, ""), reads, writes, args.get(self.url, ""))


BUILT_IN: dict[str, Tool] = {}


def tool(effect: Effect, **traits: Any) -> Callable[[Callable[..., str | ToolResult]], Tool]:
    """The docstring and each `Annotated[type, "description"]` are what the model reads."""

    def register(function: Callable[..., str | ToolResult]) -> Tool:
        name, model = function.__name__, _arguments_model(function)
        description = " ".join((function.__doc__ or "").split())
        schema = model.model_json_schema()
        spec = ToolSpec(name, description, _plain(schema, schema.pop("$defs", {})))
        BUILT_IN[name] = Tool(spec, effect, function, lambda args: _check(name, model, args), **traits)
        return BUILT_IN[name]

    return register


def _paths(value: str | list[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())


def _arguments_model(function: Callable[..., object]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, parameter in list(inspect.signature(function, eval_str=True).parameters.items())[1:]:
        kind, extras = parameter.annotation, []
        if get_origin(kind) is Annotated:
            kind, *extras = get_args(kind)
        extras = [Field(description=extra) if isinstance(extra, str) else extra for extra in extras]
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[name] = (Annotated[kind, Field(), *extras], default)
    return create_model("Arguments", __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)


def _plain(schema: Json, definitions: Json) -> Json:
    """The schema without titles, references and null branches, which cost tokens and trip some servers."""
    schema = dict(schema)
    if branches := [branch for branch in schema.pop("anyOf", []) if branch != {"type": "null"}]:
        schema |= branches[0] if len(branches) == 1 else {"anyOf": branches}
    if reference := schema.pop("$ref", ""):
        schema |= definitions[reference.rpartition("/")[2]]
    if "items" in schema:
        schema["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        schema["properties"] = {name: _plain(part, definitions) for name, part in schema["properties"].items()}
    unwanted = ("title", "default", "additionalProperties", "exclusiveMinimum")
    return {key: value for key, value in schema.items() if key not in unwanted}


def _check(name: str, model: type[BaseModel], args: Json) -> Json:
    try:
        # Many models write null for an argument that they mean to leave out.
        return dict(model.model_validate({key: value for key, value in args.items() if value is not None}))
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise FqError(f"Wrong arguments ({faults}). {name} takes: {', '.join(model.model_fields)}.") from None
