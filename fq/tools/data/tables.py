"""A session's tables: loading them, loading them again when their files change, and running SQL on them."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from fq.core.errors import FqError
from fq.core.locks import locked
from fq.data import evidence
from fq.data.child import run_job
from fq.data.findings import Profile, Query, from_json, to_json
from fq.data.table import Table, quote
from fq.runtime.context import RunContext, session_folder
from fq.runtime.unasked import reads_unasked
from fq.store.notes import TABLES, LoadedTable
from fq.store.tables import Json
from fq.tools.base import ToolResult
from fq.tools.data.database import database_in, noting_secrets
from fq.tools.data.sql_files import LOADABLE, TABULAR, with_table_names

T = TypeVar("T")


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
    with locked_database(context) as database:
        queries = [Query("", sql)]
        return _in_duckdb(context, database, job, list[Query], queries=queries, **arguments)[0]


def query_failure(context: RunContext, error: str) -> ToolResult:
    schema = "\n".join(f"{quote(name)}: {entry.columns}" for name, entry in context.notes(TABLES).items())
    said = evidence.about_error(error, share_rows=context.settings.send_raw_rows)
    return ToolResult(f"{said}\nThe tables are:\n{schema}", failed=True)


def about_file(context: RunContext, path: Path) -> str:
    """The tables of a file that the caller has cleared, with their columns."""
    return "\n".join(about_table(context, entry) for entry in _tables_from(context, path).values())


def _restore(context: RunContext) -> None:
    """Load the tables again if their database was dropped. Those whose files are gone or now guarded are forgotten."""
    folder = session_folder(context.state_dir, context.run.transcript)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder / "restoring"):
        if database_in(folder).exists() or not (known := context.notes(TABLES)):
            return
        save_tables(context, {})
        for files, options in {tuple(entry.stamps): entry.options for entry in known.values()}.items():
            if free := [file for file in files if _stamp(file) and reads_unasked(context, "load_data", file)]:
                _load_files(context, free, options)
        tables = context.notes(TABLES)
        for name in tables.keys() & known:
            tables[name].notes = known[name].notes
        save_tables(context, tables)


def load(context: RunContext, files: list[str], options: Json) -> dict[str, LoadedTable]:
    _restore(context)
    return _load_files(context, files, options)


def _load_files(context: RunContext, files: list[str], options: Json) -> dict[str, LoadedTable]:
    known, stamps = context.notes(TABLES), {file: _stamp(file) for file in files}
    keep = [name for name, entry in known.items() if not from_json(Table, entry.table).is_from(files)]
    with locked_database(context) as database:
        arguments = {"patterns": files, "options": options, "keep": keep}
        loaded = {}
        for table, columns in _in_duckdb(context, database, "load_and_describe", list[tuple[Table, str]], **arguments):
            notes = known[table.name].notes if table.name in known else []
            loaded[table.name] = LoadedTable(to_json(table), columns, options, stamps, notes)
        save_tables(context, context.notes(TABLES) | loaded)
    return loaded


def _tables_from(context: RunContext, path: Path) -> dict[str, LoadedTable]:
    def loaded() -> dict[str, LoadedTable]:
        known, real = context.notes(TABLES).items(), os.path.realpath(path)
        return {name: entry for name, entry in known if os.path.realpath(entry.table["source"]) == real}

    if not (own := loaded()):
        return load(context, [str(path)], {})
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
        load(context, list(now), entry.options)


def _check_unasked(context: RunContext, file: str) -> None:
    if not reads_unasked(context, "load_data", file):
        raise FqError(f"A query cannot load {file} unasked. Call load_data on it, then query its table.")


def _stamp(file: str) -> list[int] | None:
    with suppress(OSError):
        status = os.stat(file)
        return [status.st_size, status.st_mtime_ns]
    return None


def matching_files(context: RunContext, patterns: list[str]) -> list[str]:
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
def locked_database(context: RunContext) -> Iterator[Path]:
    """One call at a time, since a process that writes a DuckDB file excludes all others."""
    folder = session_folder(context.state_dir, context.run.transcript)
    (folder / "data").mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder / "lock"):
        (folder / "data").mkdir(exist_ok=True)
        yield database_in(folder)


def save_tables(context: RunContext, tables: dict[str, LoadedTable]) -> None:
    context.leased.write(lambda tx, run: TABLES.put(tx, run.transcript, tables))


def table_named(context: RunContext, name: str) -> LoadedTable:
    known = context.notes(TABLES)
    for other, entry in known.items():
        if other.lower() == name.strip('"').lower():
            return entry
    raise FqError(f"There is no table {name!r}. Loaded: {', '.join(known) or 'none'}.")


def profile_of(context: RunContext, name: str) -> Profile:
    _restore(context)
    with locked_database(context) as database:
        return _in_duckdb(context, database, "profile", list[Profile], tables=[table_named(context, name).table])[0]


def about_table(context: RunContext, entry: LoadedTable) -> str:
    table, share = from_json(Table, entry.table), context.settings.send_raw_rows
    skipped = [str(rows) if share else f"{rows.count} rows left out: {rows.reason}" for rows in table.skipped]
    remarks = [*skipped, *(table.notes if share else []), *entry.notes]
    return "\n  ".join([f"{quote(table.name)}, {table.rows} rows from {table.source}: {entry.columns}", *remarks])


def _in_duckdb(context: RunContext, database: Path, job: str, returns: type[T], **arguments: object) -> T:
    return run_job(job, returns, database, context.stop, noting_secrets(context.redactor, database), **arguments)
