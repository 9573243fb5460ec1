"""The many spellings of a level, and the seven that a table holds."""

from fq.data.table import literal

SPELLINGS = {
    "INFO": "INFO I INF INFORMATION INFORMATIONAL LOG",
    "DEBUG": "DEBUG D DBG DEBU FINE CONFIG",
    "WARN": "WARN W WRN WARNING",
    "ERROR": "ERROR E ERR ERRO EROR SEVERE FAIL FAILURE",
    "NOTICE": "NOTICE N NOTE",
    "TRACE": "TRACE T V TRC TRAC VRB VERBOSE FINER FINEST",
    "FATAL": "FATAL F C FTL FATA CRIT CRITICAL ALERT EMERG EMERGENCY PANIC",
}
_ALL = " ".join(SPELLINGS.values()).split()
_WORDS = sorted((spelling for spelling in _ALL if len(spelling) > 1), key=len, reverse=True)
CAPITALS = "|".join(_WORDS)
WORD = f"(?i:{CAPITALS})"
LETTER = f"[{''.join(spelling for spelling in _ALL if len(spelling) == 1)}]"
SYSLOG_SEVERITIES = ["FATAL", "FATAL", "FATAL", "ERROR", "WARN", "NOTICE", "INFO", "DEBUG"]


def normal_sql(level: str) -> str:
    """SQL for a level's usual name. An unknown one is only put in capitals."""
    cases = " ".join(
        f"WHEN upper({level}) IN {tuple(spellings.split())} THEN '{name}'" for name, spellings in SPELLINGS.items()
    )
    return f"CASE WHEN {level} IN {tuple(SPELLINGS)} THEN {level} {cases} ELSE nullif(upper({level}), '') END"


def priority_sql(priority: str) -> str:
    """SQL for the level within a syslog priority number."""
    return f"{SYSLOG_SEVERITIES}[{priority} % 8 + 1]"


def announced_sql(message: str) -> str:
    """SQL for a level that a message opens with, as in `error: no route`, `[warn] ...` or `ERROR ...`, or JSON's."""
    pattern = rf"^(?:[\[<]{WORD}[\]>]|{WORD}:|(?:{CAPITALS})\b|level={WORD}\b)"
    word = rf"regexp_extract({message}, '^(?:level=|\W)?(\w+)', 1)"
    in_json = f"""regexp_extract({message}, '"(?:level|severity)": ?"(\\w+)"', 1)"""
    return (
        f"CASE WHEN regexp_matches({message}, {literal(pattern)}) THEN {normal_sql(word)} "
        f"WHEN starts_with({message}, '{{') THEN {normal_sql(in_json)} END"
    )
