"""Making the request that the history allows, within the model's window."""

import base64
from dataclasses import replace
from functools import cached_property

from fq.core.errors import FqError
from fq.core.messages import Image, Message
from fq.core.text import cut_middle
from fq.models.catalog import estimate_tokens
from fq.models.chat import ModelRequest
from fq.nodes.agent.briefing import ground_rules, set_apart, system_prompt
from fq.nodes.calling import endpoint_of, window_of
from fq.runtime.context import RunContext
from fq.store import artefacts
from fq.store.notes import TODOS
from fq.tools import registry
from fq.tools.memory import search_history

FULL_AT = 0.8
IMAGE_TOKENS = 1200
MESSAGE_TOKENS = 5
TRIMMED_CHARS = 400
LEAST_ROOM = 256


class Budget:
    """Sizes are estimated tokens. The window is scaled down where the provider has counted more."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        endpoint, history = endpoint_of(context, context.mode.model), context.history
        self.model = endpoint.name
        window = window_of(context, endpoint)
        self.window = min(window, history.windows.get(self.model, window))
        self.system, self.tools = system_prompt(context), registry.offered(context)
        self.fixed = estimate_tokens(self.system) + sum(estimate_tokens(str(vars(tool))) for tool in self.tools)
        full = min(self.window * FULL_AT, self.window - min(context.settings.max_output_tokens, self.window // 2))
        self.room = max(LEAST_ROOM, int(full / history.scales.get(self.model, 1)) - self.fixed)

    @cached_property
    def hot(self) -> list[Message]:
        transcript, trimmed = self._context.transcript, self._context.history.trimmed
        numbered = enumerate(transcript.messages, transcript.first)
        return [trim(message) if position < trimmed else message for position, message in numbered]

    @cached_property
    def messages(self) -> list[Message]:
        context = self._context
        if not context.history.first:
            return self.hot
        todos = [f"- {todo.status}: {todo.text}" for todo in context.notes(TODOS).todos]
        mid_task = context.run.turn.start is not None and context.run.turn.start < context.history.first
        # In mid-task, the prompt that brought the rules has been summarised away.
        parts = [
            context.history.memo(todos, mid_task=mid_task, search_tool=search_history.name),
            *(ground_rules(context) if mid_task else []),
        ]
        return [Message("user", context="\n".join(parts)), *self.hot]

    @cached_property
    def size(self) -> int:
        return sum(map(size_of, self.messages))

    def share(self, counted: int = 0, added: int = 0) -> float:
        """How much of the window is taken, by the provider's count of the request if there is one."""
        return round(min(1.0, max(0.001, ((counted or self.fixed + self.size) + added) / self.window)), 3)

    def request(self, last_words: list[Message]) -> ModelRequest:
        messages = self.messages if self.size <= self.room else _squeezed(self.messages, self.room)
        thinking = self._context.settings.thinking or self._context.mode.thinking
        messages = [part for message in self._with_newest_images(messages) for part in set_apart(message)]
        messages += last_words
        return ModelRequest(self.system, messages, self.tools, thinking=thinking, forbid_tools=bool(last_words))

    def _with_newest_images(self, messages: list[Message]) -> list[Message]:
        """Those of the last message that has any, and of the last prompt that has any in this run."""
        having = [index for index, message in enumerate(messages) if message.images]
        own = [i for i in having if messages[i].run == self._context.run.id]
        sent = {*having[-1:], *own[:1], *own[-3:]}
        return [
            replace(m, images=list(map(self._loaded, m.images))) if i in sent else m for i, m in enumerate(messages)
        ]

    def _loaded(self, image: Image) -> Image:
        try:
            return replace(
                image,
                base64=base64.b64encode(artefacts.content(self._context.leased.store, image.digest)).decode(),
            )
        except FqError:
            return image


def size_of(message: Message) -> int:
    size = estimate_tokens(message.text) + estimate_tokens(message.context) + MESSAGE_TOKENS
    if message.calls:
        size += sum(
            estimate_tokens(str(value)) + MESSAGE_TOKENS
            for call in message.calls
            for value in (call.name, *call.args.values())
        )
    return size + IMAGE_TOKENS * len(message.images) + (estimate_tokens(message.thinking) if message.echo else 0)


def trim(message: Message) -> Message:
    """What people and the model said stays. What tools and pipes brought in goes, and can be fetched again."""
    if message.role == "tool" and len(message.text) > 2 * TRIMMED_CHARS:
        return replace(message, text=cut_middle(message.text, TRIMMED_CHARS))
    if message.role == "user" and len(message.context) > 10 * TRIMMED_CHARS:
        return replace(message, context=cut_middle(message.context, 5 * TRIMMED_CHARS))
    return message


def _squeezed(messages: list[Message], room: int) -> list[Message]:
    """The last resort, where a single step is too large: cut the middle out of the longest texts."""
    limit = room * 4
    while limit > TRIMMED_CHARS:
        cut = [_cut(message, limit) for message in messages]
        if sum(map(size_of, cut)) <= room:
            return cut
        limit = limit * 4 // 5
    return [_cut(message, TRIMMED_CHARS) for message in messages]


def _cut(message: Message, limit: int) -> Message:
    calls = [
        replace(call, args={k: cut_middle(v, limit) if isinstance(v, str) else v for k, v in call.args.items()})
        for call in message.calls
    ]
    return replace(
        message, text=cut_middle(message.text, limit), context=cut_middle(message.context, limit), calls=calls
    )
