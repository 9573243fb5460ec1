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
from fq.models.logins import PREFIX
from fq.models.providers import LANGCHAIN, PROVIDERS, Endpoint, Provider, is_private

CLAUDE_SETTINGS = ".claude/settings.json"
LOGIN = "the key saved at login"
LIST_SECONDS = 20.0
PROBE_SECONDS = 2.0
REMEMBER_SECONDS = 30.0
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|tts|minilm|\bbge-", re.IGNORECASE)
_WINDOW_SUFFIX = re.compile(r"\[\d+[km]\]$", re.IGNORECASE)
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*)", re.ASCII)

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
    if provider.lower() == LANGCHAIN.name:
        check_provider(name)
        return Endpoint(LANGCHAIN.name, model.strip(), LANGCHAIN.protocol, "")
    endpoint = _usable(provider, env)
    return replace(endpoint, model=model.strip()) if model.strip() else _with_model(endpoint, env)


def check_provider(name: str) -> None:
    """Refuse a model's name whose provider is unknown."""
    provider, _, model = name.strip().partition(":")
    if provider.lower() != LANGCHAIN.name:
        if name.strip():
            provider_named(provider)
    elif not all(model.partition(":")):
        raise UsageError("Name it as langchain:PROVIDER:NAME, such as langchain:azure_openai:gpt-6.2-sol.")


def configured_endpoints(env: Mapping[str, str]) -> list[Endpoint]:
    """The providers that are set up, best first, each with the model it would use if that is known."""
    return [replace(endpoint, model=endpoint.model or _preset_model(endpoint)) for endpoint in _configured(env)]


def list_models(provider: str, env: Mapping[str, str]) -> list[str]:
    from fq.models.listing import model_entries  # loads the HTTP client

    endpoint = _usable(provider, env)
    entries = model_entries(endpoint, env, LIST_SECONDS)
    return [str(entry["id"]).removeprefix(endpoint.preset.listed_prefix) for entry in entries]


def _whatever_is_there(env: Mapping[str, str]) -> Endpoint:
    configured = _configured(env)
    local = [endpoint_for(provider, env) for provider in PROVIDERS.values() if provider.local]
    failures = []
    for endpoint in dict.fromkeys(configured + local):
        try:
            return _with_model(endpoint, env)
        except (ModelError, NoModelError) as error:
            if endpoint in configured and not endpoint.preset.local:
                raise
            if endpoint in configured or isinstance(error, NoModelError):
                failures.append(str(error).splitlines()[0])
    keys = ", ".join(provider.key_variables[0] for provider in PROVIDERS.values() if not provider.local)
    advice = [
        "No model is set up. Do one of these:",
        f"  - With an API key: log in with it, or set one of {keys}.",
        "  - Free, on this machine: install Ollama (https://ollama.com), then `ollama pull qwen3`.",
        "    A running LM Studio or llama-server is found too.",
        "  - With another compatible server: log in to openai with its address, or set OPENAI_BASE_URL.",
    ]
    raise NoModelError("\n".join(advice + list(dict.fromkeys(failures))), "no_model")


def _configured(env: Mapping[str, str]) -> list[Endpoint]:
    """Keys in the environment come first, then logins, then Claude Code's settings, then servers with no key."""
    endpoints = [
        endpoint_for(provider, env)
        for provider in PROVIDERS.values()
        if provider.name == "anthropic" or _is_mentioned(provider, env)
    ]
    ready = [e for e in endpoints if e.key or (_is_elsewhere(e) and _key_is_optional(e))]
    ready += [e for e in endpoints if e not in ready and e.preset.local]
    return sorted(ready, key=lambda e: (not e.key, CLAUDE_SETTINGS in e.key_source, e.key_source == LOGIN))


def provider_named(name: str) -> Provider:
    if name.lower() not in PROVIDERS:
        known = ", ".join(PROVIDERS)
        raise UsageError(
            f"Unknown provider {name!r}. {_guess(name)}Name a model as PROVIDER:MODEL, with one of: {known}, langchain."
        )
    return PROVIDERS[name.lower()]


def _guess(name: str) -> str:
    """People give a model's name alone, as other programs take it."""
    family, _, version = name.lower().partition("-")
    for provider in PROVIDERS.values():
        if family == provider.default_model.partition("-")[0] != "" or name in provider.model_aliases:
            model = provider.model_aliases.get(name) or (name if version else provider.default_model)
            return f"Did you mean {provider.name}:{model}? "
    return ""


def _usable(name: str, env: Mapping[str, str]) -> Endpoint:
    provider = provider_named(name)
    endpoint = endpoint_for(provider, env)
    if not endpoint.key and not _key_is_optional(endpoint):
        variables = " or ".join(provider.key_variables)
        advice = f"Get one at {provider.key_page}, then log in with it or set {variables}."
        raise MissingKeyError(f"{provider.name} needs a key.\n{advice}", "missing_key", provider.name)
    return endpoint


def _key_is_optional(endpoint: Endpoint) -> bool:
    provider = endpoint.preset
    return provider.local or (provider.name == provider.protocol and _is_elsewhere(endpoint))


def _is_elsewhere(endpoint: Endpoint) -> bool:
    return endpoint.base_url != endpoint.preset.base_url


def _is_mentioned(provider: Provider, env: Mapping[str, str]) -> bool:
    names = (*provider.key_variables, provider.url_variable)
    return PREFIX + provider.url_variable in env or any(env.get(name, "").strip() for name in names)


def endpoint_for(provider: Provider, env: Mapping[str, str]) -> Endpoint:
    """From the environment, else a login, else Claude Code's settings. A key and its address come from one place."""
    own = _read(provider, env, "")
    if own.key:
        return own
    if PREFIX + provider.url_variable in env:
        login = {name: env.get(PREFIX + name, "") for name in (provider.key_variables[0], provider.url_variable)}
        saved = _read(provider, login, LOGIN)
    elif provider.name == "anthropic":
        saved = _read(provider, _claude_settings(env), f"~/{CLAUDE_SETTINGS}")
    else:
        return own
    if env.get(provider.url_variable) and own.base_url != saved.base_url:
        return own
    return replace(saved, model=own.model or saved.model, headers=own.headers or saved.headers)


def _read(provider: Provider, values: Mapping[str, str], place: str) -> Endpoint:
    def source(variable: str, what: str) -> str:
        return what if place == LOGIN else f"{variable} in {place}" if place else variable

    url = values.get(provider.url_variable, "").strip()
    base_url = _base_url(provider, url, source(provider.url_variable, "The address"))
    # Where both are set, the token is the one that was meant for a gateway.
    variables = sorted(provider.key_variables, key=lambda name: not name.endswith("_TOKEN"))
    variable = next((name for name in variables if values.get(name, "").strip()), "")
    key = values.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{source(variable, 'The key')} holds a line break or a non-ASCII character. Paste it again.")
    headers = _headers(values.get(provider.headers_variable, ""), source(provider.headers_variable, ""))
    local = is_private(urlsplit(base_url).hostname or "")
    key_source = variable and source(variable, LOGIN)
    return Endpoint(
        provider.name, _model(provider, values), provider.protocol, base_url, key, key_source, local, headers
    )


def _model(provider: Provider, values: Mapping[str, str]) -> str:
    """Claude Code's variable may hold an alias such as `sonnet[1m]`, which the API does not know."""
    model = values.get(provider.model_variable, "").strip()
    if not provider.model_aliases:
        return model
    if (alias := _WINDOW_SUFFIX.sub("", model).lower()) in provider.model_aliases:
        chosen = values.get(f"{provider.name}_DEFAULT_{alias}_MODEL".upper(), "").strip()
        model = chosen or provider.model_aliases[alias]
    return _WINDOW_SUFFIX.sub("", model)


def _headers(text: str, source: str) -> tuple[tuple[str, str], ...]:
    found = [_HEADER.fullmatch(line.strip()) for line in text.splitlines() if line.strip()]
    if not all(found):
        raise UsageError(f"{source} is not a list of headers. Write `Name: value` on each line, in ASCII.")
    return tuple((header[1], header[2]) for header in found if header)


def _base_url(provider: Provider, value: str, source: str) -> str:
    if not value:
        return provider.base_url
    try:
        url = urlsplit(value)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and " " not in value
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{source} is not a URL. Write it like {provider.base_url}.")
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
    return endpoint.preset.default_model


def _with_model(endpoint: Endpoint, env: Mapping[str, str]) -> Endpoint:
    return replace(endpoint, model=endpoint.model or _preset_model(endpoint) or _pick(endpoint, env))


def _pick(endpoint: Endpoint, env: Mapping[str, str]) -> str:
    from fq.models.listing import model_entries
    from fq.models.local_servers import best_first

    model, until = _picked.get(endpoint, ("", 0.0))
    if time.monotonic() < until:
        return model
    default = endpoint.preset.default_model
    try:
        entries = model_entries(endpoint, env, PROBE_SECONDS if endpoint.local else LIST_SECONDS)
        listed = best_first(endpoint, env, entries)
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
