"""Views for whoever writes SQL: `my_sales` for "my sales", and one over all the tables together."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import duckdb

from fq.data.database import Connection
from fq.data.load.rotation import current_name, plain_name
from fq.data.table import Table, literal, quote

ALL_FILES = "all_files"


def add_shorthands(connection: Connection, tables: Sequence[Table], keep: Collection[str] = ()) -> None:
    """`keep` names the tables of earlier loads."""
    taken = {name.lower() for name in (*keep, *(table.name for table in tables))}
    views = [(name, f"FROM {quote(name)}") for name in keep]
    for table in tables:
        rows = f"FROM {quote(table.name)}"
        views.append((table.name, rows))
        if not table.baseline:
            views.append((current_name(Path(table.source)).stem, rows))  # for the one member of an archive
            for path in (Path(part.path) for part in table.parts):
                if plain_name(path).stem != current_name(path).name:
                    views.append((plain_name(path).stem, f"{rows} WHERE file = {literal(path.name)}"))
    for name, rows in views:
        for short in (name, re.sub(r"\W+", "_", name).strip("_")):
            if short and short.lower() not in taken:
                taken.add(short.lower())
                connection.execute(f"CREATE OR REPLACE VIEW {quote(short)} AS {rows}")
    if ALL_FILES not in taken:
        _add_all_files(connection, [*keep, *(table.name for table in tables if not table.baseline)])


def drop_shorthands(connection: Connection) -> None:
    """Else a view would stand in the way of a new table of its name."""
    views = connection.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal AND NOT temporary").fetchall()
    for (name,) in views:
        connection.execute(f"DROP VIEW {quote(name)}")


def _add_all_files(connection: Connection, names: Sequence[str]) -> None:
    """A column whose types do not mix, such as an object here and a number there, is text."""
    described = {name: connection.execute(f"DESCRIBE {quote(name)}").fetchall() for name in names}
    types: dict[str, set[str]] = {}
    for columns in described.values():
        for column, kind, *_ in columns:
            types.setdefault(column.lower(), set()).add(kind)
    selects = []
    for name, columns in described.items():
        cells = [
            f"{_mixed(quote(column), column.lower(), types[column.lower()])} AS {quote(column)}"
            for column, *_ in columns
            if column.lower() != "from_table"
        ]
        selects.append(f"SELECT {', '.join([*cells, literal(name)])} AS from_table FROM {quote(name)}")
    with suppress(duckdb.Error):  # the tables stay usable one by one
        connection.execute(f"CREATE OR REPLACE VIEW {ALL_FILES} AS {' UNION ALL BY NAME '.join(selects)}")


def _mixed(sql: str, name: str, types: set[str]) -> str:
    if name == "status" and "INTEGER" in types:  # so that `status >= 500` holds beside a table whose status is a word
        return f"try_cast({sql} AS INTEGER)"
    is_nested = any(re.search(r"[\[(]|JSON", kind) and not kind.startswith("DECIMAL") for kind in types)
    return f"{sql}::VARCHAR" if len(types) > 1 and is_nested else sql
