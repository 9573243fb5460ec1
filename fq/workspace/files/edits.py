"""Working out the bytes that a write or a patch would leave, without touching the file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fq.core.encoding import RAW_BYTE, Encoding, encoding_of, with_raw_bytes
from fq.core.errors import FqError
from fq.workspace.files import matching
from fq.workspace.files.linediff import unified
from fq.workspace.files.near_misses import missing
from fq.workspace.files.opening import MAX_FILE_BYTES, digest, explained, open_regular, read_head, size_text


@dataclass(frozen=True)
class FileEdit:
    path: Path
    before: bytes | None
    after: bytes

    @property
    def before_digest(self) -> str:
        return digest(self.before)

    @property
    def after_digest(self) -> str:
        return digest(self.after)

    def diff(self, label: str) -> str:
        return unified(label, self.before, self.after)


def plan_write(path: Path, content: str) -> FileEdit:
    """An existing text file keeps its encoding and line endings, which the model never sees."""
    target, before = _load(path)
    encoding, text = _decode(before or b"") or (Encoding(), "")
    if text and _is_numbered(content) and not _is_numbered(text):
        raise FqError(f"{path} was not changed. Leave out the line numbers that read_file puts before each line.")
    if encoding.mark:
        content = content.removeprefix("\ufeff")
    if RAW_BYTE.search(text):
        content = _in_unknown_encoding(path, content, text)
    if "\r" not in content:
        content = matching.with_endings(content, text, matching.usual_ending(text))
    return FileEdit(target, before, _encode(target, encoding, content))


def plan_patch(
    path: Path, replacements: Sequence[tuple[str, str]], *, every: bool = False, after: FileEdit | None = None
) -> FileEdit:
    """Each replacement applies to the result of the one before; if any fails, none is made.

    With `after`, the first applies to the file as that change would leave it.
    """
    if not replacements:
        raise FqError("There is nothing to replace. Give `old` and `new`.")
    target, before = (after.path, after.after) if after else _load(path)
    if before is None:
        with explained("read", path):
            raise missing(path)
    decoded = _decode(before)
    if decoded is None:
        raise FqError(f"{path} is not text, so it cannot be patched. Change it with a program instead.")
    encoding, text = decoded
    if RAW_BYTE.search(text):
        replacements = [(with_raw_bytes(old), _in_unknown_encoding(path, new, text)) for old, new in replacements]
    for number, (old, new) in enumerate(replacements, 1):
        try:
            text = matching.replace(text, old, new, every=every)
        except FqError as error:
            which = f" (replacement {number} of {len(replacements)} failed)" if len(replacements) > 1 else ""
            raise FqError(f"{path} was not changed{which}: {error}") from None
    return FileEdit(target, before, _encode(target, encoding, text))


def _is_numbered(text: str) -> bool:
    lines = text.rstrip("\n").split("\n")
    return len(lines) > 1 and all(line.startswith(f"{number}\t") for number, line in enumerate(lines, 1))


def _in_unknown_encoding(path: Path, new: str, text: str) -> str:
    """New text for a file that is not UTF-8. Which bytes a new letter takes there would be a guess."""
    new = with_raw_bytes(new)
    foreign = (char for char in dict.fromkeys(new) if not (char.isascii() or RAW_BYTE.match(char) or char in text))
    if char := next(foreign, ""):
        raise FqError(
            f"{path} was not changed: it is not UTF-8, so the bytes for {char!r} are not known. Write each such byte "
            "as read_file shows it, such as <0xE9>, or convert the file with iconv first."
        )
    return new


def _load(path: Path) -> tuple[Path, bytes | None]:
    target = Path(os.path.realpath(path))
    with explained("edit", path):
        try:
            with open_regular(target) as file:
                data = read_head(file)
        except FileNotFoundError:
            return target, None
    if len(data) > MAX_FILE_BYTES:
        raise FqError(f"{path} is over {size_text(MAX_FILE_BYTES)}. Edit it with a shell command instead.")
    # Replacing a file by rename would get past its permissions.
    if not os.access(target, os.W_OK):
        raise FqError(f"{path} is read-only. Ask the user whether to make it writable.")
    return target, data


def _decode(data: bytes) -> tuple[Encoding, str] | None:
    """None unless the text gives back exactly these bytes."""
    encoding = encoding_of(data)
    if encoding is None:
        return None
    try:
        text = encoding.decode(data)
        return (encoding, text) if encoding.encode(text) == data else None
    except UnicodeError:
        return None


def _encode(path: Path, encoding: Encoding, text: str) -> bytes:
    try:
        return encoding.encode(text)
    except UnicodeEncodeError as error:
        raise FqError(
            f"{path} was not changed: {text[error.start]!r} is half of a character. Write the whole character."
        ) from None
