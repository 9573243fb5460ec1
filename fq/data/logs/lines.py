"""Get a log's lines into DuckDB, and a sample of them into Python."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fq.core.errors import UsageError
from fq.data.table import literal

BLOCK_CHARS = 1 << 20
MAX_LINE_CHARS = 16 << 20
SAMPLE_PLACES = 200
SAMPLE_BYTES_PER_PLACE = 1500
SAMPLE_LINE_CHARS = 1000
COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# DuckDB reads the file as a CSV of one column, so nothing in a line may end a row or a cell.
STAND_INS = {"\r": "␍", "\0": "␀", "\x01": "␁"}


@dataclass(frozen=True)
class Lines:
    sql: str  # a relation with one column, `raw`: every line in order, NULL where empty
    sample: list[str]  # from all over the file, in order, none blank


@contextmanager
def open_lines(path: Path, source: str) -> Iterator[Lines]:
    with tempfile.TemporaryDirectory(prefix="fq-log-") as folder:
        copy = Path(folder, "lines")
        with open(copy, "wb") as file:
            longest = max((file.write(block.encode()) for block in _blocks(path, source)), default=0)
        yield Lines(
            f"""read_csv({literal(str(copy))}, columns = {{raw: 'VARCHAR'}}, auto_detect = false, header = false,
                delim = chr(1), quote = '', escape = '', new_line = '\\n',
                max_line_size = {longest + 2}, buffer_size = {max(2 * longest, 8 << 20)})""",
            _sample(copy),
        )


def _blocks(path: Path, source: str) -> Iterator[str]:
    """Whole lines, a megabyte at a time, with plain line ends and no colours."""
    with open(path, "rb") as start:
        # Beside line feeds, a lone carriage return is a progress bar redrawing its line.
        newline = "\n" if b"\n" in start.read(BLOCK_CHARS) else None
    with open(path, encoding="utf-8-sig", errors="replace", newline=newline) as file:
        while block := file.read(BLOCK_CHARS):
            rest = file.readline(MAX_LINE_CHARS)
            if len(rest) == MAX_LINE_CHARS:
                raise UsageError(
                    f"{source} has a line of over {MAX_LINE_CHARS:,} characters, too long for a log. "
                    "Shorten it first, for example with `cut -c -100000`."
                )
            yield _plain(block + rest)


def _plain(block: str) -> str:
    if not block.endswith("\n"):
        block += "\n"
    if "\r" in block:
        block = block.replace("\r\r\n", "\n").replace("\r\n", "\n")
    if "\x1b" in block:
        block = COLOUR.sub("", block)
    for character, stand_in in STAND_INS.items():
        block = block.replace(character, stand_in)
    return block


def _sample(path: Path) -> list[str]:
    last_place = max(path.stat().st_size - SAMPLE_BYTES_PER_PLACE, 0)
    lines: list[bytes] = []
    with open(path, "rb") as file:
        for place in range(SAMPLE_PLACES + 1):
            offset = last_place * place // SAMPLE_PLACES
            if offset > file.tell():
                file.seek(offset - 1)
                file.readline()
            lines += file.readlines(SAMPLE_BYTES_PER_PLACE)
    return [line.decode()[:SAMPLE_LINE_CHARS].rstrip("\n") for line in lines if line.strip()]
