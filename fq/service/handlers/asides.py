"""Runs that add to a conversation without being a turn of it: the user's own command, and a review."""

from pathlib import Path

from fq.core.errors import UsageError
from fq.core.runs import Origin, Run
from fq.core.text import one_line
from fq.graphs.mode_files import own_modes
from fq.policy.secrets import redact, secret_values
from fq.protocol.runs import Outcome, StartInSession
from fq.protocol.sessions import Review, RunCommand
from fq.service import shell_notices, worktree_sessions
from fq.service.connection import Connection
from fq.service.handlers import following
from fq.service.handlers.ask import model_name, new_request
from fq.store import sessions
from fq.workspace.files import mentions


def run_command(connection: Connection, request: RunCommand) -> Outcome:
    if not request.command.strip():
        raise UsageError("Write a command after the `!`, such as `!git status`.")
    title = "!" + redact(request.command, secret_values(connection.caller.env))
    run = Run(request.key, "command", "code", "", title)
    return following.start(connection, request, lambda: _submit(connection, run, request.command, request))


def review(connection: Connection, request: Review) -> Outcome:
    def submit() -> None:
        task = f"Review {request.focus.strip() or 'the uncommitted changes.'}"
        run = Run(request.key, "review", "review", "", task)
        run.model = model_name(connection, connection.caller)
        connection.remark(*mentions.find(task, Path(connection.caller.cwd), connection.caller.env).notices)
        _submit(connection, run, task, request)

    return following.start(connection, request, submit)


def _submit(connection: Connection, run: Run, prompt: str, asked: StartInSession) -> None:
    worktree_sessions.follow(connection, asked.session)
    worker, caller = connection.worker, connection.caller
    run.prompt, run.queue = one_line(run.prompt, 200), caller.config.settings.queue or worker.host
    run.session = sessions.check_id(asked.session or run.id)
    run.concurrency.key, run.origin = f"session:{run.session}", Origin(worker.host, str(worker.state_dir))
    request = new_request(caller).with_prompt(prompt)
    request.modes = own_modes(caller.config.folders)[0]
    ephemeral = sessions.is_ephemeral(worker.store, run.session, asked=asked.ephemeral)
    if asked.worktree:
        request = worktree_sessions.start(connection, run, request)
    worker.records.transact(
        lambda tx: sessions.note_turn(tx, run, caller.project_folder, continuable=True, ephemeral=ephemeral)
    )
    worker.launch(run, request, caller.environment)
    shell_notices.watch(worker, run, caller.window)
