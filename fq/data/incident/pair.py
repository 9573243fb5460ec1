"""A table and its counterpart in the baseline."""

import math
from dataclasses import dataclass

from fq.data.findings import Profile
from fq.data.source import Source

MOST_FINDINGS = 8  # of each sort, for each table
LEAST_ROWS = 5
LEAST_FOLD = 2.5
LEAST_SIGMAS = 4


@dataclass
class Pair:
    now: Source
    then: Source
    profile: Profile
    baseline: Profile

    def __post_init__(self) -> None:
        # How many rows to expect for each of the baseline's: going by their totals, and by their periods.
        self.scales = [self.now.table.rows / self.then.table.rows]
        if (own := self.now.span("true")) and (other := self.then.span("true")) and other[1] > other[0]:
            self.scales.append((own[1] - own[0]) / (other[1] - other[0]))

    def differs(self, count: int, before: int) -> bool:
        """By both measures, and by more than chance."""
        low, high = before * min(self.scales), before * max(self.scales)
        if count > high:
            return count >= LEAST_FOLD * high and count - high >= LEAST_SIGMAS * math.sqrt(
                count + high * max(self.scales)
            )
        return (
            low >= LEAST_FOLD * count and low - count >= LEAST_SIGMAS / 2 * math.sqrt(count + low) and low >= LEAST_ROWS
        )
