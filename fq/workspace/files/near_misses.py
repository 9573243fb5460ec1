"""Finding what a wrong path was meant to be, and naming a difference that is hard to see."""

import difflib
import itertools
import os
import time
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fq.core.encoding import printable
from fq.core.errors import FqError
from fq.core.text import shared_length
from fq.workspace.files.ignoring import walk

_MAX_NAMES_COMPARED = 5000
_WALK_SECONDS = 0.5
_SUGGESTIONS = 3
_PLAIN_QUOTES = str.maketrans("‘’“”–—", "''\"\"--", "\u200b\u200e\u200f\ufeff")


def look(text: str) -> str:
    """The same for two texts that a reader cannot tell apart."""
    return unicodedata.normalize("NFKC", text).translate(_PLAIN_QUOTES)


def difference(real: str, given: str) -> str:
    """A clause on the first difference, such as "it has a tab where you wrote a space"."""
    if unicodedata.normalize("NFC", real) == unicodedata.normalize("NFC", given):
        return "it stores its accents in another Unicode form"
    if real.strip() and real.lstrip() == given.lstrip():
        return f"it is indented by {_indent(real)} where you wrote {_indent(given)}"
    at = shared_length(real, given)
    return f"it has {_spelled(real[at:])} where you wrote {_spelled(given[at:])}"


def _indent(line: str) -> str:
    kinds = Counter(line[: -len(line.lstrip())])
    names = {" ": "space(s)", "\t": "tab(s)"}
    return " and ".join(f"{count} {names.get(char) or _spelled(char)}" for char, count in kinds.items()) or "nothing"


def _spelled(rest: str) -> str:
    first = rest[:1]
    if name := {"": "nothing more", " ": "a space", "\t": "a tab"}.get(first):
        return name
    if first.isascii() or not (name := unicodedata.name(first, "")):
        return f"`{rest[:20]}`"
    return f"U+{ord(first):04X} {name}"


def look_alike(path: Path) -> Path | None:
    """The one entry beside a missing path whose name looks the same, as a macOS screenshot's does."""
    if not (wanted := look(path.name)):
        return None
    found = [name for name in _names(path.parent) if look(name) == wanted]
    return path.with_name(found[0]) if len(found) == 1 else None


def suggestions(path: Path, cwd: Path | None = None) -> list[Path]:
    """Existing paths that are spelled much the same, or have the same name elsewhere under `cwd`."""
    folder = next(parent for parent in path.parents if os.path.isdir(parent))
    wrong, *rest = path.relative_to(folder).parts
    names = {look(name).casefold(): name for name in _names(folder)}
    wanted = look(wrong).casefold().replace("\\ ", " ").strip(" '\"")
    same = [wanted] if wanted in names else [name for name in names if name.rpartition(".")[0] == wanted]

    def existing(keys: list[str]) -> list[Path]:
        return [guess for key in keys if os.path.exists(guess := folder.joinpath(names[key], *rest))]

    found = existing(same) or _elsewhere(path, cwd) or existing(difflib.get_close_matches(wanted, names, cutoff=0.7))
    return found[:_SUGGESTIONS]


def did_you_mean(path: Path, cwd: Path | None, walks: bool = True) -> str:
    """Empty if nothing is near. With `walks`, it also looks through `cwd` for that name."""
    found = suggestions(path, cwd if walks else None)
    if not found:
        return ""
    question = f"Did you mean {' or '.join(relative(guess, cwd) for guess in found)}?"
    if look(str(found[0])).casefold() == look(str(path)).casefold():
        question += f" I{difference(str(found[0]), str(path))[1:]}."
    return printable(question)


def missing(path: Path, cwd: Path | None = None) -> FqError:
    """The error for a path that does not exist, with the names that were probably meant."""
    name = relative(path, cwd)
    if path.is_symlink():
        return FqError(printable(f"{name} is a link to {os.readlink(path)}, which does not exist."))
    return FqError(printable(f"{name} does not exist. {did_you_mean(path, cwd) or 'Use list_files to find it.'}"))


def relative(path: Path, cwd: Path | None) -> str:
    """The path as a tool takes it: from the working directory if it is inside, else whole."""
    return str(path.relative_to(cwd) if cwd and path.is_relative_to(cwd) else path)


def _names(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.name for entry in itertools.islice(entries, _MAX_NAMES_COMPARED)]
    return []


def _elsewhere(path: Path, cwd: Path | None) -> list[Path]:
    """Files and folders of that name, those first that share most of the path's end."""
    if not cwd:
        return []
    deadline, needle = time.monotonic() + _WALK_SECONDS, f"/{path.name}/"
    names = itertools.takewhile(lambda _: time.monotonic() < deadline, walk(cwd, ""))
    found = {name[: at + len(path.name)] for name in names if (at := f"/{name}/".find(needle)) >= 0}

    def rank(name: str) -> tuple[int, int, str]:
        return -shared_length(Path(name).parts[::-1], path.parts[::-1]), name.count("/"), name

    return [cwd / name for name in sorted(found, key=rank)]
