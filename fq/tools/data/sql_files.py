"""Finding where SQL names a data file in place of a table, as in `FROM 'sales.csv'`."""

import re
from collections.abc import Callable

from fq.data.table import quote

TABULAR = (".csv", ".tsv", ".parquet", ".xlsx", ".jsonl", ".ndjson")
LOADABLE = (*TABULAR, ".json", ".log")
_NAME = r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`[^`]*+`|[\w./~-]++"""
_READER = rf"read_(?:csv|json|ndjson|parquet|xlsx)(?:_auto)?\s*\(\s*(?P<read>{_NAME})\s*(?:,\s*header\s*=\s*true\s*)?\)"
_SOURCE = rf"\b(?P<keyword>(?:FROM|JOIN|DESCRIBE|SUMMARIZE)\s+)(?!FROM\b)(?:{_READER}|(?P<name>{_NAME}))"
# Comments and other quoted text are matched too, so that a FROM inside them is passed over.
_TOKEN = re.compile(rf"""{_SOURCE}|--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'?|"[^"]*"?""", re.IGNORECASE | re.DOTALL)
_COMPARISON = re.compile(r"\bDISTINCT\s+\Z", re.IGNORECASE)


def with_table_names(sql: str, table_of: Callable[[str], str | None]) -> str:
    """Replace each source for which `table_of` gives a table's name."""

    def replace(match: re.Match[str]) -> str:
        name = match["read"] or match["name"]
        if not name or _COMPARISON.search(sql[max(0, match.start() - 40) : match.start()]):
            return match[0]
        if name[0] in "'\"`":
            name = name[1:-1].replace(name[0] * 2, name[0])
        table = table_of(name)
        return match[0] if table is None else match["keyword"] + quote(table)

    return _TOKEN.sub(replace, sql)
