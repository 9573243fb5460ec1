"""Finding files, naming their tables and handing each to the reader for its format."""

import glob
import lzma
import os
import re
import tempfile
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from fq.core.errors import UsageError
from fq.data.database import Connection, one
from fq.data.load import source
from fq.data.load.delimited import load_delimited
from fq.data.load.formats import binary_format, text_format
from fq.data.load.json_rows import load_json, load_json_lines
from fq.data.load.stage import Stage, column_names, unused_name
from fq.data.logs.load import load_log
from fq.data.table import LoadOptions, Table, literal, quote

ALL_FILES = "all_files"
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
) -> list[Table]:
    """Load each file as a table named after its stem. That replaces an older table, unless it is in `keep`."""
    if options.delimiter in ("tab", "\\t"):
        options = replace(options, delimiter="\t")
    if options.delimiter is not None and not re.fullmatch(r'[^"\r\n]', options.delimiter):
        raise UsageError("--delimiter takes one character other than a quote, or 'tab'.")
    taken = {name.lower() for name in keep}
    # Every file claims its name before any sheet gets one.
    stems = [_plain_name(path).stem for path in paths] + [f"baseline_{_plain_name(path).stem}" for path in baseline]
    names = [unused_name(stem, taken) for stem in stems]
    tables: list[Table] = []
    for index, (path, stem, name) in enumerate(zip([*paths, *baseline], stems, names, strict=True)):
        stage = Stage(connection, name, str(path), format="")
        if name != stem:
            stage.notes.append(f"is {path}, since the name {stem} is taken")
        try:
            with tempfile.TemporaryDirectory(prefix="fq-") as scratch:
                loaded = _load_file(stage, path, Path(scratch), options, taken)
                tables += [replace(table, baseline=index >= len(paths)) for table in loaded]
        except UsageError as error:
            raise UsageError(f"Cannot load {path.name}: {error}") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError, duckdb.Error) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0][:300].rstrip(".")
            raise UsageError(f"Cannot load {path.name}: {cause}. Check that it is whole and readable.") from None
    return tables


def add_shorthands(connection: Connection, tables: Sequence[Table], keep: Collection[str] = ()) -> None:
    """Views for whoever types SQL: `my_sales` for "my sales", and one over all the tables together."""
    taken = {name.lower() for name in (*keep, *(table.name for table in tables))}
    for table in tables:
        short = re.sub(r"\W+", "_", table.name).strip("_")
        if short and short.lower() not in taken:
            taken.add(short.lower())
            connection.execute(f"CREATE OR REPLACE VIEW {quote(short)} AS FROM {quote(table.name)}")
    if ALL_FILES not in taken:
        names = [*keep, *(table.name for table in tables if not table.baseline)]
        parts = (f"SELECT *, {literal(name)} AS from_table FROM {quote(name)}" for name in names)
        with suppress(duckdb.Error):  # columns of one name whose types do not mix
            connection.execute(f"CREATE OR REPLACE VIEW {ALL_FILES} AS {' UNION ALL BY NAME '.join(parts)}")


def _plain_name(path: Path) -> Path:
    name = os.fsencode(path.name).decode(errors="replace")
    return Path(re.sub(r"(?<=.)\.(gz|bz2|xz)$", "", name, flags=re.IGNORECASE))


def _load_file(stage: Stage, path: Path, scratch: Path, options: LoadOptions, taken: set[str]) -> list[Table]:
    plain = source.unpacked(path, scratch)
    if not plain.stat().st_size:
        raise UsageError("it is empty. Check the export that made it.")
    suffix = _plain_name(path).suffix[1:].lower()
    stage.format = options.format or binary_format(plain) or ("parquet" if suffix == "parquet" else "")
    if stage.format == "parquet":
        return [_load_parquet(stage, plain)]
    if stage.format == "xlsx":
        from fq.data.load.workbook import load_workbook

        return load_workbook(stage, plain, scratch, options, taken)
    text, notes = source.as_utf8(plain, scratch, options.encoding)
    stage.notes += notes
    is_delimited = options.delimiter or options.header_row is not None
    stage.format = stage.format or text_format(text, "csv" if is_delimited and "json" not in suffix else suffix)
    if stage.format == "json":
        return [load_json(stage, text, options)]
    if stage.format == "jsonl":
        return [load_json_lines(stage, text, options)]
    if stage.format == "log":
        log = load_log(stage.connection, text, stage.name, stage.source, options.date_order)
        return [replace(log, notes=stage.notes + log.notes)]
    if options.format == "tsv":
        options = replace(options, delimiter=options.delimiter or "\t")
    return [load_delimited(stage, text, scratch, options)]


def _load_parquet(stage: Stage, path: Path) -> Table:
    rows = f"read_parquet({literal(str(path))})"
    names = column_names(name for name, *_ in stage.rows(f"DESCRIBE FROM {rows}"))
    table = quote(stage.name)
    stage.connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM {rows} AS t({', '.join(map(quote, names))})")
    count = one(stage.connection, f"SELECT count(*) FROM {table}")
    return Table(stage.name, stage.source, stage.format, "table", count, notes=stage.notes)
