"""A narrow copy of a layout's pattern, made to fit the lines that this file really has.

A layout's pattern allows for many spellings, which makes capturing its groups ten times slower than only finding
its end. So the narrow copy does the capturing, on each line whose header it fits. Without it, a million lines take
over twice as long to load.
"""

import re
from collections import Counter
from collections.abc import Sequence

from fq.data.logs.layout import GROUP_NAME, LineLayout, unnamed
from fq.data.table import literal, quote

FEW = 8
JUDGED_LINES = 2000
# RE2 captures up to this many groups in one pass, three times faster than it does more.
QUICK_GROUPS = 4
_RUNS = {"0": "[0-9]+", "a": "[A-Za-z]+", " ": " +"}


def parts_of(layout: LineLayout, sample: Sequence[str], lines: str) -> str:
    """SQL that adds `part` to a relation of `raw` lines."""
    narrow, constants = ("", {}) if layout.parts else tightened(layout.pattern, sample)
    if not (captured := [name for name in GROUP_NAME.findall(narrow) if name not in constants]):
        return f"SELECT *, {layout.parts_sql()} AS part FROM {lines}"
    values, searches = {name: literal(text) for name, text in constants.items()}, []
    for first in range(0, len(captured), QUICK_GROUPS):
        names = captured[first : first + QUICK_GROUPS]
        searches.append(f"regexp_extract(head, {literal(f'^{unnamed(narrow, but=names)}$')}, {names}) AS quick{first}")
        values |= {name: f"quick{first}.{quote(name)}" for name in names}
    fields = (f"{quote(name)} := {values.get(name, literal(''))}" for name in GROUP_NAME.findall(layout.pattern))
    heads = f"SELECT *, regexp_extract(raw, {literal(f'^(?:{unnamed(layout.pattern)})')}) AS head FROM {lines}"
    quick = f"struct_pack(head := head, {', '.join(fields)})"
    part = f"CASE WHEN {values[captured[0]]} <> '' THEN {quick} WHEN head <> '' THEN {layout.parts_sql()} END"
    return f"SELECT *, {part} AS part FROM (SELECT *, {', '.join(searches)} FROM ({heads}))"


def tightened(pattern: str, sample: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The copy, and the text of each group in it that can hold only one.

    It is empty unless it captures what the pattern does on every line of the sample that it would be used for.
    """
    wide = re.compile(pattern, re.ASCII)
    matches = [match for line in sample[:: len(sample) // JUDGED_LINES + 1] if (match := wide.match(line[:1000]))]
    orders = [tuple(name for name, text in match.groupdict().items() if text) for match in matches]
    if not (names := next((order for order, _ in Counter(orders).most_common(1)), ())):
        return "", {}
    pieces: list[set[str]] = [set() for _ in range(2 * len(names) + 1)]
    for match in (match for match, order in zip(matches, orders, strict=True) if order == names):
        edges = [0, *(edge for name in names for edge in match.span(name)), match.end()]
        for piece, start, end in zip(pieces, edges, edges[1:], strict=False):
            piece.add(match.string[start:end])
    narrow = "".join(
        f"(?P<{names[at // 2]}>{_covering(piece)})" if at % 2 else f"(?:{_covering(piece)})"
        for at, piece in enumerate(pieces)
    )
    compiled = re.compile(narrow, re.ASCII)
    used = [(match, found) for match in matches if (found := compiled.fullmatch(match[0]))]
    unused = dict.fromkeys(wide.groupindex, "")
    agree = all(unused | found.groupdict() == match.groupdict("") for match, found in used)
    fixed = zip(names, pieces[1::2], strict=True)
    constants = {name: min(texts) for name, texts in fixed if _covering(texts) == _escaped(min(texts))}
    return (narrow, constants) if agree and len(used) * 2 > len(matches) else ("", {})


def _covering(texts: set[str]) -> str:
    """A pattern for these texts: themselves if they are few words, else their shapes, else their characters."""
    if len(texts) <= FEW and not re.search(r"\d", "".join(texts)):
        return "|".join(_escaped(text) for text in sorted(texts, key=lambda text: (-len(text), text)))
    shapes = {re.sub(" +", " ", re.sub("[0-9]+", "0", re.sub("[A-Za-z]+", "a", text))) for text in texts}
    if len(shapes) <= 2:
        return "|".join(
            "".join(_RUNS.get(c) or _escaped(c) for c in shape) for shape in sorted(shapes, key=len, reverse=True)
        )
    ranges = {"0": "0-9", "a": "A-Za-z"}
    return f"[{''.join(ranges.get(c) or _escaped(c) for c in sorted({*''.join(shapes)}))}]*"


def _escaped(text: str) -> str:
    """In a form that Python and DuckDB both read."""
    return "".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in text)
