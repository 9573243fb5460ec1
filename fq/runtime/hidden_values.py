"""Edits of files in which the model sees markers in place of secrets."""

from contextlib import suppress
from pathlib import Path

from fq.core.encoding import text_of
from fq.core.errors import FqError
from fq.policy.secrets import editing, has_redaction_marker, is_secret_file, reading
from fq.runtime.context import RunContext
from fq.store.tables import SEEN
from fq.workspace.files.edits import FileEdit
from fq.workspace.files.opening import open_regular, read_head

_MOST_OTHER_FILES = 50


class HiddenValues:
    """Those of one file. A secret file may also take them from the other files that the model has read."""

    def __init__(self, context: RunContext, path: str) -> None:
        self._context, self._path = context, context.path(path)
        self._restored: set[str] = set()

    def restore(self, text: str) -> str:
        if not has_redaction_marker(text):
            return text
        values = _values_in(self._context, [*_other_files(self._context, self._path), self._path])
        restored = editing.restore(text, values, _text_at(self._path))
        self._restored |= {value for tag, value in values.items() if f":{tag}]" in text}
        return restored

    def checked(self, change: FileEdit) -> FileEdit:
        if self._restored and not is_secret_file(change.path):
            before, after = (text_of(data or b"") or "" for data in (change.before, change.after))
            editing.check_still_hidden(self._context.redactor, before, after, self._restored)
        return change


def shown_diff(context: RunContext, change: FileEdit, path: str) -> str:
    before, diff = text_of(change.before or b"") or "", change.diff(path)
    redactor = context.redactor
    if is_secret_file(change.path) or is_secret_file(path):
        redactor = redactor.having_read(before)
    return editing.redact_diff(redactor, diff, before, _values_in(context, _other_files(context, change.path)).values())


def _other_files(context: RunContext, target: Path) -> list[Path]:
    if not is_secret_file(target.resolve()):
        return []
    seen = SEEN.of(context.run.transcript).items(context.leased.store)
    return [Path(path) for path, _ in seen[:_MOST_OTHER_FILES]]


def _values_in(context: RunContext, paths: list[Path]) -> dict[str, str]:
    values: dict[str, str] = {}
    for path in paths:
        values |= editing.hidden_values(reading(context.redactor, [path]), _text_at(path))
    return values


def _text_at(path: Path) -> str:
    with suppress(FqError, OSError), open_regular(path) as file:
        return text_of(read_head(file)) or ""
    return ""
