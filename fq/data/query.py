"""Running SQL that nobody has vetted: it only reads the loaded tables, within time and memory limits."""

import json
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb

from fq.core.errors import FqError
from fq.data.database import Connection, one
from fq.data.table import literal, quote

MAX_RESULT_CHARS = 20_000_000
_NESTED = {"list", "array", "struct", "map"}
_INTEGERS = {sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")}
_NATIVE = {"boolean", "varchar", "double", "decimal", *_INTEGERS}
# Other table functions change settings, write files or run SQL that cannot be checked, all from a SELECT.
_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "repeat", "json_each", "json_tree", "histogram", "summary"),
    *("duckdb_tables", "duckdb_views", "duckdb_columns", "duckdb_functions", "pragma_table_info"),
}
_ONLY_TABLES = "A query can read only the loaded tables, not files or the network."


class QueryError(FqError):
    """The SQL is wrong, not allowed, or over a limit. The message is meant for whoever wrote it."""


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


def lock_down(connection: Connection) -> None:
    """Cut the database off from files and the network until it is closed. Load everything first."""
    if not one(connection, "SELECT current_setting('lock_configuration')"):
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")


def run_query(connection: Connection, sql: str, *, max_rows: int, seconds: float) -> QueryResult:
    """Run one SELECT and give at most `max_rows` rows of JSON-safe values. Locks the database down."""
    with guarded(connection, sql, seconds) as whole:
        relation = whole.limit(max_rows + 1)
        rows: list[list[Any]] = []
        size = 0
        for row in plain_rows(relation):
            row = [float(value) if isinstance(value, Decimal) else value for value in row]
            size += len(str(row))
            if size > MAX_RESULT_CHARS and not rows:
                raise QueryError("One row of the result is too large. Select less, for example with left().")
            if len(rows) == max_rows or size > MAX_RESULT_CHARS:
                return QueryResult(relation.columns, rows, truncated=True)
            rows.append(row)
        return QueryResult(relation.columns, rows, truncated=False)


@contextmanager
def guarded(connection: Connection, sql: str, seconds: float) -> Iterator[duckdb.DuckDBPyRelation]:
    """The rows of one SELECT, to be read within the time limit. Locks the database down."""
    lock_down(connection)
    with explained(), _interrupted_after(connection, seconds):
        _check_reads_only(connection, sql)
        # Unlike a look at the statement's type, query() also refuses a write inside a WITH clause.
        yield connection.sql(f"FROM query({literal(sql)})")


def plain_rows(relation: duckdb.DuckDBPyRelation) -> Iterator[list[Any]]:
    """Stream rows of JSON's types and Decimal. Times, NaN, infinity and the like become text."""
    selected = []
    decoders: list[tuple[int, Any]] = []
    for index, kind in enumerate(relation.types):
        column = f"#{index + 1}"
        if kind.id in _NESTED or str(kind) == "JSON":
            column = f"to_json({column})"
            decoders.append((index, _decode))
        elif kind.id in ("float", "double"):
            # By way of text, a FLOAT 0.1 does not become 0.10000000149.
            column = f"{column}::VARCHAR::DOUBLE" if kind.id == "float" else column
            decoders.append((index, lambda number: number if math.isfinite(number) else str(number)))
        elif kind.id not in _NATIVE:
            column = f"{column}::VARCHAR"
        selected.append(f"{column} AS {quote(str(index))}")
    for row in map(list, relation.project(", ".join(selected)).iter_rows()):
        for index, decode in decoders:
            if row[index] is not None:
                row[index] = decode(row[index])
        yield row


@contextmanager
def explained() -> Iterator[None]:
    """Turn DuckDB's errors into a QueryError."""
    try:
        yield
    except duckdb.PermissionException:
        raise QueryError(_ONLY_TABLES) from None
    except (duckdb.OutOfMemoryException, MemoryError):
        raise QueryError("The query needs too much memory. Filter or aggregate earlier.") from None
    except duckdb.Error as error:
        raise QueryError(str(error).split("\n\nLINE ")[0].strip()) from None


def _decode(text: str) -> Any:
    return json.loads(text, parse_constant=lambda name: str(float(name)))


def _check_reads_only(connection: Connection, sql: str) -> None:
    statements = connection.extract_statements(sql)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise QueryError("Only a single SELECT is allowed. A PIVOT needs its values listed with IN (...).")
    tree = one(connection, "SELECT json_serialize_sql(?)", [sql])
    json.loads(tree, object_hook=_check_node)


def _check_node(node: dict[str, Any]) -> dict[str, Any]:
    if node.get("error") is True:
        raise QueryError(f"Only a SELECT is allowed: {node.get('error_message')}")
    if node.get("type") == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "")
        if name.lower() not in _TABLE_FUNCTIONS:
            raise QueryError(f"{name}() is not allowed. {_ONLY_TABLES}")
    return node


@contextmanager
def _interrupted_after(connection: Connection, seconds: float) -> Iterator[None]:
    finished = threading.Event()

    def watch() -> None:
        finished.wait(seconds)
        # An interrupt that falls between two statements is lost, so it is repeated.
        while not finished.is_set():
            connection.interrupt()
            finished.wait(0.02)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except duckdb.Error as error:
        if not isinstance(error, duckdb.InterruptException) and "INTERRUPT" not in str(error):
            raise
        raise QueryError(f"The query took longer than {seconds:g} s. Filter or aggregate earlier.") from None
    finally:
        finished.set()
        watcher.join()
