"""Replacing secrets by markers. The same text always gives the same result, in time linear in its length."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from fq.core.text import shared_length
from fq.policy.secrets import assignments, command_lines, logins, nearby, private_keys, secret_lines, shapes, tables
from fq.policy.secrets.values import (
    MARKER,
    NameKind,
    Span,
    is_secret_value,
    is_secret_variable,
    is_stand_in,
    kind_of_name,
)

SHORTEST_KNOWN = 8
# Each known value costs one pass over the text.
MOST_KNOWN = 200
# So much of either end of a known value gives it away, where the rest was cut off.
_END_CHARS = 20
_NAMES_A_FILE = re.compile(r"~?(?:/[\w.-]+)*/[\w-]*\.[\w.-]+|~?(?:/[a-z_.-]+){2,}")
# Stand-ins such as "postgres" or "not-needed" are also ordinary words in source code.
_ORDINARY_WORDS = re.compile(r"[a-z]{1,11}|[a-z]{1,8}[_-][a-z]{1,8}|sk-no-key-required")
_ALIAS = re.compile(
    r"""(?i)\b(?<!count\()(?<!length\()(?<!len\()(?<!count\(distinct )(\w++)(?=[")]*+\s++(?:as\s++)?+"?(\w++))"""
)
_LINE = re.compile(rf"^{assignments.GUTTER}(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Redactor:
    """`known` values are hidden wherever they stand, and `lines` are those of secret files that were just read.

    With a `key`, a marker ends in a keyed digest of its value, so that an edit can put the right value back.
    A `strict` one takes all text for that of a secret file, and a `typed` one for the user's shell commands.
    """

    known: tuple[str, ...] = ()
    key: Callable[[], bytes] | None = None
    lines: frozenset[str] = frozenset()
    strict: bool = False
    typed: bool = False

    def __call__(self, text: str) -> str:
        """Lines keep their numbers."""
        pieces, position = [], 0
        for start, end, kind in self.spans(text):
            hidden = text[start:end]
            pieces += [text[position:start], self.marker(kind, hidden), "\n" * hidden.count("\n")]
            position = end
        return "".join([*pieces, text[position:]]) if pieces else text

    def json(self, value: Any) -> Any:
        """Every string in nested lists and dicts. What a secret field or column holds is hidden throughout."""
        cells = dict.fromkeys(_secret_cells(value))
        redact = self.knowing(filter(is_distinctive, cells))

        def clean(item: Any) -> Any:
            if isinstance(item, str):
                return self.marker("secret", item) if item in cells else redact(item)
            if isinstance(item, dict):
                return {name: clean(inner) for name, inner in item.items()}
            return list(map(clean, item)) if isinstance(item, list | tuple) else item

        return clean(value)

    def having_read(self, content: str) -> "Redactor":
        """For text that may quote a secret file with this content, in whole lines or value by value."""
        lines = content.lstrip("\ufeff").splitlines()
        values = (line[start:end] for line in lines for start, end, _ in secret_lines.in_line(line))
        known = [value for value in values if len(value) >= 6 and not is_stand_in(value)]
        return replace(self.knowing(known), lines=self.lines | {line.strip() for line in lines})

    def knowing(self, values: Iterable[str]) -> "Redactor":
        return replace(self, known=tuple(dict.fromkeys([*self.known, *values]))[:MOST_KNOWN])

    def marker(self, kind: str, value: str) -> str:
        return f"[fq-redacted:{kind}:{self.tag(value)}]" if self.key else f"[fq-redacted:{kind}]"

    def tag(self, value: str) -> str:
        key = self.key() if self.key else b""
        return hashlib.blake2s(value.encode(errors="replace"), key=key, digest_size=3).hexdigest()

    def spans(self, text: str) -> list[Span]:
        """In order, with those that overlap joined."""
        joined: list[Span] = []
        for span in sorted(self.candidates(text), key=lambda span: (span.start, -span.end)):
            if not joined or span.start >= joined[-1].end:
                joined.append(span)
            elif span.end > joined[-1].end:
                joined[-1] = joined[-1]._replace(end=span.end)
        return joined

    def candidates(self, text: str) -> list[Span]:
        """What each way of looking finds."""
        if len(text) < SHORTEST_KNOWN and not (self.lines or self.strict):
            return []
        # A marker must not be taken for a value, or redacting twice would change the text again.
        markers = [match.span() for match in MARKER.finditer(text)]
        plain = text.encode("ascii", "replace")
        found = [
            *shapes.find(text),
            *private_keys.find(text, plain),
            *assignments.find(text, plain),
            *nearby.find(text, plain),
            *logins.find(text, plain),
            *tables.find(text, plain),
            *command_lines.find(text),
            *(command_lines.find_typed(text) if self.typed else ()),
            *secret_lines.in_diffs(text),
            *(self._in_secret_lines(text) if self.lines or self.strict else ()),
            *(span for value in self.known for span in _occurrences(value, text)),
        ]
        marked = {position for start, end in markers for position in range(start, end)}
        return [span for span in found if span.start not in marked and span.end - 1 not in marked]

    def _in_secret_lines(self, text: str) -> Iterator[Span]:
        for line in _LINE.finditer(text):
            whole, after_name = line[0], line[0].find(":") + 1
            starts = (0, line.start(1) - line.start(), after_name)
            start = next((start for start in starts if whole[start:].strip("\ufeff \t\r") in self.lines), None)
            if start is None and self.strict:
                start = starts[1]
            if start is not None:
                yield from secret_lines.in_line(whole[start:], line.start() + start)


def _secret_cells(value: Any, under: NameKind = "") -> Iterator[str]:
    """Tables are `columns` and `rows`, a column's commonest values are its `top`, and `sql` may rename one."""
    if isinstance(value, str) and " " not in value and is_secret_value(under, value):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _secret_cells(item, under)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _secret_cells(item, kind_of_name(str(value.get("name") if name == "top" else name)))
        if isinstance(value.get("sql"), str) and isinstance(result := value.get("result"), dict):
            sources = {alias.lower(): source for source, alias in _ALIAS.findall(value["sql"]) if kind_of_name(source)}
            columns = [sources.get(str(name).lower(), "") for name in result.get("columns", ())]
            yield from _secret_cells({"columns": columns, "rows": result.get("rows")})
        if isinstance(value.get("columns"), list) and isinstance(value.get("rows"), list):
            for row in value["rows"]:
                for name, cell in zip(value["columns"], row, strict=False):
                    yield from _secret_cells(cell, kind_of_name(str(name)))


def _occurrences(value: str, text: str) -> Iterator[Span]:
    """The value, or one end of it."""
    head, tail = value[:_END_CHARS], value[-_END_CHARS:]
    position = 0
    while (start := text.find(head, position)) >= 0:
        position = start + shared_length(value, text[start : start + len(value)])
        yield Span(start, position, "secret")
    position = 0
    while head != tail and (start := text.find(tail, position)) >= 0:
        before, position = position, start + len(tail)
        length = shared_length(value[::-1], text[max(before, position - len(value)) : position][::-1])
        yield Span(position - length, position, "secret")


def secret_values(env: Mapping[str, str]) -> list[str]:
    """The keys, tokens and passwords in an environment, longest first."""
    values = {value.strip() for name, value in env.items() if is_secret_variable(name)}
    values.update(value[start:end] for value in env.values() for start, end, _ in shapes.in_urls(value))
    return sorted(filter(is_distinctive, values), key=lambda value: (-len(value), value))


def is_distinctive(value: str) -> bool:
    if len(value) < SHORTEST_KNOWN:
        return False
    return not (_ORDINARY_WORDS.fullmatch(value) or _NAMES_A_FILE.fullmatch(value))


def redact(text: str, known: Iterable[str] = ()) -> str:
    """For text that belongs to no run. A run has its own `Redactor`."""
    return Redactor().knowing(filter(None, known))(text)


def has_redaction_marker(text: str) -> bool:
    return MARKER.search(text) is not None


def scan(text: str) -> list[tuple[int, str]]:
    """The line number and kind of everything that looks like a secret. A private key counts once."""
    findings = []
    line, counted, key_line = 1, 0, -1
    for start, _, kind in Redactor().spans(text):
        line += text.count("\n", counted, start)
        counted = start
        if kind != "private-key" or line > key_line + 1:
            findings.append((line, kind))
        key_line = line if kind == "private-key" else key_line
    return list(dict.fromkeys(findings))
