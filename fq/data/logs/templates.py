"""Give each row of a log the template that its message was printed from."""

from fq.data.database import Connection
from fq.data.table import quote


def add_templates(connection: Connection, name: str, message_sql: str) -> None:
    """Add `template_id` and `template` to a table that has a `line_number` column."""
    mask = rf"regexp_replace(coalesce(({message_sql})::VARCHAR, ''), '[\w.:/-]*\d[\w.:/-]*', '<*>', 'g')"
    connection.execute(f"""
        CREATE OR REPLACE TABLE {quote(name)} AS
        SELECT * EXCLUDE (template), dense_rank() OVER (ORDER BY template)::INTEGER AS template_id, template
        FROM (SELECT *, {mask} AS template FROM {quote(name)}) ORDER BY line_number""")
