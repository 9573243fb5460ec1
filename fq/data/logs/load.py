"""Stage a log: find its layout, unwrap the records in its messages, and make a row of each entry."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from fq.data.logs import levels, rails, split_lines, traces
from fq.data.logs.entries import LogLine, entries_of
from fq.data.logs.layout import LineLayout
from fq.data.logs.layouts import formats
from fq.data.logs.layouts.recognition import RECORD_STARTS, Recogniser
from fq.data.logs.lines import MAX_LINE_BYTES, Lines
from fq.data.logs.stage import BLANK, MASK, StagedLog
from fq.data.logs.templates import tagged_sql
from fq.data.table import LISTED_LINES, SkippedRows, literal

MAX_LAYERS = 8
SAMPLED_RECORDS = 1000
_RECORD_OR_FRAME = literal(f"^(?:{'|'.join(RECORD_STARTS.values())})|{traces.FRAME_LINE}")
# A message that is still its whole record has nothing more inside it.
_WRAPPED = "fq_ready IS NULL AND (fq_depth = 0 OR message <> fq_raw)"
_MULTILINE = f"fq_trace NOT NULL OR contains(message, chr(10)) OR level IN {levels.SUPPLEMENTS}"
_ADVICE = "Name the field with --time-field, or describe the lines with --pattern."


def stage_log(log: StagedLog, lines: Lines, recogniser: Recogniser) -> None:
    layout = recogniser.users_layout(lines.sample) if lines.sample else None
    log.has_pattern = layout is not None
    has_columns = not layout and any(re.match(formats.DIRECTIVE, line) for line in lines.sample)
    if not layout and not has_columns and lines.sample:
        layout = recogniser.layout_of(lines.sample, lines.sql)
    log.start(layout or LineLayout(""), lines.sample, lines.sql)
    if has_columns:
        _read_columns(log, recogniser)
    is_regular = _is_regular(log)
    if not is_regular and not log.has_pattern:
        _unwrap_records(log, recogniser)
    if any(map(rails.starts_request, lines.sample)):
        rails.name_completed_requests(log)
    if not is_regular:
        _join_entries(log)
        log.connection.execute(f"DELETE FROM {log.table} WHERE fq_raw = {literal(split_lines.JOINED)}")
        _leave_out(log, "blank", BLANK)
    if has_columns:
        _leave_out(log, "a directive, not an entry", "fq_depth = 0 AND fq_raw ^@ '#'")
    _fill_times(log)


def _is_regular(log: StagedLog) -> bool:
    """Whether each line is a whole entry with a plain message. Messages with one mask are alike in that."""
    kinds = "min(fq_depth) AS fq_depth, any_value(fq_trace) AS fq_trace, any_value(message) AS message, level"
    irregular = f"fq_depth = 0 OR {_MULTILINE} OR regexp_matches(message, {_RECORD_OR_FRAME})"
    return not log.rows(
        f"SELECT 1 FROM (SELECT {kinds} FROM {log.table} GROUP BY fq_mask, level) WHERE {irregular} LIMIT 1"
    )


def _sample(log: StagedLog, where: str) -> list[str]:
    """Messages from all over the log, in order."""
    rows = f"SELECT rowid AS place, message FROM {log.table} WHERE {where} ORDER BY hash(rowid) LIMIT {SAMPLED_RECORDS}"
    return [message for (message,) in log.rows(f"SELECT message FROM ({rows}) ORDER BY place")]


def _read_columns(log: StagedLog, recogniser: Recogniser) -> None:
    """Each `#Fields:` line holds until the next, since a server that is set up anew goes on in the same file."""
    found = log.rows(f"SELECT rowid, fq_raw FROM {log.table} WHERE regexp_matches(fq_raw, '^{formats.DIRECTIVE}')")
    changes = [row for row, before in zip(found, [(0, ""), *found], strict=False) if row[1] != before[1]]
    spans: dict[str, list[str]] = {}
    for (start, directive), (end, _) in zip(changes, [*changes[1:], (1 << 62, "")], strict=True):
        spans.setdefault(directive, []).append(f"rowid BETWEEN {start} AND {end}")
    for directive, ranges in spans.items():
        where = f"({' OR '.join(ranges)}) AND NOT message ^@ '#'"
        if sample := _sample(log, where):
            layout = formats.columns_layout(directive, "\t" if "\t" in sample[0] else " ")
            log.unwrap(recogniser.with_roles(layout, sample), sample, where)


def _unwrap_records(log: StagedLog, recogniser: Recogniser) -> None:
    """Take apart messages that are records themselves, and lines in another format than most, while any are left."""
    kinds, tried = list(RECORD_STARTS.values()), set[tuple[str, tuple[str, ...]]]()
    for _ in range(MAX_LAYERS):
        for start in kinds:
            where = f"{_WRAPPED} AND regexp_matches(message, {literal(f'^(?:{start})')})"
            sample = _sample(log, where)
            if sample and (start, tuple(sample)) not in tried:
                tried.add((start, tuple(sample)))
                messages = f"(SELECT message AS raw FROM {log.table} WHERE {where})"
                if layout := recogniser.layout_of(sample, messages):
                    log.unwrap(layout, sample, where)
                    tried.add((start, tuple(_sample(log, where)) if "message" not in layout.columns else ()))
                    break
        else:
            return


def _join_entries(log: StagedLog) -> None:
    with tempfile.TemporaryDirectory(prefix="fq-log-") as folder:
        path, joined, has_roots = Path(folder, "entries"), 0, False
        with path.open("w") as file:
            for entry in entries_of(_near_continuations(log)):
                raw = "\n".join(line.raw for line in entry.lines)
                numbers = [line.number for line in entry.lines]
                values = [numbers, raw[:MAX_LINE_BYTES], entry.message, entry.level, *(entry.root or (None, None))]
                file.write(json.dumps(dict(zip("abcdef", values, strict=True))) + "\n")
                joined, has_roots = joined + 1, has_roots or bool(entry.root)
        if not joined:
            return
        types = "a: 'BIGINT[]', " + ", ".join(f"{name}: 'VARCHAR'" for name in "bcdef")
        log.connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE fq_entries AS
            FROM read_json({literal(str(path))}, columns = {{{types}}}, format = 'newline_delimited',
                maximum_object_size = {min(path.stat().st_size + 16, 8 * MAX_LINE_BYTES)})
            AS t(fq_lines, fq_whole, fq_message, fq_level, exception, exception_message)""")
    rows = f"""
        SELECT * EXCLUDE (fq_lines, fq_whole, fq_message, fq_level, fq_mask) REPLACE (
            coalesce(fq_whole, fq_raw) AS fq_raw, coalesce(fq_message, message) AS message,
            coalesce(fq_level, level) AS level), CASE WHEN fq_message IS NULL THEN fq_mask END AS fq_kept
        FROM (SELECT rowid + 1 AS fq_line, * FROM {log.table}) LEFT JOIN fq_entries ON fq_line = fq_lines[1]
        WHERE fq_line NOT IN (SELECT unnest(fq_lines[2:]) FROM fq_entries)"""
    mask = f"coalesce(fq_kept, {MASK})"
    tagged = f"coalesce({tagged_sql(mask, 'exception')}, {mask})"
    log.rewrite(f"SELECT * EXCLUDE (fq_kept), {tagged} AS fq_mask FROM ({rows}) ORDER BY fq_line")
    log.connection.execute("DROP TABLE fq_entries")
    log.line = "fq_line"
    if has_roots:
        log.roles["exception"] = ""


def _near_continuations(log: StagedLog) -> Iterator[LogLine]:
    """The lines that may continue an entry, with the two before and the two after each."""
    [(deepest,)] = log.rows(f"SELECT coalesce(max(fq_depth), 0) FROM {log.table}")
    indented = f"fq_depth < {max(deepest, 1)} AND regexp_matches(message, '^[ \\t]')"
    bare = f"fq_depth = 0 AND NOT ({BLANK})" if deepest else "false"
    marked = f"{bare} OR {indented} OR {_MULTILINE} OR regexp_matches(message, {literal(traces.TRACE_LINE)})"
    near = f"SELECT rowid + unnest([-2, -1, 0, 1, 2]) FROM {log.table} WHERE {marked}"
    source = log.fields["service"].sql if "service" in log.fields and log.fields["service"].typed else "NULL"
    trace = "coalesce(fq_trace, CASE WHEN contains(message, chr(10)) THEN message END)"
    result = log.connection.execute(
        f"SELECT rowid + 1, coalesce(fq_raw, ''), coalesce(message, ''), fq_depth, level, {source}, {trace} "
        f"FROM {log.table} WHERE rowid IN ({near}) ORDER BY rowid"
    )
    while batch := result.fetchmany(10_000):
        yield from map(LogLine._make, batch)


def _count(log: StagedLog, where: str) -> tuple[int, Sequence[int]]:
    """How many rows there are, and the first few lines."""
    [(count, lines)] = log.rows(f"SELECT count(*), min({log.line}, {LISTED_LINES}) FROM {log.table} WHERE {where}")
    return count, lines or []


def _leave_out(log: StagedLog, reason: str, where: str) -> None:
    count, lines = _count(log, where)
    if count:
        log.skipped.append(SkippedRows(reason, count, list(lines), ""))
        log.connection.execute(f"DELETE FROM {log.table} WHERE {where}")


def _fill_times(log: StagedLog) -> None:
    """A line with no time of its own was written just after the line above."""
    [(rows, timed)] = log.rows(f"SELECT count(*), count(ts) FROM {log.table}")
    if timed * 10 < rows:
        log.unread = f"fq recognises {f'a time on only {timed:,} of' if timed else 'no time on'} its lines. {_ADVICE}"
        log.notes.append(log.unread)
    elif timed < rows:
        count, lines = _count(log, "ts IS NULL")
        log.notes.append(f"lines with no time take that of the line above: {count:,}, from line {lines[0]}")
        above = "last_value(CASE WHEN ts NOT NULL THEN {} END IGNORE NULLS) OVER (ORDER BY rowid)"
        filled = f"{above.format('ts')} AS ts, coalesce({above.format('fq_local')}, false) AS fq_local"
        number = "" if log.line == "fq_line" else f", {log.line} AS fq_line"
        log.rewrite(f"SELECT * REPLACE ({filled}){number} FROM {log.table} ORDER BY rowid")
        log.line = "fq_line"
