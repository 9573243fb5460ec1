"""A query's result for a reader: shortened around what stands out in it, or charted."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

from fq.core.text import one_line
from fq.data.figures import counted
from fq.data.findings import Chart, Rows

READ_ROWS = 20_000  # of a result, to choose from
FAR = 6  # median deviations from the median
MOST_CHARTS = 6
MOST_BARS = 30
MOST_POINTS = 400
_TIME = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d.*)?)?")

Cells = Sequence[str | None]


def abridge(result: Rows, most: int) -> Rows:
    """At most `most` rows: the first, the last, and where each stretch that stands out starts, peaks and ends."""
    count = len(result.rows)
    if count <= most:
        return result
    columns = list(zip(*result.rows, strict=True))
    stretches = sorted((stretch for column in columns for stretch in _stretches(column)), reverse=True)
    wanted = [*range(max(1, most // 5)), count - 1]
    wanted += [row for _, rows in stretches[: most // 4] for row in rows if 0 <= row < count]
    # Over time, a reader wants the whole period; from any other list, its top.
    wanted += range(0, count, math.ceil(count / most * 2)) if _times(columns[0]) else []
    kept = sorted(list(dict.fromkeys([*wanted, *range(most)]))[:most])
    numbers = result.numbers or range(1, count + 1)
    total = result.total if result.numbers or result.more else count
    return Rows(result.columns, [result.rows[row] for row in kept], True, [numbers[row] for row in kept], total)


def with_gaps(result: Rows) -> Iterator[list[str | None] | int]:
    """The rows, and between them the number that are left out."""
    before = 0
    for number, row in zip(result.numbers or range(1, len(result.rows) + 1), result.rows, strict=True):
        if number > before + 1:
            yield number - before - 1
        yield row
        before = number


def for_display(result: Rows) -> Rows:
    """With a row that stands for each gap."""
    blank: list[str | None] = [None] * (len(result.columns) - 1)
    rows = [[f"… {counted(row, 'row')}", *blank] if isinstance(row, int) else row for row in with_gaps(result)]
    return Rows(result.columns, rows, result.more and not result.total)


def extent(result: Rows) -> str:
    """Which rows these are, if they are not all."""
    if result.numbers:
        whole = f"{result.total:,}" if result.total else f"the first {result.numbers[-1]:,}"
        return f"{len(result.rows)} of {whole} rows, with those that stand out."
    return f"The first {len(result.rows)} rows." if result.more else ""


def charts_of(result: Rows, title: str = "") -> list[Chart]:
    """The first column is the axis. Each numeric column makes a chart, for each value of a text column if any."""
    columns = list(zip(*result.rows, strict=True))
    measures = {index: found for index, column in enumerate(columns) if index and (found := _numbers(column))}
    if not measures:
        return []
    times, names = _times(columns[0]), result.columns
    texts = [index for index in range(1, len(columns)) if index not in measures and any(columns[index])]
    groups: dict[str, list[int]] = {}
    for row, cells in enumerate(result.rows):
        groups.setdefault(", ".join(cells[index] or "(empty)" for index in texts) if times else "", []).append(row)
    charts = []
    for index, values in measures.items():
        for group, rows in list(groups.items())[:MOST_CHARTS]:
            parts = [title, names[index] if not title or len(measures) > 1 else "", group]
            name = one_line(": ".join(filter(None, parts)), 200)
            if times:
                points = sorted(
                    (time, values[row]) for row in rows if (time := times[row]) is not None and values[row] is not None
                )
                charts.append(line_chart(name, [time for time, _ in points], [value or 0 for _, value in points]))
            else:
                labels = [", ".join(cells[i] or "(empty)" for i in (0, *texts)) for cells in result.rows]
                charts.append(Chart(name, "bars" if len(rows) <= MOST_BARS else "series", labels, values))
    if (total := len(measures) * len(groups)) > MOST_CHARTS:
        charts[MOST_CHARTS - 1].note = f"The first {MOST_CHARTS} of {total:,} charts."
    return [chart for chart in charts[:MOST_CHARTS] if chart.values]


def line_chart(title: str, times: list[float], values: list[float]) -> Chart:
    """Of many points, it keeps each stretch's lowest and highest, so that no spike is lost."""
    size = math.ceil(2 * len(values) / MOST_POINTS) or 1
    parts = [range(start, min(start + size, len(values))) for start in range(0, len(values), size)]
    kept = sorted({pick(part, key=values.__getitem__) for part in parts for pick in (min, max)})
    kept = kept if size > 2 else list(range(len(values)))
    return Chart(title, "series", [], [values[index] for index in kept], times=[times[index] for index in kept])


def _stretches(column: Cells) -> Iterator[tuple[float, list[int]]]:
    """Each run of cells that stand out: by how much, and the rows that show it."""
    distances = _distances(column)
    for is_far, run in groupby(range(len(distances)), key=lambda row: distances[row] >= FAR):
        if is_far:
            rows = list(run)
            peak = max(rows, key=distances.__getitem__)
            yield distances[peak] * len(rows) ** 0.5, [rows[0], peak, rows[0] - 1, rows[-1], rows[-1] + 1]


def _distances(column: Cells) -> list[float]:
    if not (values := _numbers(column)):
        usual, count = Counter(column).most_common(1)[0]
        return [FAR * (cell != usual) for cell in column] if count > len(column) / 2 else []
    known = [value for value in values if value is not None]
    if sorted(known) in (known, known[::-1]) and len(set(known)) > 3:
        return []  # the order of the rows
    middle = statistics.median(known)
    spread = statistics.median(abs(value - middle) for value in known) or (max(known) - min(known)) / 100 or 1
    return [0 if value is None else abs(value - middle) / spread for value in values]


def _numbers(column: Cells) -> list[float | None]:
    """Empty unless the column holds numbers."""
    try:
        values = [None if cell is None or not math.isfinite(value := float(cell)) else value for cell in column]
    except ValueError:
        return []
    return values if any(value is not None for value in values) else []


def _times(column: Cells) -> list[float | None]:
    """Empty unless the column holds dates or times."""
    if not any(column) or not all(_TIME.fullmatch(cell) for cell in column if cell):
        return []
    try:
        read = [datetime.fromisoformat(cell + "-01" * (len(cell) == 7)) if cell else None for cell in column]
    except ValueError:
        return []
    return [time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None for time in read]
