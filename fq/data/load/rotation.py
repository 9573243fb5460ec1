"""File names: the table that each gives, and which files are one log that was rotated."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fq.data.load.archives import PACKED_SUFFIX, InputFile

_DATE = r"(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[-_T.]?\d\d(?:[-_:]?\d\d){0,2}(?:\.\d{3})?)?"
_EXTENSION = r"\.[A-Za-z]\w*"
# app.log.2, app.log-20260314, app.2.log, app-2026-03-14.1.log, and IIS's u_ex260314.log
_ROTATED = [
    re.compile(rf"(?P<stem>.+?)(?P<end>{_EXTENSION})?(?:[-_.](?P<date>{_DATE}))?(?:\.(?P<count>\d{{1,3}}))?"),
    re.compile(rf"(?P<stem>.+?)(?:[-_.](?P<date>{_DATE}))?(?:\.(?P<count>\d{{1,3}}))?(?P<end>{_EXTENSION})"),
    re.compile(r"(?P<stem>(?:u_)?ex)(?P<date>\d{6,8})(?P<count>)(?P<end>\.log)"),
]


def plain_name(path: Path) -> Path:
    """The file's name without the suffix of its compression."""
    name = os.fsencode(path.name).decode(errors="replace")
    return Path(re.sub(rf"(?<=.){PACKED_SUFFIX}$", "", name))


def current_name(path: Path) -> Path:
    """The name that a rotated file had while it was written to."""
    found = _rotation(path)
    return Path(found["stem"] + (found["end"] or "")) if found else plain_name(path)


def rotation_groups(files: Sequence[InputFile]) -> list[list[InputFile]]:
    """The files whose names differ only as rotation makes them, each group oldest first."""
    groups: dict[Path, list[InputFile]] = {}
    for file in files:
        groups.setdefault(file.path.parent / current_name(file.path), []).append(file)
    # A file beside its own compressed copy is the same lines twice.
    apart = (
        [group] if len({plain_name(file.path) for file in group}) == len(group) else [[file] for file in group]
        for group in groups.values()
    )
    return [sorted(group, key=_age) for split in apart for group in split]


def _rotation(path: Path) -> re.Match[str] | None:
    matches = (pattern.fullmatch(plain_name(path).name) for pattern in _ROTATED)
    return next((found for found in matches if found and (found["date"] or found["count"])), None)


def _age(file: InputFile) -> tuple[int, str, int]:
    """A count grows with age, but counts the files of one date in order."""
    if not (found := _rotation(file.path)):
        return 2, "", 0
    count = int(found["count"] or 0)
    return (0, re.sub(r"\D", "", found["date"]), count) if found["date"] else (1, "", -count)
