"""How a delimited file separates and quotes its fields, and reading it so that no line is lost."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fq.data.load.reading import kind_of
from fq.data.load.tabular.grid import MAX_ROW_BYTES, Record

# A control character that text does not hold: with it, each line is one field.
NO_DELIMITER = "\x1f"
_ANOTHER_DELIMITER = re.compile(r"[;\t|]|,(?![ \d])|(?<!\d),\d|,[^,]*\d,")

csv.field_size_limit(MAX_ROW_BYTES // 2)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str | None = None

    def records(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Record]:
        """Each row with the line that it starts on. A quote that never closes affects only its own line."""
        source = iter(lines)
        taken: list[str] = []
        put_back: deque[str] = deque()

        def feed() -> Iterator[str]:
            while text := put_back.popleft() if put_back else next(source, ""):
                taken.append(text)
                yield text

        line, last = first_line, list[str]()
        while True:
            try:
                for cells in self._reader(feed(), strict=True):
                    if len(taken) > 1 and self._are_rows(taken, last):
                        raise csv.Error
                    yield line, (last := cells)
                    line += len(taken)
                    taken.clear()
                return
            except csv.Error:
                yield line, self._split_damaged(taken[0].rstrip("\n"))
                line += 1
                put_back.extendleft(reversed(taken[1:]))
                taken.clear()

    def _are_rows(self, lines: list[str], like: list[str]) -> bool:
        """Whether a cell of several lines is really whole rows, between a stray quote and another."""
        values = {index: kind for index, cell in enumerate(like) if (kind := kind_of(cell)) in ("number", "date")}
        rows = (self._split_damaged(text.rstrip("\n")) for text in lines)
        return bool(values) and all(
            len(row) == len(like) > 1 and all(kind_of(row[index]) == kind for index, kind in values.items())
            for row in rows
        )

    def _reader(self, lines: Iterable[str], *, strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )

    def _split_damaged(self, text: str) -> list[str]:
        """Quotes count only where they enclose a whole field; any other is part of the text."""
        quote, delimiter = self.quote, re.escape(self.delimiter)
        end = rf" *(?:{delimiter}|$)"
        # Two quotes in a row are a pair, unless the second ends the field. Trying both would take exponential time.
        stray = rf"(?<!{delimiter}){quote}(?!{end}|{quote}(?!{end}))"
        quoted = rf" *{quote}((?:[^{quote}]|{quote}{quote}|{stray})*){quote}{end}"
        fields = re.finditer(rf"{quoted}|([^{delimiter}]*){delimiter}", text + self.delimiter)
        return [field[2] if field[1] is None else field[1].replace(quote * 2, quote) for field in fields]


def sniff(sample: str, delimiter: str | None) -> Dialect:
    """The dialect that splits the sample's lines most evenly."""
    lines = sample.splitlines(keepends=True)[:300]
    if declared := re.match(r'"?sep=(.)"?\n', sample):
        delimiter = delimiter or declared[1]
    quote = "'" if len(re.findall(r"'[,;\t|]'", sample)) > sample.count('"') + len(lines) // 2 else '"'
    escape = "\\" if re.search(r'\\"[^,;\t|\n"]', sample) else None
    if delimiter:
        return Dialect(delimiter, quote, escape)
    scores = {candidate: _score(Dialect(candidate, quote, escape), lines) for candidate in "\t;,| "}
    best = max(scores, key=scores.__getitem__)
    return Dialect(best if scores[best] else NO_DELIMITER, quote, escape)


def _score(dialect: Dialect, lines: list[str]) -> float:
    rows = [cells for _, cells in dialect.records(lines) if cells]
    split = [cells for cells in rows if len(cells) > 1]
    if not split or (len(rows[0]) == 1 and _is_one_column(dialect, rows, split, lines)):
        return 0
    even = Counter(map(len, split)).most_common(1)[0][1]
    cells = [cell for row in split[:50] for cell in row]
    if dialect.delimiter == " ":  # spaces are in all text, so they separate only columns of figures
        figures = sum(kind_of(cell) != "text" for cell in cells)
        return 0.01 if even > 0.9 * len(rows) and figures * 2 > len(cells) and len(rows[0]) > 1 else 0
    unsplit = sum(bool(_ANOTHER_DELIMITER.search(cell)) or '"' in cell for cell in cells)
    return (even + len(split)) / len(rows) * (2 - unsplit / len(cells))


def _is_one_column(dialect: Dialect, rows: list[list[str]], split: list[list[str]], lines: list[str]) -> bool:
    """Under a one-word header, separators may be only the commas of prose or of decimals."""
    if len(split) < 2 or len(split) * 10 < len(rows):
        return True
    if dialect.delimiter != ",":
        return False
    decimals = all(re.fullmatch(r"-?[\d.]+(,\d+)?\s*", line) for line in lines[1:])
    prose = not any(re.search(r",(?! )", line) for line in lines) and len(split) < len(rows) - 3
    return decimals or prose
