"""Long, clean stretches of a sampled series: a level or a spread of their own, a drift, or one value repeated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fq.data.changes.arrays import Floats, rolling_mean, run_around
from fq.data.changes.intervals import Means, find_intervals

Shape = Literal["spike", "level shift", "drift", "spread", "stuck value", "missed cycle"]
SPREAD_SCALE = 16  # a spread needs this many points
SPREAD_TIMES = 2.5
SPIKE_POINTS = 3
PLATEAU_POINTS = 8
CALM_SHARES = (0.15, 0.05)  # of a series, at its start, that may show its usual level
DRIFT_SIGMAS = 15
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


def level_anomaly(values: Floats, cycle: Floats | None, level: float, start: int, stop: int) -> Anomaly:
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


def find_regimes(values: Floats, cycle: Floats | None) -> list[Anomaly]:
    found = _stuck(values)
    # An erratic stretch holds short levels, and a higher level is often more erratic: the far longer one tells it.
    steps = sorted(_steps(values, cycle), key=lambda step: (step.start - step.stop) / (1 + (step.shape == "spread")))
    drifts = [drift for share in CALM_SHARES if cycle is None for drift in _drift(values, share)]
    for regime in (*drifts, *steps):
        # What climbs until it is full is stuck only from then on.
        rivals = [other for other in found if (regime.shape, other.shape) != ("drift", "stuck value")]
        if not any(are_near(regime, other, SPIKE_POINTS) for other in rivals):
            found.append(regime)
    return found


def _drift(values: Floats, calm_share: float) -> Iterator[Anomaly]:
    """A steady series that begins to climb or sink, as with a leak. Its `value` is the furthest that it gets."""
    calm = values[: int(len(values) * calm_share)]
    if len(calm) < PLATEAU_POINTS:
        return
    usual, noise = float(np.median(calm)), float(np.std(calm))
    smooth = rolling_mean(values, PLATEAU_POINTS) - usual
    peak = int(np.argmax(np.abs(smooth)))
    if abs(smooth[peak]) <= DRIFT_SIGMAS * noise:
        return
    toward = (values - usual) * np.sign(smooth[peak])
    start, stop = run_around(toward - max(2 * noise, abs(smooth[peak]) / 1000), peak)
    peak = start + int(np.argmax(toward[start:stop]))
    # A leak ends at once, if at all. What falls as slowly as it rose is a wave.
    climb, after = values[start : peak + 1], toward[peak + 1 : stop]
    lingering = np.sum((after > toward[peak] / 2) & (after < toward[peak]))
    if start < len(calm) or len(climb) < max(PLATEAU_POINTS, 3 * lingering) or not np.ptp(climb):
        return
    calm_slope, slope = (abs(np.polyfit(np.arange(len(part)), part, 1)[0]) for part in (calm, climb))
    if calm_slope > slope / 3:
        return  # a trend from the start
    if abs(np.corrcoef(np.arange(len(climb)), climb)[0, 1]) >= 0.9 and np.ptp(climb) >= toward[peak] / 2:
        yield Anomaly("drift", start, stop, usual, float(values[peak]))


def _steps(values: Floats, cycle: Floats | None) -> Iterator[Anomaly]:
    """Stretches with a level or a spread of their own, in a series that is otherwise steady."""
    residual = values if cycle is None else values - cycle
    steps = np.abs(np.diff(residual, prepend=residual[1]))
    for start, stop, rest in _clean_stretches(residual, min(PLATEAU_POINTS, 2 + len(values) // 20), 3):
        yield level_anomaly(values, cycle, float(np.median(residual[rest])), start, stop)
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


def _stuck(values: Floats) -> list[Anomaly]:
    """One value repeated, in a series that otherwise moves."""
    edges = np.concatenate([[0], np.flatnonzero(np.diff(values)) + 1, [len(values)]])
    lengths = np.diff(edges)
    if len(lengths) < STUCK_POINTS:
        return []
    found = []
    for run in np.flatnonzero(lengths >= max(STUCK_POINTS, STUCK_TIMES * np.sort(lengths)[-3])):
        start, stop = int(edges[run]), int(edges[run + 1])
        # A return to the value that it mostly had, such as no errors, is a recovery.
        if start and np.mean(values[:start] == values[start]) < 0.25:
            usual, is_brief = float(np.median(values[:start])), bool(lengths[run] < len(values) * STUCK_SHARE)
            found.append(Anomaly("stuck value", start, stop, usual, float(values[start]), is_lesser=is_brief))
    return found


def are_near(one: Anomaly, other: Anomaly, margin: int) -> bool:
    return one.start < other.stop + margin and other.start < one.stop + margin
