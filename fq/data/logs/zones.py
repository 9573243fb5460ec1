"""Settle the zone of times that state none: as the user says, or as the files beside them show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatch
from pathlib import PurePath
from typing import Literal

from fq.core.errors import UsageError
from fq.data.database import Connection
from fq.data.logs.timestamps import offset_of
from fq.data.logs.zone_evidence import SAME_ERRORS, Activity, by_errors, gap, shown_offset
from fq.data.table import literal

MAX_MOMENTS = 20_000
MAX_MINUTES = 3000
_EPOCH = datetime(1970, 1, 1)


@dataclass
class TimeSource:
    """The times of one table. `rows` is a relation of `ts`, `is_local` (it states no zone) and `is_trouble`."""

    names: list[str]  # the table's, and its files' paths
    rows: str
    offsets: set[int]  # that its other times state
    assumed: str = ""  # "year" or "day", if that was taken from the file's date
    family: str = ""  # the same for a file and its baseline
    baseline: bool = False
    zone: Literal["", "stated", "given", "inferred", "unsettled"] = ""
    note: str = ""
    moved: str = "@"  # SQL for a local time in UTC, where @ stands for it
    offset: int | None = None  # if it was inferred
    other_notes: list[str] = field(default_factory=list)


def settle_zones(connection: Connection, sources: Sequence[TimeSource], given: Sequence[str]) -> None:
    zones = _given_zones(connection, sources, given)
    for source, zone in zip(sources, zones, strict=True):
        if zone and _has(connection, source, "is_local"):
            source.zone, source.moved = "given", zone
        elif source.offsets and not _has(connection, source, "is_local"):
            source.zone = "stated"
    for baseline in (False, True):
        group = [source for source in sources if source.baseline == baseline]
        if any(not source.zone for source in group) and (len(group) > 1 or group[0].offsets):
            _infer(connection, group)
    inferred = {source.family: source for source in sources if source.offset is not None}
    for source in sources:
        if source.zone in ("", "unsettled") and (twin := inferred.get(source.family)) and twin.offset is not None:
            _decide(source, twin.offset, f"{twin.names[0]} is in that zone")


def _has(connection: Connection, source: TimeSource, where: str) -> bool:
    return bool(connection.execute(f"SELECT 1 FROM {source.rows} WHERE ts NOT NULL AND {where} LIMIT 1").fetchall())


def _given_zones(connection: Connection, sources: Sequence[TimeSource], given: Sequence[str]) -> list[str | None]:
    """For each source, SQL that moves its times. A zone for one file comes before a zone for all."""
    zones: list[str | None] = [None] * len(sources)
    for entry in sorted(given, key=lambda entry: "=" in entry):
        file, _, zone = entry.rpartition("=")
        places = [place for place, source in enumerate(sources) if not file or _is_named(source, file)]
        if file and not places:
            known = ", ".join(PurePath(source.names[-1]).name for source in sources) or "none"
            raise UsageError(f"--timezone names {file}, which is not among the files with times: {known}.")
        sql = _zone_sql(connection, zone)
        for place in places:
            zones[place] = sql
    return zones


def _is_named(source: TimeSource, file: str) -> bool:
    file = file.removeprefix("./")
    return any(name == file or name.endswith(f"/{file}") or fnmatch(name, f"*/{file}") for name in source.names)


def _zone_sql(connection: Connection, zone: str) -> str:
    is_offset = re.fullmatch(r"(?:UTC|GMT)?[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?", zone)
    named = connection.execute("SELECT name FROM pg_timezone_names() WHERE lower(name) = lower(?)", [zone]).fetchall()
    # A region's name knows its summer time. Of the short names, only those with one meaning will do.
    if named and not is_offset and ("/" in zone or zone.upper() in ("CET", "EET", "WET") or len(zone) > 4):
        return f"timezone({literal(named[0][0])}, @)::TIMESTAMP"
    if (is_offset or zone.isalpha()) and (offset := offset_of(zone.upper())) is not None:
        return _shift("@", offset)
    raise UsageError(f"--timezone does not know the zone {zone!r}. Give a name such as Europe/Paris, or +01:00.")


def _shift(sql: str, offset: int) -> str:
    return f"({sql} - to_minutes({offset}))"


def _activity(connection: Connection, source: TimeSource, where: str) -> Activity | None:
    moved = source.moved.replace("@", "ts")
    rows = f"SELECT epoch(CASE WHEN is_local THEN {moved} ELSE ts END)::BIGINT AS second, is_trouble FROM {source.rows}"
    rows += f" WHERE ts NOT NULL AND {where}"
    [(start, end)] = connection.execute(f"SELECT min(second), max(second) FROM ({rows})").fetchall()
    trouble = f"SELECT DISTINCT second FROM ({rows}) WHERE is_trouble ORDER BY 1 LIMIT {MAX_MOMENTS}"
    moments = frozenset(second for (second,) in connection.execute(trouble).fetchall())
    minutes = f"SELECT second // 60, count(*) FROM ({rows}) GROUP BY 1 ORDER BY 1 DESC LIMIT {MAX_MINUTES}"
    counts = dict(connection.execute(minutes).fetchall())
    return None if start is None else Activity(PurePath(source.names[-1]).name, start, end, moments, counts)


def _infer(connection: Connection, sources: list[TimeSource]) -> None:
    """Each source that is settled may settle the next."""
    known = [
        found
        for source in sources
        if (found := _activity(connection, source, "true" if source.zone else "NOT is_local"))
    ]
    waiting = [(s, found) for s in sources if not s.zone and (found := _activity(connection, s, "is_local"))]
    dated = known + [found for source, found in waiting if not source.assumed]
    waiting = [(source, _redated(connection, source, own, dated)) for source, own in waiting]
    if not known:
        _align(waiting)
        return
    likely = {0}.union(*(source.offsets for source in sources))
    while settled := [(s, why) for s, own in waiting if (why := shown_offset(own, known, likely))]:
        for source, (offset, reason) in settled:
            _decide(source, offset, reason)
            known += filter(None, [_activity(connection, source, "is_local")])
        waiting = [(source, own) for source, own in waiting if not source.zone]
    for source, own in waiting:
        source.zone = "unsettled"
        source.note = (
            f"The times in {own.name} state no zone, and the other files do not settle it. They are taken as UTC, "
            f"so their order against {known[0].name} may be hours off. Pass --timezone {own.name}=ZONE."
        )


def _align(sources: list[tuple[TimeSource, Activity]]) -> None:
    """Files that state no zone may still be in different ones. Where their errors show it, they follow the busiest."""
    by_size = sorted(sources, key=lambda pair: -sum(pair[1].counts.values()))
    for place, (source, own) in enumerate(by_size):
        offsets = ((by_errors(own, other, {0}), other) for earlier, other in by_size[:place] if not earlier.note)
        offset, other = next((pair for pair in offsets if pair[0] is not None), (0, own))
        if offset:
            source.moved = _shift(source.moved, offset)
            source.note = (
                f"The times in {own.name} are moved by {_signed(-offset)} to the clock of {other.name}: "
                f"{SAME_ERRORS} that file. If that is wrong, pass --timezone {own.name}=ZONE."
            )


def _signed(minutes: int) -> str:
    return f"{'+' if minutes > 0 else '-'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def _redated(connection: Connection, source: TimeSource, own: Activity, dated: list[Activity]) -> Activity:
    """A copy of a file has the date of the copying. The other files are better evidence of its year or day."""
    if not source.assumed or not dated or any(gap(own, other, 0) < 15 * 3600 for other in dated):
        return own
    for other in dated:
        count = round((other.start - own.start) / (86400 * (365.25 if source.assumed == "year" else 1)))
        if source.assumed == "day" or gap(own, other, -round(count * 365.25) * 1440) < 2 * 86400:
            source.moved = f"(@ + to_{source.assumed}s({count}))"
            moved = _activity(connection, source, "is_local") or own
            first = _EPOCH + timedelta(seconds=moved.start)
            source.other_notes.append(
                f"The times have no {source.assumed}; going by {other.name}, they start on {first:%F}."
            )
            return moved
    return own


def _decide(source: TimeSource, offset: int, reason: str) -> None:
    name = PurePath(source.names[-1]).name
    zone = f"UTC{_signed(offset)}" if offset else "UTC"
    source.zone, source.offset, source.moved = "inferred", offset, _shift(source.moved, offset)
    source.note = (
        f"The times in {name} state no zone, and are taken as {zone}: {reason}. "
        f"If that is wrong, pass --timezone {name}=ZONE."
    )
