"""DuckDB, set up so that it downloads nothing, keeps to a memory budget and tells time in UTC."""

import os
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb

from fq.core.errors import FqError

Connection = duckdb.DuckDBPyConnection

# The limit is soft: the process peaks a few hundred megabytes above it. Larger work spills to disk.
MEMORY_LIMIT = "640MB"
SPILL_LIMIT = "20GB"
# Each thread has buffers of its own, which a many-core machine would fill the limit with.
MAX_THREADS = 4


def connect(path: Path | None = None, *, read_only: bool = False, may_grow: bool = False) -> Connection:
    """Open a database file, or with no path a database in memory.

    Only one process can have a file open for writing, and then no other can read it.
    With `may_grow`, it takes a share of the machine's memory before it spills to disk.
    """
    # DuckDB makes this folder only if it spills, and removes it on close.
    spill = f"{path}.tmp" if path else os.path.join(tempfile.gettempdir(), f"fq-{uuid.uuid4().hex}")
    try:
        connection = duckdb.connect(
            path or ":memory:",
            read_only=read_only,
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                **({} if may_grow else {"memory_limit": MEMORY_LIMIT}),
                "temp_directory": spill,
                "max_temp_directory_size": SPILL_LIMIT,
                "threads": min(os.cpu_count() or 1, MAX_THREADS),
            },
        )
    except duckdb.Error as error:
        raise FqError(f"Cannot open the tables in {path}: {error}") from None
    # A second connection to a file shares the first one's settings, which may be locked by now.
    if not one(connection, "SELECT current_setting('lock_configuration')"):
        connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    if may_grow:  # DuckDB's default is 80% of the machine's memory, or of the container's
        share = f"parse_formatted_bytes(current_setting('memory_limit')) // 4, parse_formatted_bytes('{MEMORY_LIMIT}')"
        connection.execute(f"SET memory_limit = '{one(connection, f'SELECT greatest({share})')} bytes'")
    return connection


def one(connection: Connection, sql: str, parameters: Sequence[object] = ()) -> Any:
    """The first value of a query's first row."""
    return connection.execute(sql, parameters).fetchall()[0][0]
