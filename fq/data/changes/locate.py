"""Where a change lies: the endpoint, host or word that its rows share and other rows do not."""

from collections import Counter
from dataclasses import dataclass

from fq.core.text import one_line
from fq.data.changes.fields import TableField
from fq.data.figures import share
from fq.data.source import Source
from fq.data.table import literal

SAMPLE_ROWS = 1000
LEAST_ROWS = 5
LEAST_SHARE = 0.7
LEAST_LEAD = 0.25  # over its share of the other rows
MOST_PLACES = 2


@dataclass
class Location:
    words: str  # "host is web-3"
    where: str
    sentence: str


def locate(
    source: Source, categories: list[TableField], affected: str, others: str, *, by_words: bool
) -> list[Location]:
    """Samples suggest the places, and their shares are then counted over all rows."""
    selected = [category.sql for category in categories] + ([f"left({source.message}, 300)"] if by_words else [])
    if not selected:
        return []
    inside, outside = (_shares(source, selected, where, by_words) for where in (affected, others))
    leading = [key for key, part in inside.items() if part >= LEAST_SHARE and part - outside[key] >= LEAST_LEAD]
    places: list[Location] = []
    for index, value in sorted(leading, key=lambda key: (key[0], outside[key]))[:MOST_PLACES] if outside else []:
        if index < len(categories):
            words, where = f"{categories[index].name} is {shown(value)}", categories[index].equals(value)
        elif not places:
            words, where = f"the message has {shown(value)}", f"contains({source.message}, {literal(value)})"
        else:
            break
        [counts] = source.fetch(
            f"SELECT count(*) FILTER (({affected}) AND {where}), count(*) FILTER ({affected}), "
            f"count(*) FILTER (({others}) AND {where}), count(*) FILTER ({others}) FROM {source.name}"
        )
        sentence = f"In {share(*counts[:2])} of these {source.noun}s {words}, against {share(*counts[2:])} otherwise."
        places.append(Location(words, where, sentence))
    return places


def shown(value: str, width: int = 80) -> str:
    return one_line(value.replace("<*>", "…"), width)


def _shares(source: Source, selected: list[str], where: str, by_words: bool) -> Counter[tuple[int, str]]:
    step = source.count(where) // SAMPLE_ROWS + 1
    rows = source.fetch(f"SELECT {', '.join(selected)} FROM {source.name} WHERE ({where}) AND hash(rowid) % {step} = 0")
    shares: Counter[tuple[int, str]] = Counter()
    for row in rows if len(rows) >= LEAST_ROWS else []:
        for index, cell in enumerate(row):
            values = set(cell.split()) if cell and by_words and index == len(row) - 1 else {cell} - {None}
            shares.update({(index, value): 1 / len(rows) for value in values})
    return shares
