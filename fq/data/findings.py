"""What an analysis finds, as plain values that cross between processes as JSON."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter

from fq.core.text import one_line
from fq.data.table import Table, literal

Severity = Literal["critical", "high", "medium", "low", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low", "info")
ColumnKind = Literal["number", "time", "text", "other"]
REPORT_VERSION = 1
HEADLINE_CHARS = 110

T = TypeVar("T")


@dataclass
class Rows:
    """A few rows, each cell as text or null."""

    columns: list[str] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)
    more: bool = False
    numbers: list[int] = field(default_factory=list)  # their places in a longer result, from 1, if they were picked
    total: int = 0  # the rows of that result, if all were read


@dataclass
class Chart:
    """`bars` compares named things; `series` runs along a range, or is a line over `times`. A null is a hole."""

    title: str
    kind: Literal["bars", "series"]
    labels: list[str]
    values: list[float | None]
    note: str = ""
    times: list[float] = field(default_factory=list)  # Unix times, in place of labels
    marks: list[tuple[float, float]] = field(default_factory=list)  # the start and end of each event


@dataclass
class Finding:
    title: str
    description: str
    severity: Severity
    table: str
    # What fq measured ("outliers", "gap", ...), or "model" for a model's claim.
    kind: str
    column: str = ""
    sql: str = ""
    lines: list[int] = field(default_factory=list)
    evidence: Rows = field(default_factory=Rows)
    result: Rows = field(default_factory=Rows)
    verified: bool = True
    doubt: str = ""  # why it is not verified
    comment: str = ""  # what the model said about the same rows
    # ISO times. A change that lasts to the end of the data has no `end`.
    start: str | None = None
    end: str | None = None
    # Its part in the timeline: something that changed, or a rare line just before a change or a recovery.
    role: Literal["", "change", "lead", "remedy"] = ""
    weight: float = 0  # orders those of one role and severity, the greatest first
    subject: str = ""  # SQL for the rows that it watches, whatever their time
    chart: Chart | None = None

    def watches(self, where: str) -> bool:
        """Whether these rows are its subject, or one of the alternatives that make it up."""
        return where == self.subject or f"({where})" in self.subject


@dataclass
class ColumnProfile:
    name: str
    type: str
    kind: ColumnKind
    nulls: int
    distinct: int
    top: list[tuple[str, int]] = field(default_factory=list)
    # For numbers: min, p25, median, p75, p99, max, mean and stddev. For times: min and max, as Unix times.
    stats: dict[str, float] = field(default_factory=dict)
    is_key: bool = False  # it names a row or a thing, so its size means nothing


@dataclass
class Template:
    """One kind of log message. `example` is the text of `first_line`."""

    id: int
    text: str
    level: str
    count: int
    first_line: int
    last_line: int
    example: str
    severity: Severity
    rare: bool

    @property
    def wording(self) -> str:
        return self.text.replace("<*>", "…")

    @property
    def headline(self) -> str:
        """Its wording, cut short but for the root exception at its end."""
        text, exception = re.fullmatch(r"(?s)(.*?)( \[[\w.$:]{1,80}\])?", self.wording).groups("")  # type: ignore[union-attr]
        return one_line(text, HEADLINE_CHARS) + exception

    @property
    def name(self) -> str:
        return self.headline if self.text.upper().startswith(self.level) else f"{self.level} {self.headline}".strip()

    @property
    def where(self) -> str:
        return f"template_id = {self.id} AND " + (f"level = {literal(self.level)}" if self.level else "level IS NULL")


@dataclass
class Profile:
    table: Table
    columns: list[ColumnProfile] = field(default_factory=list)
    period: str = ""
    charts: list[Chart] = field(default_factory=list)
    distributions: list[Chart] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    templates: list[Template] = field(default_factory=list)
    template_count: int = 0
    rare_count: int = 0
    sample: Rows = field(default_factory=Rows)
    notes: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)  # what was looked for
    unchecked: list[str] = field(default_factory=list)  # what could not be, and why
    baselines: list[str] = field(default_factory=list)  # the tables that it was compared with


@dataclass
class TimelineEntry:
    time: str
    text: str
    table: str = ""
    severity: Severity = "info"
    finding: int | None = None  # its index among the report's findings; a recovery has none


@dataclass
class Query:
    """A query that the model planned, with its result or its error."""

    title: str
    sql: str
    result: Rows = field(default_factory=Rows)
    error: str = ""
    charts: list[Chart] = field(default_factory=list)


@dataclass
class Coverage:
    """What the model was and was not shown."""

    model: str
    windows: int
    exhaustive: bool = False
    not_covered: list[str] = field(default_factory=list)


@dataclass
class Report:
    profiles: list[Profile]
    findings: list[Finding]
    question: str = ""
    summary: str = ""
    summary_doubt: str = ""
    queries: list[Query] = field(default_factory=list)
    coverage: Coverage | None = None
    notices: list[str] = field(default_factory=list)
    timeline: list[TimelineEntry] = field(default_factory=list)
    version: int = REPORT_VERSION


def by_severity(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), not finding.verified))


def to_json(value: object) -> Any:
    return _adapter(Any).dump_python(value, mode="json")


def from_json(kind: type[T], data: object) -> T:
    value: T = _adapter(kind).validate_python(data)  # type: ignore[arg-type]
    return value


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
