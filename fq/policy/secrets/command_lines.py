"""Passwords among a command's arguments."""

import re
from collections.abc import Iterator

from fq.policy.secrets.values import Span, is_secret_variable, is_stand_in

_VALUE = r"""(?:"(?P<double>[^"\n]*)"|'(?P<single>[^'\n]*)'|(?P<bare>[^\s'"]{1,4096}))"""
_OPTIONS = r"\s(?:[^|;&\n]{0,300}?\s)?"
_BY_PROGRAM = tuple(
    re.compile(pattern + _VALUE)
    for pattern in (
        rf"m(?:ysql\w{{0,8}}|ariadb){_OPTIONS}-p",
        rf"sshpass{_OPTIONS}-p *",
        rf"login{_OPTIONS}-p *",
        rf"redis-cli{_OPTIONS}-a +",
        rf"""curl{_OPTIONS}(?:-u|--user)[ =]*+["']?[^\s:]{{1,100}}:""",
    )
)
_BY_NAME = tuple(
    re.compile(pattern + _VALUE)
    for pattern in (
        r"(?i)\s--(?:[a-z]+-)?(?:password|passwd|passphrase|pass|token|secret|api-?key) +(?!-)",
        r"(?i)\b(?:authorization|api-key|[a-z]+-token|cookie): *+(?:(?:bearer|basic|token) +)?",
        r"(?i)\b(?:\w{0,20}_secret_access_key|_authToken) +",
        r"://[^\s:/@'\"]{0,100}+:(?=[^\s/@'\"]{1,200}+@)",
    )
)
_ASSIGNED = re.compile(_VALUE)


def find(text: str) -> Iterator[Span]:
    """In any text, such as a script or a CI job."""
    for pattern in _BY_PROGRAM:
        for span in map(_span, pattern.finditer(text)):
            if not is_stand_in(text[span.start : span.end]):
                yield span


def find_typed(text: str) -> Iterator[Span]:
    """In what the user typed at a shell, whatever follows `--password` or `TOKEN=` is a secret."""
    matches = [match for pattern in (*_BY_PROGRAM, *_BY_NAME) for match in pattern.finditer(text)]
    for name in re.finditer(r"(?<![\w-])([\w-]++)=", text):
        if is_secret_variable(name[1]) and (match := _ASSIGNED.match(text, name.end())):
            matches.append(match)
    for span in map(_span, matches):
        if span.end > span.start and not text.startswith(("$", "[fq-redacted"), span.start):
            yield span


def _span(match: re.Match[str]) -> Span:
    start, end = match.span(match.lastgroup or 0)
    return Span(start, match.string.index("@", start) if match[0].startswith("://") else end, "password")
