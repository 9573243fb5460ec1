"""Access logs with their fields in any order: a line is cut into columns, and each column's values say what it is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fq.data.logs import durations, http, levels
from fq.data.logs.layout import QUOTED, LineLayout, LogField, text, unnamed
from fq.data.logs.time_reading import Calendar
from fq.data.logs.timestamps import Spelling, commonest_spelling
from fq.data.table import literal

MAX_COLUMNS = 40
GAP = r"[ \t|]+"
# A list, as of proxies or of upstream tries, is one column.
BARE = r"[^ \t|]+(?:(?:,| :) [^ \t|]+)*"
_KEY = r"[\w-]+="
COLUMN = rf'(?:{_KEY})?"{QUOTED}"|\[[^\]]*\]|[0-9.]+ ms\b|{BARE}'
REQUEST = rf'(?:^|[ \t|"]){http.METHOD}[ \t]+"?{http.TARGET}'
_COLUMN = re.compile(COLUMN)
_STATUS_PREFIX = r"(?:[A-Z_]+/|\w+=)?"
_STATUS = r"\d{3}|0|-1"
_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f]"
_SECONDS = r"\d{1,5}\.\d{3,}$"
_TIMERS = r"(?:-?\d+/){4}\+?\d+$"  # HAProxy's, of which the last is the total
_TIME = "\x02"
_WRAPPINGS = [(_KEY + '"', QUOTED, '"'), ('"', QUOTED, '"'), (r"\[", r"[^\]]*", r"\]"), (_KEY, BARE, "")]


def is_access(line: str) -> bool:
    """A request and a status, and no level before them, which would make it an application's sentence."""
    request = re.search(REQUEST, line)
    if not request or re.search(levels.IN_LINE, line[: request.start()]):
        return False
    return not http.CODES.isdisjoint(re.findall(r"(?<=[ \t|/=])\d{3}(?=[ \t|]|$)", line))


@dataclass
class AccessColumn:
    place: int
    values: list[str]  # as written, without the dashes that stand for none
    name: str = ""

    def holds(self, pattern: str) -> bool:
        return sum(bool(re.match(pattern, value)) for value in self.values) >= max(1, len(self.values) * 0.8)

    @property
    def pattern(self) -> str:
        """It captures the value, without the key, quotes or brackets that all of the column's values have."""
        group = f"(?P<c{self.place}>"
        if self.name == "status":
            return rf"{_STATUS_PREFIX}{group}{_STATUS})\b"
        for start, inner, end in _WRAPPINGS:
            if self.values and all(re.match(start, value) for value in self.values):
                return f"(?:{start}{group}{inner}){end}|-)"
        return f"{group}{COLUMN})"

    @property
    def sql(self) -> str:
        return text(f"c{self.place}")


def access_layout(lines: Sequence[str], dates: Calendar) -> LineLayout | None:
    spelling, timed = commonest_spelling(lines)
    if len(timed) * 2 < len(lines):
        spelling = None
    rows = _commonest_shape([_cut(line, spelling) for line in lines])
    columns = [
        AccessColumn(place, [row[place] for row in rows if row[place : place + 1] not in ([], ["-"])])
        for place in range(min(max(map(len, rows)), MAX_COLUMNS))
    ]
    named = ColumnNamer(columns).named
    if "status" not in named or not ("request" in named or "target" in named):
        return None
    layout = LineLayout(_pattern(columns, named, spelling), _fields(columns, named, spelling), named=True)
    if not (found := [match for line in lines if (match := re.match(layout.pattern, line, re.ASCII))]):
        return None
    if spelling and "time" in named:
        layout.time = dates.read(spelling, found)
    status, fields = f"part.c{named['status'].place}", layout.fields
    method = fields["method"].sql if "method" in fields else "NULL"
    request = named["request"].sql if "request" in named else f"concat_ws(' ', {method}, {named['target'].sql})"
    layout.columns = {
        "status": f"try_cast({status} AS INTEGER)",
        "message": f"coalesce({request}, '-') || ' ' || {status}",
        "template": http.template_sql(method, fields["path"].sql, status),
    }
    return layout


def _time(spelling: Spelling) -> str:
    return rf"(?:\w+=)?[\[\"]?{spelling.pattern}[\]\"]?"


def _cut(line: str, spelling: Spelling | None) -> list[str]:
    if spelling:
        line = re.sub(rf"(?<![^ \t|]){_time(spelling)}(?![^ \t|])", _TIME, line, count=1, flags=re.ASCII)
    return _COLUMN.findall(line)


def _commonest_shape(rows: list[list[str]]) -> list[list[str]]:
    """The rows whose time and request are where most rows have them."""
    marks = re.compile(rf'{_TIME}|"?{http.METHOD}\b')
    shapes = [tuple(place for place, cell in enumerate(row) if marks.match(cell))[:2] for row in rows]
    [(usual, _)] = Counter(shapes).most_common(1)
    return [row for row, shape in zip(rows, shapes, strict=True) if shape == usual]


class ColumnNamer:
    """Names the columns that show what they are, the surest first."""

    def __init__(self, columns: list[AccessColumn]) -> None:
        self.columns = columns
        self.named: dict[str, AccessColumn] = {}
        time = self._name("time", _TIME, columns)
        self._request()
        self._client(time)
        self._keys()
        self._envoy_numbers()
        self._duration()

    def _name(self, role: str, pattern: str, among: Sequence[AccessColumn]) -> int | None:
        """Give the name to the first unnamed column that holds such values. A pattern of "" takes any."""
        for column in among:
            if not column.name and (not pattern or column.holds(pattern)):
                column.name, self.named[role] = role, column
                return column.place
        return None

    def _request(self) -> None:
        columns = self.columns
        request = self._name("request", rf'"{http.METHOD} ', columns)
        if request is None and (method := self._name("method", f"{http.METHOD}$", columns)) is not None:
            request = self._name("target", f'"?{http.TARGET}', columns[method:])
        later_first = columns[request or 0 :] + columns[: request or 0]
        codes = [column for column in later_first if http.are_statuses([value[-3:] for value in column.values])]
        status = self._name("status", f"{_STATUS_PREFIX}(?:{_STATUS})$", codes)
        if status is None or request is None or "request" not in self.named:
            return
        following = columns[status + 1 : status + 4]
        # After a dash, or before the request, more numbers leave it open which one is the size.
        is_open = len(following) > 1 and following[1].holds(r"\d+$") and (status < request or not following[0].values)
        if following and not is_open:
            self._name("bytes", r"\d+$" if following[0].values or request == 1 else "", following[:1])
        if len(following) == 3 and status > request and all(column.holds('"') for column in following[1:]):
            self._name("referrer", "", following[1:])
            self._name("user_agent", "", following[1:])

    def _client(self, time: int | None) -> None:
        columns = self.columns
        if time is not None and time >= 3 and not columns[time - 2].values:  # the common format: host, a dash, user
            self._name("ip", "", columns[time - 3 : time])
            self._name("user", "", columns[time - 1 : time])
            self._name("virtual_host", r"\w", columns[: time - 3])
        else:
            self._name("ip", _ADDRESS, columns)

    def _keys(self) -> None:
        for column in self.columns:
            if column.holds(_KEY) and len(keys := {value.partition("=")[0] for value in column.values}) == 1:
                key = keys.pop()
                is_taken = key in (*self.named, "time", "request", "target", "timers")
                self._name(f"{key}_2" if is_taken else key, "", [column])

    def _envoy_numbers(self) -> None:
        """Envoy starts with the time, request and status. Its first four numbers in a row are sizes and durations."""
        if [column.name for column in self.columns[:3]] != ["time", "request", "status"]:
            return
        shape = "".join("9" if not c.name and c.holds(r"\d+$") else "x" if c.values else "-" for c in self.columns)
        if found := re.match(r"xxx[x-]+?(999[9-])", shape):
            for place, name in enumerate(["bytes_received", "bytes", "duration_ms", "upstream_ms"], found.start(1)):
                self._name(name, "", [self.columns[place]])

    def _duration(self) -> None:
        columns = self.columns
        if any(durations.rank(name, ["1.0"]) == 0 for name in self.named):
            return
        timings = [column for column in columns if not column.name and column.holds(_SECONDS)]
        # The first is usually the whole request. Where it is far smaller than another, it is only a phase.
        totals = [sum(float(value) for value in column.values if re.match(_SECONDS, value)) for column in timings]
        whole = [column for column, total in zip(timings, totals, strict=True) if total * 3 >= max(totals)]
        self._name("request_time", "", whole)
        if self._name("duration", f"(?:{durations.WITH_UNIT})$", columns) is None and not whole:
            self._name("timers", _TIMERS, columns)
            # One more number after the usual fields is nearly always Apache's or Tomcat's %D.
            if len(columns) > 1 and columns[-2].name in ("bytes", "user_agent") and len(set(columns[-1].values)) > 1:
                self._name("duration", r"\d+$", columns[-1:])


def _pattern(columns: list[AccessColumn], named: dict[str, AccessColumn], spelling: Spelling | None) -> str:
    """A line must reach its time, request and status. It may lack the columns after them."""
    required = max(named[role].place for role in ("time", "request", "target", "status") if role in named)
    pattern = ""
    for column in columns:
        cell = (GAP if column.place else " *") + (
            _time(spelling) if spelling and column.name == "time" else column.pattern
        )
        pattern += cell if column.place <= required else f"(?:{cell})?"
    return pattern


def _fields(
    columns: list[AccessColumn], named: dict[str, AccessColumn], spelling: Spelling | None
) -> dict[str, LogField]:
    fields: dict[str, LogField] = {}
    others = 0
    for column in columns:
        if column.name == "request":
            fields |= http.request_fields(column.sql)
        elif column.name == "target":
            fields |= http.target_fields(column.sql)
        elif column.name == "timers":
            fields["timers"] = LogField(column.sql, typed=True)
            fields["total_time_ms"] = LogField(f"ltrim(split_part({column.sql}, '/', 5), '+')")
        elif column.name == "bytes":
            fields["bytes"] = LogField(f"try_cast({column.sql} AS BIGINT)", typed=True)
        elif column.name and column.name not in ("time", "status"):
            is_text = column.name in ("ip", "user", "virtual_host", "method", "referrer", "user_agent")
            fields[column.name] = LogField(column.sql, typed=is_text)
        elif not column.name and column.values:
            others += 1
            fields[f"field_{others}"] = LogField(column.sql)
    if "user" in named and "bytes" in named:
        fields |= {
            name: LogField("NULL::VARCHAR", typed=True) for name in ("referrer", "user_agent") if name not in named
        }
        if rest := columns[named.get("user_agent", named["bytes"]).place + 1 :]:
            # All that follows the usual fields, as written.
            usual = unnamed(_pattern(columns[: rest[0].place], named, spelling))
            fields["extra"] = LogField(f"nullif(regexp_replace(raw, {literal(f'^{usual} *')}, ''), '')", typed=True)
    return fields
