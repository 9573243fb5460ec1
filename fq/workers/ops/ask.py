"""Submitting a prompt."""

import base64
from dataclasses import replace
from typing import Any

from fq.core.errors import UsageError
from fq.core.runs import Request, Run
from fq.core.text import one_line
from fq.graphs.mode_files import built_in_modes, choose_mode, own_modes
from fq.models.choice import MissingKeyError, NoModelError, check_provider, choose_endpoint
from fq.models.providers import PROVIDERS
from fq.policy.rules import check_rule
from fq.store import lifecycle, sessions
from fq.store.base import StoreFull
from fq.store.records import Transaction
from fq.store.tables import LAST_SESSION, RUNS, Json
from fq.workers import attachments, environments, watching
from fq.workers.call import Call, Caller
from fq.workers.ops import following


def submit(call: Call, caller: Json, run_id: str, follow: bool = False, **given: Any) -> Json:
    if not RUNS.get(call.worker.store, run_id):
        _submit(call, Caller(**caller), run_id, **given)
    return following.follow(call, run_id) if follow else {}


def _submit(
    call: Call,
    caller: Caller,
    run_id: str,
    prompt: str,
    session: str = "",
    last_session: bool = False,
    piped: str = "",
    images: tuple[str, ...] = (),
) -> None:
    worker, config = call.worker, caller.config
    settings = config.settings
    modes, faults = own_modes(config.folders)
    mode = choose_mode(settings.default_mode, built_in_modes() | modes, faults)
    if last_session and not (session := LAST_SESSION.get(worker.store, caller.project) or ""):
        raise UsageError(f"There is no earlier session in {caller.workspace}. Leave out --continue to start one.")
    session = sessions.check_id(session or run_id)
    request = new_request(caller)
    request.prompt, request.modes = prompt, modes
    pictures = attachments.attach(request, caller, base64.b64decode(piped), images)
    model = model_name(call, caller, "" if "default_model" in caller.flags or mode.model == "small" else mode.model)
    if "default_model" in caller.flags and mode.model:
        request.modes[mode.name] = replace(mode, model="")
    run = Run(run_id, "agent", mode.name, settings.queue or worker.host, one_line(prompt or request.piped, 200))
    run.session, run.model, run.concurrency.key = session, model, f"session:{session}"
    run.origin.host, run.origin.state_dir = worker.host, str(worker.state_dir)

    def store(tx: Transaction) -> None:
        if lifecycle.submit(tx, run, request):
            sessions.note_turn(tx, run, caller.workspace, continuable=mode.converses)
            pictures.keep(tx, session)

    for notice in (*config.notices, *map(str, faults.values()), *pictures.notices):
        call.send({"notice": notice})
    environments.save(run, caller.environment)
    try:
        worker.records.transact(store)
    except StoreFull:
        environments.remove(run)
        raise
    watching.watch(worker, run, caller.window)
    pictures.remove_pasted(worker.state_dir)


def check(call: Call, caller: Json) -> None:
    """Refuse a wrong mode or model before anything is typed for it."""
    client = Caller(**caller)
    own, faults = own_modes(client.config.folders)
    choose_mode(client.config.settings.default_mode, built_in_modes() | own, faults)
    if "default_model" in client.flags:
        model_name(call, client)


def new_request(caller: Caller) -> Request:
    settings = caller.config.settings
    for rule in (*settings.allow, *settings.ask, *settings.deny):
        check_rule(rule)
    for name in (settings.small_model, settings.fallback_model):
        check_provider(name)
    return Request(
        caller.cwd,
        caller.workspace,
        settings.model_dump(exclude_defaults=True),
        trusted=caller.config.trusted,
    )


def model_name(call: Call, caller: Caller, name: str = "") -> str:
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
        call.send({"notice": f"{str(error).splitlines()[0]} {fallback} takes over."})
        return fallback
