"""Spreadsheets: a table for each sheet that holds something."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fq.core.errors import UsageError
from fq.data.load.stage import Stage, unused_name
from fq.data.load.tabular.grid import CellGrid, Record, read_layout
from fq.data.table import LoadOptions, Table, quote


def load_workbook(stage: Stage, path: Path, scratch: Path, options: LoadOptions, taken: set[str]) -> list[Table]:
    """The first sheet with a table takes the file's name, and the others add their own to it."""
    sheets = _read_sheets(path, options.sheet)
    main = next((sheet for sheet in sheets if _holds_table(sheet)), sheets[0])
    tables = []
    for sheet in sorted(sheets, key=lambda sheet: sheet is not main):
        name = stage.name if sheet is main else unused_name(f"{stage.name}_{sheet.name}", taken)
        notes = [f"is the sheet {quote(sheet.name)}"] if len(sheets) > 1 else []
        own = replace(stage, name=name, notes=notes, skipped={}, unsettled={})
        layout = read_layout(_records(sheet), options if sheet is main else LoadOptions())
        grid = CellGrid(own, layout, scratch)
        grid.add_records(_filled_down(sheet, layout.start))
        tables.append(grid.finish(options, usual_mark=None))
    return tables


def _read_sheets(path: Path, wanted: str | None) -> list[CalamineSheet]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [name for name in book.sheet_names if not wanted or name.lower() == wanted.lower()]
            if not names:
                raise UsageError(f"it has no sheet {wanted}. Its sheets: {', '.join(book.sheet_names)}.")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except CalamineError as error:
        raise UsageError(f"it is not a workbook that can be read ({error}). Save it as xlsx or CSV.") from None
    sheets = [sheet for sheet in sheets if sheet.height and any("".join(c).strip() for _, c in _records(sheet))]
    if not sheets:
        raise UsageError("it has no rows. Check the export that made it.")
    return sheets


def _holds_table(sheet: CalamineSheet) -> bool:
    return sum(sum(map(bool, cells)) > 1 for _, cells in islice(_records(sheet), 100)) > 1


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    # Rows come from the sheet's first one on, even where those are empty.
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield line, [cell if type(cell) is str else _text(cell) for cell in cells]


def _filled_down(sheet: CalamineSheet, first_line: int) -> Iterator[Record]:
    """A cell of data that is merged over several rows holds for each of them."""
    left = sheet.start[1] if sheet.start else 0
    below: dict[int, list[int]] = {}  # by line, the columns that repeat the cell above
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        for line in range(top + 2, min(bottom, sheet.total_height) + 2) if top + 1 >= first_line else ():
            below.setdefault(line, []).append(column - left)
    above: list[str] = []
    for line, cells in _records(sheet):
        for column in below.get(line, []):
            if 0 <= column < len(above) and "".join(cells).strip():
                cells[column] = above[column]
        above = cells if "".join(cells).strip() else above
        yield line, cells


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):  # the unit keeps it apart from other numbers, and is noted
        return f"{_text(cell / timedelta(hours=1))} hours"
    if isinstance(cell, float):
        # A spreadsheet keeps 15 digits. A fourth decimal keeps 1.234 from passing for thousands.
        text = f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
        return text + "0" if text[-4:-3] == "." else text
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)
