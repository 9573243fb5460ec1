"""A chart in box-drawing and block characters."""

import statistics

from rich.cells import cell_len, set_cell_size

from fq.core.text import harmless, one_line
from fq.data.figures import number
from fq.data.findings import Chart
from fq.data.report.axes import Axis, period, time_axis, value_axis

WIDTH = 72
BAR_WIDTH = 28
LEAST_ROWS = 6


def draw(chart: Chart, width: int = WIDTH) -> list[str]:
    """Its title, the drawing and its note, with nothing in them that a terminal would obey."""
    drawing = [] if not chart.values else _bars(chart) if chart.kind == "bars" else _plot(chart, min(width, 100))
    lines = [one_line(chart.title, 200), *drawing, *filter(None, [chart.note])]
    return [harmless(line.rstrip()) for line in lines]


def _bars(chart: Chart) -> list[str]:
    values = [value or 0 for value in chart.values]
    labels = [one_line(label, 28) for label in chart.labels]
    width, longest = max(map(cell_len, labels)), max(map(abs, values)) or 1
    lines = []
    for label, value in zip(labels, values, strict=True):
        whole, eighths = divmod(max(1, round(abs(value) / longest * BAR_WIDTH * 8)), 8)
        bar = ("█" if value >= 0 else "░") * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
        lines.append(f"{set_cell_size(label, width)} {bar} {number(value)}")
    return lines


def _plot(chart: Chart, width: int) -> list[str]:
    values = value_axis(chart, steps=3)
    margin = max(len(label) for _, label in values.ticks)
    columns = max(12, width - margin - 2)
    times, steps = time_axis(chart, columns // 11), len(values.ticks) - 1
    top = steps * -(-LEAST_ROWS // steps)
    heights = [None if value is None else values.place(value) * top for value in _resampled(chart, times, columns)]
    cells = _line(heights, top) if chart.times else _columns(heights, top)
    labels = {round(values.place(value) * top): label for value, label in values.ticks}
    lines = [
        f"{labels.get(row, ''):>{margin}} {'┤' if row in labels else '│'}{''.join(cells[row])}"
        for row in reversed(range(top + 1))
    ]
    return lines + [" " * (margin + 1) + line for line in _below(chart, times, columns)]


def _column(times: Axis, time: float, columns: int) -> int:
    return round(times.place(time) * (columns - 1))


def _resampled(chart: Chart, times: Axis, columns: int) -> list[float | None]:
    """Of the points in one column, the one furthest from the usual. A column with none repeats the one before."""
    usual = statistics.median([value for value in chart.values if value is not None] or [0])
    points: list[list[float | None]] = [[] for _ in range(columns)]
    for index, value in enumerate(chart.values):
        points[_column(times, chart.times[index] if chart.times else index - 0.5, columns)].append(value)
    resampled: list[float | None] = []
    for own in points:
        known = [value for value in own if value is not None]
        before = resampled[-1] if resampled and not own else None
        resampled.append(max(known, key=lambda value: abs(value - usual), default=before))
    return resampled


def _line(heights: list[float | None], top: int) -> list[list[str]]:
    cells = [[" "] * len(heights) for _ in range(top + 1)]
    before = None
    for column, height in enumerate(heights):
        row = None if height is None else round(height)
        if row is not None and before in (None, row):
            cells[row][column] = "─"
        elif row is not None and before is not None:
            for between in range(min(row, before) + 1, max(row, before)):
                cells[between][column] = "│"
            cells[before][column], cells[row][column] = ("╯", "╭") if row > before else ("╮", "╰")
        before = row
    return cells


def _columns(heights: list[float | None], top: int) -> list[list[str]]:
    # Anything above the floor gets at least an eighth of a cell, so that little differs from nothing.
    eighths = [max(1, round(height * 8) + 4) if height else 0 for height in heights]
    return [[" ▁▂▃▄▅▆▇█"[min(8, max(0, each - row * 8))] for each in eighths] for row in range(top + 1)]


def _below(chart: Chart, times: Axis, columns: int) -> list[str]:
    """The axis with the events on it, its labels, and its days."""
    axis, labels = ["─"] * columns, ""
    for time, label in times.ticks:
        column, label = _column(times, time, columns), one_line(label, 19)
        axis[column] = "┬"
        start = max(0, min(column + 1 - len(label) // 2, columns + 1 - len(label)))
        labels += " " * (start - len(labels)) + label if start > len(labels) or not labels else ""
    for start, end in chart.marks:  # type: ignore[assignment]
        for column in range(_column(times, start, columns), _column(times, end, columns) + 1):
            axis[column] = "▲"
    days = [period(chart) + ("; ▲ marks the event" if chart.marks else "")] if chart.times else []
    return ["└" + "".join(axis), labels, *days]
