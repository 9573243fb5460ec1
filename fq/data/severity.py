"""How much a message or a measure matters, going by its words."""

import re

from fq.data.findings import SEVERITIES, Severity

MANY_FAILURES = 10
FLOOD_LINES = 500
FATAL_LEVELS = "(?i)^(fatal|crit|emerg|alert|panic)"
ERROR_LEVELS = FATAL_LEVELS + "|^(err|severe)"
IS_ERROR = f"regexp_matches(level, '{ERROR_LEVELS}')"
_GRAVE = re.compile(r"(?i)\b(panic|segfault|corrupt|out ?of ?memory|oom\b|oom-?kill|no space left|data loss)")
# A word inside a file's name, as in error-boundary.test.js, is not a complaint, and nor is "0 failed".
_BAD = re.compile(
    r"(?i)(?<![\w/.-])(?<!\b0 )(?<!\bno )"
    r"(error|fail|denied|refus|unable|cannot|invalid|timed? ?out|killed|abort|unauthori|mismatch|deadlock|exhausted"
    r"|retrying|still waiting|waiting for (a )?lock)"
    r"(?!\w*[/.-]\w|\w*[=:] ?(0|false|null)\b)|exception"
)
# Databases and sshd log these as FATAL, though only one client's session ends.
_CLIENT_FAULT = re.compile(
    r"(?i)authentication failed|does not exist|terminating connection|connection to client|pg_hba\.conf|\[preauth\]"
)
# A template ends in its status, if that is a server's error. Many loggers write such a request as INFO.
_SERVER_ERROR = re.compile(r" \[5\d\d\]$|^[A-Z]+ /\S* 5\d\d$")
_STRAIN = re.compile(
    r"(?i:latenc|duration|elapsed|(resp\w*|request|load|query)[ _.-]?time"
    r"|timeout|error|fail|5xx|queue|backlog|retr[iy])"
    r"|(?i:(^|[\W_])(ms|lag|took|wait\w*|delay|rtt?|p9\d+)($|[\W_]))|[a-z]Ms$"
)


def severity_of(level: str, text: str, *, rare: bool) -> Severity:
    """Of a message for itself. One that is always there is background, and only a change makes it more."""
    is_grave = bool(_GRAVE.search(text))
    if re.search(FATAL_LEVELS, level) and not _CLIENT_FAULT.search(text):
        return "critical" if rare else "medium"
    if is_grave:
        return "high" if rare else "medium"
    if is_failure(level, text) or level.lower().startswith("warn") or _BAD.search(text):
        return "medium" if rare else "low"
    return "low" if rare else "info"


def is_error(level: str) -> bool:
    return bool(re.search(ERROR_LEVELS, level))


def is_failure(level: str, text: str) -> bool:
    """An error, or in a log without levels, what reads as one."""
    return is_error(level) or bool(
        _GRAVE.search(text) or _SERVER_ERROR.search(text) or (not level and _BAD.search(text))
    )


def is_trouble(level: str, text: str) -> bool:
    return severity_of(level, text, rare=False) != "info"


def is_strain(column: str) -> bool:
    """Whether more of this measure is worse, as with latency or a backlog."""
    return bool(_STRAIN.search(column))


def rank(severity: Severity) -> int:
    """0 for the most severe."""
    return SEVERITIES.index(severity)


def at_most(severity: Severity, limit: Severity) -> Severity:
    return max(severity, limit, key=rank)


def at_least(severity: Severity, limit: Severity) -> Severity:
    return min(severity, limit, key=rank)
