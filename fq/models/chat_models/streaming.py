"""What fq's subclasses of LangChain's chat models share: the SDK sends, and fq's readers parse in batches."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk
from pydantic import Field, InstanceOf
from pydantic_core import PydanticSerializationError, to_json

from fq.core.stop import Stop
from fq.models.chat_models.messages import Json, RecentCache
from fq.models.events.base import EventReader
from fq.models.events.stream import read_chunks
from fq.models.network.receiver import Receiver
from fq.models.network.sdk import SdkClient
from fq.models.providers import Endpoint
from fq.models.request import DEFAULT_TIMEOUT

_converted: RecentCache[Any] = RecentCache()


class BatchedChatModel(BaseChatModel):
    """`stream` also takes `cancel`, a `Stop`, and `timeout`, the seconds that may pass with no progress."""

    path: ClassVar[str]
    reader: ClassVar[type[EventReader]]

    endpoint: InstanceOf[Endpoint] = Field(exclude=True, repr=False)
    sdk: InstanceOf[SdkClient] = Field(exclude=True, repr=False)

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    def _payload(self, messages: list[BaseMessage], options: Json) -> Json:
        raise NotImplementedError

    def _convert(self, message: BaseMessage) -> Any:
        raise NotImplementedError

    def _converted(self, message: BaseMessage) -> Any:
        """The result is shared between requests, so it must not be changed."""
        if not message.id:
            return self._convert(message)
        return _converted.get((self.path, message.id), partial(self._convert, message))

    def _stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        cancel, timeout = options.pop("cancel", None) or Stop(), options.pop("timeout", DEFAULT_TIMEOUT)
        content = _encode({"model": self.endpoint.model, "stream": True, **self._payload(messages, options)})
        with Receiver(partial(self.sdk.body, self.endpoint, self.path, content, timeout), cancel) as arriving:
            for chunk in read_chunks(arriving, self.reader(self.endpoint), timeout):
                yield ChatGenerationChunk(message=chunk)


def _encode(payload: Json) -> bytes:
    try:
        return to_json(payload)
    except PydanticSerializationError:  # a lone surrogate, as from a file name that is not UTF-8
        return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
