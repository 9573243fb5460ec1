"""Finding files, telling their formats apart and naming their tables."""

import glob
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fq.core.errors import UsageError
from fq.data.database import Connection, one
from fq.data.load import source
from fq.data.table import LoadOptions, Table, literal, quote


def expand(patterns: Sequence[str], cwd: Path) -> list[Path]:
    """The files that the names and glob patterns stand for, each once."""
    found: list[Path] = []
    for pattern in patterns:
        path = cwd / os.path.expanduser(pattern)
        if path.is_dir():
            raise UsageError(f"{pattern} is a folder. Name its files, as in '{pattern.rstrip('/')}/*.csv'.")
        names = [path] if path.exists() else glob.glob(pattern, root_dir=cwd, recursive=True)
        matches = sorted(cwd / name for name in names if not (cwd / name).is_dir())
        if not matches:
            raise UsageError(f"No file matches {pattern} in {cwd}.")
        found += matches
    return list(dict.fromkeys(found))


def load(connection: Connection, paths: Sequence[Path], options: LoadOptions = LoadOptions()) -> list[Table]:  # noqa: B008
    tables = []
    for path in paths:
        name = Path(path.name.removesuffix(".gz")).stem
        with tempfile.TemporaryDirectory() as scratch:
            plain = source.unpacked(path, Path(scratch))
            kind = Path(path.name.removesuffix(".gz")).suffix[1:].lower()
            if kind != "parquet":
                plain, _ = source.as_utf8(plain, Path(scratch), options.encoding)
            if kind not in ("csv", "tsv", "json", "jsonl", "parquet"):
                from fq.data.logs.load import load_log

                tables.append(load_log(connection, plain, name, str(path)))
                continue
            reader = {"tsv": "csv", "jsonl": "json"}.get(kind, kind)
            connection.execute(
                f"CREATE OR REPLACE TABLE {quote(name)} AS FROM read_{reader}({literal(str(plain))})"
            )
        rows = one(connection, f"SELECT count(*) FROM {quote(name)}")
        tables.append(Table(name, str(path), kind, "table", rows, first_line=2 if reader == "csv" else 1))
    return tables
