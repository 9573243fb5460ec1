"""A way to read a column's text as a type, and a first look at what a single cell holds."""

import re
from dataclasses import dataclass
from typing import Literal

# In a column of numbers or dates these mean "no value". In a column of text they are text: NA is Namibia.
MISSING = frozenset(
    {
        *("", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "(null)", "none", "nil", "<na>", "\\n"),
        *("-", "--", "–", "—", ".", "..", "...", "…", ":", "?", "0000-00-00", "0000-00-00 00:00:00"),
        *("*", "**", "***"),  # withheld, in published statistics
        *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    }
)

Kind = Literal["empty", "number", "date", "text"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:,?[ T]\d\d?:.*)?|\d\d?:\d\d[\d:.]*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+−(<>$€£¥₹\s]*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[-)%$€£\s]*")


@dataclass(frozen=True)
class CellReading:
    type: str
    pattern: str  # in the syntax that Python and DuckDB share
    template: str  # SQL in which `@` stands for the text
    choice: str | None = None  # the date order or decimal mark that this reading assumes
    note: str = ""

    def fits(self, text: str) -> bool:
        return re.fullmatch(self.pattern, text, re.ASCII) is not None

    def sql(self, column: str) -> str:
        """The value, or NULL where the text does not fit. DuckDB's casts alone would round 1.6 to 2."""
        pattern = self.pattern.replace("'", "''")
        return f"CASE WHEN regexp_full_match({column}, '{pattern}') THEN {self.template.replace('@', column)} END"


def kind_of(cell: str) -> Kind:
    """A rough kind, good enough to tell a header or a footnote from a row of data."""
    if cell.lower() in MISSING:
        return "empty"
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) else "text"
