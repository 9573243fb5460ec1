"""Reading a model's replies, and merging what several windows claim."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import json_repair

from fq.core.text import one_line
from fq.data.findings import SEVERITIES, Finding, Query, Severity, by_severity
from fq.data.severity import at_least

MOST_PERSPECTIVES = 4
MOST_QUERIES = 6
MOST_PER_WINDOW = 20
MOST_LINES = 10
SQL_CHARS = 5000
_OTHER_SEVERITIES: dict[str, Severity] = {"warning": "medium", "moderate": "medium", "error": "high"}


class Unreadable(ValueError):
    """The reply is not what was asked for. The message tells the model so."""


def read_plan(reply: str) -> tuple[list[str], list[Query]]:
    plan = _object(reply, "perspectives", "queries")
    perspectives = [one_line(item, 200) for item in _list(plan.get("perspectives")) if isinstance(item, str)]
    queries = [
        Query(_text(item.get("title"), 120) or "Query", sql)
        for item in _list(plan.get("queries"))
        if isinstance(item, dict) and (sql := _sql(item))
    ]
    return perspectives[:MOST_PERSPECTIVES], queries[:MOST_QUERIES]


def read_findings(reply: str) -> tuple[list[Finding], str]:
    """The claims, as yet unverified, and the running summary if there is one."""
    answer = _object(reply, "findings")
    items = _list(answer["findings"])
    claims = [claim for item in items if isinstance(item, dict) and (claim := _claim(item))]
    if items and not claims:
        raise Unreadable('each of the "findings" must be an object with a "title" and a "description"')
    return by_severity(claims)[:MOST_PER_WINDOW], _text(answer.get("summary"), 2000)


def merge(claims: Iterable[Finding]) -> list[Finding]:
    """One claim, the most severe, for all that say the same or point at the same lines."""
    merged: list[Finding] = []
    places: dict[Hashable, int] = {}
    for claim in by_severity(list(claims)):
        # A title alone may be as bare as "Outlier", so it takes the same SQL to match.
        keys: list[Hashable] = [(claim.table, _plain(claim.sql) or _plain(claim.title + claim.description))]
        if claim.lines:
            keys.append((claim.table, _plain(claim.title), frozenset(claim.lines)))
        place = next((places[key] for key in keys if key in places), len(merged))
        if place == len(merged):
            merged.append(claim)
        kept = merged[place]
        merged[place] = replace(kept, lines=sorted({*kept.lines, *claim.lines})[:MOST_LINES])
        places.update(dict.fromkeys(keys, place))
    return merged


def combine(measured: list[Finding], checked: list[Finding]) -> list[Finding]:
    """All the findings in report order. A model can add to a measured one, but not remove or lessen it."""
    combined, own = list(measured), []
    for claim in checked:
        for place, finding in enumerate(combined):
            same_rows = claim.lines and (claim.table, claim.lines) == (finding.table, finding.lines)
            if same_rows and claim.verified and not finding.comment:
                severity = at_least(finding.severity, claim.severity)
                comment = f"{claim.title.rstrip('.')}. {claim.description}".strip()
                combined[place] = replace(finding, severity=severity, comment=comment)
                break
        else:
            own.append(claim)
    return by_severity(own + combined)


def _object(reply: str, *keys: str) -> dict[str, Any]:
    """The JSON object with one of the keys, wherever it stands among prose and code fences."""
    try:
        found = json_repair.loads(reply)
    except (ValueError, RecursionError):
        found = None
    for value in _list(found):
        if isinstance(value, dict) and any(key in value for key in keys):
            return value
    raise Unreadable(f'the reply must be one JSON object with "{keys[0]}"')


def _claim(item: dict[str, Any]) -> Finding | None:
    title, description = _text(item.get("title"), 200), _text(item.get("description"), 1500)
    if not title and not description:
        return None
    word = _text(item.get("severity"), 20).lower()
    severity = next((known for known in SEVERITIES if known == word), _OTHER_SEVERITIES.get(word, "info"))
    lines = {int(line) for line in map(str, _list(item.get("lines"))) if re.fullmatch("[0-9]{1,15}", line)}
    return Finding(
        title or one_line(description, 100),
        description,
        severity,
        _text(item.get("table"), 200).strip('"[]'),
        "model",
        sql=_sql(item),
        lines=sorted(lines)[:MOST_LINES],
        verified=False,
        doubt="it was not checked.",
    )


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: object, width: int) -> str:
    return one_line(_encodable(value), width)


def _sql(item: dict[str, Any]) -> str:
    return _encodable(item.get("sql")).strip().rstrip(";")[:SQL_CHARS]


def _encodable(value: object) -> str:
    # JSON can spell half of a surrogate pair, which cannot be stored or sent on.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _plain(text: str) -> str:
    return " ".join(text.replace('"', "").lower().split())
