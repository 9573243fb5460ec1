"""Output that is too long or too slow for one result: cutting it, reading on, and showing it as it comes."""

import json
import re
from contextlib import suppress
from pathlib import Path

from fq.core.errors import FqError
from fq.core.stop import Stopped
from fq.core.text import fence
from fq.store import journal
from fq.store.table import numbered
from fq.store.tables import TRANSCRIPT
from fq.tools.base import Use
from fq.tools.context import RunContext, run_folder
from fq.workspace.output import SavedOutput

OUTPUT_BYTES = 24_000
TAIL_LINES = 10
TAIL_LINE_CHARS = 200
_TAIL_CONTEXT_BYTES = 16_000  # redaction must see more than is shown
_UNFINISHED_WORD = re.compile(r"\S*[^\W_]\S*\Z")


def output_id(slot: int) -> str:
    return f"out{slot}"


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


def shortened(use: Use, text: str) -> tuple[str, str]:
    """Both ends of any tool's long result, which is kept for `read_command`."""
    output = SavedOutput(use.folder / "result")
    try:
        output.save(text.encode(errors="replace"))
    except OSError:
        return text, ""
    return both_ends(output, output_id(use.slot))


def saved_output(context: RunContext, id: str) -> SavedOutput | None:
    """The output of an earlier call in this session."""
    slot = re.fullmatch(r"out(\d{1,9})", id)
    result = slot and TRANSCRIPT.of(context.run.transcript).get(context.leased.store, numbered(int(slot[1])))
    if not (slot and result):
        return None
    # An interrupted call's result is written by the next run.
    messages = TRANSCRIPT.of(context.run.transcript)
    before = messages.get(context.leased.store, numbered(int(slot[1]) - 1)) if int(slot[1]) else None
    folder = _call_folder(context, (before or result).run, int(slot[1]))
    if not folder:
        raise FqError(f"The output {id} is no longer kept. Make the call again.")
    return SavedOutput(folder / "result" if (folder / "result").is_dir() else folder)


def interrupted_output(context: RunContext, slot: int) -> str:
    """What the open call at `slot` had printed when its run ended, as part of a result."""
    folder = _call_folder(context, context.transcript.messages[-1].run, slot)
    text, note = both_ends(SavedOutput(folder), output_id(slot)) if folder else ("", "")
    return text and f"It had printed:\n{fence(context.redact(text).rstrip(), 'tool_output')}\n{note}".rstrip()


def _call_folder(context: RunContext, run_id: str, slot: int) -> Path | None:
    entry = journal.find(context.leased.store, run_id, slot) or {}
    folder = run_folder(context.state_dir, run_id) / journal.folder_name(entry, slot)
    return folder if folder.is_dir() else None


class LiveTail:
    """Sends the end of a running command's output as `tool_output` events, each replacing the last."""

    def __init__(self, use: Use, output: SavedOutput) -> None:
        self._use, self._output = use, output
        self._size, self._text = 0, ""

    def send(self) -> None:
        context = self._use.context
        with suppress(OSError, Stopped):
            if (size := self._output.size()) == self._size:
                return
            self._size = size
            text = self._output.tail(0, size, _TAIL_CONTEXT_BYTES, reach=4 * _TAIL_CONTEXT_BYTES).text
            *lines, last = context.redact(text).split("\n")
            # The first half of a secret is not recognised as one.
            lines.append(_UNFINISHED_WORD.sub("", last[:TAIL_LINE_CHARS]))
            text = "\n".join(line[:TAIL_LINE_CHARS] for line in "\n".join(lines).rstrip().split("\n")[-TAIL_LINES:])
            if text != self._text:
                self._text = text
                call = context.transcript.open_calls()[self._use.slot - context.transcript.end]
                context.leased.emit("tool_output", call=call.id, text=text)
