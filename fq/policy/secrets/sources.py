"""Where a run's redactor learns its secrets: the environment, the project's secret files, and those that are read."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from fq.core.encoding import text_of
from fq.core.paths import write_private
from fq.policy.secrets.files import is_secret_file
from fq.policy.secrets.redactor import Redactor, is_distinctive, secret_values
from fq.policy.secrets.values import looks_random

_MOST_NAMES = 2000
_MOST_FOLDERS = 100
_MOST_NESTED_FILES = 20
_MOST_NAMED_FILES = 5
_NOT_THE_PROJECTS = ("node_modules", "venv", "vendor", "target", "build", "dist", "__pycache__")
# A line that a command may print whole. A value without a digit is more often a word that examples hold too.
_SETTING = re.compile(r"^(?:export )?[\w.-]++ ?[=:] ?(?=.*\d)(?=\S{8}).*", re.MULTILINE)
_CONFIGURATION = re.compile(r"\.(?:ya?ml|json|toml|ini|cfg|conf|properties|xml|tfvars)$")
_PROJECT_FILE_BYTES = 64 << 10
_READ_FILE_BYTES = 1 << 20


def redactor_for(environments: Iterable[Mapping[str, str]], folders: Iterable[str], state_dir: Path) -> Redactor:
    """It knows the values in the secret files of these folders, since programs load and print them."""
    known = [value for env in environments for value in secret_values(env)]
    folders = list(dict.fromkeys(folders))
    paths = [path for find in (_secret_files_in, _secret_files_below) for folder in folders for path in find(folder)]
    lines: set[str] = set()
    for path in dict.fromkeys(paths):
        content = _content(path, _PROJECT_FILE_BYTES) or ""
        known += _plain_secrets(content)
        lines.update(match[0].strip() for match in _SETTING.finditer(content))
    return Redactor(key=partial(_marker_key, state_dir), lines=frozenset(lines)).knowing(known)


def reading(redactor: Redactor, paths: Iterable[str | Path]) -> Redactor:
    """For text that may quote these files. Of a secret one that cannot be checked, any line may be a part."""
    for path in paths:
        if is_secret_file(path) or is_secret_file(os.path.realpath(path)):
            content = _content(path, _READ_FILE_BYTES)
            redactor = replace(redactor, strict=True) if content is None else redactor.having_read(content)
    return redactor


def naming(redactor: Redactor, command: str, cwd: str) -> Redactor:
    """For a command's output. It knows the secrets in the files named, since `jq` or `cut` shows bare values."""
    words = dict.fromkeys(re.findall(r"[\w./+*-]+", command[:4000]))
    paths = (os.path.join(cwd, path) for word in words for path in _files_named_by(word, cwd))
    for path in islice(filter(os.path.isfile, paths), _MOST_NAMED_FILES):
        content = _content(path, _PROJECT_FILE_BYTES) or ""
        values = (content[start:end] for start, end, kind in Redactor().spans(content) if kind != "private-key")
        redactor = redactor.knowing(filter(is_distinctive, values))
    return redactor


def _files_named_by(word: str, cwd: str) -> Iterable[str]:
    """Of those that a wildcard names, only configuration, since `grep x *` should not cost a second reading."""
    if "*" not in word:
        return [word]
    matches = glob.iglob(word, root_dir=cwd) if word.count("*") <= 2 and not word.startswith(("/", "..")) else []
    return filter(_CONFIGURATION.search, islice(matches, _MOST_NAMES))


def _secret_files_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.path for entry in islice(entries, _MOST_NAMES) if is_secret_file(entry.name))
    except OSError:
        return []


def _secret_files_below(root: str) -> list[str]:
    """Those of a repository's services, such as apps/api/.env. Only the nearest folders are looked at."""
    found: list[str] = []
    folders = [root] if os.path.lexists(os.path.join(root, ".git")) else []
    for folder in islice(folders, _MOST_FOLDERS):  # the list grows as it is read
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(islice(entries, _MOST_NAMES), key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False):
                    folders += [] if entry.name.startswith(".") or entry.name in _NOT_THE_PROJECTS else [entry.path]
                elif re.search("env|secret|cred", entry.name) and is_secret_file(entry.name):
                    found.append(entry.path)
    return found[:_MOST_NESTED_FILES]


def _content(path: str | Path, most_bytes: int) -> str | None:
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= most_bytes:
            return text_of(Path(path).read_bytes())
    return None


def _plain_secrets(content: str) -> Iterator[str]:
    """Not every value, since a title or a host's name is also ordinary text elsewhere."""
    for start, end, kind in Redactor(strict=True).candidates(content):
        value = content[start:end]
        if kind != "private-key" and is_distinctive(value) and (kind != "secret" or looks_random(value, 16)):
            yield value


@lru_cache(maxsize=8)
def _marker_key(state_dir: Path) -> bytes:
    """Without a key, a marker's digest would let a weak password be guessed."""
    path, key = state_dir / "redaction.key", os.urandom(32)
    with suppress(OSError):
        if not path.exists():
            write_private(path, key)
        return path.read_bytes()[:32]
    return key
