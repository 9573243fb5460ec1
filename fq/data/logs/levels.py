"""The many spellings of a level, and the seven that a table holds."""

from collections.abc import Sequence

from fq.data.table import literal

SPELLINGS = {
    "INFO": "INFO I INF INFORMATION INFORMATIONAL LOG",
    "DEBUG": "DEBUG D DBG DBUG DEBU FINE CONFIG",
    "WARN": "WARN W WRN WARNING",
    "ERROR": "ERROR E ERR ERRO EROR SEVERE FAIL FAILURE",
    "NOTICE": "NOTICE N NOTE",
    "TRACE": "TRACE T V TRC TRAC TRCE VRB VERBOSE FINER FINEST",
    "FATAL": "FATAL F C FTL FATA CRIT CRITICAL ALERT EMERG EMERGENCY PANIC",
}
_ALL = " ".join(SPELLINGS.values()).split()
_WORDS = sorted((spelling for spelling in _ALL if len(spelling) > 1), key=len, reverse=True)
CAPITALS = "|".join(_WORDS)
WORD = f"(?i:{CAPITALS})"
IN_LINE = rf"\b(?:{CAPITALS})\b|\[{WORD}\]"
LETTER = f"[{''.join(spelling for spelling in _ALL if len(spelling) == 1)}]"
# Postgres goes on with an entry in lines that have these in place of a level.
SUPPLEMENTS = ("DETAIL", "HINT", "STATEMENT", "CONTEXT", "QUERY", "LOCATION")
SYSLOG_SEVERITIES = ["FATAL", "FATAL", "FATAL", "ERROR", "WARN", "NOTICE", "INFO", "DEBUG"]
_RISING = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"]
# CI runners mark a line with `##[error]` or `::error::`, and package managers with their name: `npm ERR!`.
_MARK = r"level=|##\[|::|p?npm "


def is_level(word: str) -> bool:
    return word.strip().upper() in _ALL


def any_routine(values: Sequence[str]) -> bool:
    """Whether some are levels that only a log has. FAIL or CRITICAL may as well be a result or a priority."""
    return any(value.upper().startswith(("INFO", "WARN", "DEBUG")) for value in values)


def normal_sql(level: str) -> str:
    """SQL for a level's usual name. An unknown one is only put in capitals."""
    cases = " ".join(
        f"WHEN upper({level}) IN {tuple(spellings.split())} THEN '{name}'" for name, spellings in SPELLINGS.items()
    )
    return f"CASE WHEN {level} IN {tuple(SPELLINGS)} THEN {level} {cases} ELSE nullif(upper({level}), '') END"


def priority_sql(priority: str) -> str:
    """SQL for the level within a syslog priority number."""
    return f"{SYSLOG_SEVERITIES}[{priority} % 8 + 1]"


def of_field_sql(text: str, words: str, values: Sequence[str]) -> str:
    """SQL for the level in a field, which may be a number on any of the usual scales. `words` is its name."""
    number = f"try_cast({text} AS INTEGER)"
    if any(value != value.strip() for value in values):
        text = f"trim({text})"
    if words == "priority":  # the journal gives 6 to all that a service prints
        return f"CASE WHEN {number} IS NULL THEN {normal_sql(text)} ELSE {priority_sql(number)} END"
    if words == "severity number":  # OpenTelemetry
        numbered = f"{_RISING}[({number} + 3) // 4]"
    elif words == "severity level":  # Application Insights
        numbered = f"{_RISING}[{number} + 2]"
    elif words == "levelno":  # Python
        numbered = f"{_RISING}[{number} // 10 + 1]"
    elif all(len(value) == 1 for value in values):
        numbered = priority_sql(number)
    else:  # pino and Bunyan count in tens, Monolog in hundreds
        numbered = f"{_RISING}[CASE WHEN {number} < 100 THEN {number} // 10 ELSE least({number} // 100 + 1, 6) END]"
    return f"CASE WHEN {number} IS NULL THEN {normal_sql(text)} ELSE {numbered} END"


def of_status_sql(status: str) -> str:
    """Proxies write 0 or -1 for a request that got no answer."""
    routine = f"{status} BETWEEN 1 AND 399"
    return f"CASE WHEN {routine} THEN 'INFO' WHEN {status} >= 500 THEN 'ERROR' WHEN {status} < 500 THEN 'WARN' END"


def announced_sql(message: str) -> str:
    """SQL for a level that a message opens with, as in `error: no route`, `[warn] ...` or `ERROR ...`."""
    pattern = rf"^(?:[\[<]{WORD}[\]>]|{WORD}:|(?:{CAPITALS})\b|(?:{_MARK}){WORD}\b)"
    word = rf"regexp_extract({message}, '^(?:{_MARK}|\W)?(\w+)', 1)"
    return f"CASE WHEN regexp_matches({message}, {literal(pattern)}) THEN {normal_sql(word)} END"
