"""Submitting a prompt."""

from dataclasses import replace

from fq.core.errors import UsageError
from fq.core.modes import Mode
from fq.core.runs import Origin, Run, RunInput
from fq.core.text import one_line
from fq.graphs.mode_files import built_in_modes, choose_mode, own_modes
from fq.models.choice import MissingKeyError, NoModelError, check_provider, choose_endpoint
from fq.models.providers import PROVIDERS
from fq.nodes.structured_answer import check_schema
from fq.policy.rules import check_rule
from fq.protocol.runs import Ask, Outcome
from fq.protocol.settings import CheckSettings
from fq.service import attachments, saved_prompts, shell_notices, worktree_sessions
from fq.service.caller import Caller
from fq.service.connection import Connection
from fq.service.handlers import following
from fq.store import lifecycle, sessions
from fq.store.backends.base import StoreFull
from fq.store.records import Transaction
from fq.store.tables import LAST_SESSION
from fq.workers import environments


def ask(connection: Connection, request: Ask) -> Outcome:
    return following.start(
        connection, request, lambda: _submit(connection, worktree_sessions.follow_up(connection, request))
    )


def _submit(connection: Connection, asked: Ask) -> None:
    caller, prompt = connection.caller, asked.prompt
    config, settings = caller.config, caller.config.settings
    if not (prompt.strip() or asked.piped.strip() or asked.attachments):
        raise UsageError("There is nothing to ask: the prompt is empty.")
    modes, faults = own_modes(config.folders)
    mode = choose_mode(settings.default_mode, built_in_modes() | modes, faults)
    request = new_request(caller)
    request.modes, request.titled = modes, asked.titled
    request.prompt, remarks = saved_prompts.expand(prompt, caller.setup)
    request.schema = None if asked.schema is None else check_schema(asked.schema)
    if "default_model" in caller.flags and mode.model:
        request.modes[mode.name] = replace(mode, model="")
    run = Run(asked.key, "agent", mode.name, "", one_line(prompt, 200), model=_model_for(connection, caller, mode))
    connection.remark(*faults.values(), *remarks)
    submit_turn(connection, asked, run, request, continuable=mode.converses)


def submit_turn(connection: Connection, asked: Ask, run: Run, request: RunInput, *, continuable: bool) -> None:
    """Store a run as the next turn of its session, with what is attached."""
    worker, caller, session = connection.worker, connection.caller, asked.session
    if asked.last_session and not (session := LAST_SESSION.get(worker.store, caller.project) or ""):
        raise UsageError(f"There is no earlier session in {caller.workspace}. Leave out --continue to start one.")
    session = sessions.check_id(session or run.id)
    request.require_verified, request.ends_session = asked.require_verified, not asked.session
    if ephemeral := sessions.is_ephemeral(worker.store, session, asked=asked.ephemeral):
        request.settings["memory"], request.titled = False, False
    attached = attachments.attach(request, caller, asked, session)
    run.queue, run.prompt = caller.config.settings.queue or worker.host, run.prompt or one_line(request.piped, 200)
    run.session, run.concurrency.key = session, f"session:{session}"
    run.origin = Origin(worker.host, str(worker.state_dir))
    if asked.worktree:
        request = worktree_sessions.start(connection, run, request)
    continuable = continuable and connection.has_client

    def store(tx: Transaction) -> None:
        if lifecycle.submit(tx, run, request):
            sessions.note_turn(tx, run, caller.project_folder, continuable=continuable, ephemeral=ephemeral)
            attached.keep(tx, session)

    connection.remark(*caller.config.notices, *attached.notices)
    environments.save(run, caller.environment)
    try:
        worker.records.transact(store)
    except StoreFull:
        environments.remove(run)
        raise
    shell_notices.watch(worker, run, caller.window)
    attached.remove_pasted(worker.state_dir)


def check_settings(connection: Connection, request: CheckSettings) -> None:
    caller = connection.caller
    _mode_of(caller)
    if "default_model" in caller.flags:
        model_name(connection, caller)


def check_prompt(connection: Connection, caller: Caller, prompt: str) -> None:
    """Raise what submitting it would, and submit nothing."""
    new_request(caller)
    saved_prompts.expand(prompt, caller.setup)
    _model_for(connection, caller, _mode_of(caller))


def _mode_of(caller: Caller) -> Mode:
    own, faults = own_modes(caller.config.folders)
    return choose_mode(caller.config.settings.default_mode, built_in_modes() | own, faults)


def _model_for(connection: Connection, caller: Caller, mode: Mode) -> str:
    return model_name(
        connection, caller, "" if "default_model" in caller.flags or mode.model == "small" else mode.model
    )


def new_request(caller: Caller) -> RunInput:
    settings = caller.config.settings
    for rule in (*settings.allow, *settings.ask, *settings.deny):
        check_rule(rule)
    for name in (settings.small_model, settings.fallback_model):
        check_provider(name)
    return RunInput(
        caller.cwd,
        caller.workspace,
        settings.model_dump(exclude_defaults=True),
        trusted=caller.config.trusted,
        project="" if caller.project_folder == caller.workspace else caller.project_folder,
    )


def model_name(connection: Connection, caller: Caller, name: str = "") -> str:
    """Settled at the submit, so that a wrong name fails at once and a run keeps its model."""
    settings, env = caller.config.settings, caller.environment.for_models
    name = name or settings.default_model
    try:
        return choose_endpoint(name, env).name
    except (MissingKeyError, NoModelError) as error:
        if settings.queue and (not name or name.partition(":")[0] in PROVIDERS):
            return name  # that queue's workers have keys of their own
        if not settings.fallback_model:
            raise
        fallback = choose_endpoint(settings.fallback_model, env).name
        connection.remark(f"{str(error).splitlines()[0]} {fallback} takes over.")
        return fallback
