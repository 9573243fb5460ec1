"""One model call: send the request, stream the reply, and retry what may pass."""

import importlib
import json
import random
import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from pydantic_core import PydanticSerializationError, to_json

from fq.core.stop import Stop
from fq.models.concessions import concessions_to
from fq.models.draft import Draft
from fq.models.errors import ModelError
from fq.models.payload import Json
from fq.models.providers import Endpoint
from fq.models.request import Listener, Reply, Request
from fq.models.stream import read_body
from fq.models.transport import Exchange

if TYPE_CHECKING:
    from fq.models.anthropic_chat import AnthropicChat
    from fq.models.openai_chat import OpenAIChat

__all__ = ["LONGEST_WAIT_SECONDS", "Listener", "Reply", "Request", "complete", "warm_up"]

FIRST_BACKOFF_SECONDS = 0.5
# A longer Retry-After is left to the caller, which can wait without holding a worker.
LONGEST_WAIT_SECONDS = 20.0

_importing = threading.Lock()


def complete(
    endpoint: Endpoint,
    request: Request,
    env: Mapping[str, str],
    listener: Listener | None = None,
    stop: Stop | None = None,
    retries: int = 3,
) -> Reply:
    """Raises ModelError, or Stopped as soon as `stop` is set."""
    listener, stop = listener or Listener(), stop or Stop()
    concessions = concessions_to(endpoint)
    failures = 0
    while True:
        model = _chat_model(endpoint, concessions.use_responses)
        request = concessions.trim_request(request)
        payload = concessions.trim_payload(model.payload(request))
        try:
            return _attempt(model.path, payload, model.draft(endpoint, request, listener), env, stop)
        except ModelError as error:
            if concessions.give_up_images(error, request):
                listener.restart(f"{str(error).splitlines()[0]}\nIt goes on without seeing the image.")
                continue
            if lesser := concessions.concede(error, request, payload):
                request = lesser
                listener.restart("")
                continue
            if not error.transient or failures >= retries or (error.retry_after or 0) > LONGEST_WAIT_SECONDS:
                raise
            listener.restart(str(error).splitlines()[0])
            stop.sleep(_backoff(failures) if error.retry_after is None else error.retry_after)
            failures += 1


def warm_up(protocol: str) -> None:
    """Do the slow imports ahead of a protocol's first call."""
    _model_class(protocol, use_responses=False)
    importlib.import_module("genai_prices.data")


def _attempt(path: str, payload: Json, draft: Draft, env: Mapping[str, str], stop: Stop) -> Reply:
    with Exchange(draft.endpoint, env, draft.request.timeout, stop) as exchange:
        exchange.send(path, _encode(payload))
        batches = exchange.batches()
        try:
            read_body(batches, draft)
        except ModelError as error:
            # Once the model has finished, a broken connection loses only the token counts.
            if not (draft.finished and error.kind in ("unreachable", "timeout")):
                raise
        reply = draft.reply()
        exchange.linger(batches)
    return reply


def _backoff(failures: int) -> float:
    return min(FIRST_BACKOFF_SECONDS * 2.0**failures, LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1.0)


def _encode(payload: Json) -> bytes:
    try:
        return to_json(payload)
    except PydanticSerializationError:  # a lone surrogate, as from a file name that is not UTF-8
        return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


@lru_cache(maxsize=32)
def _chat_model(endpoint: Endpoint, use_responses: bool) -> "OpenAIChat | AnthropicChat":
    return _model_class(endpoint.protocol, use_responses).at(endpoint)


def _model_class(protocol: str, use_responses: bool) -> "type[OpenAIChat] | type[AnthropicChat]":
    """Each provider package is slow to import and large, so only the one in use is loaded."""
    with _importing:
        if protocol == "anthropic":
            from fq.models.anthropic_chat import AnthropicChat

            return AnthropicChat
        from fq.models.openai_chat import OpenAIChat
        from fq.models.responses_chat import ResponsesChat

        return ResponsesChat if use_responses else OpenAIChat
