"""The file that holds a session's tables. It is a raw copy, so one that was seen to hold a secret lasts only a run."""

import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fq.core.locks import locked
from fq.policy.secrets import Redactor
from fq.store.notes import LoadedTable


def database_in(session: Path) -> Path:
    return session / "data" / "tables.duckdb"


def noting_secrets(redactor: Redactor, database: Path) -> Callable[[Any], Any]:
    """Redacts what comes back from the database, and notes whether there was need."""

    def clean(value: Any) -> Any:
        if (cleaned := redactor.json(value)) != value:
            database.with_name("holds-secrets").touch()
        return cleaned

    return clean


def drop_if_secret(session: Path, tables: Mapping[str, LoadedTable], workspace: Path) -> None:
    """Only if every table can be loaded again unasked, since a table outlives its file."""
    if not database_in(session).with_name("holds-secrets").exists():
        return
    files = [Path(os.path.realpath(file)) for entry in tables.values() for file in entry.stamps]
    if all(file.is_file() and file.is_relative_to(workspace.resolve()) for file in files):
        with locked(session / "lock"):
            shutil.rmtree(database_in(session).parent)
