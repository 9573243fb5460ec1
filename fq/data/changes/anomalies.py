"""Where a sampled series departs from its own habits.

The series is viewed at several scales: its mean, its mean less its daily cycle, and its spread. In each view, a block
of time scores for going further than nearly all other blocks do, and for going where nothing before it went. So a
spiky series needs a larger spike than a calm one, with no assumption on how its noise is distributed. Long, clean
changes of level or spread are too common in their own series to score that way, so a scan finds those first.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from fq.data.changes.arrays import Floats, rolling_mean, run_around, usual_cycle
from fq.data.changes.intervals import Means, find_intervals
from fq.data.figures import DAY

Shape = Literal["spike", "level shift", "spread", "stuck value", "missed cycle"]

LEAST_POINTS = 12
BLOCKS = 64
SCALES = (1, 4, 16, 64)
SPREAD_SCALE = 16  # a spread needs this many points
ORDINARY = 0.85  # the quantile of the blocks' extremes that a block is measured against
WARM_UP = 0.05  # the share of the series that has too little before it to be new
LEAST_SCORE = 0.25
BESIDE_BEST = 0.45  # of the best score, below which an anomaly is a lesser one
UNMISTAKABLE = 5  # times the ordinary extreme
FAR = 2.5
LEAST_SIGMAS = 4.5
SPREAD_TIMES = 2.5
MOST = 4
MOST_UNMISTAKABLE = 8
SPIKE_POINTS = 3
PLATEAU_POINTS = 8
STUCK_POINTS = 12
STUCK_SHARE = 0.003
STUCK_TIMES = 5  # as long as nearly all other runs of one value


@dataclass
class Anomaly:
    """The points from `start` up to `stop`. For a spread, `usual` and `value` are the change from point to point."""

    shape: Shape
    start: int
    stop: int
    usual: float
    value: float
    score: float = 1.0
    reach: float = 1.0  # how many times as far as the series ordinarily goes
    is_lesser: bool = False


@dataclass
class _View:
    values: Floats
    width: int
    is_spread: bool = False

    def __post_init__(self) -> None:
        self.deviation = self.values - np.median(self.values)
        distance = np.abs(self.deviation)
        self.noise = float(np.mean(np.minimum(distance, np.quantile(distance, 0.998))))


def find_anomalies(times: Floats, values: Floats) -> list[Anomaly]:
    """The strongest first."""
    if len(values) < LEAST_POINTS or np.ptp(values) == 0:
        return []
    cycle = usual_cycle(times, values)
    views = list(_views(values, cycle))
    edges = np.linspace(0, len(values), min(BLOCKS, len(values) // 2) + 1).astype(int)
    # Differences this small are rounding.
    least = float(np.ptp(values)) * 1e-4
    scores, reaches, peaks = np.stack([_score(view, edges, least) for view in views], axis=1)
    total, found = scores.mean(axis=0), _stuck(values)
    for regime in _regimes(values, cycle):
        if not any(_are_near(regime, other, SPIKE_POINTS) for other in found):
            found.append(regime)
    reach = reaches[[not view.is_spread for view in views]].max(axis=0)
    # In a series with no memory, a run of high values is chance, and only a far one tells.
    least_reach = FAR if _is_memoryless(values) else 0
    best = 0.0
    for block in np.argsort(-total, kind="stable"):
        is_clear = reach[block] >= UNMISTAKABLE
        if (total[block] < LEAST_SCORE and not is_clear) or reach[block] < least_reach:
            continue
        strongest = int(np.argmax(scores[:, block] + 1e-3 * reaches[:, block]))
        anomaly = _outline(values, cycle, views[strongest], int(peaks[strongest, block]))
        margin = edges[1] // 2 if is_clear else edges[1]
        if not anomaly or (anomaly.shape == "spike" and _is_daily(times, values, anomaly)):
            continue
        anomaly.score, anomaly.reach, best = float(total[block]), float(reach[block]), max(best, total[block])
        if any(_are_near(anomaly, other, margin) for other in found):
            continue
        told = sum(not other.is_lesser for other in found)
        is_minor = told >= MOST or anomaly.score < BESIDE_BEST * best
        anomaly.is_lesser = told >= MOST_UNMISTAKABLE if is_clear else is_minor
        found.append(anomaly)
    return found


def _views(values: Floats, cycle: Floats | None) -> Iterator[_View]:
    steps = np.abs(np.diff(values, prepend=values[1]))
    for width in SCALES:
        if width == 1 or width <= len(values) / 12:
            mean = _View(rolling_mean(values, width), width)
            yield mean
            yield mean if cycle is None else _View(rolling_mean(values - cycle, width), width)
            if width >= SPREAD_SCALE:
                yield _View(rolling_mean(steps, width), width, is_spread=True)


def _score(view: _View, edges: np.ndarray, least: float) -> Floats:
    """Three rows, with each block's score, its reach, and the index of its peak."""
    size, floor = len(view.values), max(2 * view.noise, least)
    sides = []
    for deviation in (view.deviation, -view.deviation):
        peaks = np.array([a + np.argmax(deviation[a:b]) for a, b in pairwise(edges)])
        extremes = deviation[peaks]
        reach = extremes / max(float(np.quantile(extremes, ORDINARY)), floor)
        before = np.maximum(0, peaks - max(2 * view.width, size // 100))
        highest, lowest = np.maximum.accumulate(deviation)[before], np.minimum.accumulate(deviation)[before]
        novelty = np.where(before > max(size * WARM_UP, 4), (extremes - highest) / (highest - lowest + floor), 0)
        sides.append([(np.log(np.clip(reach, 1, 4)) + np.sqrt(np.clip(novelty, 0, 1))) / 2, reach, peaks])
    up, down = map(np.array, sides)
    stronger: Floats = np.where(up[0] >= down[0], up, down)
    return stronger


def _outline(values: Floats, cycle: Floats | None, view: _View, peak: int) -> Anomaly | None:
    """What happened around a view's peak, and from when to when. None if it is within the noise."""
    size = len(values)
    past = slice(0, peak - view.width) if peak - view.width > size * WARM_UP else slice(None)
    offset = view.values[peak] - np.median(view.values[past])
    residual = values if cycle is None else values - cycle
    level = float(np.median(residual[past]))
    near = slice(max(0, peak - view.width // 2), peak + view.width // 2 + 1)
    steps = np.abs(np.diff(values, prepend=values[1]))
    # For normal noise, the median step from one point to the next is about one standard deviation.
    if abs(offset) < LEAST_SIGMAS * np.median(steps) / np.sqrt(view.width):
        return None
    shift, usual_step = float(np.mean(residual[near])) - level, float(np.mean(steps[past]))
    if view.is_spread and abs(shift) < abs(offset) / 2:
        start, stop = _extent(steps - usual_step, float(np.mean(steps[near])) - usual_step, near)
        if stop - start >= SPREAD_SCALE:
            return Anomaly("spread", start, stop, usual_step, float(np.mean(steps[start:stop])))
    return _of_level(values, cycle, level, *_extent(residual - level, shift, near))


def _of_level(values: Floats, cycle: Floats | None, level: float, start: int, stop: int) -> Anomaly:
    during, expected = values[start:stop], level + (np.zeros(stop - start) if cycle is None else cycle[start:stop])
    if stop - start <= SPIKE_POINTS:
        top = int(np.argmax(np.abs(during - expected)))
        return Anomaly("spike", start, stop, float(expected[top]), float(during[top]))
    usual, value = float(np.mean(expected)), float(np.mean(during))
    if cycle is not None and stop < len(values):
        # It kept to values that are normal at another time of day.
        middle, slack = float(np.median(cycle)), abs(value - usual) / 4
        if cycle.min() - slack <= value <= cycle.max() + slack and (value - usual) * (middle - usual) >= 0:
            return Anomaly("missed cycle", start, stop, usual, value)
    return Anomaly("level shift", start, stop, usual, value)


def _regimes(values: Floats, cycle: Floats | None) -> Iterator[Anomaly]:
    """Stretches with a level or a spread of their own, in a series that is otherwise steady."""
    residual = values if cycle is None else values - cycle
    steps = np.abs(np.diff(residual, prepend=residual[1]))
    for start, stop, rest in _clean_stretches(residual, min(PLATEAU_POINTS, 2 + len(values) // 20), 3):
        yield _of_level(values, cycle, float(np.median(residual[rest])), start, stop)
    for start, stop, rest in _clean_stretches(np.sqrt(steps), SPREAD_SCALE, 0):
        usual, value = float(np.mean(steps[rest])), float(np.mean(steps[start:stop]))
        if max(usual, value) >= SPREAD_TIMES * min(usual, value) and np.median(steps[rest]):
            yield Anomaly("spread", start, stop, usual, value)


def _clean_stretches(values: Floats, least_points: int, least_sigmas: float) -> Iterator[tuple[int, int, np.ndarray]]:
    """Each with a mask of the other points."""
    if not (noise := float(np.mean(np.abs(np.diff(values))))):
        return
    found, rest = find_intervals(values / noise, np.ones(len(values)), Means()), np.ones(len(values), bool)
    for interval in found:
        rest[interval.start : interval.stop] = False
    for interval in found if rest.any() else []:
        start, stop = interval.start, interval.stop
        toward = (values[start:stop] - np.mean(values[rest])) * (1 if interval.rose else -1)
        shift = float(np.mean(toward))
        if stop - start < least_points or shift < least_sigmas * np.std(values[rest]):
            continue
        if np.quantile(toward, 0.25 if least_sigmas else 0.5) < shift * 0.6:
            continue  # a cluster of spikes
        # A drift has no edge, and a series that wanders has no one level to leave.
        edge, width = start or stop, max(least_points // 2, min(stop - start, len(values) // 10) // 2)
        jump = abs(np.mean(values[edge : edge + width]) - np.mean(values[max(0, edge - width) : edge]))
        if jump >= shift / 2 and np.std(rolling_mean(values[rest], min(width, int(rest.sum())))) <= shift / 3:
            yield start, stop, rest


def _is_daily(times: Floats, values: Floats, spike: Anomaly) -> bool:
    """Whether most days have it at the same time, as they do with a scheduled job."""
    days = (times - times[spike.start]) / DAY
    alike = np.abs(days - np.round(days)) * DAY <= 2 * np.median(np.diff(times))
    reached = (values - spike.usual) / (spike.value - spike.usual or 1) >= 0.6
    return bool(len(np.unique(np.round(days[alike & reached]))) >= max(3, 0.7 * (days[-1] - days[0])))


def _is_memoryless(values: Floats) -> bool:
    above = values > np.median(values)
    centred = above - np.mean(above)
    return bool(np.dot(centred[1:], centred[:-1]) <= 3 / np.sqrt(len(values)) * np.dot(centred, centred))


def _extent(deviation: Floats, shift: float, near: slice) -> tuple[int, int]:
    """The stretch around `near` that is well on the way to the shifted level, or the plateau that it stands on."""
    toward = deviation * np.sign(shift)
    top = near.start + int(np.argmax(toward[near]))
    for part in (0.2, 0.4):
        start, stop = run_around(toward - abs(shift) * part, top)
        low, middle = np.quantile(toward[start:stop], [0.1, 0.5])
        if stop - start >= PLATEAU_POINTS and low > middle / 2:
            return start, stop
    return run_around(toward - abs(shift) * 2 / 3, top)


def _stuck(values: Floats) -> list[Anomaly]:
    """One value repeated, in a series that otherwise moves."""
    edges = np.concatenate([[0], np.flatnonzero(np.diff(values)) + 1, [len(values)]])
    lengths = np.diff(edges)
    if len(lengths) < STUCK_POINTS:
        return []
    found = []
    for run in np.flatnonzero(lengths >= max(STUCK_POINTS, STUCK_TIMES * np.sort(lengths)[-3])):
        if start := int(edges[run]):
            usual, is_brief = float(np.median(values[:start])), bool(lengths[run] < len(values) * STUCK_SHARE)
            stop = int(edges[run + 1])
            found.append(Anomaly("stuck value", start, stop, usual, float(values[start]), is_lesser=is_brief))
    return found


def _are_near(one: Anomaly, other: Anomaly, margin: int) -> bool:
    return one.start < other.stop + margin and other.start < one.stop + margin
