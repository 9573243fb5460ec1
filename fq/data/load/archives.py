"""Compressed files and archives, as plain files in a scratch folder."""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from fq.core.errors import UsageError
from fq.data.load.source import CHUNK, head

MAX_UNPACKED_BYTES = 20 << 30
MAX_MEMBERS = 1000
PACKED_SUFFIX = r"(?i:\.(?:gz|bz2|xz|zstd?))"
_OPENERS = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9]1AY&SY": bz2.open, rb"\xfd7zXZ\x00": lzma.open}
_ZSTD = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_TOO_LARGE = f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB. Unpack the part that you need."
ERRORS = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, EOFError)


@dataclass(frozen=True)
class InputFile:
    path: Path  # as the user knows it; a member's is under its archive's
    content: Path  # a regular file, under a name that DuckDB will not take for a pattern
    modified: float
    archive: Path | None = None


def input_files(path: Path, scratch: Path) -> list[InputFile]:
    """The file itself, or the members if it is a zip or tar archive. An archive in an archive is not opened."""
    content = _new_name(scratch)
    if path.is_file():
        content.symlink_to(path.absolute())
    else:  # a pipe can be read only once
        with path.open("rb") as pipe:
            _save(_read(pipe), content)
    is_tar = re.search(rf"(?i)\.tar{PACKED_SUFFIX}?$|\.tgz$", path.name) or head(content, 263)[257:] == b"ustar\0"
    if is_tar:
        members = list(_tar_members(path, unpacked(content, scratch), scratch))
    elif head(content, 4) == b"PK\x03\x04" and _is_archive(path, content):
        members = list(_zip_members(path, content, scratch))
    else:
        return [InputFile(path, content, os.stat(path).st_mtime)]
    if not members:
        raise UsageError("the archive has no files. Check the export that made it.")
    return sorted(members, key=lambda member: member.path)


def unpacked(content: Path, scratch: Path) -> Path:
    start = head(content, 10)
    if re.match(_ZSTD, start):
        return _save(_zstd_chunks(content), _new_name(scratch))
    for magic, opener in _OPENERS.items():
        if re.match(magic, start):
            with opener(content) as packed:  # type: ignore[operator]
                return _save(_read(packed), _new_name(scratch))
    return content


def _is_archive(path: Path, content: Path) -> bool:
    """A workbook is a zip file too."""
    if path.suffix.lower() != ".zip" and not zipfile.is_zipfile(content):
        return False
    with zipfile.ZipFile(content) as archive:
        return _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def _zip_members(path: Path, content: Path, scratch: Path) -> Iterator[InputFile]:
    with zipfile.ZipFile(content) as archive:
        members = [member for member in archive.infolist() if not member.is_dir() and _is_data(member.filename)]
        _check_size([member.file_size for member in members])
        for member in members:
            try:
                file = archive.open(member)
            except RuntimeError:  # a password, or a method that Python lacks
                raise UsageError(f"{member.filename} in it is encrypted or packed oddly. Unzip it first.") from None
            with file:
                saved = _save(_read(file), _new_name(scratch))
            yield InputFile(path / member.filename.lstrip("/"), saved, time.mktime((*member.date_time, 0, 0, -1)), path)


def _tar_members(path: Path, content: Path, scratch: Path) -> Iterator[InputFile]:
    with tarfile.open(content, "r:") as archive:
        members = [member for member in archive if member.isfile() and _is_data(member.name)]
        _check_size([member.size for member in members])
        for member in members:
            if file := archive.extractfile(member):
                saved = _save(_read(file), _new_name(scratch))
                yield InputFile(path / member.name.lstrip("/"), saved, member.mtime, path)


def _is_data(name: str) -> bool:
    """Hidden files are a desktop's leavings, or settings that nobody meant to load."""
    return not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_MEMBERS:
        raise UsageError(f"it has {len(sizes):,} files, and the limit is {MAX_MEMBERS:,}. Unpack those that you need.")
    if sum(sizes) > MAX_UNPACKED_BYTES:
        raise UsageError(_TOO_LARGE)


def _zstd_chunks(content: Path) -> Iterator[bytes]:
    """Frame by frame, since the library's own reader takes a file that was cut short for a whole one."""
    import zstandard

    frame = None
    with content.open("rb") as file:
        while packed := file.read(4096):
            while packed:
                frame = frame or zstandard.ZstdDecompressor().decompressobj()
                try:
                    yield frame.decompress(packed)
                except zstandard.ZstdError as error:
                    raise OSError(str(error)) from None
                packed, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise EOFError("Compressed file ended before the end of its frame")


def _read(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK), b"")


def _save(chunks: Iterator[bytes], target: Path) -> Path:
    with target.open("wb") as copy:
        for chunk in chunks:
            if copy.tell() + len(chunk) > MAX_UNPACKED_BYTES:
                raise UsageError(_TOO_LARGE)
            copy.write(chunk)
    return target


def _new_name(scratch: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=scratch), "source")
