"""Comparing and merging lines, in close to linear time however large the file."""

import bisect
import difflib
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fq.core.encoding import printable, text_of

_CONTEXT = 3
_SMALL_GAP = 40_000  # Line pairs. difflib is quadratic or worse, so it gets only gaps this small.
_MAX_DEPTH = 8


class Hunk(NamedTuple):
    """Old lines [start, end) became new lines [new_start, new_end)."""

    start: int
    end: int
    new_start: int
    new_end: int


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike str.splitlines, a form feed or U+2028 ends none."""
    return io.StringIO(text, newline="\n").readlines()


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """Patience diff: lines that occur once on both sides anchor the comparison."""
    return list(_compare(old, new, Hunk(0, len(old), 0, len(new)), 0))


def _compare(old: Sequence[str], new: Sequence[str], gap: Hunk, depth: int) -> Iterator[Hunk]:
    a, a_end, b, b_end = gap
    while a < a_end and b < b_end and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    if a == a_end and b == b_end:
        return
    left, right = old[a:a_end], new[b:b_end]
    if depth < _MAX_DEPTH and (anchors := _anchors(left, right)):
        i, j = a, b
        for x, y in [*anchors, (len(left), len(right))]:
            if (i, j) != (a + x, b + y):
                yield from _compare(old, new, Hunk(i, a + x, j, b + y), depth + 1)
            i, j = a + x + 1, b + y + 1
    elif len(left) * len(right) <= _SMALL_GAP:
        for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, left, right).get_opcodes():
            if tag != "equal":
                yield Hunk(a + i, a + i_end, b + j, b + j_end)
    elif len(left) == len(right):
        yield from _line_by_line(left, right, a, b)
    else:
        yield Hunk(a, a_end, b, b_end)


def _line_by_line(left: Sequence[str], right: Sequence[str], a: int, b: int) -> Iterator[Hunk]:
    start = 0
    for i in range(len(left) + 1):
        if i == len(left) or left[i] == right[i]:
            if start < i:
                yield Hunk(a + start, a + i, b + start, b + i)
            start = i + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest in-order series of positions of lines that are unique on both sides."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 and in_old.get(line) == 1}
    tails: list[int] = []
    ranked = []
    for i, line in enumerate(old):
        if (j := places.get(line)) is not None:
            rank = bisect.bisect(tails, j)
            tails[rank : rank + 1] = [j]
            ranked.append((rank, i, j))
    series: list[tuple[int, int]] = []
    for rank, i, j in reversed(ranked):
        if rank == len(tails) - 1 - len(series):
            series.append((i, j))
    return series[::-1]


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' changes to `base`, or None if they touch the same lines."""
    lines = split_lines(base)
    edits = {
        (hunk.start, hunk.end, "".join(side[hunk.new_start : hunk.new_end]))
        for side in (split_lines(ours), split_lines(theirs))
        for hunk in hunks(lines, side)
    }
    parts: list[str] = []
    position, previous = 0, None
    for start, end, text in sorted(edits):
        if start < position or (start, end) == previous:
            return None
        parts += [*lines[position:start], text]
        position, previous = end, (start, end)
    parts = [part for part in (*parts, *lines[position:]) if part]
    # A last line with no ending cannot be followed by what the other side appended.
    return "".join(parts) if all(part.endswith("\n") for part in parts[:-1]) else None


def unified(label: str, before: bytes | None, after: bytes | None) -> str:
    """A unified diff of one file; None stands for no file."""
    if before == after:
        return ""
    old_name = "/dev/null" if before is None else f"a/{label}"
    new_name = "/dev/null" if after is None else f"b/{label}"
    old_text, new_text = text_of(before or b""), text_of(after or b"")
    if old_text is None or new_text is None:
        return printable(f"Binary files {old_name} and {new_name} differ\n")
    old, new = split_lines(old_text), split_lines(new_text)
    rows = [f"--- {old_name}\n", f"+++ {new_name}\n"]
    for group in _nearby(hunks(old, new)):
        rows += _rows(old, new, group)
    ended = (row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)
    return printable("".join(ended))


def _nearby(changes: list[Hunk]) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    for hunk in changes:
        if not groups or hunk.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    return groups


def _rows(old: list[str], new: list[str], group: list[Hunk]) -> Iterator[str]:
    first, last = group[0], group[-1]
    lead, trail = min(_CONTEXT, first.start), min(_CONTEXT, len(old) - last.end)
    position = first.start - lead
    yield f"@@ -{_span(position, last.end + trail)} +{_span(first.new_start - lead, last.new_end + trail)} @@\n"
    for hunk in group:
        yield from (f" {line}" for line in old[position : hunk.start])
        yield from (f"-{line}" for line in old[hunk.start : hunk.end])
        yield from (f"+{line}" for line in new[hunk.new_start : hunk.new_end])
        position = hunk.end
    yield from (f" {line}" for line in old[position : position + trail])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
