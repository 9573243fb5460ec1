"""The lines of a secret file, in which a value is hidden unless it is plainly harmless."""

import re
from collections.abc import Iterator

from fq.policy.secrets.files import is_secret_file
from fq.policy.secrets.values import Span, kind_of_name, looks_random

_STRUCTURE = re.compile(
    r"[\s{}\[\],-]*|\s*\[[\w .:\"/@-]+\]\s*|\s*-----[A-Z0-9 ]+-----\s*|[\s\"-]*[\w.-]+\"?: *[{\[|>-]*\s*"
)
_JSON_PAIR = re.compile(r'"(?P<name>[^"\\]{1,200})"\s*:\s*"(?P<value>(?:[^"\\]|\\.)*+)"')
_PAIR = re.compile(
    r"""[\s#;\ufeff-]*+(?:export\ +)?
        (?P<name>"?[\w.-]++"?(?=\ *=(?!=*\s*$)|\ *:\s)|[A-Z_]++(?==\s*$)|[/@][^\s=]*+)\ *[=:]\ *
        (?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>[^']*)'|(?P<bare>\S*+(?:\ ++[^\s#]\S*+)*+))""",
    re.VERBOSE,
)
_NETRC = re.compile(r"\s*(?:machine|default|login|password|account)\b")
_NETRC_SECRET = re.compile(r"\b(?:password|account)\s+(\S+)")
_PGPASS = re.compile(r"[^:\s]+:(?:\d+|\*):[^:]+:[^:]+:(.+?)\s*")
_HARMLESS_VALUE = re.compile(
    r"(?i)|true|false|yes|no|on|off|null|none|\d{1,5},?|[\d.]{7,15}|localhost|dev(?:elopment)?|prod(?:uction)?|staging"
    r"|test|local|debug|info|warn(?:ing)?|error|\$\{?\w+\}?|(?:true|false|null),"
)
_HARMLESS_NAME = re.compile(
    r"(?i)(?:^|[_.-])(?:host(?:name)?|port|env(?:ironment)?|mode|level|region|zone|user(?:name)?|name|database|db|type"
    r"|driver|model|provider|version|lang|locale|tz|timezone|dir|path|bucket|domain|email|timeout|project(?:_id)?)$"
)
_PLAIN_URL = re.compile(r"[\w+]+://(?:[\w.-]*(?::(?P<password>\S+))?@)?[\w.:-]*(?P<path>/[\w./-]*)?")
# Where git or grep says which file the next lines, or this one, come from.
_DIFF = re.compile(r'^diff --(?:git "?(?:a/(.+) b/(.+)|(.+?)"? "?([^"\s]+))"?|cc (.+))$', re.MULTILINE)
_CHANGED_LINE = re.compile(r"^(?!--- |\+\+\+ )[ +-](.*)|^@@ .*? @@ (.+)|^commit ", re.MULTILINE)


def in_line(line: str, offset: int = 0) -> Iterator[Span]:
    """The spans count from `offset`."""
    for start, end in _hidden(line):
        if start < end and not line.startswith("[fq-redacted", start):
            yield Span(offset + start, offset + end, "secret")


def in_diffs(text: str) -> Iterator[Span]:
    """In the parts of a git diff that are about secret files."""
    headers = list(_DIFF.finditer(text)) if "diff --" in text else []
    for header, end in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=False):
        if any(is_secret_file(name.strip()) for name in header.groups() if name):
            for line in _CHANGED_LINE.finditer(text, header.end(), end):
                if not line.lastindex:
                    break
                yield from in_line(line[line.lastindex], line.start(line.lastindex))


def _hidden(line: str) -> list[tuple[int, int]]:
    if _STRUCTURE.fullmatch(line):
        return []
    if line.lstrip().startswith(('"', "{", "[")) and (pairs := list(_JSON_PAIR.finditer(line))):
        return [span for pair in pairs for span in _in_value(pair["name"], pair["value"], pair.start("value"))]
    if pair := _PAIR.match(line):
        group = pair.lastgroup or 0
        return _in_value(pair["name"].strip('"'), pair[group], pair.start(group))
    if _NETRC.match(line):
        return [secret.span(1) for secret in _NETRC_SECRET.finditer(line)]
    if entry := _PGPASS.fullmatch(line):
        return [entry.span(1)]
    if line.lstrip().startswith("#"):
        return [word.span() for word in re.finditer(r"[^\s#]+", line) if looks_random(word[0], 8)]
    return [(len(line) - len(line.lstrip()), len(line.rstrip()))]


def _in_value(name: str, value: str, start: int) -> list[tuple[int, int]]:
    if not kind_of_name(name):
        if (url := _PLAIN_URL.fullmatch(value)) and not any(
            looks_random(part, 12) for part in re.split("[/:@]", value.replace(url["password"] or "\0", ""))
        ):
            return [(start + url.start("password"), start + url.end("password"))] if url["password"] else []
        named = _HARMLESS_NAME.search(name) and not looks_random(value, 20) and "://" not in value
        if named or _HARMLESS_VALUE.fullmatch(value):
            return []
    return [(start, start + len(value))]
