"""HTTP requests and statuses, in a field or in a sentence."""

import re
from collections.abc import Sequence
from http import HTTPStatus

from fq.data.logs.layout import LogField
from fq.data.logs.templates import masked_sql
from fq.data.table import literal

METHOD = "(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|CONNECT|TRACE|PROPFIND)"
TARGET = r"(?:/|https?://)"
# With those that proxies add, such as nginx's 499 for a client that left.
CODES = {*map(str, map(int, HTTPStatus)), "444", "460", "499", *map(str, range(520, 531))}
NO_ANSWER = ("000", "0", "-1")
_CODE = f"(?:{'|'.join(sorted(CODES))})"
_LINK = r"(?:[-=]>?|→|returned|responded|answered|with|status:?|code)"
_IN_TEXT = (
    rf"(?:{METHOD} +\"?{TARGET}[^ ]*(?: HTTP/[0-9.]+\"?)?(?: {_LINK})* "
    rf"|HTTP(?:/[0-9.]+\"?)? |[sS]tatus(?:[_ ]?[cC]ode)?\"?(?:=|: ?)){_CODE}\b"
)
# Two segments, not counting /api/v1.
_ROUTE = r"(?:/api/v\d+/[^/]*/[^/]*|/[^/]*/(?:[^/v][^/]*|v(?:[^/0-9][^/]*)?))"
_MENTION = re.compile(_IN_TEXT)


def are_statuses(values: Sequence[str]) -> bool:
    answers = [value for value in values if value not in NO_ANSWER]
    return sum(value in CODES for value in answers) >= max(1, len(answers) * 0.8, len(values) * 0.3)


def mentions_status(line: str) -> bool:
    return bool(_MENTION.search(line))


def status_in_text_sql(message: str) -> str:
    """SQL for the status in a sentence such as `GET /cart returned 200` or `status=500`."""
    may_have = " OR ".join(f"contains({message}, '{sign}')" for sign in ("/", "tatus", "HTTP"))  # a cheaper test
    return f"CASE WHEN {may_have} THEN try_cast(right(regexp_extract({message}, {literal(_IN_TEXT)}), 3) AS INT) END"


def request_fields(request: str) -> dict[str, LogField]:
    """The parts of a request line, `GET /cart?id=1 HTTP/1.1`."""
    method, target, protocol = (f"split_part({request}, ' ', {place})" for place in (1, 2, 3))
    return {
        "method": LogField(f"CASE WHEN contains({request}, ' ') THEN {method} END", typed=True),
        **target_fields(f"CASE WHEN contains({request}, ' ') THEN {target} END", within=request),
        "protocol": LogField(f"nullif({protocol}, '')", typed=True),
    }


def target_fields(target: str, within: str = "") -> dict[str, LogField]:
    """`within` is SQL for a text that holds the target and is cheaper to search."""
    query = f"CASE WHEN contains({within or target}, '?') THEN regexp_replace({target}, '^[^?]*.', '') END"
    return {"path": LogField(f"split_part({target}, '?', 1)", typed=True), "query": LogField(query, typed=True)}


def template_sql(method: str, path: str, status: str) -> str:
    """What tells requests apart is the method, the start of the path and the status."""
    local = f"regexp_replace({path}, '^https?://[^/]*', '')"
    route = masked_sql(f"regexp_replace({local}, '^({_ROUTE}/).+', '\\1<*>')")
    return f"concat_ws(' ', {method}, coalesce({route}, '<*>'), lpad(greatest(({status})::INT, 0)::VARCHAR, 3, '0'))"
