"""The user's config.toml, edited so that its comments stay."""

import threading
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fq.core.errors import UsageError
from fq.core.paths import config_dir, write_private

_editing = threading.Lock()


def path_of(env: Mapping[str, str]) -> Path:
    return Path(config_dir(env), "config.toml").resolve()


def read(env: Mapping[str, str]) -> MutableMapping[str, Any]:
    import tomlkit

    path = path_of(env)
    try:
        return tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Fix that line.") from None


@contextmanager
def editing(env: Mapping[str, str]) -> Iterator[MutableMapping[str, Any]]:
    import tomlkit

    with _editing:
        yield (document := read(env))
        write_private(path_of(env), tomlkit.dumps(document).encode())
