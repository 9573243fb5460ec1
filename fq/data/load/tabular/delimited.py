"""CSV and its relatives. Python reads the edges of a large file, and DuckDB the regular rows between them."""

import io
from itertools import islice
from pathlib import Path

import duckdb

from fq.data.load import source
from fq.data.load.stage import Stage
from fq.data.load.tabular.dialect import Dialect, sniff
from fq.data.load.tabular.grid import CellGrid, read_layout
from fq.data.table import LoadOptions, Table, literal

TAIL_BYTES = 1 << 15


def load_delimited(stage: Stage, path: Path, scratch: Path, options: LoadOptions) -> Table:
    dialect = sniff(source.sample(path), options.delimiter)
    with path.open(encoding="utf-8") as file:
        layout = read_layout(dialect.records(file), options)
    grid = CellGrid(stage, layout, scratch)
    if not _add_quickly(grid, path, dialect):
        with path.open(encoding="utf-8") as file:
            grid.add_records(dialect.records(file))
    # Semicolons are what spreadsheets use where the comma is the decimal mark, but not only there.
    return grid.finish(options, usual_mark=None if dialect.delimiter == ";" else ".")


def _add_quickly(grid: CellGrid, path: Path, dialect: Dialect) -> bool:
    """Stage the file if each line of its middle is one whole row. Otherwise stage nothing."""
    size, start = path.stat().st_size, grid.layout.start
    if size < 4 * TAIL_BYTES or dialect != Dialect(dialect.delimiter) or dialect.delimiter == " ":
        return False
    middle, lines = grid.scratch / "middle", 0
    padded_quote = f'{dialect.delimiter} "'.encode()
    with path.open("rb") as file, middle.open("wb") as copy:
        head = b"".join(islice(file, start - 1))
        while (left := size - TAIL_BYTES - file.tell()) > 0:
            chunk = file.read(min(left, source.CHUNK)) + file.readline()
            if b'"' in chunk and padded_quote in chunk:
                return False
            lines += chunk.count(b"\n")
            copy.write(chunk)
        tail = file.read()
    try:
        regular = grid.add_file(middle, f"delim = {literal(dialect.delimiter)}") == lines
    except duckdb.InvalidInputException:
        regular = False
    middle.unlink()
    if not regular:
        grid.restart()
        return False
    grid.stage.line = f"coalesce(fq_line, rowid + {start})"
    grid.add_records(dialect.records(io.StringIO(head.decode())))
    grid.add_records(dialect.records(io.StringIO(tail.decode()), start + lines))
    return True
