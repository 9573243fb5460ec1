"""`langchain:PROVIDER:NAME`: any chat model that LangChain knows, from the package that the user has installed."""

import contextlib
import importlib.util
import re
import shlex
import sys
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from fq.core.stop import Stop, Stopped
from fq.core.text import harmless, one_line
from fq.models.chat_models.messages import CACHE_MARK, Json, to_langchain
from fq.models.chat_models.options import MAX_OUTPUT_TOKENS, functions
from fq.models.errors import ModelError
from fq.models.logins import PREFIX
from fq.models.network.environ import environ_of
from fq.models.network.error_replies import error_from_event, error_from_reply
from fq.models.network.failures import broke_off, causes, network_error, stalled
from fq.models.network.receiver import Receiver
from fq.models.network.sdk import importing
from fq.models.providers import Endpoint
from fq.models.request import ModelRequest

# Logins belong to other addresses. The rest turn on tracing, or send calls to a gateway.
_HIDDEN = (PREFIX, "LANGSMITH_", "LANGCHAIN_")
# These cache only when asked, and some classes would limit their replies to 4,096 tokens.
_RECENT_CLAUDE = re.compile(r"(?:bedrock_converse|anthropic|\w+_anthropic\w*|anthropic_\w+):.*claude-(?!3|v|instant)")
# A model keeps the credentials that it first found, and the user may have signed in anew.
REBUILD_SECONDS = 300
# An error in the middle of a Bedrock stream has a name and no HTTP status.
_AWS_STATUSES = {"throttlingexception": 429, "validationexception": 400}


def installed_model(endpoint: Endpoint, request: ModelRequest, env: Mapping[str, str]) -> BaseChatModel:
    variables, period = frozenset(_shown(env).items()), time.monotonic() // REBUILD_SECONDS
    with _explained(endpoint, request, env):
        return _build(endpoint.model, request.max_tokens, request.timeout, variables, period)


def installed_options(model: BaseChatModel, endpoint: Endpoint, request: ModelRequest) -> Json:
    options: Json = {}
    if request.tools and _RECENT_CLAUDE.match(endpoint.model):
        options |= CACHE_MARK
    if effort := _effort(model, endpoint, request.thinking):
        options["reasoning_effort"] = effort
    return options


def _effort(model: BaseChatModel, endpoint: Endpoint, thinking: str) -> str:
    """Some classes drop a level that the model lacks with no more than a warning, so only a listed one is given."""
    if not thinking or "reasoning_effort" not in type(model).model_fields:
        return ""
    wanted = ("none", "minimal", "low") if thinking == "off" else (thinking,)
    levels = (model.profile or {}).get("reasoning_effort_levels")
    if not levels and "openai" in endpoint.model.partition(":")[0]:
        return wanted[0]  # a deployment's name says nothing of its model, and the server refuses what it lacks
    return next((level for level in wanted if level in (levels or ())), "")


def stream_installed(
    model: BaseChatModel, endpoint: Endpoint, request: ModelRequest, options: Json, env: Mapping[str, str], stop: Stop
) -> Iterator[BaseMessage]:
    messages = [message.model_copy(deep=True, update={"id": None}) for message in to_langchain(endpoint, request)]
    tools = [{"type": "function", "function": function} for function in functions(request)]

    def source() -> Iterator[BaseMessage]:
        # Some classes look for their credentials only now.
        with environ_of(_shown(env)):
            yield from (model.bind_tools(tools) if tools else model).stream(messages, **options)

    with _explained(endpoint, request, env), Receiver(source, stop) as arriving:
        while batch := arriving.take(time.monotonic() + request.timeout):
            yield from batch


def _shown(env: Mapping[str, str]) -> dict[str, str]:
    shown = {name: value for name, value in env.items() if not name.startswith(_HIDDEN)}
    exempt = shown.get("no_proxy") or shown.get("NO_PROXY")
    return {**shown, "no_proxy": ",".join(filter(None, (exempt, "localhost,127.0.0.1,::1")))}


@lru_cache(maxsize=8)
def _build(
    name: str, max_tokens: int | None, timeout: float, variables: frozenset[tuple[str, str]], _period: float
) -> BaseChatModel:
    provider, _, model_name = name.partition(":")
    max_tokens = max_tokens or (MAX_OUTPUT_TOKENS if _RECENT_CLAUDE.match(name) else None)
    limit: Json = {"max_tokens": max_tokens} if max_tokens else {}
    with importing, environ_of(dict(variables)):
        from langchain.chat_models import init_chat_model

        if boto3 := sys.modules.get("boto3"):
            vars(boto3)["DEFAULT_SESSION"] = None  # it holds the credentials and profiles of an earlier run
        model: BaseChatModel = init_chat_model(
            model_name, model_provider=provider, timeout=int(timeout) + 1, max_retries=0, **limit
        )
    if "stream_usage" in type(model).model_fields:
        model.stream_usage = True  # type: ignore[attr-defined]
    return model


@contextlib.contextmanager
def _explained(endpoint: Endpoint, request: ModelRequest, env: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except Stopped:
        raise
    except Exception as error:  # each package has errors of its own
        failure = _model_error(endpoint, error, request.timeout)
        if not failure.transient:
            _build.cache_clear()  # so that credentials which the user then mends are read
        for name, value in env.items():
            if len(value) > 7 and any(word in name for word in ("KEY", "TOKEN", "SECRET")):
                failure.args = (str(failure).replace(value, "[key]"),)
        raise failure from None


def _model_error(endpoint: Endpoint, error: Exception, timeout: float) -> ModelError:
    chain = causes(error)
    if missing := next((cause.name for cause in chain if isinstance(cause, ModuleNotFoundError)), None):
        package = missing.partition(".")[0].replace("_", "-")
        return ModelError(f"{endpoint.name} needs the package {package}. Install it with: {_install_command(package)}")
    if isinstance(error, NotImplementedError):
        return error_from_reply(endpoint, 400, "It does not support tools.", {})
    for cause in chain:
        if status := _status(cause):
            headers = getattr(getattr(cause, "response", None), "headers", None)
            return error_from_reply(endpoint, status, str(cause), headers or {})
    names = " ".join(kind.__name__ for cause in chain for kind in type(cause).__mro__)
    if "Incomplete" in f"{names} {error}":
        return broke_off(endpoint)
    if "Timeout" in names and "ConnectTimeout" not in names:
        return stalled(endpoint, timeout)
    if "Connect" in names or "Protocol" in names:
        return network_error(endpoint, error, timeout)
    if isinstance(body := getattr(error, "body", None), dict):
        return error_from_event(endpoint, body)
    said = harmless(one_line(_words(error), 600))
    return ModelError(f"{endpoint.name} failed: {said}\nCheck the provider's name, and the variables that it reads.")


def _words(error: Exception) -> str:
    from pydantic import ValidationError

    # A validation error's own text quotes the values that were given.
    if isinstance(error, ValidationError):
        return " ".join(fault["msg"].removeprefix("Value error, ") for fault in error.errors())
    return str(error)


def _status(error: BaseException) -> int:
    """Where the clients of OpenAI, Anthropic, httpx, Google and AWS keep it."""
    response: Any = getattr(error, "response", None)
    if isinstance(response, dict) and "Error" in response:
        named = _AWS_STATUSES.get(str(response["Error"].get("Code")).lower(), 500)
        return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode") or named)
    places = (getattr(error, "status_code", 0), getattr(response, "status_code", 0), getattr(error, "code", 0))
    return next((status for status in places if isinstance(status, int) and 300 <= status < 600), 0)


def _install_command(package: str) -> str:
    python = shlex.quote(sys.executable)
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {package}"
    return f"uv pip install --python {python} {package}"
