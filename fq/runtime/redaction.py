"""The gate before the model. Text is redacted once, as it enters the transcript, so that requests extend each other."""

from collections.abc import Callable
from dataclasses import replace

from fq.core.messages import Message
from fq.core.runs import Run
from fq.models.request import ModelRequest
from fq.store.leased import LeasedRun
from fq.store.records import Transaction
from fq.store.transcript import Transcript

Redact = Callable[[str], str]


class RedactingTranscript(Transcript):
    """Only what the user typed and what the model wrote is stored as it came."""

    def __init__(self, leased: LeasedRun, first: int, redact: Redact) -> None:
        super().__init__(leased, first)
        self._redact = redact

    def append(self, *messages: Message, also: Callable[[Transaction, Run], object] | None = None) -> None:
        for message in messages:
            message.context = self._redact(message.context)
            if message.role == "tool":
                message.text = self._redact(message.text)
        super().append(*messages, also=also)


def redacted(request: ModelRequest, redact: Redact) -> ModelRequest:
    """Redact the parts of a request that are not from a transcript."""

    def clean(message: Message) -> Message:
        if message.run or message.role == "assistant":
            return message
        return replace(message, text=redact(message.text), context=redact(message.context))

    tools = [replace(tool, description=redact(tool.description)) for tool in request.tools]
    return replace(request, system=redact(request.system), messages=list(map(clean, request.messages)), tools=tools)
