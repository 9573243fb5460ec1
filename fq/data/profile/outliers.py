"""Values that stand apart from the rest of their column, or of their group.

Being far from the middle is not enough: in skewed data thousands of honest values are. An outlier
also has a wide empty stretch between it and the values further in.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from fq.data.figures import counted, listed, moment, number
from fq.data.findings import ColumnProfile, Finding, Severity
from fq.data.profile.columns import measure
from fq.data.severity import at_most, is_strain
from fq.data.source import Source, is_ordinary
from fq.data.table import literal, quote

MIN_ROWS = 8
MOST_OUTLIERS = 20_000
MOST_IN_GROUP = 200
MOST_SHARE = 0.02
FENCE = 3  # interquartile ranges beyond the quartile
JUMP = 1.6  # times as far from the median as the next value in
TINY = 10  # a positive value this many times smaller than the next is apart too
MOST_GROUPS = 500
SAMPLE_ROWS = 50_000


@dataclass
class Apart:
    """The outliers at one end of one group, outermost first, and the nearest value that is not one."""

    group: str | None
    values: list[float]
    next_in: float
    median: float

    @property
    def reach(self) -> float:
        """How many times as far from the median the outermost is as the usual values get."""
        if 0 < self.values[0] * TINY <= self.next_in:
            return JUMP * 2
        return abs(self.values[0] - self.median) / (abs(self.next_in - self.median) or abs(self.median) or 1)

    def where(self, value: str) -> str:
        return f"{value} {'>=' if self.values[0] > self.next_in else '<='} {self.values[-1]!r}"


def find_apart(source: Source, value: str, group: str = "NULL", where: str = "true") -> list[Apart]:
    """The outliers of the SQL expression `value` within each `group`, the furthest first."""
    depth = 1 + (MOST_OUTLIERS if group == "NULL" else MOST_IN_GROUP)
    groups = source.fetch(
        f"SELECT fq_g::VARCHAR, count(*), quantile_cont(fq_v, [0.25, 0.5, 0.75]), "
        f"max(fq_v, {depth}), min(fq_v, {depth}) "
        f"FROM (SELECT {group} AS fq_g, {value} AS fq_v FROM {source.name} WHERE {where}) "
        f"WHERE isfinite(fq_v) GROUP BY fq_g HAVING count(*) >= {MIN_ROWS} ORDER BY fq_g"
    )
    found = []
    for name, count, quartiles, highest, lowest in groups:
        most = max(1, min(3, count // 10), int(count * MOST_SHARE))
        for tail in (highest, lowest):
            if size := _apart(tail[: most + 1], *quartiles):
                found.append(Apart(name, tail[:size], tail[size], quartiles[1]))
    return sorted(found, key=lambda apart: -apart.reach)


def _apart(tail: list[float], p25: float, median: float, p75: float) -> int:
    """How many of the values, which run from one end inwards, lie beyond the innermost wide jump."""
    size, spread = 0, p75 - p25
    for index, (outer, inner) in enumerate(pairwise(tail), 1):
        is_far = not p25 - FENCE * spread <= outer <= p75 + FENCE * spread
        # Where most values are the same, any other would seem infinitely far out.
        usual = abs(inner - median) if spread else max(abs(inner - median), abs(median), 1)
        # The further in, the less likely a jump is by chance; among few rows, only a large one counts.
        jump = JUMP if index > 1 or len(tail) > 20 else JUMP * 1.5
        if (is_far and abs(outer - median) >= jump * usual) or 0 < outer * TINY <= inner <= median:
            size = index
    return size


def column_outliers(source: Source, column: ColumnProfile) -> tuple[list[Finding], str]:
    """The findings, and an SQL condition that holds for all the other rows."""
    is_time = column.kind == "time"
    value = f"epoch({quote(column.name)})" if is_time else measure(column.name)
    show: Callable[[float], str] = moment if is_time else number
    ends = find_apart(source, value)
    findings = []
    for apart in ends:
        side = "above" if apart.values[0] > apart.next_in else "below"
        if is_time:
            side = "after" if side == "above" else "before"
        count = len(apart.values)
        title = f"{column.name} is {show(apart.values[0])} in 1 {source.noun}, far {side} the rest"
        if count > 1:
            title = f"{column.name} is far {side} the rest in {counted(count, source.noun)}"
        description = f"The next value is {show(apart.next_in)}, and the median {show(apart.median)}."
        if count > 1:
            description = f"Values: {listed([show(v) for v in dict.fromkeys(apart.values)])}. {description}"
        # One slow request, or one stray time, says little about a service.
        is_passing = source.table.kind == "log" or is_strain(column.name)
        severity = at_most(_severity(apart), "medium" if is_passing else "high")
        finding = source.finding("outliers", severity, title, description, apart.where(value), column.name)
        findings.append(source.dated(finding))
    usual = " AND ".join(f"({apart.where(value)}) IS NOT TRUE" for apart in ends)
    return findings, usual or "true"


def group_outliers(source: Source, column: ColumnProfile, categories: list[ColumnProfile], usual: str) -> list[Finding]:
    """Values that are ordinary for the column but not for their kind, such as a mug at a rug's price."""
    value = measure(column.name)
    category = _best_explaining(source, value, categories, usual)
    if category is None:
        return []
    group = f"{quote(category.name)}::VARCHAR"
    findings = []
    for apart in find_apart(source, value, group, f"{usual} AND {group} IS NOT NULL")[:5]:
        if apart.reach < 2 * JUMP:
            continue
        values = listed([number(v) for v in dict.fromkeys(apart.values)], 3)
        title = f"{column.name} of {values} is unusual where {category.name} is {apart.group}"
        description = (
            f"It is in {counted(len(apart.values), source.noun)}. In that group the next value is "
            f"{number(apart.next_in)}, and the median {number(apart.median)}."
        )
        where = f"{group} = {literal(apart.group or '')} AND {apart.where(value)}"
        where += "" if usual == "true" else f" AND {usual}"
        finding = source.finding("outliers in a group", "medium", title, description, where, column.name)
        findings.append(source.dated(finding))
    return findings


def odd_signs(source: Source, column: ColumnProfile, usual: str) -> list[Finding]:
    """A few negative numbers, or zeros, in a column that is otherwise positive."""
    if column.stats.get("min", 1) > 0 or column.stats.get("p25", 0) <= 0:
        return []
    name, findings = quote(column.name), []
    # In a measure that tapers off towards zero, a few values at or just past it are no surprise.
    near_zero = source.count(f"{name} > 0 AND {name} < {column.stats['median'] / 4!r}")
    for word, test in (("negative", "< 0"), ("zero", "= 0")):
        where = f"{name} {test}" + ("" if usual == "true" else f" AND {usual}")
        count = source.count(where)
        is_surprise = word == "negative" or (not near_zero and source.table.rows >= 5 * MIN_ROWS)
        if 0 < count <= max(1, source.table.rows * 0.005) and is_surprise:
            title = f"{column.name} is {word} in {counted(count, source.noun)}"
            description = f"Nearly all other values are positive; the median is {number(column.stats['median'])}."
            severity: Severity = "medium" if word == "negative" else "low"
            finding = source.finding(f"{word} values", severity, title, description, where, column.name)
            findings.append(source.dated(finding))
    return findings


def _severity(apart: Apart) -> Severity:
    return "high" if apart.reach >= 10 else "medium" if apart.reach >= 3 else "low"


def _best_explaining(source: Source, value: str, categories: list[ColumnProfile], usual: str) -> ColumnProfile | None:
    """The category that accounts for most of the value's variance in a sample, if any does for half."""
    step = math.ceil(source.table.rows / SAMPLE_ROWS)
    sample = f"FROM {source.name} WHERE hash(rowid) % {step} = 0 AND {is_ordinary(value)} AND {usual}"
    [(total,)] = source.fetch(f"SELECT var_pop({value}) {sample}")
    best, least = None, (total or 0) / 2
    for category in categories:
        [(within,)] = source.fetch(
            f"SELECT sum(fq_n * fq_v) / sum(fq_n) FROM "
            f"(SELECT count(*) AS fq_n, var_pop({value}) AS fq_v {sample} GROUP BY {quote(category.name)})"
        )
        if within is not None and within < least:
            best, least = category, within
    return best
