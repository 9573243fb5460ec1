"""Whether rows come steadily or in bursts. Where bursts and pauses are the habit, one more is no news."""

from dataclasses import replace

import numpy as np

from fq.data.changes.arrays import Floats
from fq.data.changes.intervals import Interval

MOST_BLOCKS = 40
LEAST_ROWS = 30
BLOCK_ROWS = 4  # on average, so that chance leaves next to no block empty
MOST_EMPTY = 0.25
LONGER_PAUSE = 3  # times any other, for a pause to be unusual
HABITUAL_BURSTS = 4
LARGER_BURST = 4  # times any other, for a burst to be unusual


def is_bursty(counts: Floats, least_bursts: int = 1) -> bool:
    """Whether many stretches are all but empty, with at least so many busy ones between them."""
    if counts.sum() < LEAST_ROWS:
        return False
    blocks = min(MOST_BLOCKS, len(counts), int(counts.sum() // BLOCK_ROWS))
    means = np.array([block.mean() for block in np.array_split(counts, blocks)])
    bursts = np.sum(np.diff((means > counts.mean()).astype(int), prepend=0) > 0)
    return bool(np.mean(means < counts.mean() / 20) > MOST_EMPTY and bursts >= least_bursts)


def is_usual_burst(counts: Floats, rise: Interval) -> bool:
    """Whether bursts like it come all through the log, with or without a trickle between them."""
    length, own = rise.stop - rise.start, counts[rise.start : rise.stop].sum()
    others = np.delete(counts, slice(rise.start, rise.stop))
    if is_bursty(others, HABITUAL_BURSTS) and own < 2 * others.sum():
        return True
    if len(others) < HABITUAL_BURSTS * length:
        return False
    sums = np.convolve(others, np.ones(length), "valid")
    trickle = np.median(sums)
    is_burst = sums >= max(4 * trickle + BLOCK_ROWS, own / (2 * LARGER_BURST))
    starts = np.flatnonzero(np.diff(is_burst.astype(int), prepend=0) > 0)
    is_habit = len(starts) >= HABITUAL_BURSTS and np.ptp([*starts, rise.start]) >= len(counts) / 2
    return bool(is_habit and own < LARGER_BURST * sums.max())


def without_stray_burst(counts: Floats, rise: Interval) -> Interval:
    """One of the usual bursts, just before an unbroken rise, is not its start."""
    busy = rise.start + np.flatnonzero(counts[rise.start : rise.stop])
    breaks = np.flatnonzero((np.diff(busy) - 1) * rise.inside >= LEAST_ROWS)
    if len(breaks) != 1:
        return rise
    start = int(busy[breaks[0] + 1])
    earlier, stray, rest = (part.sum() for part in np.split(counts[: rise.stop], [rise.start, start]))
    if stray > min(earlier, rest / LARGER_BURST):
        return rise
    return replace(rise, start=start, inside=float(rest / (rise.stop - start)))


def is_usual_pause(counts: Floats, fall: Interval) -> bool:
    """Whether the rows came in bursts just before it, and paused for nearly as long at another time."""
    length = fall.stop - fall.start
    if not is_bursty(counts[max(0, fall.start - length) : fall.start]):
        return False
    sides = (counts[: fall.start], counts[fall.stop :])
    pauses = [np.diff(np.flatnonzero(side), prepend=0, append=len(side)).max() for side in sides]
    return bool(max(pauses) * LONGER_PAUSE > length)
