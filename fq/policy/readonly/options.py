"""Reading a program's arguments against an allow list of its options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field


class NotReadOnly(Exception):
    """Its message says what could not be shown to be harmless."""


@dataclass(frozen=True)
class Search:
    """Folders whose files are all read, less those that the program skips."""

    roots: Sequence[str]
    only: Sequence[str] = ()
    skipped_files: Sequence[str] = ()
    skipped_folders: Sequence[str] = ()
    hidden: bool = True
    ignored: bool = True
    follows_links: bool = False


@dataclass(frozen=True)
class Accesses:
    """What a read-only command looks at. Of `listed` paths it learns names and sizes, not contents."""

    files: Sequence[str] = ()
    listed: Sequence[str] = ()
    search: Search | None = None


@dataclass
class Arguments:
    options: dict[str, list[str]] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    # BSD programs take whatever follows the first operand for more operands.
    late: list[str] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.options.get(name, ())]


class Options:
    """An allow list, written as words.

    `-abc` and `--all` are flags. `-n=` takes a value, `-f=@` a file to read, and `--color=?` a value only if
    it is attached. `-#` allows a bare count, as in `head -5`.
    """

    def __init__(self, listing: str) -> None:
        self.kinds: dict[str, str] = {}
        for entry in listing.split():
            names, equals, kind = entry.partition("=")
            for name in [names] if names.startswith("--") else [f"-{letter}" for letter in names[1:]]:
                self.kinds[name] = equals + kind

    def read(self, arguments: Sequence[str]) -> Arguments:
        found = Arguments()
        rest = list(reversed(arguments))
        while rest:
            text = rest.pop()
            if text == "--":
                found.operands += reversed(rest)
                break
            if text == "-" or not text.startswith("-"):
                found.operands.append(text)
                continue
            if found.operands:
                found.late.append(text)
            if text.startswith("--"):
                name, equals, value = text.partition("=")
                self._take(name, value if equals else None, rest, found)
            elif not (text[1:].isdigit() and "-#" in self.kinds):
                self._take_cluster(text, rest, found)
        return found

    def _take_cluster(self, text: str, rest: list[str], found: Arguments) -> None:
        for index, letter in enumerate(text[1:], start=2):
            if self.kinds.get(f"-{letter}"):
                self._take(f"-{letter}", text[index:] or None, rest, found)
                return
            self._take(f"-{letter}", None, rest, found)

    def _take(self, name: str, value: str | None, rest: list[str], found: Arguments) -> None:
        kind = self.kinds.get(name)
        if kind is None or (value is not None and not kind):
            raise NotReadOnly(f"with {name}")
        if value is None and kind in ("=", "=@"):
            # Should some version take no value here, the next word must not turn into an option.
            if not rest or (re.match(r"-\D", rest[-1]) and name not in ("-e", "--regexp")):
                raise NotReadOnly(f"with {name}")
            value = rest.pop()
            if found.operands:
                found.late.append(value)
        found.options.setdefault(name, []).append(value or "")
        if kind == "=@" and value:
            found.files.append(value)
