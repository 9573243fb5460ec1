"""Shell commands, in the foreground and in the background."""

import math
import re
import signal
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.policy.bash.syntax import parse
from fq.policy.decide import with_scratch_files
from fq.policy.evidence import judge
from fq.policy.secrets.sources import naming
from fq.runtime import dev_servers, moved_directory
from fq.runtime.context import RunContext
from fq.store.notes import COMMANDS, StartedCommand
from fq.store.records import Transaction
from fq.tools import long_output
from fq.tools.base import UNKNOWN_OUTCOME, ToolInvocation, ToolResult, tool
from fq.workspace.processes import sandbox
from fq.workspace.processes.background import BackgroundCommand, entry_path
from fq.workspace.processes.commands import MAX_OUTPUT_BYTES, Command, CommandOutcome, CommandSpec, stop_all
from fq.workspace.processes.output import SavedOutput

MAX_SECONDS = 86_400
BACKGROUND_SECONDS = 8 * 3600
PORT_SECONDS = 4
_LIKE_A_SERVER = re.compile(r"serve|\b(?:dev|start|preview|vite|flask|\w+corn|streamlit|app|port)\b|\b\d{4,5}\b")
_CURL_CANNOT_CONNECT = 7
_NO_SERVER = "If the server is still starting, try again. The sandbox reaches only servers that were started in it."
_BLOCKED = "The sandbox may have blocked this. If it must get out, call it again with outside_sandbox: true."


@tool("external", command="command", recovers=True)
def run_shell(
    invocation: ToolInvocation,
    command: str,
    timeout: Annotated[float | None, "Seconds", Field(gt=0, le=MAX_SECONDS)] = None,
    background: Annotated[bool, "For servers and watchers: return at once"] = False,
    outside_sandbox: Annotated[bool, "Only after the sandbox blocked it"] = False,
) -> ToolResult:
    """Run a bash command: run programs and tests, or move, copy and delete files. No input; `cd` does not last."""
    if "\0" in command:
        raise FqError("The command holds a NUL character, which no shell can take. Write it as an escape.")
    argv = [invocation.context.bash, "-c", command]
    if background:
        return _start_in_background(invocation, argv, command, timeout or BACKGROUND_SECONDS)
    result = run_once(invocation, argv, command, timeout or invocation.context.settings.command_timeout)
    notes = [result.note, *_surprises(command, result, invocation.confined), dev_servers.announce(invocation.context)]
    return replace(result, note=" ".join(filter(None, notes)))


def _surprises(command: str, result: ToolResult, confined: bool) -> Iterator[str]:
    """Where the outcome is not what a model would take it for."""
    if re.fullmatch(r"\s*(?:cd|export|source)\s[^;&|\n]*", command) and not result.failed:
        yield "That does not last: each command starts afresh. Put it before the next one, with &&."
    if confined and " &" in command.replace("&&", ""):
        steps = parse(command).commands
        names = {step.words[0].text for step in steps if step.words}
        if any("&" in step.then for step in steps) and not names & {"wait", "kill"}:
            yield "What it started with & ended with it. To keep a server running, use background: true."
    if confined and "curl" in command and result.shown.get("exit_code") == _CURL_CANNOT_CONNECT:
        yield _NO_SERVER if _BLOCKED in result.note else f"{_BLOCKED} {_NO_SERVER}"
    evidence = "|" in command and not result.failed and judge(command, 0, result.text)
    if evidence and not evidence.passed:
        yield "That is only the last program's code: the output shows a failure."


def run_once(invocation: ToolInvocation, argv: list[str], text: str, timeout: float, /, **variables: str) -> ToolResult:
    """Run a program for this call, or collect what it did for an earlier worker."""
    context, command = invocation.context, Command(invocation.folder)
    if invocation.folder.exists():
        job, tail = _job(invocation, argv, text, timeout), long_output.LiveTail(invocation, command.output)
        command.run(replace(job, env=job.env | variables), [context.stop, context.leaving], tail.send)
    outcome = command.outcome()
    output, cut = long_output.command_result(invocation, command.output)
    if outcome is None and invocation.folder.exists() and not command.claimed:
        raise FqError("The command did not start: its run was stopped, or the disk is full.")
    if outcome is None:
        return ToolResult(output, failed=True, note=UNKNOWN_OUTCOME, shown={"unknown": True})
    if output and (redact := naming(context.redactor, text, context.request.cwd)) != context.redactor:
        output = redact(output)
    notes = (_describe(outcome, timeout), cut, moved_directory.follow(context, outcome.moved))
    note = " ".join(filter(None, notes))
    if invocation.confined and outcome.exit_code and sandbox.looks_blocked(output, outcome.exit_code):
        note += f" {_BLOCKED}"
    failed = bool(outcome.cause or outcome.exit_code)
    return ToolResult(output, failed, note, shown={"exit_code": None if outcome.cause else outcome.exit_code})


@tool("none", deferred=True)
def list_commands(invocation: ToolInvocation) -> str:
    """List this session's background commands."""
    started = invocation.context.notes(COMMANDS)
    lines = [f"{name}: {_state(_command(invocation.context, name))} {started[name].command}" for name in started]
    return "\n".join(lines) or "There are none."


@tool("none", deferred=True)
def read_command(
    invocation: ToolInvocation,
    id: str,
    cursor: Annotated[int, "From the last read; 0 is the start", Field(ge=0)] = 0,
    wait: Annotated[float, "Seconds to wait for new output", Field(ge=0, le=120)] = 0,
) -> ToolResult:
    """Read a background command's output, or more of a result that was cut."""
    if folder := long_output.earlier_output(invocation.context, id):
        result = _read_on(SavedOutput(folder), id, cursor)
    else:
        command = _command(invocation.context, id)
        folder, result = command.folder, _read_background(invocation, command, id, cursor, wait)
    return replace(result, text=long_output.redactor_of(invocation.context, folder)(result.text))


def _read_background(invocation: ToolInvocation, command: Command, id: str, cursor: int, wait: float) -> ToolResult:
    deadline = time.monotonic() + wait
    while command.output.size() <= cursor and command.is_running() and time.monotonic() < deadline:
        invocation.context.stop.sleep(0.05)
    state, size = _state(command), command.output.size()
    if cursor:
        result = _read_on(command.output, id, cursor)
    else:
        text, cut = long_output.both_ends(command.output, id, size)
        result = ToolResult(text, note=f"The next cursor is {size}. {cut}".rstrip())
    return replace(
        result,
        note=f"{state} {result.note} {dev_servers.announce(invocation.context)}".rstrip(),
        pending=wait > 0 and command.is_running(),
    )


def _read_on(output: SavedOutput, id: str, cursor: int) -> ToolResult:
    size = output.size()
    part = output.head(min(cursor, size), size, long_output.OUTPUT_BYTES)
    if part.end == size:
        return ToolResult(part.text, note=f"That is all of the output. The next cursor is {size}.")
    return ToolResult(part.text, note=f"It goes on to byte {size}: {long_output.how_to_read(id, part.end)}.")


# It only ends what this session started, so it needs no approval.
@tool("none", deferred=True)
def stop_command(invocation: ToolInvocation, id: str) -> ToolResult:
    """Stop a background command and all that it started."""
    command = _command(invocation.context, id)
    stop_all([command])
    return ToolResult("", note=_state(command))


def _start_in_background(invocation: ToolInvocation, argv: list[str], text: str, timeout: float) -> ToolResult:
    context, command = invocation.context, Command(invocation.folder)
    if not invocation.folder.exists():
        return ToolResult("", failed=True, note=UNKNOWN_OUTCOME, shown={"unknown": True})
    if not command.claimed:
        job = _job(invocation, argv, text, timeout, background=True)
        command.run(replace(job, max_output=math.inf, background=True), [context.stop])
    if (outcome := command.outcome()) and outcome.exit_code is None:
        raise FqError(_describe(outcome))
    if not (command.is_running() or command.outcome()):
        return ToolResult("", failed=True, note=UNKNOWN_OUTCOME, shown={"unknown": True})
    name = f"bg{len(context.notes(COMMANDS)) + 1}"

    def remember(tx: Transaction, run: Run) -> None:
        entry = StartedCommand(text, str(invocation.folder))
        COMMANDS.put(tx, run.transcript, COMMANDS.get(tx, run.transcript) | {name: entry})

    how = f'Use call_tool for read_command or stop_command, with the arguments {{"id": "{name}"}}.'
    ports = _await_port(context, command, text) if invocation.confined else ""
    return ToolResult("", note=f"Started as {name}. {how} {ports}".rstrip(), also=remember)


def _await_port(context: RunContext, command: Command, text: str) -> str:
    """A model's next call is usually a request to the server, so it is given a moment to start."""
    if not dev_servers.network_of(context.state_dir, context.run.session).exists:
        return "Nothing can reach a port that it opens in this sandbox. For a server, use outside_sandbox: true."
    deadline = time.monotonic() + (PORT_SECONDS if _LIKE_A_SERVER.search(text) else 0)
    while not (news := dev_servers.announce(context)) and command.is_running() and time.monotonic() < deadline:
        context.stop.sleep(0.05)
    return news


def _job(
    invocation: ToolInvocation, argv: list[str], text: str, timeout: float, *, background: bool = False
) -> CommandSpec:
    context = invocation.context
    env = context.command_env
    if invocation.confined:
        temp = context.folder / "tmp"
        temp.mkdir(exist_ok=True)
        place = with_scratch_files(context.place, text)
        network = dev_servers.network_of(context.state_dir, context.run.session).entrance(start=background)
        argv = sandbox.confine(argv, place, writable=not invocation.read_only, temp=temp, env=env, network=network)
    run, cwd = context.run, context.request.cwd
    name, shown = f"{run.id}-{invocation.slot}", context.redact(text)
    about = vars(
        BackgroundCommand(
            id=name,
            run=run.id,
            session=run.session,
            command=shown,
            cwd=cwd,
            started=time.time(),
            folder=str(invocation.folder),
        )
    )
    entry, watched = str(entry_path(context.state_dir, name)), tuple({cwd, context.request.workspace})
    umask, may_start = context.environment.umask, invocation.journal.get("site", context.site) == context.site
    spec = CommandSpec(argv, cwd, env, umask, timeout, may_start, watched=watched, entry=entry, about=about)
    can_write = invocation.confined and not invocation.read_only
    if can_write:
        return replace(spec, mount_points=sandbox.mount_points(context.place), set_up_bytes=sandbox.set_up_bytes())
    return spec


def _command(context: RunContext, name: str) -> Command:
    started = context.notes(COMMANDS)
    if name not in started:
        raise FqError(f"There is no background command {name!r}. There are: {', '.join(started) or 'none'}.")
    return Command(Path(started[name].folder))


def _state(command: Command) -> str:
    if command.is_running():
        return "It is running."
    outcome = command.outcome()
    return _describe(outcome) if outcome else "It was lost, with its host or in a reboot."


def _killed(outcome: CommandOutcome) -> str:
    number = -(outcome.exit_code or 0)
    return f"It was ended by signal {number} ({signal.strsignal(number)})."


def _describe(outcome: CommandOutcome, timeout: float | None = None) -> str:
    causes = {
        "": f"Exit code {outcome.exit_code}." if (outcome.exit_code or 0) >= 0 else _killed(outcome),
        "stop": "It was stopped.",
        "output": f"It was ended for writing over {MAX_OUTPUT_BYTES >> 20} MB. Filter its output.",
        "timeout": f"It timed out after {timeout:g} s and was ended. Raise timeout, or use background."
        if timeout
        else "It timed out and was ended.",
    }
    return causes.get(outcome.cause, outcome.cause)
