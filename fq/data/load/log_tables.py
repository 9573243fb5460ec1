"""From a log's files to its table: the standard columns, and a type for each other field."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from fq.core.errors import UsageError
from fq.data.database import Connection, one
from fq.data.load.archives import InputFile
from fq.data.load.columns import StagedColumn, assign_types
from fq.data.load.json_rows import type_json_column
from fq.data.load.stage import STAGE, Stage, column_names
from fq.data.logs import durations, levels
from fq.data.logs.layouts.json_records import OBJECT_START, json_layout
from fq.data.logs.layouts.recognition import RECORD_STARTS, Recogniser, relation_of
from fq.data.logs.layouts.roles import asked_for
from fq.data.logs.lines import open_lines, sample_of
from fq.data.logs.load import stage_log
from fq.data.logs.stage import StagedLog
from fq.data.logs.templates import create_with_templates
from fq.data.logs.time_reading import Calendar
from fq.data.table import LoadOptions, RotatedFile, Table, line_of, literal, quote

_STANDARD = ("line_number", "raw", "ts", "level", "message", "template_id", "template")
LOG_SIGNS = rf"\b(?:{levels.CAPITALS})\b|^(?:{'|'.join(RECORD_STARTS.values())})"


@dataclass
class PendingLog:
    """A log that waits for the others, with which it shares templates and may settle its time zone."""

    table: Table
    staged: StagedLog
    columns: dict[str, str] = field(default_factory=dict)  # SQL by name, on the staged rows
    has_duration_in_text: bool = False  # or may have: no field holds one


def holds_json_log(connection: Connection, path: Path, options: LoadOptions, *, is_export: bool) -> bool:
    """Whether JSON lines are a log. The rows of an export, such as dated comments, need more than a time and text."""
    sample = [line for line in sample_of(path) if re.match(OBJECT_START, line)]
    if not sample or not (layout := json_layout(connection, relation_of(sample))):
        return False
    Recogniser(connection, options, Calendar(datetime.now())).with_roles(layout, sample)
    names = {name.lower() for name in layout.fields}
    if any(name.lower() in names for role, name in asked_for(options).items() if role != "time"):
        return True
    message = layout.sources.get("message", "")
    has_level = "level" in layout.sources and any(
        re.search(rf'"{levels.WORD}"|"PRIORITY"|"severityNumber"|"s": ?"I"', s) for s in sample
    )
    is_named = bool(re.search(r"(?i)(?:message|msg|log|payload|stringValue|@mt?)$", message))
    if "template" in layout.columns or (has_level and (layout.time or is_named)):
        return bool(layout.time or has_level)
    if not is_named or not layout.time:
        return False
    if not is_export or any(re.search(r"(?:^|_)log(?:$|_|stream|group)", name) for name in names):
        return True
    parts = f"SELECT {layout.parts} AS part FROM {relation_of(sample)}"
    texts = connection.execute(f"SELECT {layout.columns['message']} FROM ({parts})").fetchall()
    return any(re.search(LOG_SIGNS, text or "") for (text,) in texts)


def stage_files(stage: Stage, files: Sequence[InputFile], options: LoadOptions) -> PendingLog:
    """Stage files, whose content is UTF-8, as one log."""
    written = datetime.fromtimestamp(max(file.modified for file in files), UTC).replace(tzinfo=None)
    log = StagedLog(stage.connection, f"fq_log_{uuid.uuid4().hex}", notes=stage.notes)
    with open_lines([file.content for file in files]) as lines:
        stage_log(log, lines, Recogniser(stage.connection, options, Calendar(written, options.date_order)))
    parts = [RotatedFile(str(file.path), line) for file, line in zip(files, lines.first_lines, strict=True)]
    if len(parts) > 1:
        listed = ", ".join(file.path.name for file in files)
        log.notes.insert(0, f"is {listed} as one log; file and file_line say where a row is from")
    count = one(stage.connection, f"SELECT count(*) FROM {log.table}")
    table = Table(stage.name, stage.source, stage.format, "log", count, log.skipped, log.notes, unread=log.unread)
    pending = PendingLog(replace(table, unsettled=stage.unsettled, parts=parts if len(parts) > 1 else []), log)
    _choose_columns(pending, stage, options)
    return pending


def save_as_log(stage: Stage, table: Table, target: Path) -> None:
    """Write a table's rows as JSON lines, each on the line that it had, so that they can be read as a log."""
    name = quote(table.name)
    zoned = [quote(column) for column, offsets in stage.times.get(table.name, {}).items() if offsets]
    columns = map(quote, stage.connection.table(name).columns)
    cells = ", ".join(f"{column} := {column}{'::TIMESTAMPTZ' if column in zoned else ''}" for column in columns)
    result = stage.connection.execute(f"SELECT {line_of(table)}, to_json(struct_pack({cells})) FROM {name} ORDER BY 1")
    with target.open("w", encoding="utf-8") as file:
        last = 0
        while batch := result.fetchmany(10_000):
            for line, record in batch:
                file.write("\n" * (line - last - 1) + record + "\n")
                last = line


def check_options_were_used(logs: Sequence[PendingLog], options: LoadOptions, other_columns: Sequence[str]) -> None:
    """Each applies to the files that it fits, but one that fits none is a mistake."""
    if options.pattern and not any(log.staged.has_pattern for log in logs):
        raise UsageError("--pattern fits no line of a log. It must match from the start of a line.")
    names = list(dict.fromkeys([*(name for log in logs for name in log.staged.field_names), *other_columns]))
    for role, name in asked_for(options).items():
        if name.lower() not in map(str.lower, names):
            known = f"The fields are {', '.join(names[:40])}." if names else "Give the lines fields with --pattern."
            raise UsageError(f"--{role}-field: there is no field {name}. {known}")


def publish_logs(connection: Connection, logs: Sequence[PendingLog]) -> None:
    selects = {}
    for log in logs:
        # Through an inner query, so that no name that a column is given can hide a staged one.
        inner = ", ".join(f"{sql} AS fq_{place}" for place, sql in enumerate(log.columns.values()))
        outer = ", ".join(f"fq_{place} AS {quote(name)}" for place, name in enumerate(log.columns))
        rows = log.staged.numbered_rows
        rows = durations.with_durations_in_text(rows) if log.has_duration_in_text else rows
        selects[log.table.name] = f"(SELECT {outer}, fq_mask FROM (SELECT {inner}, fq_mask FROM {rows}))"
    create_with_templates(connection, selects)
    for log in logs:
        name = quote(log.table.name)
        connection.execute(f"DROP TABLE {log.staged.table}")
        if log.has_duration_in_text:
            if one(connection, f"SELECT count(duration_ms) FROM {name}"):
                log.table.roles["duration"] = ""
            else:
                connection.execute(f"ALTER TABLE {name} DROP COLUMN duration_ms")


def _choose_columns(pending: PendingLog, stage: Stage, options: LoadOptions) -> None:
    log, roles = pending.staged, pending.table.roles
    [counts] = log.rows(f"SELECT count(ts), count(level), count(status), count(duration_ms) FROM {log.table}")
    present = [role for role, count in zip(("time", "level", "status", "duration"), counts, strict=True) if count]
    extras = {"status": "status"} if "status" in present else {}
    pending.has_duration_in_text = "duration" not in present and "duration_ms" not in map(str.lower, log.fields)
    if "duration" in present or pending.has_duration_in_text:
        extras["duration_ms"] = "duration_ms"
    if "exception" in log.roles:
        extras |= {"exception": "exception", "exception_message": "exception_message"}
    extras |= _place_columns(pending.table.parts, "fq_line")
    # A field that has a standard column's name, and filled it, is that column.
    own = {"time": "ts", "level": "level", "message": "message", "status": "status", "duration": "duration_ms"}
    merged = {name for role, name in log.sources if name.lower() == own[role] and role in (*present, "message")}
    kept = {name: log.fields[name] for name in log.fields if name not in merged}
    names = dict(zip(kept, column_names(kept, (*_STANDARD, *extras)), strict=True))
    columns = {name: StagedColumn(names[name], staged.sql) for name, staged in kept.items()}
    log.connection.execute(f"DROP TABLE IF EXISTS temp.{STAGE}; ALTER TABLE {log.table} RENAME TO {STAGE}")
    stage.line = log.line
    untyped = [
        c for name, c in columns.items() if not kept[name].typed and type_json_column(stage, c, kept[name].structure)
    ]
    assign_types(stage, untyped, options, usual_mark=".", counts_time=False)
    log.connection.execute(f"ALTER TABLE {STAGE} RENAME TO {log.table}")
    pending.columns = {
        "line_number": "fq_line",
        "raw": "fq_raw",
        "ts": "ts",
        "level": "level",
        **{column.name: column.sql for column in columns.values()},
        **extras,
        "message": "message",
    }
    for role in (*present, "message", *({"exception"} & log.roles.keys())):
        origin = log.roles.get(role, "")
        roles[role] = names.get(origin, "" if origin in merged else origin)


def _place_columns(parts: Sequence[RotatedFile], line: str) -> dict[str, str]:
    def by_part(values: Sequence[str]) -> str:
        cases = [f"WHEN {line} >= {part.first_line} THEN {value}" for part, value in zip(parts, values, strict=True)]
        return f"CASE {' '.join(reversed(cases))} END"

    if not parts:
        return {}
    return {
        "file": by_part([literal(Path(part.path).name) for part in parts]),
        "file_line": by_part([f"{line} - {part.first_line - 1}" for part in parts]),
    }
