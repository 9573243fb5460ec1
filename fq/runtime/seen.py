"""What the model has seen of a file, so that it overwrites nothing that it does not know.

A value in SEEN is the content's fingerprint, followed by `:N` if the model has read only the lines before N.
"""

from collections.abc import Callable
from pathlib import Path

from fq.core.encoding import text_of
from fq.core.errors import FqError
from fq.core.runs import Run
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.tables import SEEN
from fq.workspace.files.edits import FileEdit
from fq.workspace.files.reading import MAX_CHARS, TextWindow, read_window

Mark = Callable[[Transaction, Run], None]


def mark_read(path: Path, window: TextWindow, first_line: int) -> Mark:
    def mark(tx: Transaction, run: Run) -> None:
        table, key = SEEN.of(run.transcript), str(path.resolve())
        fingerprint, unread = _parse(table.get(tx, key))
        if fingerprint != window.fingerprint:
            unread = 1
        if first_line <= unread:
            unread = window.next_line and max(unread, window.next_line)
        table.put(tx, key, _value(window.fingerprint, unread))

    return mark


def mark_written(path: Path, fingerprint: str, whole: bool) -> Mark:
    def mark(tx: Transaction, run: Run) -> None:
        table = SEEN.of(run.transcript)
        table.put(tx, str(path), _value(fingerprint, 0 if whole else _parse(table.get(tx, str(path)))[1]))

    return mark


def check_unchanged(context: RunContext, change: FileEdit) -> None:
    fingerprint, _ = _stored(context, change.path)
    if fingerprint and change.before is not None and fingerprint != change.before_digest:
        raise FqError(f"{change.path} has changed since you read it. Read it again, then make the edit.")


def check_whole(context: RunContext, change: FileEdit, name: str) -> None:
    """Refuse to replace lines that the model was never shown."""
    _, unread = _stored(context, change.path)
    if not unread or not (change.before or b"").strip() or _is_in_transcript(context, change):
        return
    if unread == 1:
        raise FqError(f"Not written: {name} exists, and you have not read it. Call read_file on it, then write again.")
    raise FqError(
        f"Not written: you have read only a part of {name}. "
        f"Use patch_file, or read the rest with offset={unread} and write again."
    )


def _is_in_transcript(context: RunContext, change: FileEdit) -> bool:
    """Whether its whole content came with a prompt, or from a command such as `cat`."""
    if len(change.before or b"") > MAX_CHARS or (text := text_of(change.before or b"")) is None:
        return False
    window = read_window(change.path)
    forms = [text.replace("\r\n", "\n").strip("\n"), *([] if window.next_line else [window.text])]
    shown = [message.text if message.role == "tool" else message.context for message in context.transcript.messages]
    return any(f"\n{form}\n" in part for form in map(context.redact, forms) for part in shown)


def _stored(context: RunContext, path: Path) -> tuple[str, int]:
    return _parse(SEEN.of(context.run.transcript).get(context.leased.store, str(path)))


def _parse(value: str | None) -> tuple[str, int]:
    """The fingerprint, and the first unread line or 0."""
    fingerprint, _, unread = (value or ":1").partition(":")
    return fingerprint, int(unread or 0)


def _value(fingerprint: str, unread: int) -> str:
    return f"{fingerprint}:{unread}" if unread else fingerprint
