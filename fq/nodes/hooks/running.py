"""Running an event's hooks, each at most once: journal first, then the command, then its reply."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from fq.core.entries.hooks import Hook, HookEvent, matching_hooks
from fq.core.errors import FqError
from fq.core.paths import write_private
from fq.core.runs import Run
from fq.core.text import one_line
from fq.core.trust import is_trusted_copy
from fq.nodes.hooks.inputs import common_input
from fq.nodes.hooks.replies import combined, read_reply
from fq.protocol.events import NoticeEvent
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.tables import HOOK_REPLIES, HookReply, Json
from fq.workspace.processes.commands import Command, CommandSpec

OUTPUT_BYTES = 1 << 20
_REDIRECTED = 'exec "$@" <"$0/input" >"$0/stdout" 2>"$0/stderr"'
_UNWATCHED = 'exec <"$0/input" >/dev/null 2>&1; rm -f "$0/input"; exec "$@"'


def run_hooks(
    context: RunContext, event: HookEvent, occasion: object, fields: Json, names: Sequence[str] = ()
) -> HookReply:
    """`occasion` tells this event from the run's others of its kind. Asked again, this gives the same reply."""
    hooks = matching_hooks(context.environment.hooks, event, names)
    return run_all(context, [hook for hook in hooks if not hook.condition], occasion, fields)


def run_all(context: RunContext, hooks: Sequence[Hook], occasion: object, fields: Json) -> HookReply:
    """A command that is listed twice runs once, as the user's own if it is that."""
    if not hooks:
        return HookReply()
    distinct = [*{(hook.command, hook.args): hook for hook in reversed(hooks)}.values()][::-1]
    run = partial(_run_once, context, occasion, common_input(context) | fields)
    if len(distinct) == 1:
        return run(distinct[0])
    with ThreadPoolExecutor(len(distinct)) as pool:
        return combined(list(pool.map(run, distinct)))


def env_file(context: RunContext) -> Path:
    """Where `SessionStart` hooks write `export` lines."""
    return context.folder / "hook-exports"


def check_halted(context: RunContext) -> None:
    """End the run if a hook has said so. A resume goes on."""
    if reason := context.run.turn.halted:
        context.leased.write(lambda tx, run: setattr(run.turn, "halted", ""))
        raise FqError(f"A hook stopped the run: {reason}", "stopped_by_hook")


def _run_once(context: RunContext, occasion: object, fields: Json, hook: Hook) -> HookReply:
    identity = json.dumps([hook.event, occasion, hook.command, *(hook.args or ())], sort_keys=True)
    key = hashlib.sha256(identity.encode()).hexdigest()[:16]
    replies, label = HOOK_REPLIES.of(context.run.id), f"The {hook.event} hook `{one_line(hook.command, 80)}`"
    # A cancel ends the command in each of the run's folders whose name starts with a digit.
    folder, begun = context.folder / f"0-hook-{key}", replies.get(context.leased.store, key)
    if begun and not begun.pending:
        return begun

    def save(tx: Transaction, run: Run, reply: HookReply) -> None:
        replies.put(tx, key, reply)
        tx.batch.durable = True
        run.turn.halted = run.turn.halted or reply.halt
        if reply.notice:
            tx.emit(run, NoticeEvent(text=reply.notice))

    project = Path(context.request.project_folder)
    if hook.project and not is_trusted_copy(context.place.workspace, project, context.environment.variables):
        reply = HookReply(notice=f"{label} did not run: the project's set-up has changed, and is no longer trusted.")
    else:
        if not begun:
            write_private(folder / "input", json.dumps({"hook_event_name": hook.event} | fields).encode() + b"\n")
            context.leased.write(lambda tx, run: save(tx, run, HookReply(pending=True, site=context.site)))
        reply = _collect(context, hook, label, folder, may_start=not begun or begun.site == context.site)
    reply.reason, reply.notice, reply.halt = map(context.redact, (reply.reason, reply.notice, reply.halt))
    context.leased.write(lambda tx, run: save(tx, run, reply))
    for name in () if hook.background else ("input", "stdout", "stderr"):  # these are not redacted
        (folder / name).unlink(missing_ok=True)
    return reply


def _collect(context: RunContext, hook: Hook, label: str, folder: Path, *, may_start: bool) -> HookReply:
    """The folder's lock lets the command start only once, whichever worker asks."""
    command = Command(folder)
    if folder.exists() and not (hook.background and command.claimed):
        command.run(_spec(context, hook, folder, may_start), [context.stop, context.leaving])
    if hook.background:
        return HookReply()
    outcome = command.outcome()
    if outcome and outcome.cause == "timeout":
        return HookReply(notice=f"{label} timed out after {hook.timeout:g} s, and was ended.")
    if not outcome or outcome.exit_code is None or not (folder / "stdout").exists():
        notice = f"{label} has no known outcome. It was not run again."
        # It may have refused the call.
        return HookReply("deny" if hook.event == "PreToolUse" else "", notice, notice=notice)
    out, err = (_read(context, folder / name) for name in ("stdout", "stderr"))
    return read_reply(hook.event, label, outcome.exit_code, out, err)


def _spec(context: RunContext, hook: Hook, folder: Path, may_start: bool) -> CommandSpec:
    workspace = context.request.workspace
    env = {**context.command_env, "CLAUDE_PROJECT_DIR": workspace}
    if hook.event == "SessionStart":
        env["CLAUDE_ENV_FILE"] = str(env_file(context))
    if hook.args is None:
        words = [context.bash, "-c", hook.command]
    else:
        words = [word.replace("${CLAUDE_PROJECT_DIR}", workspace) for word in (hook.command, *hook.args)]
    argv = ["/bin/sh", "-c", _UNWATCHED if hook.background else _REDIRECTED, str(folder), *words]
    umask = context.environment.umask
    return CommandSpec(argv, context.request.cwd, env, umask, hook.timeout, may_start, background=hook.background)


def _read(context: RunContext, path: Path) -> str:
    """JSON is redacted value by value, so that it stays JSON."""
    with path.open("rb") as file:
        text = file.read(OUTPUT_BYTES).decode("utf-8-sig", "replace")
    try:
        return json.dumps(context.redactor.json(json.loads(text)), ensure_ascii=False)
    except (ValueError, RecursionError):
        return context.redact(text)
