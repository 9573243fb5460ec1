"""Listing workflows, and starting one."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from fq.core.errors import FqError, UsageError
from fq.core.runs import Run
from fq.core.text import one_line
from fq.graphs.mode_files import built_in_modes, choose_mode, own_modes
from fq.models.choice import NoModelError
from fq.nodes.structured_answer import check_schema
from fq.policy.secrets import redact, secret_values
from fq.protocol.runs import Outcome
from fq.protocol.workflows import (
    GetWorkflow,
    ListWorkflows,
    RunWorkflow,
    WorkflowInfo,
    WorkflowInput,
    WorkflowStep,
)
from fq.service import worktree_sessions
from fq.service.caller import Caller
from fq.service.connection import Connection
from fq.service.handlers import following
from fq.service.handlers.ask import model_name, new_request, submit_turn
from fq.store.tables import REQUESTS
from fq.workflows.definition import NO_MODEL, Workflow, dump_workflow, load_workflow

MAX_INPUT_CHARS = 100_000


def run_workflow(connection: Connection, request: RunWorkflow) -> Outcome:
    return following.start(connection, request, lambda: _submit(connection, request))


def check(connection: Connection, name: str, inputs: Mapping[str, str]) -> None:
    """Refuse a wrong name, file, input or model, and start nothing."""
    _fill_in(workflow := _load(connection.caller, name), inputs)
    _settle_models(connection, workflow)


def remark_if_edited(connection: Connection, run: Run) -> None:
    """Whoever has mended a failed workflow's file may expect the resume to read it."""
    if not (request := REQUESTS.get(connection.worker.store, run.id)):
        return
    workflow = load_workflow(request.payload["workflow"])
    with suppress(OSError):
        if os.stat(workflow.path).st_mtime > run.created:
            connection.remark(f"{workflow.path} has changed. This run keeps what it started with; a new one reads it.")


def list_workflows(connection: Connection, request: ListWorkflows) -> list[WorkflowInfo]:
    caller, listed = connection.caller, []
    for name, path in sorted((_paths(caller) | _untrusted(caller)).items()):
        try:
            listed.append(_describe(_load(caller, name)))
        except UsageError as fault:
            why = (
                "This project is not trusted. Read the file, then run `fq trust`."
                if fault.code == "untrusted"
                else str(fault)
            )
            listed.append(WorkflowInfo(name=name, path=str(path), fault=why))
    connection.remark(*caller.config.notices)
    return listed


def get_workflow(connection: Connection, request: GetWorkflow) -> WorkflowInfo:
    return _describe(_load(connection.caller, request.name))


def _submit(connection: Connection, asked: RunWorkflow) -> None:
    asked = asked.replace(prompt="", images=worktree_sessions.follow_up(connection, asked).images)
    caller = connection.caller
    workflow, request = _load(caller, asked.name), new_request(caller)
    inputs = _fill_in(workflow, asked.inputs)
    _apply_schema(workflow, asked.schema)
    request.modes, faults = own_modes(caller.config.folders)
    asks = [step for step in workflow.steps.values() if step.kind == "ask"]
    names = {step.mode or caller.config.settings.default_mode for step in asks}
    modes = [choose_mode(name, built_in_modes() | request.modes, faults) for name in names]
    if "default_model" in caller.flags:
        request.modes |= {mode.name: replace(mode, model="") for mode in modes if mode.model}
    model = _settle_models(connection, workflow)
    request.payload = {"workflow": dump_workflow(workflow), "inputs": inputs}
    title = " ".join([workflow.name, *(f"{name}={value}" for name, value in asked.inputs.items())])
    run = Run(asked.key, "workflow", workflow.name, "", one_line(redact(title, secret_values(caller.env)), 200))
    run.model = model
    submit_turn(connection, asked, run, request, continuable=True)


def _settle_models(connection: Connection, workflow: Workflow) -> str:
    """Gives the run's own model. A workflow that asks none needs none."""
    caller, users = connection.caller, set()
    for step in workflow.steps.values():
        if step.kind not in ("ask", "analyze") or (step.kind, step.model) == ("analyze", NO_MODEL):
            continue
        if step.model in ("", "small"):
            users.add(step.kind)
            continue
        try:
            step.model = model_name(connection, caller, step.model)
        except FqError as error:
            raise UsageError(f"{workflow.path}, line {step.line}: {error}") from None
    try:
        return model_name(connection, caller) if users else ""
    except NoModelError:
        if "ask" in users or caller.config.settings.default_model:
            raise
        return ""


def _apply_schema(workflow: Workflow, schema: Mapping[str, object] | None) -> None:
    if schema is None:
        return
    last = [*workflow.steps.values()][-1]
    if workflow.answer or last.kind != "ask" or last.for_each is not None or last.schema is not None or last.when:
        raise UsageError(f"{workflow.name} takes no schema: its answer is not that of one last `ask` without one.")
    last.schema = check_schema(schema)


def _fill_in(workflow: Workflow, given: Mapping[str, str]) -> dict[str, str]:
    if unknown := given.keys() - workflow.inputs.keys():
        takes = f"It takes: {', '.join(workflow.inputs)}." if workflow.inputs else "It takes none."
        raise UsageError(f"{workflow.name} has no input {one_line(min(unknown), 60)!r}. {takes}")
    inputs = {name: wanted.default for name, wanted in workflow.inputs.items() if wanted.default is not None}
    inputs.update(given)
    if missing := [name for name in workflow.inputs if name not in inputs]:
        listed = "; ".join(f"{name}=... ({workflow.inputs[name].description.strip()})" for name in missing)
        raise UsageError(f"{workflow.name} needs {listed.replace(' ()', '')}.")
    if long := next((name for name, value in inputs.items() if len(value) > MAX_INPUT_CHARS), ""):
        raise UsageError(f"The input {long} is over {MAX_INPUT_CHARS:,} characters. Give a file's name instead.")
    return inputs


def _paths(caller: Caller) -> dict[str, Path]:
    from fq.graphs.workflow_files import SHIPPED, workflow_paths

    return workflow_paths([SHIPPED, *caller.config.folders])


def _untrusted(caller: Caller) -> dict[str, Path]:
    from fq.graphs.workflow_files import workflow_paths

    folder = Path(caller.project_folder, ".fq")
    return {} if folder in caller.config.folders else workflow_paths([folder])


def _load(caller: Caller, name: str) -> Workflow:
    """An untrusted project's workflow hides another of its name, since the user may mean either."""
    from fq.graphs.workflow_files import read_workflow

    if path := _untrusted(caller).get(name):
        raise UsageError(f"{path} is among this project's own files, which are not trusted.", "untrusted")
    if name not in (paths := _paths(caller)):
        near = "".join(f" Did you mean {near}?" for near in get_close_matches(Path(name[:100]).stem, paths, 1))
        raise UsageError(f"There is no workflow {one_line(name, 80)!r}.{near}", "unknown_workflow")
    modes, faults = own_modes(caller.config.folders)
    return read_workflow(paths[name], [*built_in_modes(), *modes, *faults])


def _describe(workflow: Workflow) -> WorkflowInfo:
    return WorkflowInfo(
        name=workflow.name,
        path=workflow.path,
        description=workflow.description,
        inputs=[WorkflowInput(name=name, **vars(wanted)) for name, wanted in workflow.inputs.items()],
        steps=[
            WorkflowStep(
                name=step.name,
                kind=step.kind,
                text=one_line(" ".join(step.files) or step.text, 200),
                needs=step.needs,
                when=step.when,
                for_each=step.for_each is not None,
                back_to=step.back_to,
                attempts=step.attempts,
            )
            for step in workflow.steps.values()
        ],
    )
