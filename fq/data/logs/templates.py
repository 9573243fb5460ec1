"""Give each row of a log the template that its message was printed from.

DuckDB masks the numbers in every row. That leaves few distinct masks, which Python clusters.
"""

import json
from collections.abc import Iterator

from fq.data.database import Connection, one
from fq.data.logs.clustering import templates_of
from fq.data.table import quote

MASKED_CHARS = 1000
# Masks are clustered in batches of this many characters, which bounds memory when most are distinct.
BATCH_CHARS = 6_000_000
LOOKED_UP_MASKS = 20_000
# Starts a mask that is a template already.
FINISHED = "\x01"


def masked_sql(text: str) -> str:
    """SQL for the text with `<*>` for every word that has a digit, and for chains of them such as addresses."""
    return f"regexp_replace({text}, '[A-Za-z]*[0-9](?:(?:[A-Za-z0-9.:-]*[0-9])?[A-Za-z]*)', '<*>', 'g')"


def mask_sql(message: str) -> str:
    return masked_sql(f"left(coalesce(({message})::VARCHAR, ''), {MASKED_CHARS})")


def add_templates(connection: Connection, name: str, message_sql: str) -> None:
    """Add `template_id` and `template` to a table that has a `line_number` column."""
    create_with_templates(connection, name, f"(SELECT *, {mask_sql(message_sql)} AS fq_mask FROM {quote(name)})")


def create_with_templates(connection: Connection, name: str, rows: str) -> None:
    """Make the table `name` from rows with a `line_number` and an `fq_mask`. Ids count up in order of appearance."""
    try:
        connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE fq_masks AS
            SELECT fq_mask, count(*) AS lines, min(line_number) AS first_line FROM {rows} GROUP BY fq_mask
            ORDER BY least(lines, 3) DESC, hash(fq_mask), fq_mask;
            CREATE OR REPLACE TEMP TABLE fq_templates (mask_row BIGINT, template VARCHAR)""")
        for first_row, masks in _batches(connection):
            found = templates_of(each for each in masks if not each[0].startswith(FINISHED))
            connection.execute(
                """INSERT INTO fq_templates SELECT ? + generate_subscripts(batch, 1) - 1, unnest(batch)
                FROM (SELECT from_json(?, '["VARCHAR"]') AS batch)""",
                [first_row, json.dumps([found.get(mask, mask[1:]) for mask, _ in masks])],
            )
        connection.execute("""
            CREATE OR REPLACE TEMP TABLE fq_templates AS
            SELECT fq_mask, dense_rank() OVER (ORDER BY first_seen)::INTEGER AS template_id, template
            FROM (
                SELECT fq_mask, template, min(first_line) OVER (PARTITION BY template) AS first_seen
                FROM fq_masks JOIN fq_templates ON mask_row = fq_masks.rowid)""")
        connection.execute(f"CREATE OR REPLACE TABLE {quote(name)} AS {_with_templates(connection, rows)}")
    finally:
        connection.execute("DROP TABLE IF EXISTS temp.fq_masks; DROP TABLE IF EXISTS temp.fq_templates")
        connection.execute("DROP TYPE IF EXISTS fq_mask_names")


def _with_templates(connection: Connection, rows: str) -> str:
    """A join loses the rows' order, and sorting them again costs more than looking each mask up in an enum."""
    if not 0 < one(connection, "SELECT count(*) FROM fq_templates") <= LOOKED_UP_MASKS:
        return f"SELECT * EXCLUDE (fq_mask) FROM {rows} JOIN fq_templates USING (fq_mask) ORDER BY line_number"
    connection.execute("""
        CREATE OR REPLACE TYPE fq_mask_names AS ENUM (SELECT fq_mask FROM fq_templates);
        SET VARIABLE fq_found = (
            SELECT list({template_id: template_id, template: template} ORDER BY fq_mask::fq_mask_names)
            FROM fq_templates)""")
    found = "getvariable('fq_found')[enum_code(fq_mask::fq_mask_names)::INTEGER + 1]"
    return f"SELECT * EXCLUDE (fq_mask), unnest({found}) FROM {rows}"


def _batches(connection: Connection) -> Iterator[tuple[int, list[tuple[str, int]]]]:
    """The masks and their line counts, with the first one's row. Those that repeat come first, the rest mixed."""
    count, mean_length = connection.execute("SELECT count(*), avg(length(fq_mask)) FROM fq_masks").fetchall()[0]
    batches = int(count * ((mean_length or 0) + 20)) // BATCH_CHARS + 1
    size = count // batches + 1
    for first in range(0, count, size):
        sql = f"SELECT fq_mask, lines FROM fq_masks WHERE rowid >= {first} AND rowid < {first + size}"
        yield first, connection.execute(sql).fetchall()
