"""JSON objects as the records of a log. Every key that any record has becomes a field."""

import json
from collections.abc import Iterator
from typing import Any

from fq.data.database import Connection, one
from fq.data.logs.layout import LineLayout, LogField
from fq.data.table import check_width, literal

OBJECT_START = r'\s*\{\s*"'
MAX_DEPTH = 4
# An object with more keys than this is a map with data for keys.
MAX_NESTED_KEYS = 60
_OBJECT = f"CASE WHEN regexp_matches(raw, '^{OBJECT_START}') AND json_valid(raw) THEN raw END"


def merged_structure(connection: Connection, rows: str) -> dict[str, Any]:
    """The keys and types of all objects together. `rows` selects `doc` and its place, `fq_line`."""
    shapes = f"SELECT any_value(doc) AS doc, min(fq_line) AS first FROM ({rows}) GROUP BY json_structure(doc)"
    in_order = f"SELECT unnest(list(doc ORDER BY first)) AS doc FROM ({shapes}) WHERE doc NOT NULL"
    structure = json.loads(one(connection, f"SELECT json_group_structure(doc::JSON) FROM ({in_order})") or "{}")
    check_width(len(structure))
    return structure if isinstance(structure, dict) else {}


def pointer(*keys: str) -> str:
    """SQL for the JSON pointer to a key."""
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def json_layout(connection: Connection, lines: str) -> LineLayout | None:
    """`lines` is a relation with every line that the layout is for, in `raw`."""
    structure = merged_structure(connection, f"SELECT {_OBJECT} AS doc, row_number() OVER () AS fq_line FROM {lines}")
    if not structure:
        return None
    fields = {}
    for place, (key, kind) in enumerate(structure.items(), 1):
        cell = f"part.cells[{place}]"
        fields[key] = LogField(f"nfc_normalize({cell})", structure=kind)
        for path in _paths(kind, MAX_DEPTH - 1):
            nested = LogField(f"json_extract_string({cell}, {pointer(*path)})", nested=True)
            fields.setdefault(".".join([key, *path]), nested)
    cells = f"json_extract_string({_OBJECT}, [{', '.join(map(pointer, structure))}])"
    packed = f"list_transform([{cells}], lambda found: {{head: if(found IS NULL, '', '{{'), cells: found}})[1]"
    return LineLayout("", fields, parts=packed, named=True)


def _paths(structure: Any, depth: int) -> Iterator[tuple[str, ...]]:
    """The paths to the plain values within an object."""
    if depth and isinstance(structure, dict) and len(structure) <= MAX_NESTED_KEYS:
        for key, kind in structure.items():
            if isinstance(kind, str):
                yield (key,)
            yield from ((key, *path) for path in _paths(kind, depth - 1))
