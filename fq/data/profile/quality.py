"""Faults in the data itself: repeated rows and keys, holes, and values that were typed another way."""

from collections import defaultdict

from fq.data.figures import counted, listed, share
from fq.data.findings import ColumnProfile, Finding, Severity
from fq.data.source import Source
from fq.data.table import literal, quote

MOST_CATEGORIES = 1000
MOST_RARE_VALUES = 10


def duplicate_rows(source: Source, columns: list[ColumnProfile]) -> list[Finding]:
    rows = source.table.rows
    combinations = 1
    for column in columns:
        combinations *= column.distinct + bool(column.nulls)
    # Repeats mean nothing where the columns' few values must repeat by chance.
    if any(column.distinct == rows for column in columns) or combinations < rows * 10:
        return []
    whole_row = f"hash({', '.join(quote(name) for name in source.types)})"
    extra, examples = _repeats(source, whole_row)
    if not extra:
        return []
    has_key = any(column.is_key and column.distinct > rows / 2 for column in columns)
    finding = source.finding(
        "duplicates",
        "medium" if has_key else "low",
        f"{counted(extra, 'row')} {'repeats' if extra == 1 else 'repeat'} an earlier row exactly",
        f"That is {share(extra, rows)} of the rows. Totals count each copy.",
        examples,
    )
    finding.sql = f"SELECT *, count(*) AS copies FROM {source.name} GROUP BY ALL HAVING count(*) > 1"
    return [finding]


def repeated_keys(source: Source, column: ColumnProfile) -> list[Finding]:
    """A column that identifies nearly every row, yet has the same value in rows that differ."""
    filled = source.table.rows - column.nulls
    if not column.is_key or not 0.95 * filled <= column.distinct < filled:
        return []
    name = quote(column.name)
    repeated = f"SELECT {name} FROM {source.name} GROUP BY 1 HAVING count(*) > 1"
    differing = (
        f"SELECT {name} FROM (SELECT DISTINCT * FROM {source.name} WHERE {name} IN ({repeated})) "
        f"GROUP BY 1 HAVING count(*) > 1"
    )
    [(count,)] = source.fetch(f"SELECT count(*) FROM ({differing})")
    if not count:
        return []
    title = f"{column.name} has {counted(count, 'value')} shared by rows that differ"
    description = f"{share(column.distinct, filled)} of its values are distinct, so it seems meant to be unique."
    return [source.finding("repeated keys", "medium", title, description, f"{name} IN ({differing})", column.name)]


def missing_values(source: Source, columns: list[ColumnProfile]) -> list[Finding]:
    """Holes in columns that are nearly always filled. Sparser columns show in the table of columns."""
    rows = source.table.rows
    holed = [column for column in columns if 0 < column.nulls <= max(1, rows * 0.1) and rows > 2]
    if not holed:
        return []
    where = " OR ".join(f"{quote(column.name)} IS NULL" for column in holed)
    count = source.count(where)
    title = f"{listed([column.name for column in holed], 3)} missing in {counted(count, 'row')}"
    each = listed([f"{column.name} in {column.nulls:,} ({share(column.nulls, rows)})" for column in holed], 8)
    description = f"Empty cells in columns that are otherwise filled: {each}."
    return [source.finding("missing values", "low", title, description, where, holed[0].name)]


def text_among_numbers(source: Source, column: ColumnProfile) -> list[Finding]:
    filled = source.table.rows - column.nulls
    if column.type != "VARCHAR" or column.is_key or not any(value[-1:].isdigit() for value, _ in column.top):
        return []
    where = f"{quote(column.name)} IS NOT NULL AND try_cast({quote(column.name)} AS DOUBLE) IS NULL"
    count = source.count(where)
    if not 0 < count <= filled * 0.1:
        return []
    title = f"{column.name} holds numbers, except in {counted(count, source.noun)}"
    description = "Because of these cells the column was loaded as text, and has no figures in this report."
    return [source.finding("text among numbers", "medium", title, description, where, column.name)]


def odd_categories(source: Source, column: ColumnProfile) -> list[Finding]:
    """In a column of a few repeated values: other spellings of one of them, and values that hardly occur."""
    filled = source.table.rows - column.nulls
    if not 1 < column.distinct <= min(MOST_CATEGORIES, filled / 5):
        return []
    value = f"{quote(column.name)}::VARCHAR"
    counts: dict[str, int] = dict(
        source.fetch(
            f"SELECT {value}, count(*) FROM {source.name} WHERE {value} IS NOT NULL "
            f"GROUP BY {quote(column.name)} ORDER BY 2 DESC, 1"
        )
    )
    spellings = defaultdict(list)
    for text in counts:
        spellings[" ".join(text.casefold().split())].append(text)
    misspelt = {other: usual for usual, *others in spellings.values() for other in others}
    typical = sorted(counts.values())[len(counts) * 3 // 4]
    rare = [text for text, n in counts.items() if n <= min(10, typical / 50) and text not in misspelt]

    def about(kind: str, severity: Severity, title: str, description: str, texts: list[str]) -> Finding:
        where = f"{value} IN ({', '.join(map(literal, texts))})"
        return source.finding(kind, severity, title, description, where, column.name)

    findings = []
    if misspelt:
        pairs = listed([f'"{other}" for "{usual}" ({counts[other]:,})' for other, usual in misspelt.items()])
        title = f"{column.name} has the same value spelt in different ways"
        description = f"{pairs}. Grouping by this column splits them."
        findings.append(about("spellings", "low", title, description, list(misspelt)))
    if 0 < len(rare) <= MOST_RARE_VALUES:
        title = f"{column.name} has {counted(len(rare), 'rare value')}: {listed(rare, 3)}"
        each = listed([f'"{text}" in {counted(counts[text], source.noun)}' for text in rare], MOST_RARE_VALUES)
        description = f"{each}, where a common value is in {typical:,}."
        findings.append(about("rare values", "low", title, description, rare))
    return findings


def skipped_rows(source: Source) -> list[Finding]:
    """Say up front when so much was left out in loading that the figures may mislead."""
    table = source.table
    count = sum(skipped.count for skipped in table.skipped)
    if count <= max(10, table.rows * 0.01):
        return []
    title = f"{counted(count, 'line')} of the file ({share(count, count + table.rows)}) not loaded"
    description = listed([f"{skipped.count:,}: {skipped.reason}" for skipped in table.skipped]) + "."
    lines = sorted(line for skipped in table.skipped for line in skipped.lines)
    return [Finding(title, description, "low", table.name, "skipped lines", lines=lines)]


def _repeats(source: Source, key: str) -> tuple[int, str]:
    """How many rows repeat an earlier one's `key`, and a condition for the first few pairs."""
    [(extra, pairs)] = source.fetch(
        f"SELECT sum(fq_n - 1), min_by([fq_first, fq_last], fq_first, 5) "
        f"FROM (SELECT count(*) AS fq_n, min(rowid) AS fq_first, max(rowid) AS fq_last "
        f"FROM {source.name} GROUP BY {key} HAVING count(*) > 1)"
    )
    return extra or 0, f"rowid IN ({', '.join(str(row) for pair in pairs or [] for row in pair)})"
