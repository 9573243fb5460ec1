"""The addresses of the setting `notify`, wherever it is written. Any part of one may be its secret."""

import re
from collections.abc import Iterator

from fq.policy.secrets.values import Span, is_stand_in, looks_random

# Between two addresses may stand a list's punctuation, and a line's number or its sign in a diff.
_ADDRESSES = r"""(?:[\s\d+\[,"'\\-]{0,80}+[a-z]\w{0,20}://[^\s"'\\\]]++)++"""
_SETTINGS = tuple(re.compile(start + _ADDRESSES) for start in (r"notify ?=", r"set notify ", r"FQ_NOTIFY="))
_AFTER_SCHEME = re.compile(r"""://([^\s"'\\\]]+)""")


def find(text: str) -> Iterator[Span]:
    for setting in (found for pattern in _SETTINGS for found in pattern.finditer(text)):
        for address in _AFTER_SCHEME.finditer(text, *setting.span()):
            if address[1] not in ("TOPIC", "…"):  # as the docs and `fq setting show` write one
                yield Span(*address.span(1), "address")


def holds_notify_address(text: str) -> bool:
    return any(find(text))


def secrets_of_address(address: str) -> list[str]:
    """Itself, and the parts that would give it away in another form, such as ntfy.sh/TOPIC."""
    parts = re.split(r"[/:@?&=,#]", address.partition("://")[2])
    return [address, *(part for part in parts if "." not in part and _is_unguessable(part))]


def _is_unguessable(part: str) -> bool:
    return not is_stand_in(part) and (len(part) >= 16 or looks_random(part, 10))
