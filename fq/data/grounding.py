"""Whether the figures in a model's words are among those that SQL gave."""

import re
from collections.abc import Iterable

# A whole time, address or id counts as one token, so that 12:30:05 does not vouch for "12 errors".
_TOKEN = re.compile(r"\w+(?:(?:[.:/-]|(?<=\d),(?=\d{3}(?!\d)))\w+)*%?")
_NUMBER = re.compile(r"([0-9][0-9,]*(?:\.([0-9]+))?)(%|[a-zA-Z]{0,3})")
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}


def ungrounded(text: str, sources: Iterable[str]) -> list[str]:
    """The figures in the text that no source holds, even allowing for rounding."""
    source = "\n".join(sources)
    known = [float(match[1].replace(",", "")) for match in map(_NUMBER.fullmatch, _figures(source)) if match]
    return [figure for figure in dict.fromkeys(_figures(text)) if not _is_grounded(figure, known, source)]


def _figures(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if any(map(str.isdigit, token))]


def _is_grounded(figure: str, known: list[float], source: str) -> bool:
    match = _NUMBER.fullmatch(figure)
    if not match:
        # A word such as "p99" or "IPv6" names something and states no amount.
        return figure in source or (figure.isalnum() and figure[0].isalpha())
    value, slack = float(match[1].replace(",", "")), 0.5001 * 10 ** -len(match[2] or "")
    scales = (1, 0.01) if match[3] == "%" else (1, _SCALES.get(match[3], 1))
    return any(abs(candidate / scale - value) <= slack for candidate in known for scale in scales)
