"""JSON lines as a table. Every key that any row has becomes a column."""

import json
import re
from pathlib import Path
from typing import Any

import duckdb

from fq.core.errors import UsageError
from fq.data.load import source
from fq.data.load.columns import StagedColumn, assign_types
from fq.data.load.stage import STAGE, Stage, column_names
from fq.data.logs.layouts.json_records import merged_structure, pointer
from fq.data.table import LoadOptions, Table, literal

RAW = "fq_load_json"
# An object with more than this in its type is a map with data for keys, and stays JSON.
MAX_STRUCTURE_CHARS = 4000
_NUMBERS = ("BIGINT", "UBIGINT", "HUGEINT", "DOUBLE")


def load_json_lines(stage: Stage, path: Path, options: LoadOptions) -> Table:
    stage.connection.execute(f"CREATE OR REPLACE TEMP TABLE {RAW} (raw VARCHAR)")
    for chunk in source.chunks(path, 8 * source.CHUNK):
        text = chunk.decode().removesuffix("\n")
        stage.connection.execute(f"INSERT INTO {RAW} SELECT unnest(string_split(?, chr(10)))", [text])
    doc = r"CASE WHEN regexp_matches(raw, '^\s*\{') AND json_valid(raw) THEN raw END"
    rows = f"SELECT rowid + 1 AS fq_line, {doc} AS doc, raw FROM {RAW}"
    if not (structure := merged_structure(stage.connection, rows)):
        raise UsageError("it has no JSON objects with keys. If it is not JSON, pass --input-format.")
    cells = ", ".join(f"nfc_normalize(cells[{index + 1}]) AS c{index}" for index in range(len(structure)))
    stage.connection.execute(
        f"CREATE OR REPLACE TEMP TABLE {STAGE} AS SELECT fq_line, cells IS NULL AS other, "
        f"CASE WHEN cells IS NULL THEN raw END AS raw, {cells} FROM ("
        f"SELECT *, json_extract_string(doc, [{', '.join(map(pointer, structure))}]) AS cells FROM ({rows})); "
        f"DROP TABLE {RAW}"
    )
    stage.drop("blank", r"other AND regexp_full_match(raw, '\s*')")
    stage.drop("not a JSON object", "other", "raw")
    columns = [StagedColumn(name, f"c{index}") for index, name in enumerate(column_names(structure))]
    kinds = zip(columns, structure.values(), strict=True)
    assign_types(stage, [column for column, kind in kinds if type_json_column(stage, column, kind)], options, ".")
    return stage.publish((column.name, column.sql) for column in columns)


def type_json_column(stage: Stage, column: StagedColumn, structure: Any) -> bool:
    """Use what JSON says of a column's type. Gives whether it holds plain values, whose type is still to be found."""
    if isinstance(structure, dict | list):
        column.sql = _nested(stage, column.sql, structure)
        return False
    column.decimal_mark = "." if structure in _NUMBERS else None
    return True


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
