"""Small operations on a series."""

import numpy as np
from numpy.typing import NDArray

from fq.data.figures import DAY, MINUTE

Floats = NDArray[np.float64]

LEAST_CYCLES = 3.5
CYCLE_SLOT = 15 * MINUTE
CYCLE_GAIN = 0.8  # a cycle counts if it leaves at most this share of the deviation


def rolling_mean(values: Floats, width: int) -> Floats:
    """Centred, and as long as the values."""
    if width == 1:
        return values
    centre = np.median(values)
    sums = np.concatenate([[0], np.cumsum(values - centre)])
    means: Floats = (sums[width:] - sums[:-width]) / width + centre
    return np.pad(means, (width // 2, (width - 1) // 2), mode="edge")


def best_run(gains: Floats) -> tuple[int, int]:
    """The slice with the greatest sum, with no neutral points at its ends."""
    sums = np.concatenate([[0], np.cumsum(gains)])
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return stop - int(np.argmin(sums[stop::-1])), stop


def run_around(gains: Floats, index: int) -> tuple[int, int]:
    """The slice with the greatest sum among those that hold `index`."""
    back, forth = np.cumsum(gains[index::-1]), np.cumsum(gains[index:])
    return index - int(np.argmax(back)), index + int(np.argmax(forth)) + 1


def usual_cycle(times: Floats, values: Floats) -> Floats | None:
    """The median value at each point's time of day, or of week, if the series follows one."""
    best, error = None, np.mean(np.abs(values - np.median(values)))
    slot = max(float(np.median(np.diff(times))), CYCLE_SLOT)
    for period in (DAY, 7 * DAY):
        if times[-1] - times[0] < LEAST_CYCLES * period or slot > period / 4:
            continue
        slots, expected = times % period // slot, np.empty_like(values)
        for each in np.unique(slots):
            expected[slots == each] = np.median(values[slots == each])
        if (left := np.mean(np.abs(values - expected))) < CYCLE_GAIN * error:
            best, error = expected, left
    return best
