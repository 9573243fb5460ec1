"""Figures in columns that are lined up with spaces, as vmstat prints them."""

import csv
import re
from pathlib import Path

_CELL = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\S*|\S+")
_FIGURE = re.compile(r"-?\d[\d.:TZ +-]*")
_BANNER = re.compile(r"--\w+--")


def has_banner(sample: str) -> bool:
    """Whether the figures stand under a line such as `---memory--- ---swap--` and a line of names."""
    lines = sample.split("\n", 20)[:20]
    top = next((index for index, line in enumerate(lines[:-2]) if _BANNER.search(line)), None)
    if top is None:
        return False
    names, cells = (_CELL.findall(line) for line in lines[top + 1 : top + 3])
    return len(names) == len(cells) > 2 and all(map(_FIGURE.fullmatch, cells))


def save_as_csv(path: Path, target: Path) -> None:
    """Line for line. A banner stays one cell, which is left out as a heading."""
    with path.open(encoding="utf-8") as lines, target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_cells, lines))


def _cells(line: str) -> list[str]:
    # Under its own name, vmstat's idle time would pass for a key.
    return [line.strip()] if _BANNER.search(line) else _CELL.findall(line.replace(" sy id ", " sy idle "))
