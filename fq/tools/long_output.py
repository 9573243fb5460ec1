"""Output that is too long or too slow for one result: cutting it, reading on, and showing it as it comes."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fq.core.errors import FqError
from fq.core.stop import Stopped
from fq.core.text import cut_middle, fence
from fq.policy.secrets import Redactor, reading
from fq.protocol.events import ToolOutputEvent
from fq.runtime.context import RunContext, run_folder
from fq.store import journal
from fq.store.backends.base import numbered
from fq.store.tables import TRANSCRIPT
from fq.tools.base import ToolInvocation
from fq.workspace.processes.output import SavedOutput, without_frame_counts

OUTPUT_BYTES = 24_000
RESULT_CHARS = 48_000
TAIL_LINES = 10
TAIL_LINE_CHARS = 200
_TAIL_CONTEXT_BYTES = 16_000  # redaction must see more than is shown
_SECRET_FILES = "secret-files"
_UNFINISHED_WORD = re.compile(r"\S*[^\W_]\S*\Z")


def output_id(slot: int) -> str:
    return f"out{slot}"


def without_ids(note: str) -> str:
    """For comparing two results, whose outputs' ids always differ."""
    return re.sub(r'"out\d+"', "", note)


def how_to_read(id: str, cursor: int) -> str:
    return f"call_tool read_command with the arguments {json.dumps({'id': id, 'cursor': cursor})}"


def both_ends(output: SavedOutput, id: str, end: int | None = None) -> tuple[str, str]:
    """The output's start and end, and a note on how to read what lies between, if anything."""
    end = output.size() if end is None else end
    head = output.head(0, end, OUTPUT_BYTES)
    if head.end == end:
        return head.text, ""
    head = output.head(0, end, OUTPUT_BYTES // 3)
    tail = output.tail(head.end, end, OUTPUT_BYTES * 2 // 3)
    if tail.start == head.end:
        return head.text + tail.text, ""
    cut = f"[... {tail.start - head.end:,} bytes cut ...]"
    return "\n".join((head.text.removesuffix("\n"), cut, tail.text)), f"For the cut part, {how_to_read(id, head.end)}."


def shortened(invocation: ToolInvocation, text: str) -> tuple[str, str]:
    """Any tool's redacted result, or if that is too long both its ends, with the whole kept for `read_command`."""
    return (text, "") if len(text) <= RESULT_CHARS else _kept(invocation, text)


def command_result(invocation: ToolInvocation, output: SavedOutput) -> tuple[str, str]:
    """Raw output that holds a secret is deleted, so then a redacted copy is kept for reading on."""
    text, cut = both_ends(output, output_id(invocation.slot))
    if cut and (redact := redactor_of(invocation.context, invocation.folder))(text) != text:
        return _kept(invocation, redact(output.whole()))
    return text, cut


def _kept(invocation: ToolInvocation, text: str) -> tuple[str, str]:
    output = SavedOutput(invocation.folder / "result")
    try:
        output.save(text.encode(errors="replace"))
    except OSError:
        return cut_middle(text, RESULT_CHARS), ""
    return both_ends(output, output_id(invocation.slot))


def note_secret_files(folder: Path, paths: Sequence[str]) -> None:
    """Keep the names of the secret files that a command reads, for whoever reads its raw output."""
    if paths and folder.is_dir():
        (folder / _SECRET_FILES).write_text(json.dumps(paths))


def redactor_of(context: RunContext, folder: Path) -> Redactor:
    return redactor_of_output(context.redactor, folder)


def redactor_of_output(redactor: Redactor, folder: Path) -> Redactor:
    """As strict with a call's output as its result was."""
    try:
        paths, noted = json.loads((folder / _SECRET_FILES).read_bytes()), (folder / _SECRET_FILES).stat().st_mtime
    except FileNotFoundError:
        return redactor
    changed = any(not os.path.exists(path) or os.stat(path).st_ctime > noted for path in paths)
    return replace(redactor, strict=True) if changed else reading(redactor, paths)


def earlier_output(context: RunContext, id: str) -> Path | None:
    """The folder with the output of an earlier call in this session."""
    if not (named := re.fullmatch(r"out([1-9]\d{0,8})", id)):
        return None
    slot = int(named[1])
    # The message before the result, which for an interrupted call is written by the next run.
    before = TRANSCRIPT.of(context.run.transcript).get(context.leased.store, numbered(slot - 1))
    if not (before and (folder := _call_folder(context, before.run, slot)) and any(folder.rglob("out.0"))):
        raise FqError(f"There is no output {id}, or it is no longer kept. Make the call again.")
    return folder / "result" if (folder / "result").is_dir() else folder


def interrupted_output(context: RunContext, slot: int) -> str:
    """What the open call at `slot` had printed when its run ended, as part of a result."""
    if not (folder := _call_folder(context, context.transcript.messages[-1].run, slot)):
        return ""
    text, note = both_ends(SavedOutput(folder), output_id(slot))
    shown = fence(redactor_of(context, folder)(text).rstrip(), "tool_output")
    return text and f"It had printed:\n{shown}\n{note}".rstrip()


def _call_folder(context: RunContext, run_id: str, slot: int) -> Path | None:
    entry = journal.find(context.leased.store, run_id, slot) or {}
    folder = run_folder(context.state_dir, run_id) / journal.folder_name(entry, slot)
    return folder if folder.is_dir() else None


class LiveTail:
    """Sends the end of a running command's output as `tool_output` events, each replacing the last."""

    def __init__(self, invocation: ToolInvocation, output: SavedOutput) -> None:
        self._invocation, self._output = invocation, output
        self._size, self._text = 0, ""

    def send(self) -> None:
        context = self._invocation.context
        with suppress(OSError, Stopped):
            if (size := self._output.size()) == self._size:
                return
            self._size = size
            text = self._output.tail(0, size, _TAIL_CONTEXT_BYTES, reach=4 * _TAIL_CONTEXT_BYTES).text
            *lines, last = redactor_of(context, self._invocation.folder)(without_frame_counts(text)).split("\n")
            # The first half of a secret is not recognised as one.
            lines.append(_UNFINISHED_WORD.sub("", last[:TAIL_LINE_CHARS]))
            text = "\n".join(line[:TAIL_LINE_CHARS] for line in "\n".join(lines).rstrip().split("\n")[-TAIL_LINES:])
            if text != self._text:
                self._text = text
                invocation, transcript = self._invocation, context.transcript
                call = invocation.call_id or transcript.open_calls()[invocation.slot - transcript.end].id
                context.leased.emit(ToolOutputEvent(call=call, text=text))
