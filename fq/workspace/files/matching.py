"""Replacing the text that a model quotes, which never has the file's line endings and often not its tabs."""

import bisect
import difflib
import heapq
import re
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn

from fq.core.encoding import printable
from fq.core.errors import FqError
from fq.workspace.files.linediff import hunks, split_lines
from fq.workspace.files.loose_quotes import exact_edit
from fq.workspace.files.near_misses import difference, look

_TAB_WIDTHS = (4, 2, 8, 3)
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
_WORD = re.compile(r"\w+")
_LINE_NUMBER = re.compile(r"\s*\d+\t")
_SHOWN_LINES = 30
_SHOWN_WIDTH = 300


def replace(text: str, old: str, new: str, *, every: bool) -> str:
    if not old:
        return _appended(text, new)
    if old == new:
        raise FqError("`old` and `new` are the same. To add a line, give it as `new`, with an empty `old`.")
    if "\r" in old and old in text:  # Quoted with its endings: the endings are what is being edited.
        _check_unique(text, old, every)
        return text.replace(old, new)
    ending = usual_ending(text)
    plain, old, new = to_lf(text, ending), to_lf(old), to_lf(new)
    if old not in plain:
        old, new = _with_tabs(plain, old, new) or exact_edit(plain, old, new) or _not_found(plain, old, new)
    _check_unique(plain, old, every)
    if "\r\n" not in text:
        return plain.replace(old, new).replace("\n", ending)
    # Where each CRLF lies in `plain`, to map a position there back to `text`.
    shortened = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
    parts, position = [], 0
    for match in re.finditer(re.escape(old), plain):
        start, end = (index + bisect.bisect_left(shortened, index) for index in match.span())
        parts += [text[position:start], with_endings(new, text[start:end], _ending_at(text, start, ending))]
        position = end
    return "".join(parts) + text[position:]


def _appended(text: str, new: str) -> str:
    if not new:
        raise FqError("`old` and `new` are both empty. Quote the text to replace.")
    ending = usual_ending(text)
    start = ending if text and not text.endswith(ending) else ""
    return text + start + (to_lf(new).removesuffix("\n") + "\n").replace("\n", ending)


def usual_ending(text: str) -> str:
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def to_lf(text: str, ending: str = "\n") -> str:
    return text.replace("\r" if ending == "\r" else "\r\n", "\n")


def with_endings(new: str, original: str, ending: str) -> str:
    """`new`, where lines that were in `original` keep their own ending and the others get `ending`."""
    if original.count("\r\n") == (original.count("\n") if ending == "\r\n" else 0):
        return new.replace("\n", ending)
    kept, lines = split_lines(original), split_lines(new)
    parts, position = [], 0
    for hunk in hunks([to_lf(line) for line in kept], lines):
        parts += kept[position : hunk.start]
        replaced = kept[hunk.start : hunk.end]
        for index, line in enumerate(lines[hunk.new_start : hunk.new_end]):
            own = _ending_at(replaced[index], 0, ending) if index < len(replaced) else ending
            parts.append(line.replace("\n", own))
        position = hunk.end
    return "".join(parts + kept[position:])


def _ending_at(text: str, position: int, default: str) -> str:
    end = text.find("\n", position)
    if end < 0:
        return default
    return "\r\n" if text[end - 1 : end + 1] == "\r\n" else "\n"


def _check_unique(text: str, old: str, every: bool) -> None:
    starts = [text.find(old)]
    while len(starts) < 6 and (start := text.find(old, starts[-1] + 1)) >= 0:
        starts.append(start)
    if len(starts) > 1 and not every:
        lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:5])
        raise FqError(
            f"`old` matches more than once (lines {lines}{', ...' if len(starts) > 5 else ''}). "
            "Add the lines around the one you mean, or set every to replace all."
        )


def _with_tabs(text: str, old: str, new: str) -> tuple[str, str] | None:
    """The edit with its indentation turned into tabs, if that is how the file has it."""
    for width in _TAB_WIDTHS:
        tabbed = _tabbed(old, width)
        # With too wide a tab, an indented first line would match the tail of a deeper indent.
        if (f"\n{tabbed}" if tabbed[0] == "\t" else tabbed) in f"\n{text}":
            return tabbed, _tabbed(new, width)
    return None


def _not_found(text: str, old: str, new: str) -> NoReturn:
    done = " `new` is already there, so this edit may be done." if len(new) > 20 and new in text else ""
    raise FqError(printable(f"`old` was not found.{done} {_nearest(text.split(chr(10)), old)}"))


def _tabbed(text: str, width: int) -> str:
    return _INDENT.sub(lambda indent: indent[0].replace(" " * width, "\t"), text)


def _nearest(lines: Sequence[str], old: str) -> str:
    wanted = old.strip("\n").split("\n")
    if all(_LINE_NUMBER.match(line) for line in wanted):
        return "Leave out the line numbers that read_file puts before each line."
    alike = (index for index, line in enumerate(lines) if look(wanted[0]) in look(line))
    start = next(alike, None) if len(wanted) == 1 else None
    if start is None:
        start = _start_by_lines(lines, wanted)
    if start is None:
        start = _start_by_words(lines, wanted)
    if start is None:
        return "Nothing in the file is like it. Read the file again, and check the path."
    found = lines[start : start + len(wanted)]
    same = [real == given for real, given in zip(found, wanted, strict=False)] or [False]
    same[0] = same[0] or (len(same) > 1 and found[0].endswith(wanted[0]))
    differs = same.index(False) if False in same else 0
    first = max(0, differs - _SHOWN_LINES // 2)
    shown = enumerate(found[first : first + _SHOWN_LINES], start + first + 1)
    real, given = [*found, ""][differs], wanted[differs]
    # The quoted text may begin in the middle of a line.
    shared = difflib.SequenceMatcher(None, look(real[:_SHOWN_WIDTH]), look(given[:_SHOWN_WIDTH]), False)
    block = shared.get_matching_blocks()[0]
    skipped = max(block.a - block.b, 0) if differs == 0 and given[:1].strip() else 0
    how = f"at line {start + differs + 1}"
    if real[skipped:] != given:
        how += f": {difference(real[skipped:], given)}"
    rows = "\n".join(f"{number}\t{line[:_SHOWN_WIDTH]}" for number, line in shown)
    return f"The nearest text differs {how}. Copy it exactly:\n{rows}"


def _start_by_lines(lines: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The start that most of the wanted lines agree on; a rare line counts for more."""
    offsets = {line.strip(): index for index, line in enumerate(wanted) if _WORD.search(line)}
    hits = [(index, key) for index, line in enumerate(lines) if (key := line.strip()) in offsets]
    frequency = Counter(key for _, key in hits)
    votes: dict[int, float] = {}
    for index, key in hits:
        start = max(0, index - offsets[key])
        votes[start] = votes.get(start, 0) + 1 + 1 / frequency[key]
    return max(votes, key=votes.__getitem__, default=None)


def _start_by_words(lines: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The start that puts the longest wanted line on the line most like it."""
    longest = max(wanted, key=lambda line: len(line.strip()))
    probe = longest.strip()[:_SHOWN_WIDTH]
    words = set(_WORD.findall(probe))
    shared = [len(words.intersection(_WORD.findall(line[:_SHOWN_WIDTH]))) for line in lines]
    likeness = {
        index: difflib.SequenceMatcher(None, lines[index].strip()[:_SHOWN_WIDTH], probe, False).ratio()
        for index in heapq.nlargest(20, range(len(lines)), key=shared.__getitem__)
    }
    best = max(likeness, key=likeness.__getitem__)
    return max(0, best - wanted.index(longest)) if likeness[best] >= 0.5 else None
