"""Group masked messages into templates, by finding the words that are variables too.

Messages of one length are split, top down, at the position with the fewest different words, until every
position that still differs looks like a variable. Then groups that differ in a single position are joined
if that one is a variable. Nothing is compared pair by pair, so the time grows with the number of masks.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fq.data.logs import words
from fq.data.logs.words import VARIABLE, Slot, slots_of

# How many different names make a position a variable.
ENOUGH_WHERE_EXPECTED = 2
ENOUGH = 4
ENOUGH_WHERE_UNLIKELY = 10
# A word seen once is news where each of the others was seen this often.
FAMILIAR_LINES = 50
MAX_JOINED_SLOTS = 60
MAX_SPLITS = 12
VARIABLE_RUN = re.compile(r"<\*>(?:[ ,:./-]+<\*>)+")

Shape = tuple[str, ...]


@dataclass(slots=True)
class Group:
    shape: Shape  # a word for each slot
    texts: list[str | None]  # each slot's text, where all the masks agree on it
    masks: list[str]
    lines: int

    def add(self, other: "Group") -> None:
        if self.texts != other.texts:
            self.texts = [
                ours if ours == theirs else None for ours, theirs in zip(self.texts, other.texts, strict=True)
            ]
        self.masks += other.masks
        self.lines += other.lines

    def template(self) -> str:
        slots, end = slots_of(self.masks[0])
        texts = (slot.lead + (text or words.blanked(slot.text)) for slot, text in zip(slots, self.texts, strict=True))
        return VARIABLE_RUN.sub(VARIABLE, "".join(texts) + end).strip()


def templates_of(masks: Iterable[tuple[str, int]]) -> dict[str, str]:
    """Each mask's template, given the masks and how many lines each has."""
    by_length: defaultdict[int, dict[Shape, Group]] = defaultdict(dict)
    for mask, lines in masks:
        slots, _ = slots_of(mask)
        group = Group(tuple(slot.word for slot in slots), [slot.text for slot in slots], [mask], lines)
        first = by_length[len(slots)].setdefault(group.shape, group)
        if first is not group:
            first.add(group)
    miner = Miner()
    split = [list(miner.split(list(alike.values()))) for alike in by_length.values()]
    groups = (group for alike in split for group in miner.join(alike))
    return {mask: template for group in groups for template in [group.template()] for mask in group.masks}


class Miner:
    """Works on groups of one length at a time, and remembers the names that it has seen in variables."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def split(self, groups: list[Group], depth: int = 0) -> Iterator[Group]:
        if len(groups) == 1 or depth == MAX_SPLITS:
            yield from groups
            return
        sizes = [len(set(column)) for column in zip(*(group.shape for group in groups), strict=True)]
        differing = [position for position, size in enumerate(sizes) if size > 1]
        merged, others = self._merge(groups, differing)
        if merged:
            yield merged
            parts = [others] if others else []
        else:
            slots, _ = slots_of(groups[0].masks[0])
            position = min(differing, key=lambda each: (words.expects_value(slots, each), sizes[each]))
            parts = _sorted_into(groups, (group.shape[position] for group in groups))
        for part in parts:
            yield from self.split(part, depth + 1)

    def join(self, groups: list[Group]) -> list[Group]:
        length = len(groups[0].shape)
        for position in range(length if length <= MAX_JOINED_SLOTS else 0):
            rests = (group.shape[:position] + group.shape[position + 1 :] for group in groups)
            parts, groups = _sorted_into(groups, rests), []
            for part in parts:
                merged, others = self._merge(part, [position]) if len(part) > 1 else (None, part)
                groups += [merged, *others] if merged else others
        return groups

    def _merge(self, groups: list[Group], differing: list[int]) -> tuple[Group | None, list[Group]]:
        """One group of those whose differing words are all values, if there are several, and the others."""
        shared = sum(word != VARIABLE for position, word in enumerate(groups[0].shape) if position not in differing)
        if shared < len(differing):
            return None, groups
        slots, _ = slots_of(groups[0].masks[0])
        values: dict[int, set[str]] = {}
        for position in differing:
            counts: Counter[str] = Counter()
            for group in groups:
                counts[group.shape[position]] += group.lines
            crowded = shared < 2 * len(differing) - 1 or position - 1 in differing
            values[position] = self._values(counts, slots, position, crowded)
            if not values[position]:
                return None, groups
        members: list[Group] = []
        others: list[Group] = []
        for group in groups:
            (members if all(group.shape[each] in values[each] for each in differing) else others).append(group)
        if len(members) < 2:
            return None, groups
        self.names.update(*values.values())
        merged = max(members, key=lambda group: group.lines)
        for group in members:
            if group is not merged:
                merged.add(group)
        merged.shape = tuple(VARIABLE if each in values else word for each, word in enumerate(merged.shape))
        return merged, others

    def _values(self, counts: Counter[str], slots: list[Slot], position: int, crowded: bool) -> set[str]:
        """Which of the words at one position are values of a variable: none, if it is no variable."""
        expected = words.expects_value(slots, position)
        names = {word for word in counts if word != VARIABLE and not words.tells_event(word)}
        if words.is_key(slots, position) or len(names) + (VARIABLE in counts) < len(counts) * (
            0.3 if expected else 0.5
        ):
            return set()
        enough = ENOUGH_WHERE_UNLIKELY if crowded or position == 0 else ENOUGH
        if expected:
            enough = ENOUGH if crowded else ENOUGH_WHERE_EXPECTED
        if not crowded and (VARIABLE in counts or names <= self.names):
            enough = ENOUGH_WHERE_EXPECTED
        if len(names) + (VARIABLE in counts) < enough:
            return set()
        return set(counts) - _news(counts, expected, self.names)


def _news(counts: Counter[str], expected: bool, known_names: set[str]) -> set[str]:
    """The words in a variable's place that make their lines a different event."""
    rare = {word for word, lines in counts.items() if lines == 1 and word != VARIABLE}
    familiar = sum(lines >= FAMILIAR_LINES for lines in counts.values())
    stands_out = len(rare) <= familiar == len(counts) - len(rare) and not (expected and VARIABLE in counts)
    news = rare - known_names if stands_out else set()
    for word in counts:
        if words.is_alarm(word) or (word.isalpha() and words.is_verb(word, "ed")):
            news.add(word)
        elif words.is_event_word(word) and word not in known_names:
            # Many names, such as `billing` and `upload`, look like events. They do not come just once.
            could_be_name = expected or words.is_verb(word, "ing")
            if not could_be_name or (word in rare and len(rare) * 2 < len(counts)):
                news.add(word)
    return news


def _sorted_into(groups: list[Group], keys: Iterable[object]) -> list[list[Group]]:
    parts = defaultdict(list)
    for key, group in zip(keys, groups, strict=True):
        parts[key].append(group)
    return list(parts.values())
