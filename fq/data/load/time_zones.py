"""Put the times of the loaded tables on one clock."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fq.data.database import Connection
from fq.data.load.log_tables import PendingLog
from fq.data.logs.zones import TimeSource, settle_zones
from fq.data.table import Table, quote

_READS_AS_ERROR = "regexp_matches(message, '(?i)error|fail|refused|denied|timed out|unable')"


def with_zones(
    connection: Connection,
    tables: Sequence[Table],
    logs: Sequence[PendingLog],
    times: Mapping[str, Mapping[str, set[int]]],
    given: Sequence[str],
) -> list[Table]:
    """The tables, with what was settled. `times` has each plain table's time columns, and the offsets they state."""
    pending = {log.table.name: log for log in logs}
    sources: dict[str, TimeSource] = {}
    for table in tables:
        names = [table.name, *(part.path for part in table.parts), table.source]
        if log := pending.get(table.name):
            trouble = f"level IN ('ERROR', 'FATAL') OR status >= 500 OR (level IS NULL AND {_READS_AS_ERROR})"
            rows = f"(SELECT ts, fq_local AS is_local, {trouble} AS is_trouble FROM {log.staged.table})"
            source = TimeSource(names, rows, log.staged.offsets, log.staged.assumed)
        elif columns := times.get(table.name):
            first, offsets = next(iter(columns.items()))
            cells = f"{quote(first)}::TIMESTAMP AS ts, {not offsets} AS is_local, false AS is_trouble"
            source = TimeSource(names, f"(SELECT {cells} FROM {quote(table.name)})", offsets)
        else:
            continue
        source.baseline, source.family = table.baseline, table.name.removeprefix("baseline_" * table.baseline)
        sources[table.name] = source
    settle_zones(connection, list(sources.values()), given)
    for name, source in sources.items():
        if source.moved != "@" and name in pending:
            pending[name].columns["ts"] = f"CASE WHEN fq_local THEN {source.moved.replace('@', 'ts')} ELSE ts END"
        elif source.moved != "@":
            local = [quote(column) for column, offsets in times[name].items() if not offsets]
            moved = ", ".join(f"{source.moved.replace('@', column)} AS {column}" for column in local)
            connection.execute(
                f"CREATE OR REPLACE TABLE {quote(name)} AS SELECT * REPLACE ({moved}) FROM {quote(name)}"
            )
    return [_described(table, sources[table.name]) if table.name in sources else table for table in tables]


def _described(table: Table, source: TimeSource) -> Table:
    notes = [note for note in table.notes if not (source.other_notes and "going by the file's date" in note)]
    if source.zone in ("given", "inferred"):
        notes = [note for note in notes if "names several time zones" not in note]
    notes += filter(None, [*source.other_notes, source.note])
    return replace(table, zone=source.zone, zone_note=source.note, notes=notes)
