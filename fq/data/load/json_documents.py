"""A JSON document as JSON lines: an array of rows, an object that holds one, or objects one after another."""

import json
from pathlib import Path

import duckdb

from fq.core.errors import UsageError
from fq.data.database import Connection, one
from fq.data.load import source
from fq.data.table import literal

_ROWS = "fq_json_rows"
MAX_OBJECT_BYTES = 128 << 20


def save_as_lines(connection: Connection, path: Path, target: Path) -> list[str]:
    """Write each row as one object on a line of its own. Gives notes on where the rows were found."""
    size = path.stat().st_size
    is_array = source.sample(path).lstrip().startswith("[")
    # An array is read a row at a time, so only an object needs a buffer of its own size.
    limit = 16 << 20 if is_array else min(max(size + 16, 16 << 20), MAX_OBJECT_BYTES)
    try:
        connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {_ROWS} AS SELECT json AS doc FROM read_json_objects({literal(str(path))}, "
            f"format = '{'array' if is_array else 'unstructured'}', maximum_object_size = {limit})"
        )
    except duckdb.InvalidInputException as error:
        raise UsageError(_what_is_wrong(path, error)) from None
    notes = [] if is_array else _unwrap(connection)
    # Within JSON a line break can only be spacing.
    line = r"regexp_replace(CASE WHEN doc ^@ '{' THEN doc ELSE json_object('value', doc) END, '\n\s*', '', 'g')"
    connection.execute(
        f"COPY (SELECT {line} FROM {_ROWS}) TO {literal(str(target))} "
        f"(FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER e'\\x01'); DROP TABLE {_ROWS}"
    )
    return notes


def _what_is_wrong(path: Path, error: duckdb.Error) -> str:
    if "maximum_object_size" in str(error):
        return "one JSON value in it is too large. Save it as JSON lines, as with jq -c '.[]'."
    reason = str(error).splitlines()[0].replace(f' in file "{path}"', "")
    try:  # Python's parser names the line
        if path.stat().st_size < MAX_OBJECT_BYTES:
            json.loads(path.read_bytes())
    except json.JSONDecodeError as better:
        if better.msg != "Extra data":
            reason = f"{better.msg}: line {better.lineno}, near {better.doc[max(better.pos - 15, 0) :][:30]!r}"
    return f"it is not valid JSON ({reason}). Mend it, or name its format with --input-format."


def _unwrap(connection: Connection) -> list[str]:
    """An API's answer is one object with the rows in a list, at the top or one level down."""
    if one(connection, f"SELECT count(*) FROM {_ROWS}") != 1:
        return []
    members = f"SELECT key, value, type FROM {_ROWS}, json_each(doc)"
    inner = "SELECT m.key || '.' || e.key, e.value, e.type FROM m, json_each(m.value) e WHERE m.type = 'OBJECT'"
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE fq_json_list AS WITH m AS ({members}) "
        f"SELECT key, value FROM (FROM m UNION ALL {inner}) WHERE type = 'ARRAY' "
        "AND (value ^@ '[{' OR value ^@ '[[{') AND key <> 'columns' "
        "ORDER BY key IN ('data', 'results', 'items', 'records', 'rows') DESC, "
        "json_array_length(value) DESC, key LIMIT 1"
    )
    notes = []
    for (key,) in connection.execute("SELECT key FROM fq_json_list").fetchall():
        keys = one(connection, f"SELECT json_keys(doc) FROM {_ROWS}")
        others = ", ".join([other for other in keys if other != key][:10])
        notes.append(f'the rows are the list "{key}"' + (f"; the rest is left out: {others}" if others else ""))
        connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {_ROWS} AS SELECT unnest(value -> '$[*]') AS doc FROM fq_json_list"
        )
    connection.execute("DROP TABLE fq_json_list")
    return notes
