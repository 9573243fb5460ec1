"""JSON records that each hold many rows, as servers of logs and metrics answer. Each row gets a line of its own."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fq.data.load.dates import SINCE_1970

Record = dict[str, Any]
_LABELS = ("metric", "stream", "labels", "tags")
# Lists that hold nothing but further batches.
_WRAPPERS = ("resourceLogs", "series")
_BATCH_KEYS = {"resourceLogs", "metric"}
_OTLP_KEYS = ("severityText", "severityNumber", "eventName", "traceId", "spanId")


def spread_batches(path: Path, target: Path, *, is_document: bool) -> list[str]:
    """Write the rows of JSON lines to `target` if the first line is a batch. Gives a note then, and else none."""
    with path.open("rb") as lines:
        first = _parsed(lines.readline())
        # In JSON lines a record is usually one row, whatever lists it holds.
        if not is_document and not (isinstance(first, dict) and first.keys() & _BATCH_KEYS):
            return []
        note = next((note for note, rows in _SHAPES.items() if next(_rows(first, rows), None)), None)
        if not note:
            return []
        lines.seek(0)
        with target.open("wb") as out:
            for line in lines:
                rows = [_as_line(row) for row in _rows(_parsed(line), _SHAPES[note])]
                out.writelines(rows or [line])
    return [note]


def _as_line(row: Record) -> bytes:
    # Half of a surrogate pair stays the escape that it was.
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _rows(record: Any, shape: Callable[[Record], Iterator[Record]]) -> Iterator[Record]:
    if isinstance(record, dict):
        batches = [batch for key in _WRAPPERS for batch in _objects(record, key)]
        for batch in batches or [record]:
            yield from shape(batch)


def _list(record: Record, key: str) -> list[Any]:
    value = record.get(key)
    return value if isinstance(value, list) else []


def _objects(record: Record, key: str) -> list[Record]:
    return [item for item in _list(record, key) if isinstance(item, dict)]


def _shared(batch: Record, *own: str) -> Record:
    """What holds for each of a batch's rows: its labels, and its keys other than `own`."""
    labels = next((key for key in _LABELS if isinstance(batch.get(key), dict)), None)
    rest = {key: value for key, value in batch.items() if key not in (*own, labels)}
    return {**rest, **batch[labels]} if labels else rest


def _with(row: Record, shared: Record) -> Record:
    return row | {key: value for key, value in shared.items() if key not in row}


def _sample_pairs(batch: Record) -> Iterator[Record]:
    """Prometheus, Loki and Graphite: a list of pairs, each a time and a value in either order."""
    for key in batch:
        pairs = [pair for pair in _list(batch, key) if isinstance(pair, list) and len(pair) == 2]
        if times := [at for at in (0, 1) if pairs and re.fullmatch(SINCE_1970, str(pairs[0][at]))]:
            name, shared = "log" if isinstance(batch.get("stream"), dict) else "value", _shared(batch, key)
            yield from (_with({"ts": pair[times[0]], name: pair[1 - times[0]]}, shared) for pair in pairs)
            return


def _sample_lists(batch: Record) -> Iterator[Record]:
    """CloudWatch's metrics: the times in one list and the values in another."""
    keys = {key.lower(): key for key in batch}
    times, values = keys.get("timestamps"), keys.get("values")
    if times and values and len(_list(batch, times)) == len(_list(batch, values)):
        shared = _shared(batch, times, values)
        for time, value in zip(_list(batch, times), _list(batch, values), strict=True):
            yield _with({"ts": time, "value": value}, shared)


def _columns_and_rows(batch: Record) -> Iterator[Record]:
    """Azure, InfluxDB and many SQL services: the names once, and each row as a list."""
    names = [str(column.get("name") if isinstance(column, dict) else column) for column in _list(batch, "columns")]
    key = next((key for key in ("rows", "values", "data") if key in batch), "")
    rows = _list(batch, key)
    if len(set(names)) == len(names) > 0 and all(isinstance(row, list) and len(row) == len(names) for row in rows):
        shared = {name: value for name, value in _shared(batch).items() if not isinstance(value, list)}
        yield from (_with(dict(zip(names, row, strict=True)), shared) for row in rows)


def _named_values(batch: Record) -> Iterator[Record]:
    """CloudWatch Logs Insights: a row is a list of its fields."""
    cells = _objects(batch, "value")
    if len(batch) == 1 and cells and all(cell.keys() == {"field", "value"} for cell in cells):
        yield {str(cell["field"]): cell["value"] for cell in cells}


def _otlp_records(batch: Record) -> Iterator[Record]:
    """OpenTelemetry: a resource holds scopes, which hold the records."""
    for scope in _objects(batch, "scopeLogs"):
        shared = _attributes(batch.get("resource"))
        if isinstance(scope.get("scope"), dict) and "name" in scope["scope"]:
            shared["scope"] = scope["scope"]["name"]
        for record in _objects(scope, "logRecords"):
            written, observed = record.get("timeUnixNano"), record.get("observedTimeUnixNano")
            row = {"time": observed if written in (None, 0, "0") else written, "body": _otlp_value(record.get("body"))}
            row |= {key: record[key] for key in _OTLP_KEYS if record.get(key)}
            yield _with(row, shared | _attributes(record))


def _attributes(holder: Any, key: str = "attributes") -> Record:
    pairs = _objects(holder, key) if isinstance(holder, dict) else []
    return {str(pair.get("key")): _otlp_value(pair.get("value")) for pair in pairs}


def _otlp_value(value: Any) -> Any:
    """A value is wrapped in an object whose one key names its type."""
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    if kind == "arrayValue" and isinstance(inner, dict):
        return [_otlp_value(item) for item in _list(inner, "values")]
    return _attributes(inner, "values") if kind == "kvlistValue" else inner


_SHAPES: dict[str, Callable[[Record], Iterator[Record]]] = {
    "each OpenTelemetry log record is a row": _otlp_records,
    'each list of values is a row, named by "columns"': _columns_and_rows,
    "each list of fields is a row": _named_values,
    "each sample is a row": _sample_pairs,
    "each time and its value are a row": _sample_lists,
}
