from dataclasses import dataclass

import pytest

from fq.data.database import connect
from fq.data.load.files import load
from fq.data.table import LoadOptions, Table, line_of, quote


@dataclass
class Loaded:
    table: Table
    types: dict
    rows: list
    lines: list

    @property
    def notes(self):
        return "\n".join(self.table.notes)

    @property
    def skipped_lines(self):
        return sorted(line for entry in self.table.skipped for line in entry.lines)

    def column(self, name):
        return [row[list(self.types).index(name)] for row in self.rows]


@pytest.fixture(scope="module")
def connection():
    with connect() as connection:
        yield connection


@pytest.fixture(scope="module")
def read(connection, tmp_path_factory):
    """Save text or bytes as a file and load it."""
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="t.csv", **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = load(connection, [path], LoadOptions(**options))[0]
        described = connection.execute(f"DESCRIBE {quote(table.name)}").fetchall()
        found = connection.execute(f"SELECT {line_of(table)}, * FROM {quote(table.name)} ORDER BY rowid").fetchall()
        assert table.rows == len(found)
        types = {name: kind for name, kind, *_ in described}
        return Loaded(table, types, [row[1:] for row in found], [row[0] for row in found])

    return read
