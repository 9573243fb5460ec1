"""Keys and addresses that `fq login` keeps for the user, in an owner-only file."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path

from fq.core.errors import UsageError
from fq.core.paths import config_dir, write_private
from fq.models.providers import PROVIDERS

# Marks a login's values among the variables for models, which are redacted and which no command gets.
PREFIX = "_LOGIN_"

_writing = threading.Lock()


def login_file(env: Mapping[str, str]) -> Path:
    return Path(config_dir(env), "credentials.json")


def read_logins(env: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """For each provider, its `key` and its `url`."""
    path = login_file(env)
    try:
        saved = json.loads(path.read_bytes().strip() or b"{}")
        return {name: {"key": login["key"].strip(), "url": login["url"].strip()} for name, login in saved.items()}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UsageError(f"{path} is damaged. Delete it, then log in again.") from None


def login_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for provider, login in read_logins(env).items()
        if provider in PROVIDERS
        for name, value in variables_of(provider, login["key"], login["url"]).items()
    }


def variables_of(provider: str, key: str, url: str) -> dict[str, str]:
    row = PROVIDERS[provider]
    return {PREFIX + row.key_variables[0]: key, PREFIX + row.url_variable: url}


def save_login(env: Mapping[str, str], provider: str, key: str, url: str) -> None:
    with _writing:
        _write(env, {**read_logins(env), provider: {"key": key, "url": url}})


def remove_logins(env: Mapping[str, str], provider: str = "") -> list[str]:
    """That provider's, or all. Gives the names of those that were there."""
    with _writing:
        logins = read_logins(env)
        removed = [name for name in logins if provider in ("", name)]
        _write(env, {name: login for name, login in logins.items() if name not in removed})
    return removed


def _write(env: Mapping[str, str], logins: Mapping[str, Mapping[str, str]]) -> None:
    if logins:
        write_private(login_file(env), json.dumps(logins, indent=2).encode() + b"\n")
    else:
        login_file(env).unlink(missing_ok=True)
