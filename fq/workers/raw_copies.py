"""Clearing secrets from what a finished run leaves in the state folder: raw output, loaded tables and PDFs."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from fq.core.runs import Environment, Run, RunInput
from fq.policy.secrets import redactor_for
from fq.policy.secrets.masking import masked
from fq.runtime.context import run_folder, session_folder
from fq.store.notes import COMMANDS, TABLES
from fq.tools.data.database import drop_if_secret
from fq.tools.long_output import redactor_of_output
from fq.workers.worker import Worker
from fq.workspace.processes.output import SavedOutput


def clear_secrets(worker: Worker, run: Run, request: RunInput, environment: Environment) -> None:
    state = worker.files_of(run)
    shutil.rmtree(run_folder(state, run.id) / "pages", ignore_errors=True)
    if run.kind == "agent":  # another kind may end while a turn is using the tables
        with suppress(OSError):
            tables = TABLES.get(worker.store, run.transcript)
            drop_if_secret(session_folder(state, run.transcript), tables, Path(request.workspace))
    # Background commands of earlier turns have printed more since.
    folders = {Path(command.folder) for command in COMMANDS.get(worker.store, run.transcript).values()}
    folders |= {claim.parent for claim in run_folder(state, run.id).glob("*/claim")}
    if not folders:
        return
    places = (request.project_folder, request.workspace, request.cwd)
    redactor = redactor_for((environment.variables, environment.for_models), places, state)
    for folder in folders:
        with suppress(OSError):
            change = partial(masked, redactor=redactor_of_output(redactor, folder))
            SavedOutput(folder).rewrite(change, ended=(folder / "status").exists())
