"""What a file whose zone is known shows about the zone of another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import StatisticsError, correlation

# In minutes east of UTC: the whole hours, and the other offsets that places really have.
OFFSETS = [*range(-720, 841, 60), -570, -210, -150, 210, 270, 330, 345, 390, 570, 630]
SAME_ERRORS = "its errors then fall on the same seconds as those of"
SAME_END_SECONDS = 120
DAY = 86400


@dataclass(frozen=True)
class Activity:
    """When a source was written to, in seconds since 1970."""

    name: str
    start: int
    end: int
    trouble: frozenset[int]  # the seconds that have an error
    counts: Mapping[int, int]  # rows by minute

    @cached_property
    def changes(self) -> dict[int, int]:
        """By minute, how the count differs from the minute before. That leaves out the daily cycle."""
        return {minute: n - self.counts[minute - 1] for minute, n in self.counts.items() if minute - 1 in self.counts}


def gap(own: Activity, other: Activity, offset: int) -> int:
    """Seconds between two spans, once `own` is moved to UTC. Where they overlap it is negative, by as much."""
    return max(own.start - offset * 60, other.start) - min(own.end - offset * 60, other.end)


def shown_offset(own: Activity, known: Sequence[Activity], likely: set[int]) -> tuple[int, str] | None:
    """The offset of `own` that the strongest evidence gives, and that evidence. Some file states each `likely` one."""
    for test, reason in (
        (by_errors, SAME_ERRORS),
        (_by_traffic, "its lines then rise and fall, minute by minute, with those of"),
        (_by_ends, "it then starts and ends with"),
        (_by_overlap, "only then does it cover the same time as"),
    ):
        found = {offset: other for other in reversed(known) if (offset := test(own, other, likely)) is not None}
        if len(found) == 1:
            [(offset, other)] = found.items()
            return offset, f"{reason} {other.name}"
    return None


def by_errors(own: Activity, other: Activity, likely: set[int]) -> int | None:
    # Errors that come like clockwork match at many offsets, and best where the files overlap most.
    if len(own.trouble) >= 10 and len({b - a for a, b in pairwise(sorted(own.trouble))}) <= 2:
        return None
    near = {second + slack for second in other.trouble for slack in (-1, 0, 1)}
    hits = {offset: sum(second - offset * 60 in near for second in own.trouble) for offset in {*OFFSETS, *likely}}
    best, second = sorted(hits, key=lambda offset: -hits[offset])[:2]
    is_most = hits[best] * 2 >= min(len(own.trouble), len(other.trouble))
    return best if is_most and hits[best] >= max(2 * hits[second] + 1, 1 if best in likely else 5) else None


def _by_traffic(own: Activity, other: Activity, likely: set[int]) -> int | None:
    alike = []
    for offset in {*OFFSETS, *likely}:
        pairs = [(n, other.changes[at - offset]) for at, n in own.changes.items() if at - offset in other.changes]
        try:
            if len(pairs) >= 50 and correlation(*zip(*pairs, strict=True)) > 0.7:
                alike.append(offset)
        except StatisticsError:  # a steady rate shows nothing
            continue
    return alike[0] if len(alike) == 1 else None


def _by_ends(own: Activity, other: Activity, likely: set[int]) -> int | None:
    slack = min(SAME_END_SECONDS, (own.end - own.start) // 10)
    # Files that are cut at local midnight start and end together in any zones.
    if slack < 30 or (own.start % DAY <= slack and own.end - own.start > DAY - 3600):
        return None
    fitting = (
        offset
        for offset in {*OFFSETS, *likely}
        if max(abs(own.start - offset * 60 - other.start), abs(own.end - offset * 60 - other.end)) <= slack
    )
    return next(fitting, None)


def _by_overlap(own: Activity, other: Activity, likely: set[int]) -> int | None:
    def covers(offset: int) -> bool:
        return -gap(own, other, offset) >= min(own.end - own.start, other.end - other.start) * 0.8

    fitting = list(filter(covers, likely))
    # A zone that no file names is unlikely, but cannot be ruled out where hours to spare would hide it.
    return fitting[0] if len(fitting) == 1 and not (covers(fitting[0] - 120) or covers(fitting[0] + 120)) else None
