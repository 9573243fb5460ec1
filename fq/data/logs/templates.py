"""Give each row of a log the template that its message was printed from.

DuckDB masks the numbers in every row. That leaves few distinct masks, which Python clusters.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping

from fq.data.database import Connection, one
from fq.data.logs.clustering import templates_of
from fq.data.table import literal, quote

MASKED_CHARS = 1000
# Masks are clustered in batches of this many characters, which bounds memory when most are distinct.
BATCH_CHARS = 6_000_000
LOOKED_UP_MASKS = 20_000
# Starts a mask that is a template already.
FINISHED = "\x01"
_TAG = "\x02"
_KNOWN = "fq_logs.templates"


def masked_sql(text: str) -> str:
    """SQL for the text with `<*>` for every word that has a digit, and for chains of them such as addresses."""
    return f"regexp_replace({text}, '[A-Za-z]*[0-9](?:(?:[A-Za-z0-9.:-]*[0-9])?[A-Za-z]*)', '<*>', 'g')"


def mask_sql(message: str) -> str:
    start = f"CASE WHEN strlen({message}) > {MASKED_CHARS} THEN left({message}, {MASKED_CHARS}) ELSE {message} END"
    return masked_sql(f"coalesce({start}, '')")


def tagged_sql(mask: str, tag: str) -> str:
    """SQL for a mask whose template is to end in ` [tag]`, whatever the mining makes of the rest."""
    return f"{mask} || {literal(_TAG)} || ' [' || {tag} || ']'"


def create_with_templates(connection: Connection, tables: Mapping[str, str]) -> None:
    """Make each table, by name, from rows that have a `line_number` and an `fq_mask`.

    The tables' masks are mined together. A template keeps its id for as long as the database lasts, and new ids
    count up in order of appearance.
    """
    masks = " UNION ALL ".join(
        f"SELECT fq_mask, line_number + {place << 40} AS place FROM {rows}"
        for place, rows in enumerate(tables.values())
    )
    try:
        connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE fq_masks AS
            SELECT fq_mask, count(*) AS lines, min(place) AS first_line FROM ({masks}) GROUP BY fq_mask
            ORDER BY least(lines, 3) DESC, hash(fq_mask), fq_mask;
            CREATE OR REPLACE TEMP TABLE fq_templates (mask_row BIGINT, template VARCHAR)""")
        for first_row, batch in _batches(connection):
            connection.execute(
                """INSERT INTO fq_templates SELECT ? + generate_subscripts(batch, 1) - 1, unnest(batch)
                FROM (SELECT from_json(?, '["VARCHAR"]') AS batch)""",
                [first_row, json.dumps(_mined(batch))],
            )
        connection.execute(f"""
            CREATE SCHEMA IF NOT EXISTS fq_logs;
            CREATE TABLE IF NOT EXISTS {_KNOWN} (template_id INTEGER, template VARCHAR);
            INSERT INTO {_KNOWN}
            SELECT (SELECT count(*) FROM {_KNOWN}) + row_number() OVER (ORDER BY min(first_line)), template
            FROM fq_masks JOIN fq_templates ON mask_row = fq_masks.rowid
            WHERE template NOT IN (SELECT template FROM {_KNOWN}) GROUP BY template;
            CREATE OR REPLACE TEMP TABLE fq_templates AS
            SELECT fq_mask, template_id, template
            FROM fq_masks JOIN fq_templates ON mask_row = fq_masks.rowid JOIN {_KNOWN} USING (template)""")
        for name, rows in tables.items():
            connection.execute(f"CREATE OR REPLACE TABLE {quote(name)} AS {_with_templates(connection, rows)}")
    finally:
        connection.execute("DROP TABLE IF EXISTS temp.fq_masks; DROP TABLE IF EXISTS temp.fq_templates")
        connection.execute("DROP TYPE IF EXISTS fq_mask_names")


def _mined(masks: list[tuple[str, int]]) -> list[str]:
    """Each mask's template, which is that of its first line."""
    parts = [[piece.partition("\n")[0] for piece in mask.split(_TAG)] for mask, _ in masks]
    lines: Counter[str] = Counter()
    for (text, *_), (_, count) in zip(parts, masks, strict=True):
        if not text.startswith(FINISHED):
            lines[text] += count
    found = templates_of(lines.items())
    return [found.get(text, text[1:]) + "".join(tags) for text, *tags in parts]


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
