"""The hooks at the start and the end of a session, and of a run that fails."""

import os

from fq.core.entries.hooks import Hook
from fq.models.errors import ModelError
from fq.nodes.hooks.running import env_file, run_all, run_hooks
from fq.nodes.state import WaitingState
from fq.runtime import session_variables
from fq.runtime.context import RunContext, session_folder
from fq.store.notes import Topic

ENDED = Topic("ended", bool)
_READ_EXPORTS = Hook(event="SessionStart", command='. "$CLAUDE_ENV_FILE" >/dev/null; env -0 >"$CLAUDE_ENV_FILE.all"')
_SET_BY_THE_HOOKS_SHELL = {"_", "SHLVL", "PWD", "OLDPWD", "CLAUDE_ENV_FILE", "CLAUDE_PROJECT_DIR"}
_FAILURES = {
    "rate_limit": "rate_limit",
    "quota": "billing_error",
    "auth": "authentication_failed",
    "server": "server_error",
    "request": "invalid_request",
    "overflow": "invalid_request",
}


def open_session(context: RunContext) -> str:
    """Before a prompt. Gives what the hooks say, if the session is new or had ended."""
    if not context.history.first and not any(message.text for message in context.transcript.messages):
        return on_start(context, "startup")
    if not context.notes(ENDED):
        return ""
    said = on_start(context, "resume")
    context.leased.write(lambda tx, run: ENDED.delete(tx, run.transcript))
    return said


def on_start(context: RunContext, source: str) -> str:
    occasion, fields = [source, context.transcript.end], {"source": source, "model": context.run.model}
    reply = run_hooks(context, "SessionStart", occasion, fields, [source])
    if env_file(context).exists():
        _keep_exports(context, occasion)
    return reply.context


def _keep_exports(context: RunContext, occasion: object) -> None:
    """The file is a shell script, so a shell reads it, as one more hook."""
    run_all(context, [_READ_EXPORTS], occasion, {})
    if (listing := env_file(context).with_suffix(".all")).exists():
        found = dict(entry.split("=", 1) for entry in os.fsdecode(listing.read_bytes()).split("\0") if "=" in entry)
        changed = {name: found[name] for name, _ in found.items() - context.command_env.items()}
        kept = context.session_variables | {name: changed[name] for name in changed.keys() - _SET_BY_THE_HOOKS_SHELL}
        session_variables.save(session_folder(context.state_dir, context.root_session), kept)
        context.forget_environment()
    env_file(context).unlink()
    listing.unlink(missing_ok=True)


def end_session(state: WaitingState, context: RunContext) -> WaitingState:
    """The one step of the run that a front end asks for when its user leaves. Its prompt is the reason."""
    _on_end(context, context.request.prompt)
    _drop_variables(context)
    return {"result": {}}


def after_run(context: RunContext, error: Exception | None = None) -> None:
    """When it is done, or has failed."""
    if not context.environment.hooks or context.run.kind != "agent" or context.run.parent:
        return
    if isinstance(error, ModelError):
        kind = _FAILURES.get(error.kind, "unknown")
        fields = {"error": kind, "error_details": context.redact(str(error))}
        run_hooks(context, "StopFailure", context.transcript.end, fields, [kind])
    if context.request.ends_session:
        _on_end(context, "other")
        if not error:  # a failed run can be resumed, and its commands then need them
            _drop_variables(context)


def _on_end(context: RunContext, reason: str) -> None:
    if not context.notes(ENDED):
        run_hooks(context, "SessionEnd", context.transcript.end, {"reason": reason}, [reason])
        context.leased.write(lambda tx, run: ENDED.put(tx, run.transcript, True))


def _drop_variables(context: RunContext) -> None:
    session_variables.save(session_folder(context.state_dir, context.root_session), {})
