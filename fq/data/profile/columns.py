"""Each column on its own: its type, nulls, commonest values and distribution."""

import math
import re

from fq.data.figures import number
from fq.data.findings import Chart, ColumnKind, ColumnProfile
from fq.data.source import KEY_NAME, NUMBER_TYPE, Source, is_ordinary
from fq.data.table import quote

TOP_VALUES = 12
VALUE_CHARS = 200
BINS = 24
_TIME = re.compile(r"DATE|TIMESTAMP(_\w+| WITH TIME ZONE)?")


def describe(source: Source, name: str) -> ColumnProfile:
    sql_type = source.types[name]
    column = ColumnProfile(name, sql_type, _kind(sql_type), nulls=0, distinct=0)
    _count_values(source, column)
    if column.distinct and column.kind == "number":
        column.stats = _number_stats(source, name)
    elif column.distinct and column.kind == "time":
        column.stats = _time_stats(source, name)
    column.is_key = bool(KEY_NAME.search(name)) or _counts_up(source, column)
    return column


def measure(name: str) -> str:
    """SQL for a numeric column as a DOUBLE."""
    return f"{quote(name)}::DOUBLE"


def histogram(source: Source, column: ColumnProfile, usual: str) -> Chart | None:
    """The distribution of the values for which `usual` holds, since one outlier would flatten the rest."""
    value, rows = (
        measure(column.name),
        f"FROM {source.name} WHERE isfinite({measure(column.name)}) AND {usual}",
    )
    [(low, high)] = source.fetch(f"SELECT min({value}), max({value}) {rows}")
    if low is None or not 0 < high - low < math.inf:
        return None
    width, bins = (high - low) / BINS, BINS
    if "INT" in column.type:
        width = math.ceil((high - low + 1) / BINS)
        bins = int((high - low) // width) + 1
    bin_of = f"least(floor(({value} - ({low!r})) / {width!r}), {bins - 1})::INT"
    counts = dict(source.fetch(f"SELECT {bin_of}, count(*) {rows} GROUP BY 1"))
    labels = [number(low + index * width) for index in range(bins)]
    values = [counts.get(index, 0) for index in range(bins)]
    return Chart(f"Distribution of {column.name}", "series", labels, values, caveat(usual))


def caveat(usual: str) -> str:
    return "" if usual == "true" else "Outliers are left out."


def _kind(sql_type: str) -> ColumnKind:
    if NUMBER_TYPE.fullmatch(sql_type):
        return "number"
    if _TIME.fullmatch(sql_type):
        return "time"
    return "text" if sql_type in ("VARCHAR", "BOOLEAN") else "other"


def _count_values(source: Source, column: ColumnProfile) -> None:
    # Grouping by a hash keeps memory small however long the values are.
    name = quote(column.name)
    [(distinct, filled, top)] = source.fetch(
        f"SELECT count(*), coalesce(sum(fq_n), 0), "
        f"min_by([fq_first, fq_n], fq_first - (fq_n::HUGEINT << 40), {TOP_VALUES}) "
        f"FROM (SELECT min(rowid) AS fq_first, count(*) AS fq_n FROM {source.name} "
        f"WHERE {name} IS NOT NULL GROUP BY hash({name}))"
    )
    column.distinct, column.nulls = distinct, source.table.rows - filled
    if top:
        ids = ", ".join(str(first) for first, _ in top)
        shown = f"left({name}::VARCHAR, {VALUE_CHARS})"
        values = dict(source.fetch(f"SELECT rowid, {shown} FROM {source.name} WHERE rowid IN ({ids})"))
        column.top = [(values[first], count) for first, count in top]


def _number_stats(source: Source, name: str) -> dict[str, float]:
    value = measure(name)
    [(quantiles, mean, stddev)] = source.fetch(
        f"SELECT quantile_cont({value}, [0, 0.25, 0.5, 0.75, 0.99, 1]), avg({value}), "
        f"stddev_pop({value}) FILTER ({is_ordinary(value)}) FROM {source.name} WHERE isfinite({value})"
    )
    if not quantiles:
        return {}
    names = ("min", "p25", "median", "p75", "p99", "max", "mean", "stddev")
    stats = zip(names, (*quantiles, mean, stddev), strict=True)
    return {stat: figure for stat, figure in stats if figure is not None and math.isfinite(figure)}


def _time_stats(source: Source, name: str) -> dict[str, float]:
    time = quote(name)
    [(low, high)] = source.fetch(
        f"SELECT epoch(min({time})), epoch(max({time})) FROM {source.name} WHERE isfinite({time})"
    )
    return {} if low is None else {"min": low, "max": high}


def _counts_up(source: Source, column: ColumnProfile) -> bool:
    """Whether it is a row number by another name."""
    if "INT" not in column.type or not column.stats or source.table.rows < 10:
        return False
    return column.distinct == source.table.rows == column.stats["max"] - column.stats["min"] + 1
