"""Get a log's lines into DuckDB, and a sample of them into Python."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fq.core.errors import UsageError
from fq.data.logs import split_lines
from fq.data.table import literal

BLOCK_BYTES = 1 << 17  # small enough to stay in the cache while it is searched
MAX_LINE_BYTES = 16 << 20
SAMPLE_PLACES = 200
SAMPLE_BYTES_PER_PLACE = 1500
SAMPLE_LINE_CHARS = 50_000
COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# DuckDB reads the file as a CSV of one column, so nothing in a line may end a row or a cell.
STAND_INS = {"\0": "␀", "\x01": "␁", "\x02": "␂"}


@dataclass(frozen=True)
class Lines:
    sql: str  # a relation with one column, `raw`: every line in order, NULL where empty
    sample: list[str]  # from all over the file, in order, none blank
    first_lines: list[int]  # where each file starts


@contextmanager
def open_lines(paths: Sequence[Path]) -> Iterator[Lines]:
    """The lines of UTF-8 files, one file after another."""
    with tempfile.TemporaryDirectory(prefix="fq-log-") as folder:
        copy = Path(folder, "lines")
        if len(paths) == 1 and (longest := _longest_if_plain(paths[0])):
            copy.symlink_to(paths[0])
            first_lines = [1]
        else:
            longest, first_lines = _copy_plain(paths, copy)
        yield Lines(
            f"""read_csv({literal(str(copy))}, columns = {{raw: 'VARCHAR'}}, auto_detect = false, header = false,
                delim = chr(1), quote = '', escape = '', new_line = '\\n',
                max_line_size = {longest + 2}, buffer_size = {max(2 * longest, 4 << 20)})""",
            sample_of(copy),
            first_lines,
        )


def _longest_if_plain(path: Path) -> int:
    """The size of the longest block, or 0 if the file cannot be read as it is."""
    longest = 0
    for block in _blocks(path):
        if _plain(block) is not block or (not longest and split_lines.may_hold_pieces(block)):
            return 0
        longest = max(longest, len(block))
    return longest


def _copy_plain(paths: Sequence[Path], copy: Path) -> tuple[int, list[int]]:
    """Gives the size of the longest block, and the line at which each file starts."""
    longest, lines, first_lines = 0, 0, []
    with open(copy, "wb") as file:
        for path in paths:
            first_lines.append(lines + 1)
            blocks: Iterator[bytes] = map(_plain, _blocks(path))
            if split_lines.may_hold_pieces(next(_blocks(path), b"")):
                blocks = split_lines.joined(blocks)
            for block in blocks:
                longest = max(longest, file.write(block))
                lines += block.count(b"\n")
    return longest, first_lines


def _blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, a block at a time."""
    with open(path, "rb") as file:
        while block := file.read(BLOCK_BYTES):
            rest = file.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise UsageError(
                    f"it has a line of over {MAX_LINE_BYTES:,} bytes, too long for a log. "
                    "Shorten it first, for example with `cut -c -100000`."
                )
            yield block + rest


def _plain(block: bytes) -> bytes:
    """The block with no colours and nothing that would end a cell; the same object if it had none."""
    if not block.endswith(b"\n"):
        block += b"\n"
    if b"\x1b" in block:
        block = COLOUR.sub("", block.decode()).encode()
    for character, stand_in in STAND_INS.items():
        if character.encode() in block:
            block = block.replace(character.encode(), stand_in.encode())
    return block


def sample_of(path: Path) -> list[str]:
    last_place = max(path.stat().st_size - SAMPLE_BYTES_PER_PLACE, 0)
    lines: list[bytes] = []
    with open(path, "rb") as file:
        for place in range(SAMPLE_PLACES + 1):
            offset = last_place * place // SAMPLE_PLACES
            if offset > file.tell():
                file.seek(offset - 1)
                file.readline()
            lines += file.readlines(SAMPLE_BYTES_PER_PLACE)
    return [line.decode(errors="replace")[:SAMPLE_LINE_CHARS].rstrip("\n") for line in lines if line.strip()]
