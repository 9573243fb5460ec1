"""Giving up the parts of a request that a server turns out to refuse, and saying so where it matters."""

import json
import re
import time
from dataclasses import replace
from functools import lru_cache
from typing import Any

from fq.core.messages import Message, ToolSpec
from fq.models.errors import ModelError
from fq.models.providers import Endpoint
from fq.models.request import ModelRequest

Options = dict[str, Any]

LEAST_OUTPUT_TOKENS = 4096
# The user may load another model under the same name, or restart the server with other flags.
NO_TOOLS_SECONDS = 30.0

# Each option that a request can do without, and how a refusal speaks of it.
_THINKING_OPTIONS = {
    "chat_template_kwargs": r"chat_template_kwargs",
    "thinking": r"thinking(?! mode)",
    "reasoning_effort": r"reasoning[_ ]?effort|thinking|think value",
    "reasoning": r"reasoning(?!_content)",
    "output_config": r"output_config|effort",
}
_OPTIONS = {
    "stream_options": r"stream_options",
    "tool_stream": r"tool_stream",
    "tool_choice": r"tool_choice",
    "cache_control": r"cache_control|cachePoint|prompt caching",
    "include": r"encrypted content is not supported",
    **_THINKING_OPTIONS,
}
_EAGER = "eager_input_streaming"
_NO_IMAGES = re.compile(r"image|\bvision|multi-?modal", re.IGNORECASE)
_NO_TOOLS = re.compile(
    r"(n[o']t support|that support) (tools|tool[ _](use|call)|function[ _]call)"
    r"|(tools|tool[ _](use|call\w*)|function[ _]call\w*)\W{1,3}(is |are )?(not (supported|enabled)|unsupported)"
    r"|requires --(jinja|enable-auto-tool-choice)",
    re.IGNORECASE,
)
_TAKE_TURNS = re.compile(
    r"\b(must|should|to) alternate|alternating|(consecutive|successive) (user|message)", re.IGNORECASE
)
_ABOUT_A_SCHEMA = re.compile(r"schema|parameters", re.IGNORECASE)
_TOOL_PLACE = re.compile(r"function_declarations\[(\d+)|tools[.\[](\d+)\]?\.(?!function_decl)|function '([\w-]+)'")
_STALE = re.compile(
    r"signature|thinking.{0,30}blocks?\b|encrypted.content.{0,120}(verif|decrypt)"
    r"|^(?!.*passed back).*reasoning_content",
    re.IGNORECASE,
)
_WITHOUT_TOOLS = (
    "You have no tools here, whatever is said above. Answer from what you know and what the conversation shows. "
    "Never claim to have read, changed or run anything."
)
# Beside each prompt too, since the system prompt and the context both speak of tools.
_ANSWER_IN_WORDS = "You have no tools, so answer in words."
# A model with no chat template only continues the text, and would end at once.
_CUE = "Answer:"


class Unsupported:
    """What one endpoint has refused, so that only the first request pays for finding out."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._name, self._openai = endpoint.name, endpoint.protocol == "openai"
        # OpenAI's reasoning models call tools only through its Responses API.
        host = endpoint.preset.responses_host
        self.use_responses = bool(host) and f".{endpoint.host}".endswith(f".{host}")
        # Some chat templates refuse two messages in a row from the user.
        self.take_turns = False
        # For each refused option and value, the server's words.
        self._options: dict[tuple[str, str], str] = {}
        self._tools: dict[str, str] = {}
        self._echoes: set[int] = set()
        self._images: set[str] = set()
        self._renamed_limit = self._no_eager_tools = False
        self._no_tools_until = 0.0

    def give_up_tools(self) -> None:
        self._no_tools_until = time.monotonic() + NO_TOOLS_SECONDS

    def trim_request(self, request: ModelRequest) -> ModelRequest:
        if self._echoes or self._images:
            request = replace(request, messages=list(map(self._trim_message, request.messages)))
        if self._tools:
            request = replace(request, tools=[tool for tool in request.tools if repr(tool) not in self._tools])
        if request.tools and time.monotonic() < self._no_tools_until:
            system, messages = f"{request.system}\n\n{_WITHOUT_TOOLS}", list(map(_as_prose, request.messages))
            request = replace(request, system=system, messages=messages, tools=[])
        return request

    def _trim_message(self, message: Message) -> Message:
        images = [replace(image, base64="") if image.digest in self._images else image for image in message.images]
        return replace(message, images=images, echo={} if _echo_id(message) in self._echoes else message.echo)

    def trim_options(self, wanted: Options) -> Options:
        options = {
            name: value
            for name, value in wanted.items()
            if name not in _OPTIONS or (name, repr(value)) not in self._options
        }
        if self._renamed_limit and "max_tokens" in options:
            options["max_completion_tokens"] = options.pop("max_tokens")
        if self._no_eager_tools and "tools" in options:
            options["tools"] = [{name: tool[name] for name in tool if name != _EAGER} for tool in options["tools"]]
        return options

    def notices(self, request: ModelRequest, sent: ModelRequest, wanted: Options, given: Options) -> list[str]:
        """What the user asked for and did not get."""
        notices = []
        if request.tools and not sent.tools:
            cannot = "so it can answer, but not read or change files, run commands or query data"
            notices.append(f"{self._name} cannot call tools, {cannot}. `fq model show` lists other models.")
        for tool in request.tools if self._tools else ():
            if said := self._tools.get(repr(tool)):
                notices.append(f"{self._name} refused the schema of the tool {tool.name}, which is left out: {said}")
        asked = [name for name in _THINKING_OPTIONS if name in wanted]
        refused = [self._options[name, repr(wanted[name])] for name in asked if name not in given]
        if request.thinking and refused:
            notices.append(f"{self._name} refused thinking = {request.thinking}, and goes on without it: {refused[0]}")
        elif request.thinking not in ("", "off") and not asked:
            notices.append(f"thinking = {request.thinking} has no effect on {self._name} with these settings.")
        return notices

    def give_up_images(self, error: ModelError, request: ModelRequest) -> bool:
        """Else one image that a model cannot take would fail every later turn of its session."""
        if error.kind not in ("request", "overflow", "server") or not _NO_IMAGES.search(error.said):
            return False
        sent = {image.digest for message in request.messages for image in message.images if image.base64}
        self._images |= sent
        return bool(sent)

    def ask_for_less(
        self, error: ModelError, request: ModelRequest, sent: ModelRequest, given: Options
    ) -> ModelRequest | None:
        """The request to try instead, or None if there is nothing to give up."""
        said, limit = error.said, given.get("max_tokens", 0)
        if "v1/responses" in said and self._openai and not self.use_responses and error.kind == "request":
            self.use_responses = True
            return request
        if sent.tools and error.kind in ("request", "server") and _NO_TOOLS.search(said):
            self.give_up_tools()
            return request
        if not self.take_turns and error.kind in ("request", "server") and _TAKE_TURNS.search(said):
            self.take_turns = True
            return request
        if error.kind not in ("request", "overflow"):
            return None
        if limit and self._openai and "max_completion_tokens" in said and "upported" in said:
            self._renamed_limit = True
            return request
        if limit > LEAST_OUTPUT_TOKENS and re.search(r"max_tokens|output tokens|the completion", said):
            return replace(request, max_tokens=max(limit // 4, LEAST_OUTPUT_TOKENS))
        return request if error.kind == "request" and self._learn(said, sent, given) else None

    def _learn(self, said: str, sent: ModelRequest, given: Options) -> bool:
        if _EAGER in said and any(_EAGER in tool for tool in given.get("tools", ())):
            self._no_eager_tools = True
            return True
        if tool := _blamed_tool(said, sent.tools):
            self._tools[repr(tool)] = said
            return True
        if _STALE.search(said):
            # Signed thinking is bound to the history before it, which compaction rewrites.
            echoes = {_echo_id(message) for message in sent.messages if message.echo}
            self._echoes |= echoes
            return bool(echoes)
        # One at a time: the server may take the next.
        name = next((name for name, words in _OPTIONS.items() if name in given and re.search(words, said, re.I)), "")
        if name:
            self._options[name, repr(given[name])] = said
        return bool(name)


@lru_cache(maxsize=32)
def unsupported_at(endpoint: Endpoint) -> Unsupported:
    return Unsupported(endpoint)


def _blamed_tool(said: str, tools: list[ToolSpec]) -> ToolSpec | None:
    if not (_ABOUT_A_SCHEMA.search(said) and (place := _TOOL_PLACE.search(said))):
        return None
    blamed = place[place.lastindex or 0]
    return next((tool for at, tool in enumerate(tools) if blamed in (str(at), tool.name)), None)


def _as_prose(message: Message) -> Message:
    """A session may hold calls that another model made."""
    if message.role == "tool":
        return Message("user", f"The result:\n{message.text}", images=message.images)
    if message.role == "user":
        context, text = f"{message.context}\n{_ANSWER_IN_WORDS}", f"{message.text}\n\n{_CUE}"
        return replace(message, context=context.strip(), text=text.strip())
    calls = [f"I called {call.name} with {json.dumps(call.args, ensure_ascii=False)}." for call in message.calls]
    return Message("assistant", "\n".join([message.text, *calls]).strip()) if calls else message


def _echo_id(message: Message) -> int:
    return hash(repr(message.echo))
