"""A file's bytes as text that DuckDB can read: UTF-8 with LF line ends."""

import codecs
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from fq.core.encoding import SHOW_BYTES, Encoding, encoding_of
from fq.core.errors import UsageError

CHUNK = 1 << 20
SAMPLE_BYTES = 1 << 16
_WESTERN = "fq-western"
_WORD_OF_BYTES = re.compile(rb"[\x80-\xff]{4}")


def _read_as_western(error: UnicodeError) -> tuple[str, int]:
    """A stray byte is an accent or a sign, as Excel saves them. A run is another script, which is not guessed at."""
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "utf-8" or _WORD_OF_BYTES.search(error.object, max(error.start - 3, 0), error.end + 3):
        return codecs.lookup_error(SHOW_BYTES)(error)  # type: ignore[return-value]
    return error.object[error.start : error.end].decode("cp1252", SHOW_BYTES), error.end


codecs.register_error(_WESTERN, _read_as_western)


def head(path: Path, size: int = SAMPLE_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def sample(path: Path) -> str:
    """The first lines of a UTF-8 file, or the start of its first line if that is very long."""
    start = head(path)
    if len(start) == SAMPLE_BYTES:
        start = start[: start.rfind(b"\n") + 1] or start
    return start.decode(errors="ignore")


def chunks(path: Path, size: int = CHUNK) -> Iterator[bytes]:
    """The file in pieces that end at line ends."""
    with path.open("rb") as file:
        while chunk := file.read(size):
            yield chunk + file.readline()


def _is_plain_ascii(path: Path) -> bool:
    with path.open("rb", buffering=0) as file:
        return all(chunk.isascii() and b"\r" not in chunk for chunk in iter(lambda: file.read(SAMPLE_BYTES), b""))


def as_utf8(path: Path, scratch: Path, encoding: str | None) -> tuple[Path, list[str]]:
    """The text as UTF-8 with LF line ends and no byte-order mark, and notes on how it was read."""
    marked = encoding_of(head(path)) or Encoding()
    if not encoding and not marked.mark and _is_plain_ascii(path):
        return path, []
    target = scratch / "text"
    try:
        with (
            path.open(encoding=encoding or marked.codec, errors="strict" if encoding else _WESTERN) as text,
            target.open("w", encoding="utf-8") as copy,
        ):
            copy.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, copy, CHUNK)
    except LookupError:
        raise UsageError(f"--encoding {encoding} is not known. Try utf-8, cp1252 or shift_jis.") from None
    except UnicodeError as error:
        raise UsageError(f"it is not {encoding} text ({error}). Name its encoding with --encoding.") from None
    if encoding or marked.mark or all(len(c.decode(errors="ignore").encode()) == len(c) for c in chunks(path)):
        return target, []
    return target, ["not all UTF-8, so other bytes are read as cp1252; if letters look wrong, pass --encoding"]
