"""A run's environment, which holds keys. It is kept in an owner-only file while the run lives."""

import json
from collections.abc import Mapping
from pathlib import Path

from fq.core.config import Config
from fq.core.paths import write_private
from fq.core.runs import Environment, Run
from fq.models.logins import login_variables
from fq.models.providers import PROVIDERS
from fq.policy.secrets.notify_addresses import secrets_of_address


def environment_of(variables: Mapping[str, str], config: Config, umask: int) -> Environment:
    """A trusted project's `.env` sets a provider only as a whole, so that a key stays with its address."""
    for_models = {**variables, **login_variables(variables)}
    for provider in PROVIDERS.values():
        names = (*provider.key_variables, provider.url_variable, provider.headers_variable)
        project = {name: config.dotenv[name] for name in names if name in config.dotenv}
        if not any(variables.get(name) for name in names):
            for_models |= project
        if provider.model_variable in config.dotenv and not variables.get(provider.model_variable):
            for_models[provider.model_variable] = config.dotenv[provider.model_variable]
    # The redactor hides the values of variables with such names.
    hidden = (secret for address in config.settings.notify for secret in secrets_of_address(address))
    for_models |= {f"_NOTIFY_SECRET_{number}": secret for number, secret in enumerate(hidden)}
    return Environment(dict(variables), for_models, config.mcp_servers, umask, config.hooks)


def save(run: Run, environment: Environment) -> None:
    write_private(_path(run), json.dumps(vars(environment)).encode())


def load(run: Run) -> Environment | None:
    try:
        return Environment(**json.loads(_path(run).read_bytes()))
    except (OSError, ValueError):  # a power cut can leave the file empty
        return None


def remove(run: Run) -> None:
    if not run.parent:
        _path(run).unlink(missing_ok=True)


def _path(run: Run) -> Path:
    return Path(run.origin.state_dir, "environments", run.root)
