"""A reply while it arrives, whichever protocol brings it."""

import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from fq.core.messages import Message, ToolCall, Usage
from fq.models.arguments import parse_arguments
from fq.models.providers import Endpoint
from fq.models.request import Listener, Reply, Request
from fq.models.text_calls import find_text_calls
from fq.models.think_tags import ThinkSplitter

CUT_OFF = "This call was cut off by the output limit and did not run. Send it again, in smaller parts."


@dataclass
class CallDraft:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    # What the provider wants back with this call.
    extra: Any = None


class Draft(ABC):
    def __init__(self, endpoint: Endpoint, request: Request, listener: Listener) -> None:
        self.endpoint, self.request = endpoint, request
        # What has arrived since the last flush.
        self.text: list[str] = []
        self.thinking: list[str] = []
        self.calls: list[CallDraft] = []
        self.usage = Usage()
        self.echo: dict[str, Any] = {}
        # Whether an event since the last flush was more than a keep-alive.
        self.progressed = False
        # The model has ended its turn; `closed` once the stream has nothing more either.
        self.finished = self.closed = self.cut_off = False
        self._words = ThinkSplitter(listener)

    @abstractmethod
    def read_event(self, event: dict[str, Any]) -> None:
        """Take in one event of a stream."""

    @abstractmethod
    def read_whole(self, body: dict[str, Any]) -> None:
        """Take in a reply that came as one JSON body."""

    def flush(self) -> bool:
        """Hand what has arrived to the listener, and say whether there was any progress."""
        progressed = self.progressed or bool(self.text or self.thinking)
        self._words.add_thinking("".join(self.thinking))
        self._words.add_text("".join(self.text))
        self.text, self.thinking, self.progressed = [], [], False
        return progressed

    def reply(self) -> Reply:
        self.flush()
        self._words.finish()
        if self.request.forbid_tools:
            self.calls = []
        elif self.request.tools and not (self.calls or self.cut_off):
            self._adopt_text_calls()
        taken = {call.id for message in self.request.messages for call in message.calls}
        calls = [self._call(draft, taken) for draft in self.calls]
        extras = {call.id: draft.extra for call, draft in zip(calls, self.calls, strict=True) if draft.extra}
        echo = {**self.echo, "calls": extras} if extras else self.echo
        message = Message("assistant", self._words.text, calls=calls, thinking=self._words.thinking)
        message.echo = {"model": self.endpoint.name, **echo} if echo else {}
        return Reply(message, self.usage, self.cut_off)

    def _adopt_text_calls(self) -> None:
        text, found = find_text_calls(self._words.text, self.request.tools, bare_json=self.endpoint.local)
        if found:
            self.calls = [CallDraft(name=name, pieces=[arguments]) for name, arguments in found]
            self._words.replace(self._words.thinking, text)

    def _call(self, draft: CallDraft, taken: set[str]) -> ToolCall:
        call_id = draft.id if draft.id and draft.id not in taken else f"call_{secrets.token_hex(8)}"
        taken.add(call_id)
        call = ToolCall(call_id, draft.name or "unnamed", {})
        if self.cut_off:
            call.fault = CUT_OFF
            return call
        try:
            call.args = parse_arguments("".join(draft.pieces))
        except ValueError as error:
            call.fault = f"The arguments are not valid JSON ({error}), so the call did not run. Send it again."
        return call
