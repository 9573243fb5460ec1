"""Find files, name their tables and hand each to the reader for its format."""

import glob
import os
import re
import shlex
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb

from fq.core.errors import UsageError
from fq.data.database import Connection, one
from fq.data.load import analysis_forms, archives, source
from fq.data.load.archives import InputFile
from fq.data.load.formats import binary_format, check_decoded, text_format
from fq.data.load.json_batches import spread_batches
from fq.data.load.json_documents import save_as_lines
from fq.data.load.json_rows import load_json_lines
from fq.data.load.log_tables import (
    PendingLog,
    check_options_were_used,
    holds_json_log,
    publish_logs,
    save_as_log,
    stage_files,
)
from fq.data.load.rotation import current_name, plain_name, rotation_groups
from fq.data.load.stage import Stage, column_names, unused_name
from fq.data.load.tabular import aligned
from fq.data.load.tabular.delimited import load_delimited
from fq.data.load.time_zones import with_zones
from fq.data.load.views import drop_shorthands
from fq.data.logs.layouts.roles import asked_for
from fq.data.table import LoadOptions, Table, literal, quote

_NO_OPTIONS = LoadOptions()


def expand(patterns: Sequence[str], cwd: Path) -> list[Path]:
    """The files that the names and glob patterns stand for, each once."""
    found: list[Path] = []
    for pattern in patterns:
        path = cwd / os.path.expanduser(pattern)
        if path.is_dir():
            raise UsageError(f"{pattern} is a folder. Name its files, as in '{pattern.rstrip('/')}/*.csv'.")
        names = [path] if path.exists() else glob.glob(os.path.expanduser(pattern), root_dir=cwd, recursive=True)
        matches = sorted(cwd / name for name in names if not (cwd / name).is_dir())
        if not matches:
            raise UsageError(f"No file matches {pattern} in {cwd}.")
        found += matches
    return list(dict.fromkeys(found))


def load(
    connection: Connection,
    paths: Sequence[Path],
    options: LoadOptions = _NO_OPTIONS,
    *,
    keep: Collection[str] = (),
    baseline: Sequence[Path] = (),
    for_analysis: bool = False,
) -> list[Table]:
    """Load each file as a table named after its stem. That replaces an older table, unless it is in `keep`."""
    if options.delimiter in ("tab", "\\t"):
        options = replace(options, delimiter="\t")
    if options.delimiter is not None and not re.fullmatch(r'[^"\r\n]', options.delimiter):
        raise UsageError("--delimiter takes one character other than a quote, or 'tab'.")
    loader = Loader(connection, options, {name.lower() for name in keep}, for_analysis)
    try:
        drop_shorthands(connection)
        with tempfile.TemporaryDirectory(prefix="fq-") as scratch:
            loader.add(paths, Path(scratch), prefix="")
            loader.add(baseline, Path(scratch), prefix="baseline_")
        return loader.finish()
    finally:
        for log in loader.logs:
            connection.execute(f"DROP TABLE IF EXISTS temp.{log.staged.table}")


@dataclass(frozen=True)
class ReadyFile:
    """A file that is unpacked and, if it is text, in UTF-8."""

    file: InputFile
    format: str
    is_log: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class Loader:
    connection: Connection
    options: LoadOptions
    taken: set[str]
    for_analysis: bool
    tables: list[Table] = field(default_factory=list)
    logs: list[PendingLog] = field(default_factory=list)
    times: dict[str, dict[str, set[int]]] = field(default_factory=dict)  # each plain table's Stage.times
    left_out: list[str] = field(default_factory=list)

    def add(self, paths: Sequence[Path], scratch: Path, prefix: str) -> None:
        stems: dict[InputFile, str] = {}
        for path in paths:
            with _explained(path):
                files = archives.input_files(path, scratch)
            alone = re.sub(r"(?i)\.tar$", "", plain_name(path).stem)
            stems |= {file: prefix + (plain_name(file.path).stem if len(files) > 1 else alone) for file in files}
        # Every file claims its name before any sheet gets one.
        names = {file: unused_name(stem, self.taken) for file, stem in stems.items()}
        first = len(self.tables)
        for group in rotation_groups(list(stems)):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                ready = list(self._prepare(group, Path(folder)))
                if len(ready) > 1 and all(each.is_log for each in ready):
                    self.taken -= {names[file].lower() for file in group}
                    stem = prefix + current_name(group[-1].path).stem
                    self._load(ready, stem, unused_name(stem, self.taken), Path(folder))
                    continue
                originals = {file.path: file for file in group}
                for each in ready:
                    file = originals[each.file.path]
                    self._load([each], stems[file], names[file], Path(folder))
        self.tables[first:] = [replace(table, baseline=bool(prefix)) for table in self.tables[first:]]

    def finish(self) -> list[Table]:
        if self.left_out and not self.tables:
            raise UsageError(self.left_out[0])
        plain = (table for table in self.tables if table.kind != "log")
        columns = [name for table in plain for name in self.connection.table(quote(table.name)).columns]
        check_options_were_used(self.logs, self.options, columns)
        tables = with_zones(self.connection, self.tables, self.logs, self.times, self.options.timezone)
        if self.logs:
            publish_logs(self.connection, self.logs)
        for problem in self.left_out:
            tables[0].notes.append(f"left out: {problem}")
        return tables

    def _prepare(self, group: list[InputFile], scratch: Path) -> Iterator[ReadyFile]:
        """Rotation leaves empty files, and an archive may hold anything. Neither stops the others."""
        for file in group:
            try:
                with _explained(file.path):
                    content = archives.unpacked(file.content, scratch)
                    if content.stat().st_size:
                        yield self._identify(replace(file, content=content), Path(tempfile.mkdtemp(dir=scratch)))
                    elif len(group) == 1:
                        raise UsageError("it is empty. Check the export that made it.")
                    else:
                        self.left_out.append(f"Cannot load {file.path.name}: it is empty.")
            except UsageError as error:
                if not file.archive:
                    raise
                self.left_out.append(str(error))

    def _identify(self, file: InputFile, scratch: Path) -> ReadyFile:
        options, suffix = self.options, current_name(file.path).suffix[1:].lower()
        found = options.format or binary_format(file.content) or ("parquet" if suffix == "parquet" else "")
        if found in ("parquet", "xlsx"):
            return ReadyFile(file, found)
        text, notes = source.as_utf8(file.content, scratch, options.encoding)
        if (options.delimiter or options.header_row is not None) and "json" not in suffix:
            suffix = "csv"
        elif options.pattern and suffix not in ("csv", "tsv"):
            suffix = "log"
        elif not found and aligned.has_banner(source.sample(text)):
            aligned.save_as_csv(text, scratch / "columns")
            text, found = scratch / "columns", "csv"
        found = found or text_format(text, suffix)
        if notes and found != "log":
            check_decoded(text)
        if found == "json":
            notes += save_as_lines(self.connection, text, scratch / "lines")
            text = scratch / "lines"
        if "json" in found and (spread := spread_batches(text, scratch / "rows", is_document=found == "json")):
            text, notes = scratch / "rows", notes + spread
        is_log = found == "log" or (
            "json" in found and holds_json_log(self.connection, text, options, is_export=found == "json")
        )
        return ReadyFile(replace(file, content=text), found, is_log, notes)

    def _load(self, files: list[ReadyFile], stem: str, name: str, scratch: Path) -> None:
        """`files` is one file, or those of one log."""
        newest, options = files[-1], self.options
        path, content = newest.file.path, newest.file.content
        stage = Stage(self.connection, name, str(path), newest.format)
        if name != stem:
            stage.notes.append(f"is {path}, since the name {stem} is taken")
        stage.notes += dict.fromkeys(note for each in files for note in each.notes)
        with _explained(path):
            if newest.is_log:
                self.logs.append(stage_files(stage, [each.file for each in files], options))
                self.tables.append(self.logs[-1].table)
            elif stage.format == "xlsx":
                from fq.data.load.tabular.workbook import load_workbook

                self.tables += load_workbook(stage, content, scratch, options, self.taken)
            elif stage.format == "parquet":
                self.tables.append(_load_parquet(stage, content))
            elif "json" in stage.format:
                self.tables.append(load_json_lines(stage, content, options))
            else:
                if options.format == "tsv":
                    options = replace(options, delimiter=options.delimiter or "\t")
                self.tables.append(load_delimited(stage, content, scratch, options))
            if not newest.is_log and stage.format != "xlsx":
                self._reshape(stage, newest.file, scratch)
        self.times |= stage.times

    def _reshape(self, stage: Stage, file: InputFile, scratch: Path) -> None:
        """Read a table as a log if the user names its fields, or if an analysis finds it to be an export of one."""
        table, options = self.tables[-1], self.options
        columns = {name.lower() for name in self.connection.table(quote(table.name)).columns}
        is_log = any(name.lower() in columns for role, name in asked_for(options).items() if role != "time")
        if self.for_analysis:
            analysis_forms.add_time_column(stage, table, file.modified)
            analysis_forms.read_elapsed_time(stage, table)
            if not is_log and (message := analysis_forms.message_column(stage, table)):
                is_log, options = True, replace(options, message_field=message)
                stage.notes.append(f"is read as a log, as with --message-field {shlex.quote(message)}")
        if is_log:
            save_as_log(stage, table, scratch / "log")
            stage.notes[:] = [note for note in stage.notes if not note.startswith(tuple(stage.unsettled.values()))]
            stage.unsettled.clear()
            self.logs.append(stage_files(stage, [replace(file, content=scratch / "log")], options))
            self.tables[-1] = replace(self.logs[-1].table, skipped=table.skipped)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"Cannot load {path.name}: {error}") from None
    except (OSError, zlib.error, duckdb.Error, *archives.ERRORS) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0][:300].rstrip(".")
        raise UsageError(f"Cannot load {path.name}: {cause}. Check that it is whole and readable.") from None


def _load_parquet(stage: Stage, path: Path) -> Table:
    rows = f"read_parquet({literal(str(path))})"
    described = stage.rows(f"DESCRIBE FROM {rows}")
    names = column_names(name for name, *_ in described)
    table = quote(stage.name)
    stage.connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM {rows} AS t({', '.join(map(quote, names))})")
    times = {name: kind for name, (_, kind, *_) in zip(names, described, strict=True) if kind.startswith("TIMESTAMP")}
    stage.times[stage.name] = {name: {0} if "ZONE" in kind else set() for name, kind in times.items()}
    count = one(stage.connection, f"SELECT count(*) FROM {table}")
    return Table(stage.name, stage.source, stage.format, "table", count, notes=stage.notes)
