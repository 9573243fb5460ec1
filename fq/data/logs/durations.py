"""Durations, however they are written, as milliseconds."""

import re
from collections.abc import Sequence
from statistics import median

from fq.data.logs.layout import let
from fq.data.table import literal

_SPELLINGS = {
    1e-6: "ns nsec nanos nanoseconds",
    1e-3: "us µs μs usec micros microseconds",
    1: "ms msec msecs millis millisecond milliseconds",
    1e3: "s sec secs second seconds",
    6e4: "m min mins minute minutes",
    3.6e6: "h hour hours",
}
MILLISECONDS = {unit: size for size, units in _SPELLINGS.items() for unit in units.split()}
_NUMBER = r"\d+(?:\.\d+)?"
_UNIT = "|".join(sorted(MILLISECONDS, key=len, reverse=True))
_AMOUNT = rf"{_NUMBER} ?(?:{_UNIT})"
# 900ms, 2m3s, 1.5 s, and ISO 8601's PT2M3S.
WITH_UNIT = rf"(?:{_AMOUNT})+|PT(?:{_NUMBER}[HMS])+"
_CLOCK = rf"\d+:\d\d:{_NUMBER}"
_NAME = re.compile(
    r"\b(?:duration|dur|latency|elapsed|took|taken|runtime|rtt?|urt)\b"
    r"|\b(?:request|response|resp|req|process|processing|exec|execution|query|total|serve)[ _]?time\b"
)
_SETTING = re.compile(r"\b(?:timeout|ttl|interval|max|min|limit|threshold|backoff|delay|retry|age|uptime|timestamp)\b")
# nginx writes these in seconds.
_SECONDS_NAME = re.compile(r"^(?:u?rt|request time|upstream \w+ time)$")
_CUE = r"(?:\b(?:in|after)|(?i:took|duration|elapsed|latency|time|taken))"
_IN_TEXT = (
    rf"{_CUE}[ =:]+(?:{_NUMBER}[hm])*{_AMOUNT}\b|{_NUMBER} ?ms\b"
    rf"|(?i:duration|elapsed|latency|took|time)_?[mM]s\"?[ =:]+{_NUMBER}"
    r"|(?i:query|request)_time[ =:]+\d+\.\d{3,} "  # in seconds
)


def is_written_out(words: str, values: Sequence[str]) -> bool:
    """Whether a field's values carry their units. Under another name, 500m may be half a core."""
    if _NAME.search(words):
        return all(re.fullmatch(f"{WITH_UNIT}|{_CLOCK}|0", value) for value in values) and set(values) != {"0"}
    return all(re.fullmatch(WITH_UNIT, value) for value in values) and any("s" in value.lower() for value in values)


def rank(words: str, values: Sequence[str]) -> int | None:
    """How likely a field is to say how long the event took: lower is likelier. `words` is its name, in words."""
    if _SETTING.search(words):
        return None
    is_partial = bool(re.search(r"\b(?:upstream|urt|origin|connect|header|db|view|queue|overhead)\b", words))
    if is_written_out(words, values):
        return (0 if _NAME.search(words) else 2) + is_partial
    # A count of milliseconds since 1970 is a time.
    if not (numbers := _numbers(values)) or 1e12 < median(numbers) < 3e12:
        return None
    if _NAME.search(words):
        return int(is_partial)
    return 2 + is_partial if MILLISECONDS.get(words.rpartition(" ")[2], 1e3) <= 1 else None


def unit_of(words: str, values: Sequence[str]) -> tuple[str, bool]:
    """The unit of a field's bare numbers, and whether that is a guess from their size."""
    if named := [word for word in words.split() if MILLISECONDS.get(word, 6e4) < 6e4]:
        return named[-1], False
    numbers = _numbers(values) or [0]
    has_fractions = any("." in value for value in values)
    if has_fractions and _SECONDS_NAME.match(words):
        return "s", False
    if has_fractions:
        return "s" if median(numbers) < 2 else "ms", True
    return "ns" if median(numbers) >= 1e6 else "us" if median(numbers) >= 1e4 else "ms", True


def milliseconds_sql(text: str, unit: str = "ms") -> str:
    """SQL for a duration in milliseconds. `unit` is that of a bare number; those of a list, `0.1, 0.2`, add up."""
    bare = f"regexp_extract_all(fq_text, '{_NUMBER}')::DOUBLE[]"
    amounts = f"regexp_extract_all(lower(fq_text), '{_AMOUNT}')"
    choices = f"""coalesce(try_cast(fq_text AS DOUBLE) * {MILLISECONDS[unit]}, CASE
        WHEN regexp_full_match(fq_text, '{_AMOUNT}') THEN {_amount_sql("fq_text")}
        WHEN regexp_full_match(fq_text, '{WITH_UNIT}')
            THEN list_sum(list_transform({amounts}, lambda fq_amount: {_amount_sql("fq_amount")}))
        WHEN regexp_full_match(fq_text, '{_CLOCK}') THEN epoch(try_cast(fq_text AS INTERVAL)) * 1000
        WHEN regexp_full_match(fq_text, '[0-9., :-]+') THEN list_sum({bare}) * {MILLISECONDS[unit]} END)"""
    return f"round({let('fq_text', text, choices)}, 6)"


def with_durations_in_text(rows: str) -> str:
    """SQL that fills `duration_ms` from each row's `message`, as in `served in 36 ms` or `took=1.5s`."""
    found = f"SELECT *, regexp_extract(message, {literal(_IN_TEXT)}) AS fq_found FROM {rows}"
    number = "try_cast(regexp_extract(fq_found, '[0-9][0-9.]*') AS DOUBLE)"
    duration = f"""CASE WHEN fq_found = '' THEN NULL WHEN suffix(fq_found, 'ms') THEN {number}
        WHEN suffix(fq_found, ' s') OR suffix(fq_found, ' ') THEN round({number} * 1000, 6)
        ELSE {milliseconds_sql("regexp_extract(fq_found, '[0-9].*')")} END"""
    return f"(SELECT * REPLACE ({duration} AS duration_ms) FROM ({found}))"


def _amount_sql(text: str) -> str:
    sizes = " ".join(f"WHEN '{unit}' THEN {size}::DOUBLE" for unit, size in MILLISECONDS.items())
    return f"try_cast(regexp_extract({text}, '^[0-9.]+') AS DOUBLE) * CASE ltrim({text}, '0123456789. ') {sizes} END"


def _numbers(values: Sequence[str]) -> list[float]:
    """The values as numbers, or none unless nearly all are."""
    found = [
        float(match[1]) for value in values if (match := re.fullmatch(r"(-?\d+\.?\d*(?:e-\d+)?)(?:[, ].*)?", value))
    ]
    return found if len(found) >= len(values) * 0.9 else []
