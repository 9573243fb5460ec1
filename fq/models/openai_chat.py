"""The chat model for every server that speaks Chat Completions."""

from collections.abc import Iterator
from typing import Any, ClassVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI

from fq.core.messages import Image, Message, ToolCall
from fq.models.draft import Draft
from fq.models.openai_reply import OpenAIDraft
from fq.models.payload import (
    NOTHING,
    Json,
    conversions,
    fitting_id,
    fitting_name,
    own_echo,
    sent_images,
    words_of,
)
from fq.models.providers import Endpoint
from fq.models.request import Request

# What Gemini accepts on a call that it did not make itself.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class OpenAIChat(ChatOpenAI):
    """Builds requests, with the reasoning and signatures that ChatOpenAI drops. It never sees the key."""

    path: ClassVar[str] = "/chat/completions"
    draft: ClassVar[type[Draft]] = OpenAIDraft

    provider: str
    use_responses_api: bool | None = False

    @classmethod
    def at(cls, endpoint: Endpoint) -> "OpenAIChat":
        settings: Json = {
            "model": endpoint.model,
            "provider": endpoint.provider,
            # Stand-ins, so that no SDK client is built and no key is taken from the service's environment.
            **dict.fromkeys(("api_key", "client", "async_client"), "unused"),
        }
        return cls(**settings)

    def payload(self, request: Request) -> Json:
        system = [SystemMessage(request.system)] if request.system else []
        payload = self._get_request_payload(system, stream=True, **self._options(request))
        if "max_completion_tokens" in payload:  # many servers know only the older name
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        payload["messages"] += self._history(request.messages)
        return payload

    def _options(self, request: Request) -> Json:
        options = self._thinking(request.thinking) if request.thinking else {}
        if self.provider not in ("mistral", "zai"):  # both report usage unasked, and lack the option
            options["stream_options"] = {"include_usage": True}
        if request.max_tokens:
            options["max_tokens"] = request.max_tokens
        # Z.AI and Ollama have no way to forbid a tool that they were told of.
        if request.tools and not (request.forbid_tools and self.provider in ("zai", "ollama")):
            options["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
            if request.forbid_tools:
                options["tool_choice"] = "none"
            if self.provider == "zai":  # or a long call would arrive only at its end
                options["tool_stream"] = True
        return options

    def _thinking(self, level: str) -> Json:
        effort = "none" if level == "off" else level
        match self.provider:
            case "zai" | "deepseek":
                return {"thinking": {"type": "disabled" if level == "off" else "enabled"}}
            case "openrouter":
                return {"reasoning": {"effort": effort}}
            case "mistral":
                return {"reasoning_effort": "none" if level == "off" else "high"}
            case "llamacpp":
                return {"chat_template_kwargs": {"enable_thinking": level != "off"}}
        return {"reasoning_effort": effort}

    def _history(self, messages: list[Message]) -> list[Json]:
        owner = (self.provider, self.model_name)
        history: list[Json] = []
        for message in self._with_tool_images(messages):
            self._append(history, conversions.get(owner, message, self._convert))
        return history

    @staticmethod
    def _with_tool_images(messages: list[Message]) -> Iterator[Message]:
        """A tool result cannot hold an image, and nothing may come between the results of one step."""
        images: list[Image] = []
        for message, following in zip(messages, [*messages[1:], None], strict=False):
            yield message
            if message.role == "tool" and message.images:
                images += sent_images(message)
            if images and not (following and following.role == "tool"):
                yield Message("user", "The images from the tool results above.", images=images)
                images = []

    def _append(self, history: list[Json], message: Json) -> None:
        """Many chat templates insist that the user and the assistant take turns."""
        previous = history[-1]["role"] if history and message["role"] == "user" else ""
        if previous == "user":
            message = {"role": "user", "content": _joined(history.pop()["content"], message["content"])}
        elif previous == "tool" and self.provider == "mistral":
            history.append({"role": "assistant", "content": NOTHING})
        history.append(message)

    def _convert(self, message: Message) -> Json:
        converted: Json = self._get_request_payload([self._to_langchain(message)])["messages"][0]
        if message.role == "assistant":
            self._restore(converted, message, own_echo(message, self.provider, self.model_name))
        return converted

    def _to_langchain(self, message: Message) -> BaseMessage:
        if message.role == "tool":
            return ToolMessage(words_of(message), tool_call_id=self._id(message.call_id))
        if message.role == "assistant":
            if not message.calls:
                return AIMessage(words_of(message))
            return AIMessage(message.text, tool_calls=[self._call(call) for call in message.calls])
        urls = [f"data:{image.media_type};base64,{image.base64}" for image in sent_images(message)]
        parts: list[Any] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return HumanMessage(_joined(parts, words_of(message)) if parts else words_of(message))

    def _call(self, call: ToolCall) -> Json:
        return {"id": self._id(call.id), "name": fitting_name(call.name), "args": call.args}

    def _id(self, call_id: str) -> str:
        return fitting_id(call_id, r"[a-zA-Z0-9]{9}" if self.provider == "mistral" else r".{1,40}")

    def _restore(self, converted: Json, message: Message, echo: Json) -> None:
        """Put back what the provider wants to see again."""
        converted |= {name: echo[name] for name in ("reasoning_details", "extra_content") if name in echo}
        field = echo.get("reasoning_field")
        if field == "content":
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": message.thinking}]}
            converted["content"] = _joined([thought], message.text) if message.text else [thought]
        elif field and "reasoning_details" not in echo:
            converted[field] = message.thinking
        elif self.provider == "deepseek" or (message.calls and self.model_name.startswith("deepseek-v")):
            converted["reasoning_content"] = ""
        extras = echo.get("calls", {})
        for call, sent in zip(message.calls, converted.get("tool_calls", []), strict=True):
            if call.id in extras:
                sent["extra_content"] = extras[call.id]
        if self.provider == "gemini" and message.calls and not extras:
            converted["tool_calls"][0]["extra_content"] = _UNSIGNED


def _joined(first: str | list[Any], second: str | list[Any]) -> str | list[Any]:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    lists = [[{"type": "text", "text": side}] if isinstance(side, str) else side for side in (first, second)]
    return lists[0] + lists[1]
