"""Loading files as tables, and SQL on them."""

import shutil
from typing import Annotated, Literal

from fq.data import evidence, results
from fq.data.findings import from_json, to_json
from fq.data.incident import story
from fq.data.table import LoadOptions, Table, zone_warning
from fq.store.notes import TABLES
from fq.tools.base import ToolInvocation, ToolResult, tool
from fq.tools.data.tables import (
    about_table,
    load,
    locked_database,
    matching_files,
    profile_of,
    query_failure,
    run_sql,
    save_tables,
    table_named,
)

RESULT_ROWS = 100
SHOWN_ROWS = 30
_WITHHELD = "The user sees the result. Its values are withheld from you (send_raw_rows), so do not guess them."


@tool("none", reads="paths")
def load_data(
    invocation: ToolInvocation,
    paths: Annotated[list[str], "Files or globs"],
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, "Only if the user said"] = None,
    decimal_mark: Annotated[Literal[".", ","] | None, "Only if the user said"] = None,
    timezone: Annotated[list[str] | None, "ZONE or FILE=ZONE"] = None,
    input_format: Literal["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "log"] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header_row: Annotated[int | None, "0: none"] = None,
    sheet: str | None = None,
    time_field: str | None = None,
    level_field: str | None = None,
    message_field: str | None = None,
    status_field: str | None = None,
    duration_field: Annotated[str | None, "NAME or NAME:UNIT"] = None,
    pattern: Annotated[str | None, "Regex for a log line, with (?P<name>...) groups"] = None,
) -> ToolResult:
    """Load CSV, TSV, JSON, Parquet, xlsx or log files as tables named after them.

    Give options only if the user or a note calls for them: a note's --header-row is header_row.
    """
    context = invocation.context
    layout = (input_format, encoding, delimiter, header_row, sheet, date_order, decimal_mark, tuple(timezone or ()))
    options = to_json(
        LoadOptions(*layout, time_field, level_field, message_field, status_field, duration_field, pattern)
    )
    loaded = load(context, matching_files(context, paths), options)
    warning = zone_warning([from_json(Table, entry.table) for entry in context.notes(TABLES).values()])
    return ToolResult("\n".join([*(about_table(context, entry) for entry in loaded.values()), warning]).rstrip())


@tool("none")
def describe_data(invocation: ToolInvocation, table: Annotated[str, "Empty: list the loaded tables"] = "") -> str:
    """Describe a table's columns and values."""
    context = invocation.context
    if not table:
        return (
            "\n".join(about_table(context, entry) for entry in context.notes(TABLES).values()) or "Nothing is loaded."
        )
    share, profile = context.settings.send_raw_rows, profile_of(context, table)
    lines = [
        about_table(context, table_named(context, table)),
        *(evidence.about_column(c, share_rows=share) for c in profile.columns),
    ]
    return "\n".join([*lines, *([f"Some rows:\n{evidence.as_text(profile.sample)}"] if share else [])])


@tool("none")
def query_data(
    invocation: ToolInvocation, sql: Annotated[str, "One DuckDB SELECT, such as SELECT count(*) FROM 'file.csv'"]
) -> ToolResult:
    """Run SQL on a CSV or other data file, to count, sum or compare its rows."""
    context = invocation.context
    query = run_sql(context, "query", sql, max_rows=RESULT_ROWS)
    if query.error:
        return query_failure(context, query.error)
    rows = results.for_display(results.abridge(query.result, SHOWN_ROWS))
    shown = {"rows": {"columns": rows.columns, "rows": rows.rows, "more": rows.more}}
    if context.settings.send_raw_rows:
        return ToolResult(evidence.as_text(query.result), shown=shown)
    count = query.result.total or len(query.result.rows)
    return ToolResult(f"{count} rows of {', '.join(query.result.columns)}", note=_WITHHELD, shown=shown)


@tool("none")
def suggest_analyses(invocation: ToolInvocation, table: str) -> str:
    """Check every row for changes over time, outliers, errors and duplicates, as leads worth following."""
    profile = profile_of(invocation.context, table)
    return evidence.digest(
        [profile], story.in_order(profile.findings), share_rows=invocation.context.settings.send_raw_rows
    )


@tool("none")
def annotate_data(
    invocation: ToolInvocation, table: str, note: Annotated[str, "What the table or a column means"]
) -> ToolResult:
    """Attach a note to a table, for the rest of the session."""
    with locked_database(invocation.context):
        entry = table_named(invocation.context, table)
        entry.notes = [*dict.fromkeys([*entry.notes, note])]
        save_tables(invocation.context, invocation.context.notes(TABLES) | {entry.table["name"]: entry})
    return ToolResult("", note="Noted.")


@tool("none")
def reset_data(invocation: ToolInvocation) -> ToolResult:
    """Unload all tables. The files are not touched."""
    with locked_database(invocation.context) as database:
        save_tables(invocation.context, {})
        shutil.rmtree(database.parent, ignore_errors=True)
    return ToolResult("", note="No table is loaded now.")
