"""`fq sql`: a query over files, with no service and no model."""

import functools
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import click

from fq.core.errors import UsageError
from fq.core.text import harmless
from fq.data import FORMATS

_PLAIN_FLAGS = (
    *("encoding", "delimiter", "header_row", "sheet", "date_order", "decimal_mark", "timezone", "pattern"),
    *("time_field", "level_field", "message_field", "status_field", "duration_field"),
)
_LOAD_FLAGS = [
    click.option("--input-format", type=click.Choice(FORMATS), help="The files' format, if it is not recognised."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1252 or shift_jis."),
    click.option("--delimiter", metavar="CHAR", help="What separates fields: one character, or 'tab'."),
    click.option("--header-row", type=click.IntRange(0), metavar="LINE", help="The line of column names; 0 for none."),
    click.option("--sheet", metavar="NAME", help="Load only this sheet of a workbook."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/03."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="How to read 1,234 and 1.234."),
    click.option(
        "--timezone", metavar="[FILE=]ZONE", multiple=True, help="The zone of times with none: Europe/Paris, +01:00."
    ),
    click.option("--time-field", metavar="NAME", help="The field that holds a log's time."),
    click.option("--level-field", metavar="NAME", help="The field that holds a log's level."),
    click.option("--message-field", metavar="NAME", help="The field that holds a log's message."),
    click.option("--status-field", metavar="NAME", help="The field that holds a log's HTTP status."),
    click.option(
        "--duration-field", metavar="NAME[:UNIT]", help="The field that holds a duration, in ns, us, ms or s."
    ),
    click.option("--pattern", metavar="REGEX", help="How a log's lines start, with a (?P<name>...) for each field."),
]


def load_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that settle what a file leaves ambiguous. The command gets them as `options`."""

    @functools.wraps(command)
    def with_options(*args: Any, input_format: str | None, **values: Any) -> Any:
        given = {name: values.pop(name) for name in _PLAIN_FLAGS}
        return command(*args, options={"format": input_format, **given}, **values)

    return functools.reduce(lambda wrapped, flag: flag(wrapped), reversed(_LOAD_FLAGS), with_options)


@click.command()
@click.argument("query")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--format", "output", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@load_options
def sql(query: str, files: tuple[str, ...], output: str, options: dict[str, Any]) -> None:
    """Run SQL on CSV, JSON, Parquet, xlsx or log files.

    A table is named after its file's stem; `-` reads standard input as the table `stdin`.
    Rows that were left out are reported on standard error.

    \b
      fq sql "SELECT region, sum(amount) FROM sales GROUP BY 1" sales.csv
    """
    import tempfile
    from pathlib import Path

    from fq.data.database import connect
    from fq.data.load.files import expand, load
    from fq.data.load.views import add_shorthands
    from fq.data.query import QueryError, explained, lock_down, plain_rows
    from fq.data.table import LoadOptions, quote
    from fq.data.writers import WRITERS

    with tempfile.TemporaryDirectory(prefix="fq-") as folder, connect(may_grow=True) as connection:
        names = [_save_stdin(folder) if name == "-" else name for name in dict.fromkeys(files)]
        tables = load(connection, expand(names, Path.cwd()), LoadOptions(**options))
        if problem := next(filter(None, (table.unsettled_in(query) for table in tables)), ""):
            raise UsageError(problem)
        for table in tables:
            for remark in (*table.skipped, *table.notes):
                click.echo(harmless(f"{table.name}: {remark}"), err=True)
        add_shorthands(connection, tables)
        lock_down(connection)
        try:
            with explained():
                relation = connection.sql(query)
                if relation is None:
                    raise UsageError("The query gives no result. End it with a SELECT.")
                WRITERS[output](relation.columns, plain_rows(relation), sys.stdout)
        except QueryError as error:
            if not re.search(r"Table with name|syntax error", str(error)):
                raise
            listed = ", ".join(quote(table.name) for table in tables)
            raise QueryError(f"{str(error).splitlines()[0]} (Loaded tables: {listed}.)") from None


def _save_stdin(folder: str) -> str:
    import shutil

    with open(os.path.join(folder, "stdin"), "wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return copy.name
