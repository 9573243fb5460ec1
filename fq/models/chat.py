"""One model call: stream a LangChain chat model's reply, and retry what may pass."""

import importlib
import random
from collections.abc import Iterator, Mapping

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from fq.core.stop import Stop
from fq.models.chat_models import installed, options
from fq.models.chat_models.factory import chat_model, model_class
from fq.models.chat_models.messages import Json, to_langchain
from fq.models.errors import ModelError
from fq.models.local_servers import ignores_tools
from fq.models.providers import Endpoint
from fq.models.replies.builder import ReplyBuilder
from fq.models.request import Listener, ModelRequest, Reply
from fq.models.unsupported_options import unsupported_at

__all__ = ["LONGEST_WAIT_SECONDS", "Listener", "ModelRequest", "Reply", "complete", "warm_up"]

FIRST_BACKOFF_SECONDS = 0.5
# A longer Retry-After is left to the caller, which can wait without holding a worker.
LONGEST_WAIT_SECONDS = 20.0
# A reply that timed out is most likely billed, and would take as long again.
MOST_TIMEOUTS = 2


def complete(
    endpoint: Endpoint,
    request: ModelRequest,
    env: Mapping[str, str],
    listener: Listener | None = None,
    stop: Stop | None = None,
    retries: int = 3,
) -> Reply:
    """Raises ModelError, or Stopped as soon as `stop` is set."""
    listener, stop = listener or Listener(), stop or Stop()
    unsupported = unsupported_at(endpoint)
    if request.tools and ignores_tools(endpoint, env):
        unsupported.give_up_tools()
    failures: list[str] = []
    while True:
        sent = unsupported.trim_request(request)
        model, wanted = _model_and_options(endpoint, sent, env, unsupported.use_responses)
        given = unsupported.trim_options(wanted)
        builder = ReplyBuilder(endpoint, sent, listener)
        try:
            for chunk in _stream(model, endpoint, sent, given, env, stop):
                builder.add(chunk)
            reply = builder.reply()
            reply.notices = unsupported.notices(request, sent, wanted, given)
            return reply
        except ModelError as error:
            if unsupported.give_up_images(error, sent):
                listener.restart(f"{str(error).splitlines()[0]}\nIt goes on without seeing the image.")
                continue
            if lesser := unsupported.ask_for_less(error, request, sent, given):
                request = lesser
                listener.restart("")
                continue
            failures.append(error.kind)
            spent = len(failures) > retries or failures.count("timeout") >= MOST_TIMEOUTS
            if not error.transient or spent or (error.retry_after or 0) > LONGEST_WAIT_SECONDS:
                raise
            listener.restart(str(error).splitlines()[0])
            stop.sleep(_backoff(len(failures) - 1) if error.retry_after is None else error.retry_after)


def warm_up(protocol: str) -> None:
    """Do the slow imports ahead of a protocol's first call."""
    model_class(protocol)
    importlib.import_module("genai_prices.data")


def _model_and_options(
    endpoint: Endpoint, request: ModelRequest, env: Mapping[str, str], use_responses: bool
) -> tuple[BaseChatModel, Json]:
    if endpoint.protocol == "langchain":
        model = installed.installed_model(endpoint, request, env)
        return model, installed.installed_options(model, endpoint, request)
    model = chat_model(endpoint, env, use_responses)
    if endpoint.protocol == "anthropic":
        return model, options.messages_options(endpoint, request, model.profile or {})
    if use_responses:
        return model, options.responses_options(request)
    return model, options.completions_options(endpoint, request)


def _stream(
    model: BaseChatModel, endpoint: Endpoint, request: ModelRequest, given: Json, env: Mapping[str, str], stop: Stop
) -> Iterator[BaseMessage]:
    if endpoint.protocol == "langchain":
        return installed.stream_installed(model, endpoint, request, given, env, stop)
    return model.stream(to_langchain(endpoint, request), cancel=stop, timeout=request.timeout, **given)


def _backoff(failures: int) -> float:
    return min(FIRST_BACKOFF_SECONDS * 2.0**failures, LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1.0)
