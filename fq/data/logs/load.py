"""Load a text log: a row for each line."""

import re
from pathlib import Path

from fq.data.database import Connection, one
from fq.data.logs.templates import add_templates
from fq.data.table import LISTED_LINES, Skipped, Table, quote

TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?Z?"
LEVEL = r"\b(TRACE|DEBUG|INFO|WARN|ERROR|FATAL)"


def looks_like_log(sample: str) -> bool:
    """Whether the start of a file reads as log lines, not as a table."""
    lines = [line for line in sample.splitlines() if line.strip()]
    timed = [line for line in lines if re.search(r"\d\d:\d\d:\d\d\S* ", line[:80])]
    return len(timed) * 2 > len(lines) and lines[0] in timed


def load_log(
    connection: Connection, path: Path, name: str, source: str, date_order: str | None = None
) -> Table:
    """Load a UTF-8 file as the table `name`."""
    connection.execute("CREATE OR REPLACE TEMP TABLE fq_log_lines (line_number BIGINT, raw VARCHAR)")
    done = 0
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        while lines := file.readlines(8 << 20):
            connection.execute(
                "INSERT INTO fq_log_lines SELECT ? + generate_subscripts(l, 1), unnest(l)"
                " FROM (SELECT string_split(?, chr(10)) AS l)",
                [done, "".join(lines).removesuffix("\n")],
            )
            done += len(lines)
    connection.execute(f"""
        CREATE OR REPLACE TABLE {quote(name)} AS
        SELECT line_number, raw, try_cast(regexp_extract(raw, '{TIME}') AS TIMESTAMP) AS ts,
            nullif(regexp_extract(raw, '{LEVEL}'), '') AS level,
            regexp_replace(raw, '^{TIME} +(?:{LEVEL} +)?', '') AS message
        FROM fq_log_lines WHERE trim(raw) <> ''""")
    blank = one(connection, f"SELECT min(line_number, {LISTED_LINES}) FROM fq_log_lines WHERE trim(raw) = ''")
    connection.execute("DROP TABLE fq_log_lines")
    add_templates(connection, name, "message")
    rows = one(connection, f"SELECT count(*) FROM {quote(name)}")
    skipped = [Skipped("blank", done - rows, blank, "")] if blank else []
    return Table(name, source, "log", "log", rows, skipped)
