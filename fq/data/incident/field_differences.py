"""How a table's columns, categories and measures differ from the baseline's."""

import math
from collections.abc import Iterator

from fq.data.changes.fields import TableField, fields_of
from fq.data.changes.locate import shown
from fq.data.figures import counted, fold, listed, rounded
from fq.data.findings import Finding, Severity
from fq.data.incident.pair import LEAST_ROWS, LEAST_SIGMAS, MOST_FINDINGS, Pair
from fq.data.severity import is_strain
from fq.data.source import NUMBER_TYPE

LEAST_MEASURE_FOLD = 1.5


def field_differences(pair: Pair) -> Iterator[Finding]:
    now, then = fields_of(pair.now, pair.profile), fields_of(pair.then, pair.baseline)
    own, theirs = pair.now.types, pair.then.types
    if pair.now.table.kind != "log" and own.keys() != theirs.keys():
        parts = {"New": own.keys() - theirs.keys(), "Gone": theirs.keys() - own.keys()}
        description = " ".join(f"{word}: {listed(sorted(names))}." for word, names in parts.items() if names)
        yield Finding("The columns differ from the baseline's", description, "medium", pair.now.table.name, "different")
    # A category with one value in a table is not among that table's own.
    in_both = {field.sql for field in then.measures + then.categories} & {
        field.sql for field in now.measures + now.categories
    }
    either = dict.fromkeys(TableField(category.name, category.sql) for category in now.categories + then.categories)
    categories = [c for c in either if c.sql in in_both or (c.name in own and c.name in theirs)]
    for category in categories:
        # A log's other categories only repeat its messages.
        if pair.now.table.kind != "log" or (category.is_place and not category.is_from_template):
            yield from _value_differences(pair, category)
    groups = [*categories, TableField("the message", "template")] if pair.profile.templates else categories
    changed = {finding.column for finding in pair.profile.findings if finding.kind == "level shift"}
    for measure in now.measures[:MOST_FINDINGS]:
        if (
            measure.sql in in_both or NUMBER_TYPE.fullmatch(theirs.get(measure.name, ""))
        ) and measure.name not in changed:
            yield from _measure_difference(pair, measure, groups)


def _value_differences(pair: Pair, category: TableField) -> Iterator[Finding]:
    now, then = (
        dict(
            source.fetch(
                f"SELECT {category.sql}, count(*) FROM {source.name} "
                f"WHERE {category.sql} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2000"
            )
        )
        for source in (pair.now, pair.then)
    )
    if len(now.keys() ^ then.keys()) > max(4, len(now.keys() & then.keys())):
        return  # ids, which are new every day
    changed = {finding.subject for finding in pair.profile.findings if finding.role == "change"}
    for kind, source, own, other in (("new", pair.now, now, then), ("gone", pair.then, then, now)):
        values = [
            v for v, n in own.items() if v not in other and n >= 2 * LEAST_ROWS and category.equals(v) not in changed
        ]
        if values:
            title = f"{kind.capitalize()}: {category.name} {listed([shown(value) for value in values], 3)}"
            rows = counted(sum(own[value] for value in values), source.noun)
            description = f"{rows}, and none in the baseline." if kind == "new" else f"The baseline has {rows} of it."
            where = " OR ".join(map(category.equals, values[:20]))
            finding = source.finding(kind, "medium", title, description, where, category.name)
            yield source.dated(finding) if kind == "new" else finding


def _measure_difference(pair: Pair, measure: TableField, groups: list[TableField]) -> Iterator[Finding]:
    """The median, overall or in the group where it moved far more."""
    moved = []
    for group in (TableField("", "''"), *groups):
        now, then = (
            {
                key: (count, quartiles)
                for key, count, quartiles in source.fetch(
                    f"SELECT {group.sql}, count(*), quantile_cont({measure.sql}, [0.25, 0.5, 0.75]) FROM {source.name} "
                    f"WHERE isfinite({measure.sql}) AND {group.sql} IS NOT NULL GROUP BY 1 "
                    f"HAVING count(*) >= {2 * LEAST_ROWS} ORDER BY 2 DESC, 1 LIMIT 200"
                )
            }
            for source in (pair.now, pair.then)
        )
        for key in sorted(now.keys() & then.keys()):
            (count, (low, value, high)), (before, (was_low, usual, was_high)) = now[key], then[key]
            step, spread = abs(value - usual), max(high - low, was_high - was_low)
            size = max(value, usual) / min(value, usual) if min(value, usual) > 0 else 1 + step / (spread or step or 1)
            is_sure = step > LEAST_SIGMAS * spread * math.sqrt(1 / count + 1 / before)
            if is_sure and (size >= LEAST_MEASURE_FOLD or (step > 3 * spread and size >= 1.1)):
                moved.append((size * {"": 1.5, "the message": 0.9}.get(group.name, 1), size, group, key, usual, value))
    if moved:
        _, size, group, key, usual, value = max(moved, key=lambda each: each[0])
        place = f" where {group.name} is {shown(key)}" if group.name else ""
        title = f"{measure.name} {fold(usual, value)} against the baseline{place}"
        is_worse = is_strain(measure.name) and value > usual
        severity: Severity = "high" if is_worse and size >= 3 else "medium" if is_worse or size >= 2 else "low"
        description = f"Its median is {rounded(value)}, and was {rounded(usual)}."
        where = group.equals(key) if group.name else f"{measure.sql} IS NOT NULL"
        yield pair.now.finding("different", severity, title, description, where, measure.name)
