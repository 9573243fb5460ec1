"""Running an event's hooks, each at most once: journal first, then the command, then its reply."""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fq.core.entries.hooks import Hook, HookEvent, matching_hooks
from fq.core.errors import FqError
from fq.core.paths import write_private
from fq.core.runs import Run
from fq.core.text import one_line
from fq.core.trust import is_trusted_copy
from fq.nodes.hooks.replies import combined, read_reply
from fq.protocol.events import NoticeEvent
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.tables import HOOK_REPLIES, HookReply, Json
from fq.workspace.processes.commands import Command, CommandSpec, boot_id

OUTPUT_BYTES = 1 << 20
_PERMISSION_MODES = {"ask": "default", "focused": "acceptEdits", "auto": "bypassPermissions", "never": "plan"}
_WITH_TRANSCRIPT = ("Stop", "SubagentStop", "PreCompact")
_REDIRECTED = 'exec "$0" -c "$1" <"$2/input" >"$2/stdout" 2>"$2/stderr"'


def run_hooks(
    context: RunContext, event: HookEvent, occasion: object, fields: Callable[[], Json], names: Sequence[str] = ()
) -> HookReply:
    """`occasion` tells this event from the run's others of its kind. Asked again, this gives the same reply."""
    if not context.environment.hooks or not (hooks := matching_hooks(context.environment.hooks, event, names)):
        return HookReply()

    def run(hook: Hook) -> HookReply:
        return _run_once(context, hook, occasion, fields)

    if len(hooks) == 1:
        return run(hooks[0])
    with ThreadPoolExecutor(len(hooks)) as pool:
        return combined(list(pool.map(run, hooks)))


def check_halted(context: RunContext) -> None:
    """End the run if a hook has said so. A resume goes on."""
    if reason := context.run.turn.halted:
        context.leased.write(lambda tx, run: setattr(run.turn, "halted", ""))
        raise FqError(f"A hook stopped the run: {reason}", "stopped_by_hook")


def _run_once(context: RunContext, hook: Hook, occasion: object, fields: Callable[[], Json]) -> HookReply:
    key = hashlib.sha256(json.dumps([hook.event, occasion, hook.command], sort_keys=True).encode()).hexdigest()[:16]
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
            _write_input(context, hook.event, folder, fields())
            context.leased.write(lambda tx, run: save(tx, run, HookReply(pending=True, boot=boot_id())))
        reply = _collect(context, hook, label, folder, begun.boot if begun else "")
    reply.reason, reply.notice, reply.halt = map(context.redact, (reply.reason, reply.notice, reply.halt))
    context.leased.write(lambda tx, run: save(tx, run, reply))
    for name in ("input", "stdout", "stderr", "transcript.jsonl"):  # these are not redacted
        (folder / name).unlink(missing_ok=True)
    return reply


def _collect(context: RunContext, hook: Hook, label: str, folder: Path, boot: str) -> HookReply:
    """The folder's lock lets the command start only once, whichever worker asks."""
    command, env = Command(folder), {**context.command_env, "CLAUDE_PROJECT_DIR": context.request.workspace}
    if folder.exists():
        argv = ["/bin/sh", "-c", _REDIRECTED, context.bash, hook.command, str(folder)]
        spec = CommandSpec(argv, context.request.cwd, env, context.environment.umask, hook.timeout, boot)
        command.run(spec, [context.stop, context.leaving])
    outcome = command.outcome()
    if outcome and outcome.cause == "timeout":
        return HookReply(notice=f"{label} timed out after {hook.timeout:g} s, and was ended.")
    if not outcome or outcome.exit_code is None or not (folder / "stdout").exists():
        notice = f"{label} has no known outcome. It was not run again."
        # It may have refused the call.
        return HookReply("deny" if hook.event == "PreToolUse" else "", notice, notice=notice)
    out, err = (_read(context, folder / name) for name in ("stdout", "stderr"))
    return read_reply(hook.event, label, outcome.exit_code, out, err)


def _read(context: RunContext, path: Path) -> str:
    """JSON is redacted value by value, so that it stays JSON."""
    with path.open("rb") as file:
        text = file.read(OUTPUT_BYTES).decode("utf-8-sig", "replace")
    try:
        return json.dumps(context.redactor.json(json.loads(text)), ensure_ascii=False)
    except (ValueError, RecursionError):
        return context.redact(text)


def _write_input(context: RunContext, event: HookEvent, folder: Path, fields: Json) -> None:
    transcript = folder / "transcript.jsonl"
    if event in _WITH_TRANSCRIPT:
        said = [(m.role, [{"type": "text", "text": m.text}]) for m in context.transcript.messages if m.role != "tool"]
        lines = (json.dumps({"type": role, "message": {"role": role, "content": text}}) + "\n" for role, text in said)
        write_private(transcript, "".join(lines).encode())
    common = {
        "session_id": context.run.session or context.leased.records.run(context.run.root).transcript,
        "transcript_path": str(transcript) if event in _WITH_TRANSCRIPT else "",
        "cwd": context.request.cwd,
        "permission_mode": _PERMISSION_MODES[context.run.turn.policy or context.settings.approval_policy],
        "hook_event_name": event,
    }
    write_private(folder / "input", json.dumps(common | fields).encode() + b"\n")
