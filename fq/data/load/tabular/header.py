"""Find where a table starts among the first rows of a sheet or delimited file, and name its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, zip_longest

from fq.core.errors import UsageError
from fq.data.load.reading import Kind, kind_of

HEAD_ROWS = 200
MAX_HEADER_ROWS = 5
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass
class Row:
    line: int
    cells: list[str]
    after_blank: bool = False

    @cached_property
    def filled(self) -> dict[int, str]:
        return {index: cell.strip() for index, cell in enumerate(self.cells) if cell.strip()}

    @cached_property
    def kinds(self) -> dict[int, Kind]:
        return {index: kind for index, cell in self.filled.items() if (kind := kind_of(cell)) != "empty"}

    @property
    def all_text(self) -> bool:
        return set(self.kinds.values()) == {"text"}

    @property
    def text(self) -> str:
        return " | ".join(self.filled.values())


@dataclass
class TableLayout:
    names: list[str]
    start: int  # the first line after the header
    header: list[Row]
    kinds: dict[int, Kind]  # what each column mostly holds
    usually_filled: int
    left_out: list[tuple[str, Row]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def is_labels(self, row: Row) -> bool:
        return _is_labels(row, self.kinds)


def find_layout(head: Sequence[Row], header_line: int | None) -> TableLayout:
    """`head` is the first rows that are not blank, and `header_line` what the user said, if anything."""
    if header_line is None:
        top, end = _find_header(head)
    elif header_line == 0:
        top = end = 0
    else:
        top = next((index for index, row in enumerate(head) if row.line == header_line), -1)
        if top < 0:
            raise UsageError(f"no row starts on line {header_line}. Check --header-row.")
        end = top + 1
    header, body = list(head[top:end]), head[end:]
    # A few rows with a field too many are damaged; when many have it, it is a column without a name.
    extents = sorted(max(row.filled) + 1 for row in body) or [0]
    common = extents[(len(extents) - 1) * 3 // 4]
    width = max([common, *(len(row.cells) for row in header)]) if header else extents[-1]
    naming = _naming_rows(header, body, width)
    layout = TableLayout(
        names=_names(naming, width),
        start=body[0].line if body else head[-1].line + 1,
        header=header,
        kinds=_column_kinds(body),
        usually_filled=sorted(len(row.filled) for row in body)[len(body) // 2] if body else width,
        left_out=[("above the header", row) for row in head[:top]],
    )
    layout.left_out += [("headings or units, not data", row) for row in header if row not in naming]
    if header_line is None and not header:
        layout.notes.append(f"no header found; if line {layout.start} is one, pass --header-row {layout.start}")
    elif header and width > len(header[-1].cells):
        layout.notes.append(f"the header has fewer fields than the rows ({width}): check that the names line up")
    return layout


def _column_kinds(rows: Sequence[Row]) -> dict[int, Kind]:
    """Each column's commonest kind. In a tie, that of the later rows, which are likelier to be data."""
    seen: dict[int, Counter[Kind]] = {}
    for row in reversed(rows):
        for index, kind in row.kinds.items():
            seen.setdefault(index, Counter())[kind] += 1
    return {index: counts.most_common(1)[0][0] for index, counts in seen.items()}


def _is_labels(row: Row, kinds: dict[int, Kind]) -> bool:
    """Whether the row has only words, some of them where the table has numbers or dates."""
    return row.all_text and any(kinds.get(index, "text") != "text" for index in row.kinds)


def _find_header(head: Sequence[Row]) -> tuple[int, int]:
    """The slice of `head` that is the header: empty if there is none."""
    first = _first_wide_row(head)
    kinds = _column_kinds(head[first + 1 :])
    top, end = first, first if _is_data(head[first], head[first + 1 :], kinds) else first + 1
    while first < end < min(len(head) - 1, first + MAX_HEADER_ROWS) and _continues(head, end, kinds):
        end += 1
    while top > 0 and end - top < MAX_HEADER_ROWS and _heads_groups(head[top - 1], head[top], top == end):
        top -= 1
    return top, end


def _first_wide_row(head: Sequence[Row]) -> int:
    fields = Counter(len(row.cells) for row in head if len(row.cells) > 1).most_common(1)
    usual = fields[0][0] if fields else 1
    widest = max(len(row.filled) for row in head if len(row.cells) == usual)
    if widest == 1:
        return int(len(head) > 2 and head[1].after_blank and not head[2].after_blank)

    def is_wide(row: Row) -> bool:
        if len(row.cells) != usual and row.cells[0].startswith("#"):
            return False
        # An index column often has no name.
        corner = len(row.cells) == usual and 0 not in row.filled and widest == usual
        return len(row.filled) + corner >= max(2, widest * 0.6)

    wide = [index for index, row in enumerate(head) if is_wide(row)]
    return _past_metadata(head, wide)


def _past_metadata(head: Sequence[Row], wide: Sequence[int]) -> int:
    """Lines such as `Exported,2024-01-31` are as wide as a narrow table, but its header stands out after them."""
    first = head[wide[0]]
    for position, index in enumerate(wide[1:50], 1):
        row, before = head[index], [head[earlier] for earlier in wide[:position]]
        if not row.all_text or index + 1 == len(head):
            continue
        wider = len(row.filled) > max(len(earlier.filled) for earlier in before)
        narrow = all(len(earlier.filled) <= 2 for earlier in before)
        is_table = first.all_text and position > 2 and not any(earlier.all_text for earlier in before[1:])
        kinds = _column_kinds(head[index + 1 :])
        labels = _is_labels(row, kinds)
        set_apart = row.after_blank and not head[index + 1].after_blank
        if narrow and ((wider and (labels or set_apart)) or (labels and set_apart and not is_table)):
            return index
        if position == 1 and labels and len(first.cells) != len(row.cells) == len(head[index + 1].cells):
            return index  # a title that happens to hold separators
    return wide[0]


def _is_data(row: Row, below: Sequence[Row], kinds: dict[int, Kind]) -> bool:
    values = {index: row.filled[index] for index, kind in row.kinds.items() if kind != "text"}
    if not values and set(kinds.values()) == {"text"}:  # a name does not recur in its own column
        others = [other for other in below if other.filled != row.filled]
        recurring = sum(sum(other.filled.get(i) == cell for other in others) > 1 for i, cell in row.filled.items())
        return recurring * 2 >= len(row.filled)
    if not values or not below or any(kinds.get(index, kind) != kind for index, kind in row.kinds.items()):
        return False
    # Years, and numbers that count up, name the columns of a cross table.
    years = [index for index, cell in values.items() if _YEAR.fullmatch(cell)]
    if len(years) == len(values) and not all(_YEAR.fullmatch(below[0].filled.get(i, "")) for i in years):
        return False
    numbers = [int(cell) for cell in values.values() if cell.isdecimal() and len(cell) < 9]
    counts_up = len(numbers) == len(values) > 2 and all(b == a + 1 for a, b in pairwise(numbers))
    named_corner = len(values) < len(row.filled)
    return not (counts_up and named_corner) and not (0 not in row.filled and 0 in below[0].filled)


def _continues(head: Sequence[Row], index: int, kinds: dict[int, Kind]) -> bool:
    """Whether a row below the header is more header: sub-headings or units."""
    row = head[index]
    if not _is_labels(row, kinds):
        return False
    if len(row.filled) == 1 and 0 in row.filled and row.text[0] not in "([":
        # A heading over the rows below, unless more labels follow.
        return len(head[index + 1].filled) > 1 and _is_labels(head[index + 1], kinds)
    # Marks such as ** stand for values that are withheld.
    if not any(
        re.search(r"[^\W_]|[%‰°$€£¥(\[]", cell)
        for column, cell in row.filled.items()
        if kinds.get(column, "text") != "text"
    ):
        return False
    over_values = sum(kinds.get(column, "text") != "text" for column in row.kinds)
    bracketed = all(cell[0] in "([" for cell in row.filled.values())
    # `Bob,absent` under `name,score` is data.
    return over_values > 1 or over_values == len(row.kinds) or bracketed or not _is_whole(head[index - 1], [row])


def _heads_groups(row: Row, below: Row, below_is_data: bool) -> bool:
    """Whether a sparse row just above the header names groups of columns, and so is not a title."""
    if below.after_blank or len(row.cells) != len(below.cells) or not row.filled.keys() - {0}:
        return False
    if below_is_data:
        return row.all_text
    return len(row.filled) > 1 and not _is_whole(below, [row])


def _is_whole(row: Row, others: Sequence[Row]) -> bool:
    """Whether the row gives each column that the others use a name of its own. The first may go without."""
    used = {index for other in others for index in other.filled}
    return used - {0} <= row.filled.keys() and len(set(row.filled.values())) == len(row.filled)


def _naming_rows(header: list[Row], body: Sequence[Row], width: int) -> list[Row]:
    used = [Row(0, row.cells[:width]) for row in body[:20]]
    return next(([row] for row in header if _is_whole(row, [*header, *used])), header)


def _names(rows: Sequence[Row], width: int) -> list[str]:
    """Join the rows of a header. A heading spans the empty cells to its right, as a merged cell does."""
    spans = [""] * len(rows)
    names = []
    for cells in zip_longest(*(row.cells for row in rows), fillvalue=""):
        for level, cell in enumerate(cells):
            if cell.strip():
                spans[level:] = [cell.strip()] + [""] * (len(rows) - level - 1)
        names.append(" ".join(filter(None, spans)) if "".join(cells).strip() else "")
    return (names + [""] * width)[:width]
