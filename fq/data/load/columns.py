"""Give each staged column the type that every one of its values fits.

Python proposes readings from a sample, and DuckDB looks through all rows for values that contradict one.
Those join the sample, until a reading stands or none is left and the column stays text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from fq.data.load.dates import COUNTED, date_readings
from fq.data.load.numbers import number_readings
from fq.data.load.reading import MISSING, CellReading
from fq.data.load.stage import STAGE, Stage
from fq.data.logs.timestamps import offset_of
from fq.data.table import LoadOptions, literal

SAMPLE_VALUES = 100
_MISSING_SQL = ", ".join(map(literal, sorted(MISSING)))
_BOOLEAN = CellReading("BOOLEAN", "(?i:true|false)", "try_cast(@ AS BOOLEAN)")
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datum|day|time|timestamp|at)(?![a-z]))|[a-z]Date")
_TIME_NAME = re.compile(
    r"(?i:^(?:_?time|t|ts|date|clock|created|updated)$|timestamp|epoch|unix|datetime|[_ ](?:at|ts)$)|[a-z]At$"
)
_ZONE = re.compile(r"(?<=\d)(?:Z| UTC| GMT| ?[+-]\d\d(?::?\d\d)?)$")
_VERSION_NAME = re.compile(r"(?i:(?<![a-z])(?:version|ver)(?![a-z]))|[a-z]Version")
_SERIAL_DATE = re.compile(r"[2-5]\d{4}(?:\.\d+)?")


@dataclass
class StagedColumn:
    name: str
    sql: str  # starts as the staged column; typing wraps it
    decimal_mark: str | None = None  # known where the format itself says that the values are numbers
    sample: list[str] = field(default_factory=list)
    readings: dict[str | None, CellReading] = field(default_factory=dict)  # those that fit all rows, by choice


def assign_types(
    stage: Stage,
    columns: Sequence[StagedColumn],
    options: LoadOptions,
    usual_mark: str | None,
    *,
    counts_time: bool = True,
) -> None:
    """Turn each column's `sql` into its typed value. `usual_mark` is the decimal mark that the format implies.

    With `counts_time`, a count since 1970 under a name such as `timestamp` becomes a time.
    """
    columns = [column for column in columns if not _is_version(stage, column)]
    for column in columns:
        is_time = _TIME_NAME.search(column.name) or column.name.lower() == (options.time_field or "").lower()
        _find_readings(stage, column, [COUNTED] if is_time and counts_time else [])
    proven = {next(iter(column.readings)) for column in columns if _proves_choice(column)}
    for column in columns:
        if not column.readings:
            _explain_text(stage, column)
        elif reading := _choose(stage, column, options, proven, usual_mark):
            _describe(stage, column, reading)
            column.sql = reading.sql(column.sql)
            if reading.type == "TIMESTAMP":
                zones = (found[0].strip() for text in column.sample if ":" in text and (found := _ZONE.search(text)))
                offsets = {0} if reading is COUNTED else {offset_of(zone) or 0 for zone in zones}
                stage.times.setdefault(stage.name, {})[column.name] = offsets


def _is_version(stage: Stage, column: StagedColumn) -> bool:
    """As numbers, 1.1 and 1.10 would be one."""
    is_named = not column.decimal_mark and _VERSION_NAME.search(column.name)
    return bool(is_named and _values(stage, column, rf"regexp_full_match({column.sql}, '\d+\.\d+0')", 1))


def _proposals(sample: Sequence[str]) -> Iterator[CellReading]:
    yield _BOOLEAN
    yield from number_readings(sample)
    yield from date_readings(sample)


def _values(stage: Stage, column: StagedColumn, where: str, limit: int) -> list[tuple[int, str]]:
    present = f"CASE WHEN {where} THEN lower({column.sql}) NOT IN ({_MISSING_SQL}) END"
    return stage.rows(f"SELECT {stage.line}, {column.sql} FROM {STAGE} WHERE {present} LIMIT {limit}")


def _misfits(stage: Stage, column: StagedColumn, reading: CellReading) -> list[tuple[int, str]]:
    return _values(stage, column, f"{reading.sql(column.sql)} IS NULL", 10)


def _find_readings(stage: Stage, column: StagedColumn, preferred: Sequence[CellReading]) -> None:
    sample = column.sample = [text for _, text in _values(stage, column, "true", SAMPLE_VALUES)]
    tried: set[CellReading] = set()
    while sample and None not in column.readings:
        proposals = chain(preferred, _proposals(sample))
        untried = (r for r in proposals if r not in tried and r.choice not in column.readings)
        reading = next((r for r in untried if all(map(r.fits, sample))), None)
        if reading is None:
            return
        tried.add(reading)
        if misfits := _misfits(stage, column, reading):
            sample += [text for _, text in misfits]
        else:
            column.readings[reading.choice] = reading


def _proves_choice(column: StagedColumn) -> bool:
    return len(column.readings) == 1 and not column.decimal_mark


def _choose(
    stage: Stage, column: StagedColumn, options: LoadOptions, proven: set[str | None], usual_mark: str | None
) -> CellReading | None:
    """The one reading, or the one that the flags, the other columns or convention point to."""
    readings = dict(column.readings)
    for given in (column.decimal_mark, options.decimal_mark, options.date_order):
        if given in readings:
            return readings[given]
    # Where the year could be at either end, it is at the end; and no country writes month.day.year.
    if len(readings) > 1:
        readings.pop("ymd", None)
    if "dmy" in readings and all(re.match(r"\d+\.", text) for text in column.sample):
        return readings["dmy"]
    first, *others = readings.values()
    differing = others and _values(stage, column, f"{first.sql(column.sql)} <> {others[0].sql(column.sql)}", 1)
    if not differing:
        return first
    line, text = differing[0]
    flag = "--decimal-mark" if "." in readings else "--date-order"
    shown = proven & readings.keys()
    choice = shown.pop() if len(shown) == 1 else usual_mark
    if choice in readings:
        if not (choice == "." and "," not in text):
            [(value,)] = stage.rows(f"SELECT ({readings[choice].sql(literal(text))})::VARCHAR")
            stage.notes.append(f'in "{column.name}", {text} is read as {value}; {flag} changes that')
        return readings[choice]
    fixes = " or ".join(f"{flag} {choice}" for choice in readings)
    problem = f'"{column.name}" is ambiguous: {text} (line {line}) can be read in two ways. Pass {fixes}'
    stage.unsettled[column.name] = problem
    stage.notes.append(f"{problem}; until then it is text")
    return None


def _describe(stage: Stage, column: StagedColumn, reading: CellReading) -> None:
    if reading.note:
        stage.notes.append(f'"{column.name}" {reading.note}')
    if _DATE_NAME.search(column.name) and all(map(_SERIAL_DATE.fullmatch, column.sample)):
        stage.notes.append(
            f'"{column.name}" holds numbers such as {column.sample[0]}; if they are spreadsheet serial dates, '
            "add them as days to DATE '1899-12-30'"
        )
    [(count, line, text)] = stage.rows(
        f"SELECT count(*), min({stage.line}), min({column.sql}) FROM {STAGE} "
        f"WHERE lower({column.sql}) IN ({_MISSING_SQL}) AND {column.sql} <> ''"
    )
    if count:
        stage.notes.append(f'"{column.name}" has NULL for {count:,} like {text} (from line {line})')


def _explain_text(stage: Stage, column: StagedColumn) -> None:
    """Say which value keeps a column of mostly numbers or dates from being one."""
    sample = column.sample
    fitting = {reading: sum(map(reading.fits, sample)) for reading in _proposals(sample)}
    best = max(fitting, key=fitting.__getitem__)
    if fitting[best] * 2 >= len(sample) > 0 and (misfits := _misfits(stage, column, best)):
        line, text = misfits[0]
        stage.notes.append(f'"{column.name}" is text, not {best.type}, because line {line} has {text[:60]!r}')
