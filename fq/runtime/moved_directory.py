"""Going on after a command has renamed or removed the run's working directory."""

import os
from dataclasses import replace
from pathlib import Path

from fq.runtime.context import RunContext
from fq.store.tables import REQUESTS


def follow(context: RunContext, moved: dict[str, str]) -> str:
    """Move the run along if its directory is gone. `moved` maps old paths to new. Gives what to tell the model."""
    request = context.request
    if os.path.isdir(request.cwd):
        return ""
    # The workspace only follows its own folder, so a rename never widens what a run may touch.
    workspace = Path(request.workspace if os.path.isdir(request.workspace) else moved.get(request.workspace, ""))
    choices = (Path(moved.get(request.cwd, request.cwd)), *Path(request.cwd).parents, workspace)
    cwd = next((path for path in choices if path.is_relative_to(workspace) and path.is_dir()), None)
    if not (cwd and workspace.is_absolute()):
        return f"The working directory {request.cwd} is gone, so no command can start. Tell the user."
    context.request = replace(request, cwd=str(cwd), workspace=str(workspace))
    context.forget_environment()
    note = f"{request.cwd} is gone. The working directory is now {cwd}."
    context.leased.write(lambda tx, run: REQUESTS.put(tx, run.id, context.request.with_prompt("")))
    context.notice(note)
    return note
