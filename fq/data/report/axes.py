"""Round numbers and round times for a chart's axes."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

from fq.data.figures import DAY, ROUND_SECONDS, moment, number
from fq.data.findings import Chart

Tick = tuple[float, str]


@dataclass
class Axis:
    low: float
    high: float
    ticks: list[Tick]

    def place(self, value: float) -> float:
        """From 0 to 1."""
        return (
            min(1, max(0, (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2))) if self.high > self.low else 0.5
        )


def value_axis(chart: Chart, steps: int = 4) -> Axis:
    """It starts at zero, unless that would flatten a line."""
    known = [value for value in chart.values if value is not None] or [0]
    low, high = min(known), max(known)
    if not chart.times or low == high or high - low > max(abs(low), abs(high)) / 3:
        low, high = min(low, 0), max(high, 0)
    if not 1e-300 < (rough := (high / steps - low / steps) or 1) < 1e300:
        return Axis(low, high, [(low, number(low)), (high, number(high))])
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if unit * factor >= rough)
    first, last = math.floor(low / step), max(math.ceil(high / step), math.floor(low / step) + 1)
    return Axis(first * step, last * step, [(n * step, _short(n * step, step)) for n in range(first, last + 1)])


def time_axis(chart: Chart, most: int) -> Axis:
    """Over the times, or for a chart without them, over the places of its labels."""
    if not chart.times:
        every = math.ceil(len(chart.labels) / max(1, most - 2))
        return Axis(-0.5, len(chart.labels) - 0.5, [(n, chart.labels[n]) for n in range(0, len(chart.labels), every)])
    low, high = chart.times[0], chart.times[-1]
    if not -6e10 < low <= high < 2.5e11:  # beyond the calendar
        return Axis(low, high, [(low, moment(low))])
    step = next((step for step in ROUND_SECONDS if (high - low) / step <= most and step < 28 * DAY), 0)
    if step:
        times = [float(n * step) for n in range(math.ceil(low / step), math.floor(high / step) + 1)] or [low]
        pattern = "%H:%M" if step >= 60 else "%H:%M:%S"
        return Axis(low, high, [(t, _date(t).strftime(pattern if t % DAY else "%b %d")) for t in times])
    first, last = (_date(time).year * 12 + _date(time).month - 1 for time in (low, high))
    every = next((n for n in (1, 2, 3, 6) if (last - first) / n <= most), 12 * math.ceil((last - first) / 12 / most))
    months = [datetime(n // 12, n % 12 + 1, 1, tzinfo=UTC) for n in range(first, last + 1) if n % every == 0]
    ticks = [(month.timestamp(), month.strftime("%b %Y" if every < 12 else "%Y")) for month in months]
    return Axis(low, high, [tick for tick in ticks if tick[0] >= low])


def period(chart: Chart) -> str:
    """The days that a line covers, which ticks of hours leave unsaid."""
    first, last = (moment(time)[:10] for time in (chart.times[0], chart.times[-1]))
    return first if first == last else f"{first} to {last}"


def _date(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def _short(value: float, step: float) -> str:
    for size, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < size * 1000 and step >= size / 10 and abs(value) >= 1e4:
            return f"{value / size:.6g}{letter}"
    return f"{value:,.10g}"
