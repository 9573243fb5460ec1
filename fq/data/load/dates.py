"""Dates and times in their usual spellings. A time with an offset becomes UTC."""

import functools
import re
from collections.abc import Iterator, Sequence

from fq.data.load.reading import CellReading
from fq.data.logs.timestamps import since_1970_sql

_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_ISO = [
    CellReading("DATE", _ISO_DAY, "try_cast(@ AS DATE)"),
    CellReading("TIMESTAMP", f"{_ISO_DAY}(?:{_ISO_TIME}Z?)?", "try_cast(@ AS TIMESTAMP)"),
]
# From 2001 to 2033, in seconds or a thousandth, millionth or billionth of one.
SINCE_1970 = r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
COUNTED = CellReading(
    "TIMESTAMP", SINCE_1970, since_1970_sql("try_cast(@ AS DOUBLE)"), note="is read as time since 1970"
)
_MONTHS = "january february march april may june july august september october november december"
_FIELDS = {
    "%Y": r"\d{4}",
    "%y": r"\d\d",
    "%m": "(?:0?[1-9]|1[0-2])",
    "%d": r"(?:0?[1-9]|[12]\d|3[01])",
    "%B": f"(?i:{'|'.join(_MONTHS.split())})",
    "%b": f"(?i:{'|'.join(month[:3] for month in _MONTHS.split())})",
    "%a": "(?i:mon|tue|wed|thu|fri|sat|sun)",
    "%A": "[A-Z][a-z]+day",
    "%H": r"\d\d?",
    "%I": r"\d\d?",
    "%M": r"\d\d",
    "%S": r"\d\d",
    "%n": r"\d{1,9}",
    "%p": "[AaPp][Mm]",
    "%z": r"[-+]\d\d(?::?\d\d)?",
    ".": "[.]",
}
_NAMED = ("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d-%b-%y", "%d %b %y", "%b %d, %Y", "%b %d %Y")
_CERTAIN = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%a, %d %b %Y", "%A, %B %d, %Y", "%A, %d %B %Y"),
    *_NAMED,
    *(spelling.replace("%b", "%B") for spelling in _NAMED),
]
_ORDERED = {
    "dmy": [f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")],
    "mdy": [f"%m{mark}%d{mark}{year}" for mark in "/-." for year in ("%Y", "%y")],
    "ymd": [f"%y{mark}%m{mark}%d" for mark in "/-."],
}
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%n", "%H:%M:%S,%n", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
_ZONES = ("", "Z", " UTC", " GMT", "%z", " %z")
_TIMES = ["", *(gap + clock + zone for gap in (" ", "T", ", ") for clock in _CLOCKS for zone in _ZONES)]
_VERSION = re.compile(r"\d\.\d\d?\.\d\d?|\d\d?\.\d\.\d\d?|\d\d?\.\d\d?\.\d")


def date_readings(sample: Sequence[str]) -> Iterator[CellReading]:
    """The readings worth trying, simplest first. Each is made of the spellings that the sample uses."""
    yield from _ISO
    if any(map(_VERSION.fullmatch, sample)):
        return
    certain = _spellings(_CERTAIN, sample)
    if certain:
        yield _reading(certain, None)
    for order, days in _ORDERED.items():
        if ordered := _spellings(days, sample):
            yield _reading(certain + ordered, order)


@functools.cache
def _regex(spelling: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"%.|\.", lambda field: _FIELDS[field[0]], spelling), re.ASCII)


def _spellings(days: Sequence[str], sample: Sequence[str]) -> list[str]:
    found: list[str] = []
    for day in days:
        starts = _regex(f"{day}(?!\\d)")
        # Only the shape of what follows the day matters.
        rests = {re.sub(r"\d", "1", text[match.end() :]) for text in sample if (match := starts.match(text))}
        for rest in sorted(rests):
            found += [day + time for time in _TIMES if _regex(time).fullmatch(rest)]
    return list(dict.fromkeys(found))


def _reading(spellings: Sequence[str], order: str | None) -> CellReading:
    kind = "TIMESTAMP" if any("%M" in spelling for spelling in spellings) else "DATE"
    patterns = [_regex(spelling).pattern for spelling in spellings]
    cases = " ".join(
        f"WHEN regexp_full_match(@, '{pattern}') THEN try_strptime(@, '{spelling}')::{kind}"
        for pattern, spelling in zip(patterns, spellings, strict=True)
    )
    note = ""
    if any("%y" in spelling for spelling in spellings):
        note = "has two-digit years, read as 1969 to 2068" + (f" in the order {order}" if order else "")
    return CellReading(kind, "|".join(patterns), f"CASE {cases} END", order, note)
