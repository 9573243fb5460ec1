"""Write the SQL that reads a log's times as UTC, settling what their spelling leaves open."""

import calendar
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from fq.core.errors import UsageError
from fq.data.logs.layout import GROUP_NAME, TimeReading, let
from fq.data.logs.timestamps import EPOCH, UNCLEAR_ZONES, ZONES, Spelling, commonest_spelling, offset_of, since_1970_sql
from fq.data.table import literal

ORDER_NAMES = {"ymd": "year first", "dmy": "day first", "mdy": "month first"}
LEAP_YEAR = 2000


@dataclass(frozen=True)
class Calendar:
    """What settles a date that the log leaves open."""

    written: datetime  # when the file was last changed
    date_order: str | None = None

    def read_field(self, name: str, sql: str, values: Sequence[str]) -> TimeReading:
        """How to read the times in a field, given a sample of them."""
        spelling, timed = commonest_spelling(values)
        counted = since_1970_sql(f"try_cast({sql} AS DOUBLE)")
        if spelling is EPOCH:
            return TimeReading(counted, frozenset({0}))
        found = [match for value in timed if spelling and (match := re.search(spelling.pattern, value, re.ASCII))]
        if not spelling or not found:
            raise UsageError(f'"{name}" holds no times that fq can read, but {next(iter(values), "nothing")[:60]!r}.')
        time = self.read(spelling, found)
        parts = f"regexp_extract({sql}, {literal(spelling.pattern)}, {GROUP_NAME.findall(spelling.pattern)})"
        written = let("fq_time", parts, time.sql.replace("part.", "fq_time."))
        return replace(time, sql=f"coalesce({written}, {counted})")

    def read(self, spelling: Spelling, found: Sequence[re.Match[str]]) -> TimeReading:
        """How to read the time in `part`, given a sample of its matches."""
        if spelling is EPOCH:
            micros = "rpad(ltrim(part.fraction, '.'), 6, '0')"
            return TimeReading(f"make_timestamp(try_cast(part.stamp || {micros} AS BIGINT))", frozenset({0}))
        stamps = list(dict.fromkeys(match["stamp"] for match in found))
        order, notes = self._order(spelling, stamps, has_halves=bool(found[0]["half"]))
        formats = [known for known, _ in Counter(_format(stamp, order) for stamp in stamps).most_common()]
        formats += [known.replace("%b", "%B") for known in formats if "%b" in known]
        assumed: Literal["", "year", "day"] = ""
        if "y" in order:
            sql = _parse_sql("part.stamp", formats)
        elif "year" in found[0].re.groupindex:
            sql = _parse_sql("part.year || ' ' || part.stamp", formats, "%Y ")
        elif order:
            sql, year = self._with_year(formats, _dates(stamps, order))
            assumed = "year"
            notes.append(f"The times have no year; going by the file's date, the log ends in {year}.")
        else:
            sql = _parse_sql(f"'{self.written:%F} ' || part.stamp", formats, "%Y-%m-%d ")
            sql = self._before_midnight_too(sql, found)
            assumed = "day"
            notes.append(f"The times have no date; going by the file's date, the log ends on {self.written:%F}.")
        zones = {(match["zone"] or "").strip() for match in found}
        notes += [
            f"{zone} names several time zones; pass --timezone to say which." for zone in UNCLEAR_ZONES if zone in zones
        ]
        offsets = frozenset(offset for zone in zones if (offset := offset_of(zone)) is not None)
        return TimeReading(f"({sql}) + to_microseconds({_CORRECTION_SQL})", offsets, notes, assumed)

    def _order(self, spelling: Spelling, stamps: list[str], *, has_halves: bool) -> tuple[str, list[str]]:
        if len(spelling.orders) == 1:
            return spelling.orders[0], []
        dates = {order: _dates(stamps, order) for order in spelling.orders}
        possible = [order for order in dates if len(dates[order]) == max(map(len, dates.values()))]
        asked = self.date_order or ""
        for order in {asked, asked.replace("y", "")} & set(dates):
            if order not in possible:
                raise UsageError(
                    f"The log's dates, which run from {stamps[0]} to {stamps[-1]}, cannot all be "
                    f"{ORDER_NAMES[asked]}. Leave out --date-order."
                )
            return order, []
        if len({tuple(dates[order]) for order in possible}) == 1:
            return possible[0], []

        def doubts(order: str) -> tuple[bool, timedelta, bool]:
            """A log lies in the past and its dates are close together. AM and PM mostly go with the month first."""
            first, last = min(dates[order]), max(dates[order])
            return last > self.written + timedelta(days=2), last - first, has_halves and order[0] != "m"

        best = min(possible, key=doubts)
        name = ORDER_NAMES.get(best) or ORDER_NAMES[best + "y"]
        return best, [
            f"Dates such as {stamps[0]} are ambiguous and were read {name}. "
            "If that is wrong, pass --date-order dmy, mdy or ymd."
        ]

    def _before_midnight_too(self, sql: str, found: Sequence[re.Match[str]]) -> str:
        """A log that ends at an earlier hour than it starts began the day before."""
        first, last = (
            sum(int(n) * 60**p for p, n in enumerate(m["stamp"].split(":")[::-1])) for m in (found[0], found[-1])
        )
        if found[0]["half"] or first - last < 3600:
            return sql
        cutoff = f"TIMESTAMP '{self.written:%F}' + to_seconds({(first + last) // 2})"
        return f"CASE WHEN {sql} > {cutoff} THEN {sql} - INTERVAL 1 DAY ELSE {sql} END"

    def _with_year(self, formats: list[str], dates: list[datetime]) -> tuple[str, int]:
        """The log ends at the start of the longest stretch of the year without lines, before the file's date."""
        days = sorted(set(dates)) or [datetime(LEAP_YEAR, 1, 1)]
        following = [*days[1:], days[0] + timedelta(days=366)]
        gap, last = max((after - day, day) for day, after in zip(days, following, strict=True))
        limit = self.written + timedelta(days=1)
        year = limit.year - ((last.month, last.day) > (limit.month, limit.day))
        while datetime(LEAP_YEAR, 2, 29) in days and not calendar.isleap(year - ((last.month, last.day) < (2, 29))):
            year -= 1
        cutoff = last.replace(year=year) + timedelta(days=1) + (gap - timedelta(days=1)) / 2
        this, previous = (_parse_sql(f"'{each} ' || part.stamp", formats, "%Y ") for each in (year, year - 1))
        return f"CASE WHEN {this} < TIMESTAMP '{cutoff}' THEN {this} ELSE {previous} END", year


_OFFSET = "replace(ltrim(part.zone, ' UTCGM'), ':', '')"
_ZONE_CASES = " ".join(f"WHEN ' {name}' THEN {hours * 60}" for name, hours in ZONES.items() if hours)
# Microseconds to add to the clock's reading. After a colon, a fraction is a count of milliseconds.
_CORRECTION_SQL = f"""
    CASE WHEN part.fraction = '' THEN 0
        WHEN starts_with(part.fraction, ':') OR strlen(part.fraction) = 4 THEN part.fraction[2:]::BIGINT * 1000
        ELSE rpad(part.fraction[2:], 6, '0')::BIGINT END
    + 43200000000 * CASE WHEN part.half = '' THEN 0
        ELSE contains(upper(part.half), 'P')::INT - regexp_matches(part.stamp, '(^|[^:0-9])12:')::INT END
    - 60000000::BIGINT * CASE WHEN part.zone IN ('', 'Z', ' +0000', '+00:00', ' UTC') THEN 0
        WHEN part.zone[-1] <= '9' THEN (rpad({_OFFSET}, 5, '0')::INT // 100) * 60 + rpad({_OFFSET}, 5, '0')::INT % 100
        ELSE CASE part.zone {_ZONE_CASES} ELSE 0 END END"""


def _parse_sql(stamp: str, formats: list[str], prefix: str = "") -> str:
    if not prefix and all(re.fullmatch("%Y-%m-%d[T ]%H:%M:%S", known) for known in formats):
        return f"try_cast({stamp} AS TIMESTAMP)"  # faster
    return f"try_strptime({stamp}, [{', '.join(literal(prefix + known) for known in formats)}])"


def _format(stamp: str, order: str) -> str:
    """The strptime format of one stamp: its numbers and month name, replaced in turn."""
    codes = iter([*order, "H", "M", "S"])
    long_year = len(re.findall(r"\d", stamp)) == 14 or bool(re.search(r"(?<!\d)(?:\d{4}|\d{8})(?!\d)", stamp))

    def replace(match: re.Match[str]) -> str:
        if match[0].isalpha():
            next(codes)
            return "%b"
        left, result = len(match[0]), ""
        while left > 0:
            code = next(codes)
            wide = code == "y" and long_year
            left -= 4 if wide else 2
            result += "%Y" if wide else f"%{code}"
        return result

    return re.sub(r"\d+|[A-Za-z]{3,}", replace, re.sub(" +", " ", stamp))


def _dates(stamps: list[str], order: str) -> list[datetime]:
    """The days of the stamps that are valid in this order. Those with no year fall in a leap year."""
    dates = []
    prefix = ("", "") if "y" in order else (f"{LEAP_YEAR} ", "%Y ")
    for stamp in stamps:
        known = _format(stamp, order)
        if re.search("[A-Za-z]{4}", stamp):
            known = known.replace("%b", "%B")
        try:
            dates.append(datetime.strptime(prefix[0] + stamp, prefix[1] + known).replace(hour=0, minute=0, second=0))
        except ValueError:
            continue
    return dates
