"""Where a run's redactor learns its secrets: the environment, the project's secret files, and those that are read."""

import os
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
_PROJECT_FILE_BYTES = 64 << 10
_READ_FILE_BYTES = 1 << 20


def redactor_for(environments: Iterable[Mapping[str, str]], folders: Iterable[str], state_dir: Path) -> Redactor:
    """It knows the values in the secret files of these folders, since programs load and print them."""
    known = [value for env in environments for value in secret_values(env)]
    for path in (path for folder in dict.fromkeys(folders) for path in _secret_files_in(folder)):
        known += _plain_secrets(_content(path, _PROJECT_FILE_BYTES) or "")
    return Redactor(key=partial(_marker_key, state_dir)).knowing(known)


def reading(redactor: Redactor, paths: Iterable[str | Path]) -> Redactor:
    """For text that may quote these files. Of a secret one that cannot be checked, any line may be a part."""
    for path in paths:
        if is_secret_file(path) or is_secret_file(os.path.realpath(path)):
            content = _content(path, _READ_FILE_BYTES)
            redactor = replace(redactor, strict=True) if content is None else redactor.having_read(content)
    return redactor


def _secret_files_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.path for entry in islice(entries, _MOST_NAMES) if is_secret_file(entry.name))
    except OSError:
        return []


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
