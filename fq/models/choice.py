"""From a model's name, or from nothing, to the endpoint that serves it."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from fq.core.errors import UsageError
from fq.models.errors import ModelError
from fq.models.providers import PROVIDERS, Endpoint, Provider, is_private

CLAUDE_SETTINGS = ".claude/settings.json"
LIST_SECONDS = 20.0
PROBE_SECONDS = 2.0
REMEMBER_SECONDS = 30.0
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|tts|minilm|\bbge-", re.IGNORECASE)

_picked: dict[Endpoint, tuple[str, float]] = {}


class NoModelError(UsageError):
    """No model was named, and none was found."""


class MissingKeyError(UsageError):
    """The named provider needs a key, and has none."""


def choose_endpoint(name: str, env: Mapping[str, str]) -> Endpoint:
    """`name` is "provider:model", a provider alone, or "" for whatever is there."""
    if not name.strip():
        return _whatever_is_there(env)
    provider, _, model = name.strip().partition(":")
    endpoint = _usable(provider, env)
    return replace(endpoint, model=model.strip()) if model.strip() else _with_model(endpoint, env)


def check_provider(name: str) -> None:
    """Refuse a model's name whose provider is unknown."""
    if name.strip():
        _provider(name.strip().partition(":")[0])


def configured_endpoints(env: Mapping[str, str]) -> list[Endpoint]:
    """The providers that are set up, best first, each with the model it would use if that is known."""
    return [replace(endpoint, model=endpoint.model or _preset_model(endpoint)) for endpoint in _configured(env)]


def list_models(provider: str, env: Mapping[str, str]) -> list[str]:
    return _model_names(_usable(provider, env), env, LIST_SECONDS)


def _whatever_is_there(env: Mapping[str, str]) -> Endpoint:
    configured = _configured(env)
    local = [_endpoint(provider, env) for provider in PROVIDERS.values() if provider.local]
    failures = []
    for endpoint in dict.fromkeys(configured + local):
        try:
            return _with_model(endpoint, env)
        except (ModelError, NoModelError) as error:
            if endpoint in configured and not PROVIDERS[endpoint.provider].local:
                raise
            if endpoint in configured or isinstance(error, NoModelError):
                failures.append(str(error).splitlines()[0])
    keys = ", ".join(provider.key_variables[0] for provider in PROVIDERS.values() if not provider.local)
    advice = [
        "No model is set up. Do one of these:",
        f"  - set a key: {keys}",
        "  - start Ollama, LM Studio or llama-server",
        "  - point OPENAI_BASE_URL or ANTHROPIC_BASE_URL at a compatible server",
    ]
    raise NoModelError("\n".join(advice + list(dict.fromkeys(failures))))


def _configured(env: Mapping[str, str]) -> list[Endpoint]:
    """Keys in the environment come first, then Claude Code's settings, then servers with no key."""
    endpoints = [
        _endpoint(provider, env)
        for provider in PROVIDERS.values()
        if provider.name == "anthropic" or _has_key(provider, env) or env.get(provider.url_variable)
    ]
    ready = [e for e in endpoints if e.key or (_is_elsewhere(e) and _key_is_optional(e))]
    ready += [e for e in endpoints if e not in ready and PROVIDERS[e.provider].local]
    return sorted(ready, key=lambda endpoint: (not endpoint.key, CLAUDE_SETTINGS in endpoint.key_source))


def _provider(name: str) -> Provider:
    if name.lower() not in PROVIDERS:
        known = ", ".join(PROVIDERS)
        raise UsageError(f"Unknown provider {name!r}. Name a model as PROVIDER:MODEL, with one of: {known}.")
    return PROVIDERS[name.lower()]


def _usable(name: str, env: Mapping[str, str]) -> Endpoint:
    provider = _provider(name)
    endpoint = _endpoint(provider, env)
    if not endpoint.key and not _key_is_optional(endpoint):
        raise MissingKeyError(f"{provider.name} needs a key. Set {' or '.join(provider.key_variables)}.")
    return endpoint


def _key_is_optional(endpoint: Endpoint) -> bool:
    provider = PROVIDERS[endpoint.provider]
    return provider.local or (provider.name == provider.protocol and _is_elsewhere(endpoint))


def _is_elsewhere(endpoint: Endpoint) -> bool:
    return endpoint.base_url != PROVIDERS[endpoint.provider].base_url


def _has_key(provider: Provider, env: Mapping[str, str]) -> bool:
    return any(env.get(variable, "").strip() for variable in provider.key_variables)


def _endpoint(provider: Provider, env: Mapping[str, str]) -> Endpoint:
    """A key and its base URL always come from the same place."""
    own = _read(provider, env, "")
    if provider.name != "anthropic" or own.key:
        return own
    saved = _read(provider, _claude_settings(env), f" in ~/{CLAUDE_SETTINGS}")
    if env.get(provider.url_variable) and own.base_url != saved.base_url:
        return own
    return replace(saved, model=own.model or saved.model)


def _read(provider: Provider, values: Mapping[str, str], place: str) -> Endpoint:
    base_url = _base_url(provider, values.get(provider.url_variable, "").strip(), place)
    # Where both are set, the token is the one that was meant for a gateway.
    variables = sorted(provider.key_variables, key=lambda name: not name.endswith("_TOKEN"))
    variable = next((name for name in variables if values.get(name, "").strip()), "")
    key = values.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable}{place} holds a line break or a non-ASCII character. Paste it again.")
    model = values.get(provider.model_variable, "").strip()
    local = is_private(urlsplit(base_url).hostname or "")
    return Endpoint(provider.name, model, provider.protocol, base_url, key, variable and variable + place, local)


def _base_url(provider: Provider, value: str, place: str) -> str:
    if not value:
        return provider.base_url
    try:
        url = urlsplit(value)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and " " not in value
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{provider.url_variable}{place} is not a URL. Write it like {provider.base_url}.")
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    if provider.protocol == "anthropic":
        path = path.removesuffix("/messages").removesuffix("/v1")
    elif provider.local:
        path = path or "/v1"
    return url._replace(path=path).geturl()


def _claude_settings(env: Mapping[str, str]) -> dict[str, str]:
    """Another program's file: if it is missing or broken, it sets nothing."""
    try:
        block = json.loads(Path(env["HOME"], CLAUDE_SETTINGS).read_bytes())["env"]
        return {name: value for name, value in block.items() if isinstance(value, str)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _preset_model(endpoint: Endpoint) -> str:
    """Empty where only the server can say: `openai:` at another address may be any server."""
    if endpoint.provider == "openai" and _is_elsewhere(endpoint):
        return ""
    return PROVIDERS[endpoint.provider].default_model


def _with_model(endpoint: Endpoint, env: Mapping[str, str]) -> Endpoint:
    return replace(endpoint, model=endpoint.model or _preset_model(endpoint) or _pick(endpoint, env))


def _pick(endpoint: Endpoint, env: Mapping[str, str]) -> str:
    model, until = _picked.get(endpoint, ("", 0.0))
    if time.monotonic() < until:
        return model
    default = PROVIDERS[endpoint.provider].default_model
    try:
        listed = _model_names(endpoint, env, PROBE_SECONDS if endpoint.local else LIST_SECONDS)
    except ModelError as error:
        if not default or error.kind != "request":
            raise
        listed = [default]  # a gateway with no list
    names = [name for name in listed if not _NOT_FOR_CHAT.search(name)]
    if not names:
        raise NoModelError(f"The server at {endpoint.address} lists no chat model. Load or pull one.")
    model = default if default in names else names[0]
    _picked[endpoint] = model, time.monotonic() + REMEMBER_SECONDS
    return model


def _model_names(endpoint: Endpoint, env: Mapping[str, str], timeout: float) -> list[str]:
    from fq.models.listing import model_entries  # loads http.client and ssl

    names = [str(entry["id"]) for entry in model_entries(endpoint, env, timeout)]
    return [name.removeprefix("models/") for name in names] if endpoint.provider == "gemini" else names
