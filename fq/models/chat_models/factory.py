"""The chat model for an endpoint. Each provider package is slow to import, so only the one in use is loaded."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from langchain_core.language_models import BaseChatModel

from fq.models.network.environ import environ_of
from fq.models.network.sdk import SdkClient, importing, sdk_client
from fq.models.providers import Endpoint

if TYPE_CHECKING:
    from fq.models.chat_models.anthropic import AnthropicChat
    from fq.models.chat_models.openai import OpenAIChat


def chat_model(endpoint: Endpoint, env: Mapping[str, str], use_responses: bool = False) -> BaseChatModel:
    return _shared_model(endpoint, sdk_client(endpoint, env), use_responses)


@lru_cache(maxsize=32)
def _shared_model(endpoint: Endpoint, sdk: SdkClient, use_responses: bool) -> BaseChatModel:
    kind = model_class(endpoint.protocol, use_responses)
    with environ_of({}):  # a worker's own variables may belong to another provider
        return kind.at(endpoint, sdk)


def model_class(protocol: str, use_responses: bool = False) -> "type[OpenAIChat] | type[AnthropicChat]":
    with importing:
        if protocol == "anthropic":
            from fq.models.chat_models.anthropic import AnthropicChat

            return AnthropicChat
        if use_responses:
            from fq.models.chat_models.responses import ResponsesChat

            return ResponsesChat
        from fq.models.chat_models.openai import OpenAIChat

        return OpenAIChat
