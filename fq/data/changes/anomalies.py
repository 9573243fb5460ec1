"""Where a sampled series departs from its own habits.

The series is viewed at several scales: its mean, its mean less its daily cycle, and its spread. In each view, a block
of time scores for going further than nearly all other blocks do, and for going where nothing before it went. So a
spiky series needs a larger spike than a calm one, with no assumption on how its noise is distributed. Long, clean
changes of level or spread are too common in their own series to score that way, so `regimes` finds those first.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fq.data.changes.arrays import Floats, rolling_mean, run_around, usual_cycle
from fq.data.changes.regimes import (
    PLATEAU_POINTS,
    SPREAD_SCALE,
    Anomaly,
    are_near,
    find_regimes,
    level_anomaly,
)
from fq.data.figures import DAY

LEAST_POINTS = 12
BLOCKS = 64
SCALES = (1, 4, 16, 64)
ORDINARY = 0.85  # the quantile of the blocks' extremes that a block is measured against
WARM_UP = 0.05  # the share of the series that has too little before it to be new
LEAST_SCORE = 0.25
BESIDE_BEST = 0.45  # of the best score, below which an anomaly is a lesser one
UNMISTAKABLE = 5  # times the ordinary extreme
FAR = 2.5
LEAST_SIGMAS = 4.5
MOST = 4
MOST_UNMISTAKABLE = 8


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
    total, found = scores.mean(axis=0), find_regimes(values, cycle)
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
        if any(are_near(anomaly, other, margin) for other in found):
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
    return level_anomaly(values, cycle, level, *_extent(residual - level, shift, near))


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
