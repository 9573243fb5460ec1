"""The work that `fq.data.child` runs in its own process: one request in, one reply out, as JSON."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
from pydantic import validate_call

from fq.core.errors import FqError
from fq.core.memory_limit import limit_memory
from fq.data import check as checking
from fq.data import export as exporting
from fq.data import results, windows
from fq.data.database import Connection, connect
from fq.data.findings import Finding, Profile, Query, to_json
from fq.data.query import QueryError
from fq.data.table import LoadOptions, Table, line_of, quote

# DuckDB's own limit does not count a single huge string or list.
UNVETTED_MEMORY = 3 << 30
CHECKING_SECONDS = 300
DESCRIBED_COLUMNS = 500


def load(
    database: Path,
    patterns: list[str],
    cwd: Path,
    options: LoadOptions,
    keep: tuple[str, ...] = (),
    baseline: tuple[str, ...] = (),
    for_analysis: bool = False,
) -> list[Table]:
    from fq.data.load import files, views  # here, since a query need not wait for them

    with connect(database) as connection:
        before = files.expand(baseline, cwd) if baseline else []
        paths = files.expand(patterns, cwd)
        tables = files.load(connection, paths, options, keep=keep, baseline=before, for_analysis=for_analysis)
        views.add_shorthands(connection, tables, keep)
        return tables


def load_and_describe(
    database: Path, patterns: list[str], options: LoadOptions, keep: tuple[str, ...]
) -> list[tuple[Table, str]]:
    """Each table with its columns and their types. The patterns are absolute."""
    tables = load(database, patterns, Path("/"), options, keep)
    with connect(database, read_only=True) as connection:
        described = [connection.execute(f"DESCRIBE {quote(table.name)}").fetchall() for table in tables]
    listed = (", ".join(f"{quote(name)} {kind}" for name, kind, *_ in rows[:DESCRIBED_COLUMNS]) for rows in described)
    return list(zip(tables, listed, strict=True))


def profile(database: Path, tables: list[Table]) -> list[Profile]:
    from fq.data.incident.survey import survey  # only this job needs NumPy

    with connect(database, read_only=True) as connection:
        return survey(connection, tables)


def query(
    database: Path, queries: list[Query], max_rows: int = checking.RESULT_ROWS, with_charts: bool = False
) -> list[Query]:
    with _for_unvetted_sql(database) as connection:
        for planned in queries:
            try:
                whole = checking.select(connection, planned.sql)
                planned.result = results.abridge(whole, max_rows)
                if with_charts and len(whole.rows) > checking.RESULT_ROWS // 3:
                    planned.charts = [chart for chart in results.charts_of(whole) if chart.times]
            except QueryError as error:
                planned.error = str(error)
    return queries


def export(database: Path, queries: list[Query], path: Path, format: str) -> list[Query]:
    """Of one query. Its result is only the total of rows."""
    with _for_unvetted_sql(database) as connection:
        try:
            queries[0].result.total = exporting.export(connection, queries[0].sql, path, format)
        except QueryError as error:
            queries[0].error = str(error)
    return queries


def check(database: Path, tables: list[Table], claims: list[Finding]) -> list[Finding]:
    deadline = time.monotonic() + CHECKING_SECONDS
    with _for_unvetted_sql(database) as connection:
        return [
            checking.check(connection, tables, claim)
            if time.monotonic() < deadline
            else replace(claim, doubt="the time for checking ran out.")
            for claim in claims
        ]


def slide(database: Path, tables: list[Table], folder: Path, room: int) -> list[int]:
    """Write a numbered file for each window over the rows. Gives each one's size in tokens."""
    sizes: list[int] = []
    with connect(database, read_only=True) as connection:
        for table in (table for table in tables if not table.baseline):
            header, rows = _rows_as_text(connection, table)
            for window in windows.slide(table.name, header, rows, room):
                (folder / f"{len(sizes)}.json").write_text(json.dumps(vars(window)))
                sizes.append(windows.tokens(window.text))
    return sizes


def _rows_as_text(connection: Connection, table: Table) -> tuple[str, Iterator[tuple[int, str]]]:
    name, header, text = quote(table.name), f"[{table.name}] line: text", "raw"
    if table.kind != "log":
        columns = connection.sql(f"FROM {name}").columns
        header = f"[{table.name}] line: {json.dumps(columns, ensure_ascii=False)}"
        text = f"json_array({', '.join(map(quote, columns))})::VARCHAR"
    rows = connection.sql(f"SELECT {line_of(table)}, {text} FROM {name} ORDER BY rowid").iter_rows()
    return header, ((line, f"{line}: {cells}") for line, cells in rows)


def _for_unvetted_sql(database: Path) -> Connection:
    limit_memory(UNVETTED_MEMORY)
    return connect(database, read_only=True)


JOBS: dict[str, Callable[..., Any]] = {
    job.__name__: job for job in (load, load_and_describe, profile, query, export, check, slide)
}


def _exit_with_parent() -> None:
    """Else an orphan would hold the database's lock against the worker that takes over."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy would reserve memory for a thread on each core
    request = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        value = validate_call(JOBS[request["job"]])(request["database"], **request["arguments"])
        reply = {"value": to_json(value)}
    except FqError as error:
        reply = {"error": str(error), "exit_code": error.exit_code}
    except (duckdb.Error, OSError) as error:
        reply = {"error": f"The {request['job']} step failed: {error}", "exit_code": FqError.exit_code}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
