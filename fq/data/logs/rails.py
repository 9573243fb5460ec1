"""Rails names a request on one line and gives its status on a later one, with the same request id or process."""

import re

from fq.data.logs import http, levels
from fq.data.logs.layout import LogField
from fq.data.logs.stage import StagedLog
from fq.data.logs.templates import FINISHED
from fq.data.table import literal

_STARTED = rf'Started ({http.METHOD}) "([^"?]*)'
_REQUEST = r"coalesce(nullif(regexp_extract(fq_raw, '\[[0-9a-f-]{8,}\]'), ''), regexp_extract(fq_raw, ' #\d+\]'))"
_STATUS = r"try_cast(regexp_extract(message, 'Completed (\d{3}) [A-Z ]', 1) AS INTEGER)"


def starts_request(line: str) -> bool:
    return bool(re.search(_STARTED, line))


def name_completed_requests(log: StagedLog) -> None:
    """Give a request's lines its method and path, and its last line the status and a request's template."""
    started = f"regexp_extract(message, '{_STARTED}', ['method', 'path'])"
    latest = f"last_value(CASE WHEN regexp_matches(message, '{_STARTED}') THEN {started} END IGNORE NULLS)"
    asked = f"{latest} OVER (PARTITION BY {_REQUEST} ORDER BY rowid)"
    template = f"{literal(FINISHED)} || {http.template_sql('asked.method', 'asked.path', 'answer')}"
    added = [name for name in ("method", "path") if name not in log.fields]
    log.rewrite(f"""
        SELECT * EXCLUDE (place, asked, answer) REPLACE (
                coalesce(answer, status) AS status, coalesce(level, {levels.of_status_sql("answer")}) AS level,
                CASE WHEN answer NOT NULL THEN {template} ELSE fq_mask END AS fq_mask),
            {"".join(f"asked.{name} AS fq_{name}, " for name in added)}
        FROM (SELECT *, rowid AS place, {asked} AS asked, {_STATUS} AS answer FROM {log.table}) ORDER BY place""")
    log.fields |= {name: LogField(f"fq_{name}", typed=True) for name in added}
