"""From rows of text cells, out of a delimited file or a sheet, to a typed table."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from fq.core.errors import UsageError
from fq.data.load.columns import StagedColumn, assign_types
from fq.data.load.stage import STAGE, Stage, column_names
from fq.data.load.tabular.clutter import MAX_BREAKS, TAIL_ROWS, Clutter
from fq.data.load.tabular.header import HEAD_ROWS, Row, TableLayout, find_layout
from fq.data.table import LoadOptions, Table, check_width, literal

Record = tuple[int, list[str]]  # a row's first line, and its cells
MAX_ROW_BYTES = 16 << 20


def read_layout(records: Iterable[Record], options: LoadOptions) -> TableLayout:
    head: list[Row] = []
    after_blank, beyond = False, 0
    for line, cells in records:
        row = Row(line, cells, after_blank)
        after_blank = not row.filled
        if row.filled:
            check_width(max(row.filled) + 1)
            head.append(row)
            beyond += line >= (options.header_row or 0)
        if beyond == HEAD_ROWS:
            break
    if not head:
        raise UsageError("it has no rows. Check the export that made it.")
    return find_layout(head, options.header_row)


class CellGrid:
    """Stages rows in the order of their lines, then makes the table."""

    def __init__(self, stage: Stage, layout: TableLayout, scratch: Path) -> None:
        self.stage = stage
        self.layout = layout
        self.scratch = scratch
        self.cells = [f"c{index}" for index in range(len(layout.names))]
        self.blank_lines: deque[int] = deque(maxlen=MAX_BREAKS)
        self.short_lines: deque[int] = deque(maxlen=TAIL_ROWS)
        self.restart()
        stage.notes += layout.notes
        for reason, row in layout.left_out:
            stage.skip(reason, [row.line], row.text)

    def restart(self) -> None:
        columns = ", ".join(f"{cell} VARCHAR" for cell in self.cells)
        self.stage.connection.execute(f"CREATE OR REPLACE TEMP TABLE {STAGE} (fq_line BIGINT, {columns})")

    def add_records(self, records: Iterable[Record]) -> None:
        """Stage any rows, however ragged, by way of a regular file that DuckDB reads."""
        path = self.scratch / "rows"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(self._regular(records))
        if path.stat().st_size:
            longest = min(MAX_ROW_BYTES, max(path.stat().st_size + 2, 1 << 16))
            self.add_file(path, f"max_line_size = {longest}, buffer_size = {2 * longest}", numbered=True)

    def add_file(self, path: Path, settings: str, *, numbered: bool = False) -> int:
        """Stage a file in which every row has every field, and give the number of rows."""
        types = ", ".join(["fq_line: 'BIGINT'"] * numbered + [f"{cell}: 'VARCHAR'" for cell in self.cells])
        [(count,)] = self.stage.rows(
            f"INSERT INTO {STAGE} SELECT {'fq_line' if numbered else 'NULL'}, {', '.join(map(_tidy, self.cells))} "
            f"FROM read_csv({literal(str(path))}, columns = {{{types}}}, auto_detect = false, header = false, "
            f"quote = '\"', escape = '\"', new_line = '\\n', strict_mode = true, {settings})"
        )
        return int(count)

    def finish(self, options: LoadOptions, usual_mark: str | None) -> Table:
        stage, names = self.stage, self.layout.names
        Clutter(stage, self.layout).remove(self.blank_lines, self.short_lines)
        if self.short_lines:
            listed = ", ".join(map(str, self.short_lines))
            [(line,)] = stage.rows(f"SELECT min({stage.line}) FROM {STAGE} WHERE {stage.line} IN ({listed})")
            if line:
                stage.notes.append(f"rows with too few fields, such as line {line}, are filled up with NULL")
        [counts] = stage.rows(f"SELECT {', '.join(f'count({cell})' for cell in self.cells)} FROM {STAGE}")
        kept = [index for index, name in enumerate(names) if name or counts[index]]
        unique = column_names(names[index] for index in kept)
        columns = [StagedColumn(name, self.cells[index]) for name, index in zip(unique, kept, strict=True)]
        assign_types(stage, columns, options, usual_mark)
        return stage.publish((column.name, column.sql) for column in columns)

    def _regular(self, records: Iterable[Record]) -> Iterator[list[object]]:
        width, start = len(self.cells), self.layout.start
        for line, cells in records:
            if line < start:
                if not "".join(cells).strip():
                    self.stage.skip("blank", [line])
            elif len(cells) == width or self._mend(line, cells):
                yield [line, *cells]

    def _mend(self, line: int, cells: list[str]) -> bool:
        """Give a row the table's width, or report it as skipped."""
        width = len(self.cells)
        if not "".join(cells).strip():
            self.blank_lines.append(line)
            self.stage.skip("blank", [line])
            return False
        if "".join(cells[width:]).strip():
            self.stage.skip(f"more fields than the table's {width}", [line], " | ".join(cells))
            return False
        if len(cells) == 1 and (cells[0].startswith("#") or self.layout.usually_filled > 2):
            self.stage.skip("text with no separator, not a row", [line], cells[0])
            return False
        if len(cells) < width:
            self.short_lines.append(line)
        cells[:] = (cells + [""] * width)[:width]
        return True


def _tidy(cell: str) -> str:
    """Text that looks the same compares the same: no padding, plain spaces, accents composed."""
    tidy = rf"nullif(trim(nfc_normalize(replace({cell}, chr(160), ' ')), e' \t\n'), '')"
    # Most cells are ASCII with no padding, and checking that is several times cheaper than tidying.
    plain = f"{cell} >= '!' AND NOT suffix({cell}, ' ') AND strlen({cell}) = length({cell})"
    return f"CASE WHEN {plain} THEN {cell} ELSE {tidy} END"
