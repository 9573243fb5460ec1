"""Asking a server what its models can do, and which context window it really runs one with."""

import contextlib
import math
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fq.models.errors import ModelError
from fq.models.listing import model_entries
from fq.models.network.sdk import fetch_json
from fq.models.providers import Endpoint

ASK_SECONDS = 3.0
LOAD_SECONDS = 60.0
# A local server may be restarted with another window, or load the model later.
REMEMBER_SECONDS = 60.0
REMEMBER_UNKNOWN_SECONDS = 5.0
# Ollama's smallest default. It cuts a longer prompt without a word, so a guess must be low.
OLLAMA_DEFAULT = 4096

# How a model list gives its server away, when that is reached through `openai:` or `anthropic:`.
_OWNERS = {"library": "ollama", "organization_owner": "lmstudio", "llamacpp": "llamacpp"}
_WINDOW_FIELDS = ("n_ctx", "max_model_len", "context_length", "max_context_length", "max_input_tokens")
_UNANSWERED = (ModelError, LookupError, TypeError, AttributeError, ValueError)

_known: dict[Endpoint, tuple[int | None, float]] = {}
# Those that turned out to be llama-server behind `openai:` or `anthropic:`.
_llama_servers: set[Endpoint] = set()
_ignoring: dict[Endpoint, tuple[bool, float]] = {}


def served_window(endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    window, until = _known.get(endpoint, (None, 0.0))
    if time.monotonic() < until:
        return window
    try:
        window = _ask(endpoint, env)
    except _UNANSWERED as error:
        if isinstance(error, ModelError) and error.kind == "unreachable" and endpoint.local:
            return None  # it may start at any moment, and asking costs nothing
        window = None
    seconds = REMEMBER_SECONDS if window else REMEMBER_UNKNOWN_SECONDS
    _known[endpoint] = (
        window,
        time.monotonic() + (seconds if endpoint.preset.local else math.inf),
    )
    return window


def _ask(endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    own_ways = {"ollama": _ollama, "lmstudio": _lmstudio, "llamacpp": _llamacpp}
    if endpoint.provider in ("ollama", "lmstudio"):
        return own_ways[endpoint.provider](endpoint, env)
    entries = model_entries(endpoint, env, ASK_SECONDS)
    # A server with one model answers to any name.
    entry = next((e for e in entries if len(entries) == 1 or _is_named(endpoint, e["id"])), {})
    if entry.get("owned_by") == "llamacpp":
        _llama_servers.add(endpoint)
    fields = {**entry, **(entry.get("meta") or {})}
    if window := next((fields[name] for name in _WINDOW_FIELDS if fields.get(name)), None):
        return int(window)
    own_way = own_ways.get(_OWNERS.get(entry.get("owned_by", ""), endpoint.provider))
    return own_way(endpoint, env) if own_way else None


def ignores_tools(endpoint: Endpoint, env: Mapping[str, str]) -> bool:
    """Other servers refuse tools that a model's template cannot show. llama-server drops them in silence."""
    if endpoint.local and not endpoint.preset.local:
        served_window(endpoint, env)  # finds out which server it is
    if endpoint.provider != "llamacpp" and endpoint not in _llama_servers:
        return False
    ignores, until = _ignoring.get(endpoint, (False, 0.0))
    if time.monotonic() >= until:
        ignores = False
        with contextlib.suppress(*_UNANSWERED):
            can = _native(endpoint, env, "/props")["chat_template_caps"]
            ignores = not (can["supports_tools"] or can["supports_tool_calls"])
        _ignoring[endpoint] = ignores, time.monotonic() + REMEMBER_UNKNOWN_SECONDS
    return ignores


def best_first(endpoint: Endpoint, env: Mapping[str, str], entries: list[dict[str, Any]]) -> list[str]:
    """The listed models that can chat: those on this machine first, and among them those that call tools."""
    names = [str(entry["id"]) for entry in entries]
    owners = (_OWNERS[entry["owned_by"]] for entry in entries if entry.get("owned_by") in _OWNERS)
    ask = {"ollama": _ollama_abilities, "lmstudio": _lmstudio_abilities}.get(next(owners, endpoint.provider))
    abilities: dict[str, set[str]] = {}
    with contextlib.suppress(*_UNANSWERED):
        abilities = ask(endpoint, env) if ask else {}
    can = {name: abilities.get(name) or {"completion"} for name in names}
    chatting = [name for name in names if "completion" in can[name]]
    return sorted(chatting, key=lambda name: ("remote" in can[name], "tools" not in can[name]))


def _ollama_abilities(endpoint: Endpoint, env: Mapping[str, str]) -> dict[str, set[str]]:
    abilities = {}
    for model in _native(endpoint, env, "/api/tags")["models"]:
        # Older versions tell only when asked about one model.
        about = model if "capabilities" in model else _native(endpoint, env, "/api/show", {"model": model["name"]})
        abilities[model["name"]] = {*about.get("capabilities", ()), *(["remote"] if model.get("remote_host") else [])}
    return abilities


def _lmstudio_abilities(endpoint: Endpoint, env: Mapping[str, str]) -> dict[str, set[str]]:
    abilities = {}
    for model in _native(endpoint, env, "/api/v1/models")["models"]:
        tools = ["tools"] if (model.get("capabilities") or {}).get("trained_for_tool_use") else []
        abilities[model["key"]] = {"embedding" if model.get("type") == "embedding" else "completion", *tools}
    return abilities


def _llamacpp(endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    return int(_native(endpoint, env, "/props")["default_generation_settings"]["n_ctx"]) or None


def _lmstudio(endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    for model in _native(endpoint, env, "/api/v1/models")["models"]:
        for instance in model["loaded_instances"]:
            if endpoint.model in (instance["id"], model["key"]):
                return int(instance["config"]["context_length"])
    return None


def _ollama(endpoint: Endpoint, env: Mapping[str, str]) -> int:
    if window := _ollama_running(endpoint, env):
        return window
    with contextlib.suppress(*_UNANSWERED):
        shown = _native(endpoint, env, "/api/show", {"model": endpoint.model})
        if setting := re.search(r"^num_ctx\s+(\d+)", shown.get("parameters", ""), re.MULTILINE):
            return int(setting[1])
        if shown.get("remote_host") or not endpoint.local:  # a cloud model runs with its whole window
            return max(int(size) for name, size in shown["model_info"].items() if name.endswith(".context_length"))
        # Ollama picks the window as it loads a model. A request with no prompt only loads it.
        _native(endpoint, env, "/api/generate", {"model": endpoint.model, "stream": False}, LOAD_SECONDS)
    return _ollama_running(endpoint, env) or OLLAMA_DEFAULT


def _ollama_running(endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    with contextlib.suppress(*_UNANSWERED):
        for model in _native(endpoint, env, "/api/ps")["models"]:
            if _is_named(endpoint, model["name"]):
                return int(model["context_length"])
    return None


def _is_named(endpoint: Endpoint, name: str) -> bool:
    return name in (endpoint.model, f"{endpoint.model}:latest", f"models/{endpoint.model}")


def _native(
    endpoint: Endpoint,
    env: Mapping[str, str],
    path: str,
    body: Mapping[str, Any] | None = None,
    timeout: float = ASK_SECONDS,
) -> Any:
    """A server's own API is beside its /v1."""
    return fetch_json(replace(endpoint, base_url=endpoint.base_url.removesuffix("/v1")), env, path, timeout, body)
