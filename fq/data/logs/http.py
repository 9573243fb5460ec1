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
_CODE = f"(?:{'|'.join(sorted(CODES))})"
_IN_TEXT = (
    rf"(?:{METHOD} +\"?{TARGET}[^ ]*(?: HTTP/[0-9.]+\"?| - -)?(?: (?:[A-Za-z]+:?|[-=]>?)){{0,2}} "
    rf"|Completed |HTTP(?:/[0-9.]+\"?)? |[sS]tatus(?:[_ ]?[cC]ode)?\"?(?:=|: ?)){_CODE}(?:$|[ ,;)}}\]])"
)
_MENTION = re.compile(_IN_TEXT)


def are_statuses(values: Sequence[str]) -> bool:
    return sum(value in CODES for value in values) >= max(1, len(values) * 0.8)


def mentions_status(line: str) -> bool:
    return bool(_MENTION.search(line))


def status_in_text_sql(message: str) -> str:
    """SQL for the status in a sentence such as `GET /cart returned 200` or `Completed 500 in 3ms`."""
    found = f"regexp_extract({message}, {literal(_IN_TEXT)})"
    return f"try_cast(nullif(regexp_extract(right({found}, 4), '[0-9]{{3}}'), '') AS INTEGER)"


def request_fields(request: str) -> dict[str, LogField]:
    """The parts of a request line, `GET /cart?id=1 HTTP/1.1`."""
    method, target, protocol = (f"nullif(split_part({request}, ' ', {place}), '')" for place in (1, 2, 3))
    return {
        "method": LogField(f"CASE WHEN {target} IS NOT NULL THEN {method} END", typed=True),
        **target_fields(target),
        "protocol": LogField(protocol, typed=True),
    }


def target_fields(target: str) -> dict[str, LogField]:
    query = f"CASE WHEN contains({target}, '?') THEN ({target})[strpos({target}, '?') + 1:] END"
    return {"path": LogField(f"split_part({target}, '?', 1)", typed=True), "query": LogField(query, typed=True)}


def template_sql(method: str, path: str, status: str) -> str:
    """What tells requests apart is the method, the start of the path and the status."""
    start = (
        f"regexp_replace(regexp_replace({path}, '^https?://[^/]*|\\?.*', '', 'g'), '^((?:/[^/]*){{2}}/).+', '\\1<*>')"
    )
    return f"concat_ws(' ', coalesce(nullif(concat_ws(' ', {method}, {masked_sql(start)}), ''), '<*>'), {status})"
