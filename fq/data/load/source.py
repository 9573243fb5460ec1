"""From the bytes of a file to something DuckDB can read: unpacked, and if text, UTF-8 with LF line ends."""

import bz2
import codecs
import gzip
import lzma
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from fq.core.errors import UsageError

CHUNK = 1 << 20
SAMPLE_BYTES = 1 << 16
_PACKED: dict[bytes, Callable[..., IO[Any] | gzip.GzipFile]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_LEGACY = ["cp1252", "cp932", "gb18030", "cp949", "cp1251"]
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]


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


def unpacked(path: Path, scratch: Path) -> Path:
    """A regular file with the content, under a name that DuckDB will not take for a pattern."""
    plain = scratch / "source"
    if path.is_file():
        plain.symlink_to(path.absolute())
    else:  # a pipe can be read only once
        with path.open("rb") as pipe, plain.open("wb") as copy:
            shutil.copyfileobj(pipe, copy, CHUNK)
    for magic, opener in _PACKED.items():
        if re.match(magic, head(plain, 10)):
            with opener(plain) as packed, (scratch / "unpacked").open("wb") as copy:
                shutil.copyfileobj(packed, copy, CHUNK)
            return scratch / "unpacked"
    return plain


def as_utf8(path: Path, scratch: Path, encoding: str | None) -> tuple[Path, list[str]]:
    """The text as UTF-8 with LF line ends and no byte-order mark, and notes on how it was read."""
    notes = []
    if encoding is None:
        foreign, tidy = _survey(path)
        if not foreign and tidy:
            return path, []
        encoding = _detect(foreign) if foreign else "utf_8"
        if foreign and not encoding.startswith(("utf_16", "utf_32")):
            notes.append(f"not all UTF-8, so read as {encoding}; if letters look wrong, pass --encoding")
    target = scratch / "text"
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        errors = "backslashreplace" if notes else "strict"
        with path.open(encoding=codec, errors=errors) as text, target.open("w", encoding="utf-8") as copy:
            shutil.copyfileobj(text, copy, CHUNK)
    except LookupError:
        raise UsageError(f"--encoding {encoding} is not known. Try utf-8, cp1252 or shift_jis.") from None
    except UnicodeError as error:
        raise UsageError(f"it is not {encoding} text ({error}). Name its encoding with --encoding.") from None
    return target, notes


def _survey(path: Path) -> tuple[bytes, bool]:
    """A sample of the text if it is not UTF-8, and whether it can be read as it is."""
    start = head(path)
    if start.count(0) > len(start) // 4 or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return start, False
    tidy = not start.startswith(codecs.BOM_UTF8)
    for chunk in chunks(path):
        tidy = tidy and b"\r" not in chunk
        try:
            chunk.decode()
        except UnicodeDecodeError:
            return b"\n".join([line for line in chunk.splitlines() if not line.isascii()][:500]), False
    return b"", tidy


def _detect(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    valid = sample.decode("utf-8", "ignore")
    wide = b"\0" in sample or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not wide and sum(not char.isascii() for char in valid) >= len(sample) - len(valid.encode()):
        return "utf-8"
    # A few accents are too little to go by. Other scripts show as runs of high bytes.
    candidates = _WIDE if wide else _LEGACY if re.search(rb"[\x80-\xff]{4}", sample) else ["cp1252"]
    found = from_bytes(sample, cp_isolation=candidates).best()
    return found.encoding if found else "cp1252"
