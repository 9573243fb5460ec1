"""Whether `fq web` runs, and where."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from fq.core import web_address
from fq.core.locks import is_locked, try_lock
from fq.core.paths import make_private_dir, state_dir


def web_folder(env: Mapping[str, str]) -> Path:
    return Path(state_dir(env), "web")


def running_address(env: Mapping[str, str]) -> str:
    """Empty unless a server is running."""
    return web_address.remembered(state_dir(env)) if is_locked(web_folder(env) / "lock") else ""


def is_local(address: str) -> bool:
    """Whether a phone would have no use for it."""
    host = urlsplit(address).hostname or ""
    return host in ("::1", "localhost") or host.startswith("127.")


def announce(env: Mapping[str, str], address: str) -> None:
    """The lock lasts as long as this process. Of two servers, the first is the one that is linked to."""
    make_private_dir(state_dir(env))
    make_private_dir(web_folder(env))
    if try_lock(web_folder(env) / "lock") is not None:
        web_address.remember(state_dir(env), address)
