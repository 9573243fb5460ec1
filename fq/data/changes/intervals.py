"""The stretches of a series that are best explained by a rate or a mean of their own: a scan statistic.

A stretch's evidence is its log likelihood ratio, divided by how much more the rest of the series varies than chance
would have it. So a message that always comes in bursts needs a far larger burst than a regular one.
"""

from dataclasses import dataclass

import numpy as np

from fq.data.changes.arrays import Floats, best_run

LEAST_EVIDENCE = 14.0
MOST = 3
LEAST_BLOCKS = 10


@dataclass
class Interval:
    """The buckets from `start` up to `stop`, with the mean inside and outside them."""

    start: int
    stop: int
    inside: float
    outside: float
    evidence: float

    @property
    def rose(self) -> bool:
        return self.inside > self.outside

    def as_early_rise(self, size: int) -> "Interval":
        """Trouble that is there at first and soon ends is the change, and not the calm after it."""
        if self.rose or self.stop < size or self.start > size / 2:
            return self
        return Interval(0, self.start, self.outside, self.inside, self.evidence)

    def overlaps(self, other: "Interval") -> bool:
        return self.start < other.stop and other.start < self.stop


class Counts:
    """Poisson counts."""

    def guesses(self, mean: float) -> list[float]:
        return [mean * factor for factor in (2, 6, 40, 0.3, 0.02)]

    def gains(self, sums: Floats, weights: Floats, inside: float, outside: float) -> Floats:
        floor = max(inside, outside, 1e-9) * 1e-6
        gains: Floats = sums * np.log(max(inside, floor) / max(outside, floor)) - weights * (inside - outside)
        return gains

    def variance(self, mean: float) -> float:
        return mean


class Means:
    """Values with a standard deviation of 1."""

    def guesses(self, mean: float) -> list[float]:
        return [mean + step for step in (0.2, 1, 4, -0.2, -1, -4)]

    def gains(self, sums: Floats, weights: Floats, inside: float, outside: float) -> Floats:
        return (inside - outside) * (sums - weights * (inside + outside) / 2)

    def variance(self, mean: float) -> float:
        return 1


def find_intervals(
    sums: Floats, weights: Floats, model: Counts | Means, least: float = LEAST_EVIDENCE
) -> list[Interval]:
    """Each bucket has the sum of its values and their number; for counts, its weight is its length."""
    found: list[Interval] = []
    rest = weights.copy()
    while len(found) < MOST:
        best = _best(np.where(rest > 0, sums, 0), rest, model)
        if not best or best.evidence < least:
            break
        if any(map(best.overlaps, found)):
            break
        found.append(best)
        rest[best.start : best.stop] = 0
    for interval in found:
        length = weights[interval.start : interval.stop].sum()
        interval.evidence /= _dispersion(sums[rest > 0], rest[rest > 0], length, model)
    return [interval for interval in found if interval.evidence >= least]


def _best(sums: Floats, weights: Floats, model: Counts | Means) -> Interval | None:
    total, size = float(sums.sum()), float(weights.sum())
    if not size:
        return None
    best, mean = None, total / size
    for inside in model.guesses(mean):
        outside = mean
        for _ in range(3):
            start, stop = best_run(model.gains(sums, weights, inside, outside))
            part, length = float(sums[start:stop].sum()), float(weights[start:stop].sum())
            if not 0 < length < size:
                break
            inside, outside = part / length, (total - part) / (size - length)
            sides = ((inside, np.array(length)), (outside, np.array(size - length)))
            evidence = sum(float(model.gains(level * weight, weight, level, mean)) for level, weight in sides)
            if not best or evidence > best.evidence:
                best = Interval(start, stop, inside, outside, evidence)
    return best and _as_change(best, weights, model)


def _as_change(found: Interval, weights: Floats, model: Counts | Means) -> Interval:
    """Where a series has one level and then another, the change is the second, unless the first is brief."""
    total = weights.sum()
    before, length = weights[: found.start].sum(), weights[found.start : found.stop].sum()
    after = total - before - length
    # A sparse message may take a while to first appear.
    is_first = before <= 0.03 * length or (isinstance(model, Counts) and found.rose and found.inside * before < 5)
    if is_first and length >= 0.15 * total and after > before:
        return Interval(found.stop, len(weights), found.outside, found.inside, found.evidence)
    return found


def _dispersion(sums: Floats, weights: Floats, length: float, model: Counts | Means) -> float:
    """How much neighbouring blocks of about this length differ, as a multiple of what chance gives."""
    total = weights.sum()
    variance = model.variance(float(sums.sum() / total)) if total else 0
    if not variance:
        return 1
    blocks = (np.cumsum(weights) - weights) // min(length, total / LEAST_BLOCKS)
    firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
    if len(firsts) < 3:
        return 1
    sizes = np.add.reduceat(weights, firsts)
    means = np.add.reduceat(sums, firsts) / sizes
    ratio = float(np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))) / variance
    return max(ratio, 1)


def recurs_daily(interval: Interval, found: list[Interval], day: float) -> bool:
    """Whether another of the stretches starts at the same time of day. `day` is in buckets."""
    slack = max(day / 48, (interval.stop - interval.start) / 4)
    apart = [abs(other.start - interval.start) for other in found if other.rose == interval.rose]
    return day >= 8 and any(gap > day / 2 and min(gap % day, -gap % day) <= slack for gap in apart)
