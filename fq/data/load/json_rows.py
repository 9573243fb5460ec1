"""JSON documents, JSON lines and JSON logs. Every key that any row has becomes a column."""

import json
import re
from pathlib import Path
from typing import Any

import duckdb

from fq.core.errors import UsageError
from fq.data.load import source
from fq.data.load.columns import Column, assign_types
from fq.data.load.json_log import RESERVED, is_log, publish_log
from fq.data.load.stage import STAGE, Stage, check_width, column_names
from fq.data.table import LoadOptions, Table, literal

RAW = "fq_load_json"
MAX_OBJECT_BYTES = 128 << 20
# An object with more than this in its type is a map with data for keys, and stays JSON.
MAX_STRUCTURE_CHARS = 4000
_NUMBERS = ("BIGINT", "UBIGINT", "HUGEINT", "DOUBLE")


def load_json(stage: Stage, path: Path, options: LoadOptions) -> Table:
    """An array of rows, an object that holds one, or objects one after another."""
    size = path.stat().st_size
    is_array = source.sample(path).lstrip().startswith("[")
    # An array is read a row at a time, so only an object needs a buffer of its own size.
    limit = 16 << 20 if is_array else min(max(size + 16, 16 << 20), MAX_OBJECT_BYTES)
    try:
        stage.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {RAW} AS SELECT json AS doc FROM read_json_objects({literal(str(path))}, "
            f"format = '{'array' if is_array else 'unstructured'}', maximum_object_size = {limit})"
        )
    except duckdb.InvalidInputException as error:
        raise UsageError(_what_is_wrong(path, error)) from None
    if not is_array:
        _unwrap(stage)
    rows = "SELECT rowid + 1 AS fq_line, CASE WHEN doc ^@ '{' THEN doc ELSE json_object('value', doc) END AS doc"
    return _load_objects(stage, f"{rows}, NULL AS raw FROM {RAW}", options, may_be_log=False)


def load_json_lines(stage: Stage, path: Path, options: LoadOptions) -> Table:
    stage.connection.execute(f"CREATE OR REPLACE TEMP TABLE {RAW} (raw VARCHAR)")
    for chunk in source.chunks(path, 8 * source.CHUNK):
        text = chunk.decode().removesuffix("\n")
        stage.connection.execute(f"INSERT INTO {RAW} SELECT unnest(string_split(?, chr(10)))", [text])
    doc = r"CASE WHEN regexp_matches(raw, '^\s*\{') AND json_valid(raw) THEN raw END"
    return _load_objects(stage, f"SELECT rowid + 1 AS fq_line, {doc} AS doc, raw FROM {RAW}", options, may_be_log=True)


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


def _unwrap(stage: Stage) -> None:
    """An API's answer is one object with the rows in a list, at the top or one level down."""
    if stage.rows(f"SELECT count(*) FROM {RAW}") != [(1,)]:
        return
    members = f"SELECT key, value, type FROM {RAW}, json_each(doc)"
    inner = "SELECT m.key || '.' || e.key, e.value, e.type FROM m, json_each(m.value) e WHERE m.type = 'OBJECT'"
    lists = (
        f"WITH m AS ({members}) SELECT key, value FROM (FROM m UNION ALL {inner}) "
        "WHERE type = 'ARRAY' AND value ^@ '[{' "
        "ORDER BY key IN ('data', 'results', 'items', 'records', 'rows') DESC, "
        "json_array_length(value) DESC, key LIMIT 1"
    )
    stage.connection.execute(f"CREATE OR REPLACE TEMP TABLE {STAGE} AS {lists}")
    for (key,) in stage.rows(f"SELECT key FROM {STAGE}"):
        [(keys,)] = stage.rows(f"SELECT json_keys(doc) FROM {RAW}")
        others = ", ".join([other for other in keys if other != key][:10])
        stage.notes.append(f'the rows are the list "{key}"' + (f"; the rest is left out: {others}" if others else ""))
        stage.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {RAW} AS SELECT unnest(value -> '$[*]') AS doc FROM {STAGE}"
        )


def _load_objects(stage: Stage, rows: str, options: LoadOptions, *, may_be_log: bool) -> Table:
    """`rows` selects fq_line, doc (an object, or NULL for a line that is not one) and raw."""
    shapes = f"SELECT any_value(doc) AS doc, min(fq_line) AS first FROM ({rows}) GROUP BY json_structure(doc)"
    in_order = f"SELECT unnest(list(doc ORDER BY first)) AS doc FROM ({shapes}) WHERE doc NOT NULL"
    [(merged,)] = stage.rows(f"SELECT json_group_structure(doc::JSON) FROM ({in_order})")
    structure = json.loads(merged or "{}")
    if not isinstance(structure, dict) or not structure:
        raise UsageError("it has no JSON objects with keys. If it is not JSON, pass --input-format.")
    check_width(len(structure))
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in structure)
    cells = ", ".join(f"nfc_normalize(cells[{index + 1}]) AS c{index}" for index in range(len(structure)))
    log = may_be_log and is_log(structure)
    stage.connection.execute(
        f"CREATE OR REPLACE TEMP TABLE {STAGE} AS SELECT fq_line, cells IS NULL AS other, "
        f"CASE WHEN {log} OR cells IS NULL THEN raw END AS raw, {cells} "
        f"FROM (SELECT *, json_extract_string(doc, [{pointers}]) AS cells FROM ({rows})); DROP TABLE {RAW}"
    )
    stage.drop("blank", r"other AND regexp_full_match(raw, '\s*')")
    if not log:
        stage.drop("not a JSON object", "other", "raw")
    names = column_names(structure, RESERVED if log else ())
    columns = {key: Column(name, f"c{index}") for index, (key, name) in enumerate(zip(structure, names, strict=True))}
    scalars = []
    for key, column in columns.items():
        if isinstance(structure[key], str):
            column.decimal_mark = "." if structure[key] in _NUMBERS else None
            scalars.append(column)
        else:
            column.sql = _nested(stage, column.sql, structure[key])
    assign_types(stage, scalars, options, usual_mark=".")
    return publish_log(stage, columns) if log else stage.publish((c.name, c.sql) for c in columns.values())


def _nested(stage: Stage, cell: str, structure: Any) -> str:
    """A list or an object as a LIST or STRUCT where that loses nothing, and otherwise as JSON."""
    text = re.sub(r'"U(BIGINT)"(?!:)', r'"\1"', json.dumps(structure)).replace(': "NULL"', ': "JSON"')
    typed = f"from_json({cell}, {literal(text)})"
    long_numbers = rf"SELECT 1 FROM {STAGE} WHERE regexp_matches({cell}, '[:,\[]-?\d{{19}}') LIMIT 1"
    if len(text) <= MAX_STRUCTURE_CHARS and not stage.rows(long_numbers):
        try:
            stage.rows(f"SELECT {typed} FROM {STAGE} LIMIT 0")
            return typed
        except duckdb.Error:  # an empty object, or keys that differ only in case
            pass
    return f"{cell}::JSON"
