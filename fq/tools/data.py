"""Tables that last for a session, SQL on them, and background analyses."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fq.core.errors import FqError
from fq.core.locks import locked
from fq.data import evidence, results
from fq.data.child import run_job
from fq.data.findings import Profile, Query, from_json, to_json
from fq.data.incident import story
from fq.data.table import LoadOptions, Table, quote, zone_warning
from fq.protocol.wire import new_id
from fq.runtime.context import RunContext, session_folder
from fq.runtime.unasked import reads_unasked
from fq.store.notes import TABLES, LoadedTable
from fq.store.tables import REQUESTS, RUNS, SESSION_RUNS, Json
from fq.tools.base import ToolInvocation, ToolResult, tool
from fq.tools.reports import analysis_of, report_of
from fq.tools.session_tables import database_in, noting_secrets
from fq.tools.sql_files import LOADABLE, TABULAR, with_table_names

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
    loaded = _load(context, _files(context, paths), options)
    warning = zone_warning([from_json(Table, entry.table) for entry in context.notes(TABLES).values()])
    return ToolResult("\n".join([*(_about(context, entry) for entry in loaded.values()), warning]).rstrip())


@tool("none")
def describe_data(invocation: ToolInvocation, table: Annotated[str, "Empty: list the loaded tables"] = "") -> str:
    """Describe a table's columns and values."""
    context = invocation.context
    if not table:
        return "\n".join(_about(context, entry) for entry in context.notes(TABLES).values()) or "Nothing is loaded."
    share, profile = context.settings.send_raw_rows, _profile(context, table)
    lines = [
        _about(context, _entry(context, table)),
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
    profile = _profile(invocation.context, table)
    return evidence.digest(
        [profile], story.in_order(profile.findings), share_rows=invocation.context.settings.send_raw_rows
    )


@tool("none")
def annotate_data(
    invocation: ToolInvocation, table: str, note: Annotated[str, "What the table or a column means"]
) -> ToolResult:
    """Attach a note to a table, for the rest of the session."""
    with _database(invocation.context):
        entry = _entry(invocation.context, table)
        entry.notes = [*dict.fromkeys([*entry.notes, note])]
        _save_tables(invocation.context, invocation.context.notes(TABLES) | {entry.table["name"]: entry})
    return ToolResult("", note="Noted.")


@tool("none")
def reset_data(invocation: ToolInvocation) -> ToolResult:
    """Unload all tables. The files are not touched."""
    with _database(invocation.context) as database:
        _save_tables(invocation.context, {})
        shutil.rmtree(database.parent, ignore_errors=True)
    return ToolResult("", note="No table is loaded now.")


@tool("none", reads="paths")
def start_analysis(invocation: ToolInvocation, paths: list[str], question: str = "") -> ToolResult:
    """Start a thorough background analysis of files. It goes on after you answer."""
    context, run = invocation.context, invocation.context.run
    files = _files(context, paths)
    if "analysis" not in invocation.journal:
        invocation.record(analysis=new_id())
    new, request = analysis_of(
        invocation.journal["analysis"], run.queue, run.model, context.request, files, question, False, {}
    )
    context.launch(replace(new, session=context.leased.records.run(run.root).session), request)
    return ToolResult("", note=f"Started as run {new.id}. Tell the user: `fq attach {new.id}` follows it.")


@tool("none")
def analysis_status(invocation: ToolInvocation) -> str:
    """List this session's background analyses and how far they are."""
    store = invocation.context.leased.store
    ids = [
        run_id for run_id, kind in SESSION_RUNS.of(invocation.context.run.transcript).items(store) if kind == "analysis"
    ]
    lines = [
        f"{run.id} {run.status}, {run.child_runs.made - len(run.child_runs.unfinished)} "
        f"of {run.child_runs.planned} windows: {run.prompt}"
        for run in RUNS.get_many(store, ids)
    ]
    return "\n".join(lines) or "There are none."


@tool("none")
def analysis_report(invocation: ToolInvocation, run: str) -> str:
    """Read the findings of a finished analysis."""
    context, share = invocation.context, invocation.context.settings.send_raw_rows
    if SESSION_RUNS.of(context.run.transcript).get(context.leased.store, run) is None:
        request = REQUESTS.get(context.leased.store, run)
        if not request or request.workspace != context.request.workspace:
            raise FqError(f"This project has no analysis {run!r}. analysis_status lists them.")
    report = report_of(context.leased.store, context.leased.records.run(run))
    found = evidence.digest(report.profiles, report.findings, share_rows=share)
    return "\n".join([evidence.schema(report.profiles), report.summary if share else "", found])


def run_sql(context: RunContext, job: str, sql: str, **arguments: object) -> Query:
    """Give a model's SQL to the job `query` or `export`, having loaded the files that it names."""
    _restore(context)
    sql = with_table_names(sql, lambda name: _table_for(context, name))
    if not (known := context.notes(TABLES)):
        raise FqError("No table is loaded, and the query names no data file that exists.")
    for entry in known.values():
        if problem := from_json(Table, entry.table).unsettled_in(sql):
            said = problem if context.settings.send_raw_rows else "A column is ambiguous."
            raise FqError(f"{said} Ask the user, then load it again with that option.")
    with _database(context) as database:
        queries = [Query("", sql)]
        return run_job(
            job,
            list[Query],
            database,
            context.stop,
            noting_secrets(context.redactor, database),
            queries=queries,
            **arguments,
        )[0]


def query_failure(context: RunContext, error: str) -> ToolResult:
    schema = "\n".join(f"{quote(name)}: {entry.columns}" for name, entry in context.notes(TABLES).items())
    said = evidence.about_error(error, share_rows=context.settings.send_raw_rows)
    return ToolResult(f"{said}\nThe tables are:\n{schema}", failed=True)


def about_file(context: RunContext, path: Path) -> str:
    """The tables of a file that the caller has cleared, with their columns."""
    return "\n".join(_about(context, entry) for entry in _tables_from(context, path).values())


def _restore(context: RunContext) -> None:
    """Load the tables again if their database was dropped. Those whose files are gone or now guarded are forgotten."""
    folder = session_folder(context.state_dir, context.run.transcript)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder / "restoring"):
        if database_in(folder).exists() or not (known := context.notes(TABLES)):
            return
        _save_tables(context, {})
        for files, options in {tuple(entry.stamps): entry.options for entry in known.values()}.items():
            if free := [file for file in files if _stamp(file) and reads_unasked(context, "load_data", file)]:
                _load_files(context, free, options)
        tables = context.notes(TABLES)
        for name in tables.keys() & known:
            tables[name].notes = known[name].notes
        _save_tables(context, tables)


def _load(context: RunContext, files: list[str], options: Json) -> dict[str, LoadedTable]:
    _restore(context)
    return _load_files(context, files, options)


def _load_files(context: RunContext, files: list[str], options: Json) -> dict[str, LoadedTable]:
    known, stamps = context.notes(TABLES), {file: _stamp(file) for file in files}
    keep = [name for name, entry in known.items() if not from_json(Table, entry.table).is_from(files)]
    with _database(context) as database:
        tables = run_job(
            "load",
            list[Table],
            database,
            context.stop,
            noting_secrets(context.redactor, database),
            patterns=files,
            cwd="/",
            options=options,
            keep=keep,
        )
        columns = run_job(
            "query",
            list[Query],
            database,
            context.stop,
            noting_secrets(context.redactor, database),
            queries=list(map(_columns_query, tables)),
            max_rows=500,
        )
        loaded = {
            table.name: LoadedTable(
                to_json(table),
                ", ".join(f"{quote(n or '')} {t}" for n, t in query.result.rows),
                options,
                stamps,
                known[table.name].notes if table.name in known else [],
            )
            for table, query in zip(tables, columns, strict=True)
        }
        _save_tables(context, context.notes(TABLES) | loaded)
    return loaded


def _tables_from(context: RunContext, path: Path) -> dict[str, LoadedTable]:
    def loaded() -> dict[str, LoadedTable]:
        known, real = context.notes(TABLES).items(), os.path.realpath(path)
        return {name: entry for name, entry in known if os.path.realpath(entry.table["source"]) == real}

    if not (own := loaded()):
        return _load(context, [str(path)], {})
    _reload_if_changed(context, next(iter(own.values())))
    return loaded()


def _table_for(context: RunContext, name: str) -> str | None:
    """The table for a file that SQL names, which is loaded if need be. None leaves the name as it is."""
    for table, entry in context.notes(TABLES).items():
        if table.lower() == name.lower():
            _reload_if_changed(context, entry)
            return None
    for file in (name, *(name + suffix for suffix in TABULAR)):
        if Path(file).suffix.lower() in LOADABLE and os.path.isfile(context.path(file)):
            _check_unasked(context, file)
            first, *others = _tables_from(context, context.path(file))
            if others:
                raise FqError(f"{file} holds several tables. Name one: {', '.join(map(quote, [first, *others]))}.")
            return first
    return None


def _reload_if_changed(context: RunContext, entry: LoadedTable) -> None:
    """Files that were loaded together are reloaded together. A table outlives its file."""
    before = entry.stamps
    now = {file: stamp for file in before if (stamp := _stamp(file))}
    if any(stamp != before[file] for file, stamp in now.items()):
        for file in now:
            _check_unasked(context, file)
        _load(context, list(now), entry.options)


def _check_unasked(context: RunContext, file: str) -> None:
    if not reads_unasked(context, "load_data", file):
        raise FqError(f"A query cannot load {file} unasked. Call load_data on it, then query its table.")


def _stamp(file: str) -> list[int] | None:
    with suppress(OSError):
        status = os.stat(file)
        return [status.st_size, status.st_mtime_ns]
    return None


def _files(context: RunContext, patterns: list[str]) -> list[str]:
    """A name was cleared by the gate. What a glob brings in must be free to read without asking."""
    files: list[str] = []
    for pattern in patterns:
        path = context.path(pattern)
        matches = [Path(name).resolve() for name in sorted(glob.glob(str(path), recursive=True))]
        free = [
            m for m in matches if m.is_file() and m.is_relative_to(context.place.workspace) and context.may_read(str(m))
        ]
        if not (found := [path] if path.exists() else free):
            raise FqError(f"No file matches {pattern}. A glob finds only the workspace's files that are not secret.")
        files += map(str, found)
    return files


@contextmanager
def _database(context: RunContext) -> Iterator[Path]:
    """One call at a time, since a process that writes a DuckDB file excludes all others."""
    folder = session_folder(context.state_dir, context.run.transcript)
    (folder / "data").mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder / "lock"):
        (folder / "data").mkdir(exist_ok=True)
        yield database_in(folder)


def _save_tables(context: RunContext, tables: dict[str, LoadedTable]) -> None:
    context.leased.write(lambda tx, run: TABLES.put(tx, run.transcript, tables))


def _columns_query(table: Table) -> Query:
    return Query(table.name, f"SELECT column_name, column_type FROM (DESCRIBE {quote(table.name)})")


def _entry(context: RunContext, name: str) -> LoadedTable:
    known = context.notes(TABLES)
    for other, entry in known.items():
        if other.lower() == name.strip('"').lower():
            return entry
    raise FqError(f"There is no table {name!r}. Loaded: {', '.join(known) or 'none'}.")


def _profile(context: RunContext, name: str) -> Profile:
    _restore(context)
    with _database(context) as database:
        return run_job(
            "profile",
            list[Profile],
            database,
            context.stop,
            noting_secrets(context.redactor, database),
            tables=[_entry(context, name).table],
        )[0]


def _about(context: RunContext, entry: LoadedTable) -> str:
    table, share = from_json(Table, entry.table), context.settings.send_raw_rows
    skipped = [str(rows) if share else f"{rows.count} rows left out: {rows.reason}" for rows in table.skipped]
    remarks = [*skipped, *(table.notes if share else []), *entry.notes]
    return "\n  ".join([f"{quote(table.name)}, {table.rows} rows from {table.source}: {entry.columns}", *remarks])
