"""The ways in which logs spell a time and its zone."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fq.data.logs.layout import unnamed

# Hours east of UTC. Abbreviations with several meanings (CST, IST, BST) are left out.
ZONES = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
}
UNCLEAR_ZONES = ("CST", "IST", "BST", "AST")

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
_CLOCK = r"\d\d?:\d\d(?::\d\d?)?"
_SECONDS = r"\d\d?:\d\d:\d\d"
_AFTER_CLOCK = (
    r"(?P<fraction>\.\d+|,\d{3,}|:\d{1,3})?(?P<half> ?[AP]M\b| ?[ap]m\b)?"
    rf"(?P<zone>(?: |UTC|GMT| UTC| GMT)?[+-](?:0\d|1[0-4]):?[0134][05]\b|[+-][01]\d\b| [+-]0\d\b|Z"
    rf"| (?:{'|'.join([*ZONES, *UNCLEAR_ZONES][1:])})\b)?"
)


@dataclass(frozen=True)
class Spelling:
    """`orders` are those in which the date's parts may come; y, m and d stand for year, month and day."""

    pattern: str
    orders: tuple[str, ...]


def _spelling(stamp: str, *orders: str, end: str = "") -> Spelling:
    return Spelling(f"{_WEEKDAY}(?P<stamp>{stamp}){_AFTER_CLOCK}{end}", orders)


EPOCH = Spelling(r"(?P<stamp>[12]\d{9})(?P<fraction>\.\d+|(?:\d{3}){1,3})?\b", ())
SPELLINGS = [
    _spelling(rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:[T_:-]|,? +| - )(?:{_CLOCK}|\d\d[.-]\d\d[.-]\d\d)", "ymd"),
    _spelling(rf"\d\d?[-/ ]{_MONTH}[-/ ](?:\d{{4}}|\d\d)(?::|,? +){_CLOCK}", "dmy"),
    _spelling(rf"\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d? +{_CLOCK}", "ymd"),
    _spelling(rf"{_MONTH} +\d\d?,? \d{{4}},? +{_CLOCK}", "mdy"),
    _spelling(rf"{_MONTH} +\d\d? +{_CLOCK}", "md", end=r" (?P<year>(?:19|20)\d\d)\b"),
    _spelling(rf"{_MONTH}[ -]+\d\d? +{_CLOCK}", "md"),
    _spelling(rf"\d\d? {_MONTH} +{_CLOCK}", "dm"),
    _spelling(rf"\d\d?[-/.]\d\d?[-/.]\d{{4}}(?:[T:-]|,? +){_CLOCK}", "dmy", "mdy"),
    _spelling(rf"\d\d?[-/.]\d\d?[-/.]\d\d(?:-|,? +){_CLOCK}", "ymd", "dmy", "mdy"),
    _spelling(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[T _-]\d\d?:\d\d?:\d\d?|[T _-]?[0-2]\d[0-5]\d[0-5]\d)", "ymd"),
    _spelling(rf"\d\d[01]\d[0-3]\d +(?:{_SECONDS}|[0-2]\d[0-5]\d[0-5]\d)", "ymd"),
    _spelling(rf"\d\d?[-/.]\d\d? +{_SECONDS}", "md", "dm"),
    _spelling(rf"[01]\d[0-3]\d {_SECONDS}", "md"),
    EPOCH,
    _spelling(_SECONDS, ""),
]
ISO = SPELLINGS[0]
ANY_TIME = "(?:" + "|".join(unnamed(spelling.pattern) for spelling in SPELLINGS) + ")"
# A time starts a field: it is not the end of a file name or of a longer number.
_FIRST_TIME = re.compile(
    r"(?:(?<![\w./-])|(?<=^[IWEF]))(?:" + "|".join(f"({unnamed(each.pattern)})" for each in SPELLINGS) + r")(?!\d)",
    re.ASCII,
)
SEARCHED_CHARS = 160


def first_time(line: str) -> re.Match[str] | None:
    return _FIRST_TIME.search(line, 0, SEARCHED_CHARS)


def is_time(value: str) -> bool:
    """Whether a field's whole value is a time."""
    found = first_time(value)
    return bool(found and not found.start() and re.fullmatch(r"(?: ?[A-Z]{2,5}| m=\S+|\[\S+\])?", value[found.end() :]))


def since_1970_sql(number: str) -> str:
    """A count since 1970 tells its unit by its size: seconds, milliseconds, microseconds or nanoseconds."""
    unit = f"CASE WHEN {number} < 1e11 THEN 1e6 WHEN {number} < 1e14 THEN 1e3 WHEN {number} < 1e17 THEN 1 ELSE 1e-3 END"
    return f"try(make_timestamp(({number} * {unit})::BIGINT))"


def offset_of(zone: str) -> int | None:
    """Minutes east of UTC, for a zone as a time states it."""
    if found := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        return int(found[1] + "1") * (int(found[2]) * 60 + int(found[3] or 0))
    return ZONES[zone] * 60 if zone in ZONES else None


def commonest_spelling(lines: Sequence[str]) -> tuple[Spelling | None, list[str]]:
    """The spelling of most lines' first time, and the lines that have it."""
    found = [(match.lastindex, line) for line in lines if (match := first_time(line)) and match.lastindex]
    if not found:
        return None, []
    [(best, _)] = Counter(index for index, _ in found).most_common(1)
    return SPELLINGS[best - 1], [line for index, line in found if index == best]
