"""How much a message or a measure matters, going by its words."""

import re

from fq.data.findings import SEVERITIES, Severity

MANY_FAILURES = 10
FLOOD_LINES = 500
FATAL_LEVELS = "(?i)^(fatal|crit|emerg|alert|panic)"
ERROR_LEVELS = FATAL_LEVELS + "|^(err|severe)"
IS_ERROR = f"regexp_matches(level, '{ERROR_LEVELS}')"
_GRAVE = re.compile(r"(?i)\b(panic|segfault|corrupt|out ?of ?memory|oom\b|oom-?kill|no space left|data loss)")
# A word inside a file's name, as in error-boundary.test.js, is not a complaint.
_BAD = re.compile(
    r"(?i)(?<![\w/.-])"
    r"(error|fail|denied|refus|unable|cannot|invalid|timed? ?out|killed|abort|unauthori|mismatch|deadlock|exhausted"
    r"|retrying|still waiting|waiting for (a )?lock)"
    r"(?!\w*[/.-]\w)|exception"
)
_TROUBLE = (
    r"(?:(?:fatal|critical|kernel|data|memory|unhandled|uncaught) )?"
    r"(?:panic|segfault|corrupt|out.?of.?memory|oom(?:[ _-]?kill)?|data loss|error|fail|denied|refus|invalid"
    r"|timed? ?out|killed|abort|mismatch|deadlock|exception)\w*"
)
_GUARD = (
    rf"{_TROUBLE}[ -](?:handl|kill|detect|recover|prevent|protect|report|monitor|watch|check|scan|hook|guard|dump"
    r"|score|track|logg|notif)\w*"
)
_SET_UP = r"(?:install|register|enabl|disabl|start|initiali[sz]|configur|load|arm|adjust)(?:ed|ing)"
# A count, as in "5 passed, 0 failed" or "found 0 corrupt", and not a name, as in "shard 0 corrupted".
_NONE = r"(?<![.:=-])(?:(?<!\w )0|(?<=(?:ed|nd|th) )0|0(?= \w+s\b))"
# Trouble that is named but did not happen: there was none, or a guard against it is set up, or it names a setting.
_NO_TROUBLE = re.compile(
    rf"(?i)\b(?:(?:no|zero|without|{_NONE}) {_TROUBLE}(?: or {_TROUBLE})?"
    rf"|{_TROUBLE}(?: \w+)?\"?(?:=|: ?)(?:0|false|none|off)(?=$|[,;)}}]|\.?$| \w+[=:]| *\()"
    rf"|(?:{_TROUBLE}=|(?:error|fail)\w*: ?)(?:0|false|null)\b(?!\.\d)"
    rf"|{_GUARD}(?: \w+){{0,2}}:? (?:{_SET_UP}|ready|passed|set)\b(?! \w+ing)|{_SET_UP}(?: \w+){{0,2}} {_GUARD}"
    r"|panic(?:=|_on_|[ -]on[ -]oops)|oom-kill-disable|\w+OnOutOfMemoryError)"
)
_TALLY = re.compile(rf"(?i)<\*>(?= {_TROUBLE})|({_TROUBLE}(?: \w+)?[=:] ?)<\*>")
SOME_TROUBLE = rf"(?i)[1-9][\d,.]* {_TROUBLE}|{_TROUBLE}(?: \w+)?[=:] ?(?:[^0 ]|0[\w.]*\w)"  # such a tally, above zero
# Every server on the internet is tried by strangers.
_STRANGER = re.compile(r"(?i)invalid user|failed password for|\[preauth\]")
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
_LOAD = re.compile(
    r"(?i:request|traffic|throughput|users|sessions|visit|bytes|packets|iops|iowait|cpu|network|processed)"
    r"|(?i:(^|[\W_])([rqt]ps|rpm|reqs?|hits|net|[rt]x|reads?|writes?|io|bi|bo|in|cs|us|sy|wa|util|rows|sent)($|[\W_]))"
)


def severity_of(level: str, text: str, *, rare: bool) -> Severity:
    """Of a message for itself. One that is always there is background, and only a change makes it more."""
    text = _NO_TROUBLE.sub("", text)
    if re.search(FATAL_LEVELS, level) and not _CLIENT_FAULT.search(text):
        return "critical" if rare else "medium"
    if _GRAVE.search(text):
        return "high" if rare else "medium"
    if is_error(level) or _SERVER_ERROR.search(text) or level.lower().startswith("warn") or _BAD.search(text):
        return "medium" if rare else "low"
    return "low" if rare else "info"


def with_zero_tallies(template: str) -> str:
    """With 0 for the number in `<*> failed` or `errors: <*>`."""
    return _TALLY.sub(r"\g<1>0", template)


def is_error(level: str) -> bool:
    return bool(re.search(ERROR_LEVELS, level))


def is_failure(level: str, text: str) -> bool:
    """An error, or in a log without levels, what reads as one."""
    if _STRANGER.search(text):
        return False
    text = _NO_TROUBLE.sub("", text)
    return is_error(level) or bool(
        _GRAVE.search(text) or _SERVER_ERROR.search(text) or (not level and _BAD.search(text))
    )


def is_trouble(level: str, text: str) -> bool:
    return severity_of(level, text, rare=False) != "info"


def is_strain(column: str) -> bool:
    """Whether more of this measure is worse, as with latency or a backlog."""
    return bool(_STRAIN.search(column))


def is_load(column: str) -> bool:
    """Whether it measures the work done, more of which is no harm by itself."""
    return bool(_LOAD.search(column)) and not is_strain(column)


def rank(severity: Severity) -> int:
    """0 for the most severe."""
    return SEVERITIES.index(severity)


def at_most(severity: Severity, limit: Severity) -> Severity:
    return max(severity, limit, key=rank)


def at_least(severity: Severity, limit: Severity) -> Severity:
    return min(severity, limit, key=rank)
