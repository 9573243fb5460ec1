"""Numbers as people write them: decimal commas, thousands marks, currencies, units, accountants' minus."""

import re
from collections.abc import Iterator, Sequence

from fq.data.load.reading import CellReading

# No leading zero, and no plus sign before many digits: those are codes and phone numbers.
_INTEGER = CellReading("BIGINT", r"-?(?:0|[1-9]\d{0,18})|\+(?:0|[1-9]\d{0,5})", "try_cast(@ AS BIGINT)")
# A DOUBLE holds 15 digits exactly.
_WHOLE = r"(?:0|[1-9]\d{0,14})"
_SPACE = "[ \u2009\u202f]"
_CURRENCY = "(?:US|[ACR])?[$]|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł|Kč"
_MEASURE = "%|‰|°[CF]?|[mk]?g|[mck]m|[mµn]s|m[lL]|lbs?|oz|ft|mi|min|sec|[kKMGT]i?B|[kM]Wh?|km/h|mph|pcs"
# Without a space, 12A is a seat and 5m may be five million.
_UNIT = re.compile(rf"({_CURRENCY})|\d{_SPACE}?({_MEASURE})$|\d ([mshtlLVW]|m²|m³|hours|days|years)$")
# Dashboards write each value in the unit that suits it: 80 ms, then 2.4 s. All become the unit named here.
_SCALES = {
    "ms": {
        "ns": 1e-6,
        "µs": 1e-3,
        "us": 1e-3,
        "ms": 1,
        "s": 1e3,
        "min": 6e4,
        "mins": 6e4,
        "hour": 3.6e6,
        "hours": 3.6e6,
    },
    "bytes": {"B": 1, "kB": 1e3}
    | {f"{prefix}{i}B": base**power for power, prefix in enumerate("KMGT", 1) for i, base in (("", 1000), ("i", 1024))},
}
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")


def number_readings(sample: Sequence[str]) -> Iterator[CellReading]:
    """The readings worth trying, simplest first."""
    if all(map(_ADDRESS.fullmatch, sample)):
        return
    yield _INTEGER
    yield from map(_plain, ".,")
    unit = next(filter(None, map(_UNIT.search, sample)), None)
    for kind in ("BIGINT", "DOUBLE"):
        for mark in ".,":
            yield _dressed(kind, mark, unit)
    yield from map(_scaled, _SCALES)


def _scaled(unit: str) -> CellReading:
    sizes = " ".join(f"WHEN '{name}' THEN {size}::DOUBLE" for name, size in _SCALES[unit].items())
    amount = f"try_cast(regexp_extract(@, '^[0-9.]+') AS DOUBLE) * CASE ltrim(@, '0123456789. ') {sizes} END"
    # Without a space, 12B is a seat and 80s a decade.
    names = "|".join(f" {name}" if len(name) == 1 else f" ?{name}" for name in _SCALES[unit])
    pattern = rf"0|{_WHOLE}(?:\.\d+)?(?:{names})"
    return CellReading("DOUBLE", pattern, f"coalesce(round({amount}, 6), 0)", ".", f"is converted to {unit}")


def _plain(mark: str) -> CellReading:
    fraction = rf"[{mark}]\d+"
    digits = rf"-?{_WHOLE}|\+(?:0|[1-9]\d{{0,5}})|[-+]?{_WHOLE}?{fraction}"
    text = "@" if mark == "." else "replace(@, ',', '.')"
    # Without a sign or a decimal mark, 2310009E13 is an id.
    unsigned_exponent = rf"[-+]?(?:\d|\d*{fraction})[eE]\d{{1,3}}"
    pattern = rf"(?:{digits})(?:[eE][-+]\d{{1,3}})?|{unsigned_exponent}|[-+]?(?i:inf|infinity)"
    return CellReading("DOUBLE", pattern, f"try_cast({text} AS DOUBLE)", mark)


def _dressed(kind: str, mark: str, unit: re.Match[str] | None) -> CellReading:
    groups = "[,]" if mark == "." else "[.]"
    digits = rf"{_WHOLE}|[1-9]\d{{0,2}}(?:(?:{groups}|{_SPACE}|['’])\d{{3}}){{1,4}}"
    if mark == ".":
        digits += r"|[1-9]\d?(?:,\d\d){1,5},\d{3}"  # lakhs and crores
    body = f"(?:{digits})" if kind == "BIGINT" else rf"(?:(?:{digits})(?:[{mark}]\d+)?|[{mark}]\d+)"
    symbol = next(filter(None, unit.groups())) if unit else ""
    escaped = symbol.replace("$", "[$]")
    before = after = ""
    if unit and unit[1]:  # people leave the currency off some amounts
        before, after = f"(?:{escaped}{_SPACE}*)?", f"(?:{_SPACE}?{escaped})?"
    elif unit:
        after = f"{_SPACE}?{escaped}"
    amount = before + body + after
    pattern = rf"[-−–]?{amount}|{before}[-−]{body}|{before}\({amount}\)|{before}{body}-{after}"
    number = f"try_cast(replace(regexp_replace(@, '[^0-9{mark}]', '', 'g'), ',', '.') AS {kind})"
    template = f"CASE WHEN regexp_matches(@, '[-−–(]') THEN 0 - {number} ELSE {number} END"
    if kind == "DOUBLE" and (before or not after):
        plain = _plain(mark)
        pattern, template = f"{pattern}|{plain.pattern}", f"coalesce({plain.sql('@')}, {template})"
    return CellReading(kind, pattern, template, mark, f"is in {symbol}" if symbol else "")
