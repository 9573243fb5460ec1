"""Drop blank rows, repeated headers, headings, totals and footers from the staging table."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from fq.data.load.stage import STAGE, Stage
from fq.data.load.tabular.header import Row, TableLayout
from fq.data.load.tabular.totals import total_lines
from fq.data.table import literal

TAIL_ROWS = 100
MAX_BREAKS = 200
_NOTE = re.compile(
    r"[*#©†`]|[(\[]\w{1,2}[)\]] |\(?\d+ rows?\b|(?:notes?|sources?|quelle|stand|key|nb|generated|exported|printed)\b"
    r"(?::|$| (?:on|at|by)\b)|end of\b|page \d|copyright\b",
    re.IGNORECASE,
)


class Clutter:
    def __init__(self, stage: Stage, layout: TableLayout) -> None:
        self.stage = stage
        self.layout = layout
        self.cells = [f"c{index}" for index in range(len(layout.names))]
        self.text = f"concat_ws(' | ', {', '.join(self.cells)})"

    def remove(self, blank_lines: Collection[int], short_lines: Collection[int]) -> None:
        """`blank_lines` and `short_lines` (those with too few fields) are what the reader came across."""
        blank = f"coalesce({', '.join(self.cells)}) IS NULL"
        staged_blank = self.stage.rows(f"SELECT {self.stage.line} FROM {STAGE} WHERE {blank} LIMIT {MAX_BREAKS}")
        breaks = {*blank_lines, *(line for (line,) in staged_blank)}
        if staged_blank:
            self.stage.drop("blank", blank)
        if len(self.cells) > 1:
            self._repeated_headers()
            self._other_table(breaks)
            self._footer(breaks, short_lines)
            self._headings()
            self._drop_lines("a total, not data", total_lines(self.stage, self.layout, self._last_rows(3)))

    def _fetch(self, clauses: str) -> list[Row]:
        found = self.stage.rows(f"SELECT {self.stage.line}, {', '.join(self.cells)} FROM {STAGE} {clauses}")
        return [Row(line, [cell or "" for cell in cells]) for line, *cells in found]

    def _last_rows(self, count: int) -> list[Row]:
        [(last,)] = self.stage.rows(f"SELECT coalesce(max(rowid), 0) FROM {STAGE}")
        return self._fetch(f"WHERE rowid > {last - 10 * TAIL_ROWS} ORDER BY rowid")[-count:]

    def _drop_lines(self, reason: str, lines: Collection[int]) -> None:
        if lines:
            self.stage.drop(reason, self._on(lines), self.text)

    def _on(self, lines: Collection[int]) -> str:
        return f"{self.stage.line} IN ({', '.join(map(str, lines))})"

    def _repeated_headers(self) -> None:
        """Exports that were pasted together, or printed page by page, repeat the header and its title."""
        for row in self.layout.header:
            if len(row.filled) < 2 or (not row.all_text and "text" not in row.kinds.values()):
                continue
            same = " AND ".join(f"c{index} = {literal(cell)}" for index, cell in list(row.filled.items())[:20])
            repeats = self._fetch(f"WHERE {same} LIMIT {MAX_BREAKS}")
            if repeats:
                self.stage.drop("the header again", same)
                above = self._fetch(f"WHERE {self._on({r.line - back for r in repeats for back in (1, 2, 3)})}")
                titles = [title.line for title in above if len(title.filled) == 1 and title.all_text]
                self._drop_lines("a heading, not data", titles)

    def _other_table(self, breaks: Collection[int]) -> None:
        """A new row of labels after a blank line starts a table with other columns."""
        if not breaks:
            return
        nearby = self._fetch(f"WHERE {self._on({line + ahead for line in breaks for ahead in (1, 2, 3)})}")
        lone = {row.line for row in nearby if len(row.filled) == 1}
        names = {name.lower() for name in self.layout.names}
        for row, below in pairwise(nearby):
            start = row.line
            while start - 1 in lone:
                start -= 1
            starts_block = start - 1 in breaks and below.line == row.line + 1 and not below.all_text
            if not (starts_block and len(row.filled) > 1 and self.layout.is_labels(row)):
                continue
            same_place = [self.layout.names[i].lower() == cell.lower() for i, cell in row.filled.items()]
            if sum(same_place) * 2 > len(names) and all(self._agrees(below)):
                self._drop_lines("the header again", range(start, row.line + 1))
            elif not _NOTE.match(row.text):
                reason = f"another table, which --header-row {row.line} loads"
                self.stage.drop(reason, f"{self.stage.line} >= {start}", self.text)
                return

    def _agrees(self, row: Row) -> list[bool]:
        """For each of the row's cells in a column of numbers or dates, whether it is one."""
        kinds = self.layout.kinds
        return [kind == kinds[index] for index, kind in row.kinds.items() if kinds.get(index, "text") != "text"]

    def _footer(self, breaks: Collection[int], short_lines: Collection[int]) -> None:
        tail = self._last_rows(TAIL_ROWS)
        end = len(tail)
        while end and not self._is_surely_data(tail[end - 1], short_lines):
            end -= 1
        for index in range(max(end, 1), len(tail)):
            row = tail[index]
            set_apart = row.line - 1 in breaks and not any(self._agrees(row))
            if set_apart or self._reads_as_note(row, tail[:end]):
                return self._drop_lines("a footer, not data", [row.line for row in tail[index:]])
        if tail and tail[-1].line in short_lines and len(short_lines) == 1 and len(tail) > 1:
            self._drop_lines("the last line is cut short", [tail[-1].line])
        return None

    def _is_surely_data(self, row: Row, short_lines: Collection[int]) -> bool:
        if len(row.filled) < 2 or (row.line in short_lines and not any(self._agrees(row))):
            return False
        well_filled = len(row.filled) * 2 > self.layout.usually_filled
        return any(self._agrees(row)) or (well_filled and not _NOTE.match(row.text))

    def _reads_as_note(self, row: Row, data: Sequence[Row]) -> bool:
        index, first = next(iter(row.filled.items()), (0, ""))
        longest = max((len(other.filled.get(index, "")) for other in data), default=len(first))
        is_sentence = len(first) > max(25, longest * 1.5) and " " in first
        return is_sentence or bool(_NOTE.match(first)) or not all(self._agrees(row))

    def _headings(self) -> None:
        """Words alone on a row, in a first column that holds numbers or dates."""
        if self.layout.kinds.get(0, "text") != "text":
            alone = f"coalesce({', '.join(self.cells[1:])}) IS NULL"
            self.stage.drop("a heading, not data", rf"{alone} AND regexp_matches(c0, '\pL{{3}}')", self.text)
