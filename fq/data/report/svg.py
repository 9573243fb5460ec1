"""A chart as SVG. It has no style attribute or script: report.css colours it by class."""

from html import escape

from fq.core.text import harmless, one_line
from fq.data.figures import moment, number
from fq.data.findings import Chart
from fq.data.report.axes import Axis, period, time_axis, value_axis

WIDTH, WIDE = 440, 900
HEIGHT = 190
TOP, RIGHT, BOTTOM = 10, 22, 38
LETTER = 6.6  # about the width of one, at the size that the stylesheet sets
BAR_ROW = 21


def svg(chart: Chart, width: int = WIDTH) -> str:
    """`width` is that for which the text is sized. The drawing scales to its container."""
    if not chart.values:
        return ""
    height, body = _bars(chart, width) if chart.kind == "bars" else (HEIGHT, _Plot(chart, width).draw())
    start = f'<svg class="chart" viewBox="0 0 {width} {height}" role="img" aria-label="{escape(chart.title)}">'
    return harmless(f"{start}{body}</svg>")


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _rect(kind: str, x: float, y: float, width: float, height: float, tip: str) -> str:
    size = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect class="{kind}" {size}><title>{escape(tip)}</title></rect>'


def _bars(chart: Chart, width: int) -> tuple[int, str]:
    values, labels = [value or 0 for value in chart.values], [one_line(label, 26) for label in chart.labels]
    left = LETTER * max(map(len, labels)) + 10
    room = width - left - LETTER * max(len(number(value)) for value in values) - 10
    longest, parts = max(map(abs, values)) or 1, []
    for row, (label, value) in enumerate(zip(labels, values, strict=True)):
        y, length = row * BAR_ROW, max(1, abs(value) / longest * room)
        parts += [
            _text(left - 8, y + 14, label, "end"),
            _rect("bar below" if value < 0 else "bar", left, y + 3, length, BAR_ROW - 7, chart.labels[row]),
            _text(left + length + 6, y + 14, number(value), "start"),
        ]
    return len(values) * BAR_ROW, "".join(parts)


class _Plot:
    def __init__(self, chart: Chart, width: int) -> None:
        self.chart, self.width = chart, width
        self.values: Axis = value_axis(chart)
        self.left = LETTER * max(len(label) for _, label in self.values.ticks) + 12
        self.times = time_axis(chart, width // 60)
        self.floor = HEIGHT - BOTTOM

    def x(self, time: float) -> float:
        return self.left + self.times.place(time) * (self.width - RIGHT - self.left)

    def y(self, value: float) -> float:
        return self.floor - self.values.place(value) * (self.floor - TOP)

    def draw(self) -> str:
        return "".join([*self._marks(), *self._axes(), self._line() if self.chart.times else self._columns()])

    def _axes(self) -> list[str]:
        right, parts = self.width - RIGHT, []
        for value, label in self.values.ticks:
            parts.append(f'<path class="grid" d="M{self.left:.1f} {self.y(value):.1f}H{right}"/>')
            parts.append(_text(self.left - 7, self.y(value) + 4, label, "end"))
        ticks = "".join(f"M{self.x(time):.1f} {self.floor}v4" for time, _ in self.times.ticks)
        parts.append(f'<path class="axis" d="M{self.left:.1f} {TOP}V{self.floor}H{right}{ticks}"/>')
        parts += [_text(self.x(t), self.floor + 17, one_line(label, 16), "middle") for t, label in self.times.ticks]
        return [*parts, _text(right, HEIGHT - 4, period(self.chart), "end")] if self.chart.times else parts

    def _marks(self) -> list[str]:
        parts = []
        for start, end in self.chart.marks:
            left, right = self.x(start), self.x(end)
            pad = max(0, 6 - (right - left)) / 2
            tip = moment(start) if start == end else f"{moment(start)} to {moment(end)}"
            parts.append(_rect("event", left - pad, TOP, right - left + 2 * pad, self.floor - TOP, tip))
        return parts

    def _line(self) -> str:
        path, is_joined = [], False
        for time, value in zip(self.chart.times, self.chart.values, strict=True):
            if value is not None:
                # With its round ends, a line of no length is a dot.
                path.append(
                    f"{'L' if is_joined else 'M'}{self.x(time):.1f} {self.y(value):.1f}{'' if is_joined else 'h0'}"
                )
            is_joined = value is not None
        return f'<path class="line" d="{"".join(path)}"/>'

    def _columns(self) -> str:
        width, parts = self.x(0.5) - self.x(-0.5), []
        for index, (label, value) in enumerate(zip(self.chart.labels, self.chart.values, strict=True)):
            if value:
                top, bottom = sorted((self.y(value), self.y(0)))
                height, tip = max(1, bottom - top), f"{label}: {number(value)}"
                parts.append(
                    _rect("bar", self.x(index) - 0.42 * width, bottom - height, max(0.5, 0.84 * width), height, tip)
                )
        return "".join(parts)
