"""The chat model for every server that speaks Chat Completions."""

from typing import Any, ClassVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI

from fq.core.messages import Image, Message, ToolCall
from fq.models.draft import Draft
from fq.models.openai_reply import OpenAIDraft
from fq.models.payload import NOTHING, Json, conversions, fitting_id, fitting_name, sent_images, words_of
from fq.models.providers import Endpoint
from fq.models.request import Request

# What Gemini accepts on a call that it did not make itself.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class OpenAIChat(ChatOpenAI):
    """Builds requests, with the reasoning and signatures that ChatOpenAI drops. It never sees the key."""

    path: ClassVar[str] = "/chat/completions"
    draft: ClassVar[type[Draft]] = OpenAIDraft

    provider: str
    # Only OpenAI itself is known to take `max_completion_tokens`.
    hosted_by_openai: bool

    @classmethod
    def at(cls, endpoint: Endpoint) -> "OpenAIChat":
        settings: Json = {
            "model": endpoint.model,
            "provider": endpoint.provider,
            "hosted_by_openai": endpoint.host.endswith(("api.openai.com", ".azure.com")),
            "use_responses_api": False,
            # Stand-ins, so that no SDK client is built and no key is taken from the service's environment.
            **dict.fromkeys(("api_key", "client", "async_client"), "unused"),
        }
        return cls(**settings)

    def payload(self, request: Request) -> Json:
        system = [SystemMessage(request.system)] if request.system else []
        payload = self._get_request_payload(system, stream=True, **self._options(request))
        if "max_completion_tokens" in payload and not self.hosted_by_openai:
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        payload["messages"] += self._history(request.messages)
        return payload

    def _options(self, request: Request) -> Json:
        options = self._thinking(request.thinking) if request.thinking else {}
        if self.provider not in ("mistral", "zai"):  # both report usage unasked, and lack the option
            options["stream_options"] = {"include_usage": True}
        if request.max_tokens:
            options["max_tokens"] = request.max_tokens
        if request.tools:
            options["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
            if request.forbid_tools:
                options["tool_choice"] = "none"
        return options

    def _thinking(self, level: str) -> Json:
        effort = "none" if level == "off" else level
        match self.provider:
            case "zai" | "deepseek":
                return {"thinking": {"type": "disabled" if level == "off" else "enabled"}}
            case "openrouter":
                return {"reasoning": {"effort": effort}}
            case "llamacpp":
                return {"chat_template_kwargs": {"enable_thinking": level != "off"}}
        return {"reasoning_effort": effort}

    def _history(self, messages: list[Message]) -> list[Json]:
        owner = (self.provider, self.model_name)
        history: list[Json] = []
        images: list[Image] = []
        for message, following in zip(messages, [*messages[1:], None], strict=False):
            self._append(history, conversions.get(owner, message, self._convert))
            if message.role == "tool" and message.images:
                images += sent_images(message)
            # A tool result cannot hold an image, and nothing may come between the results of one step.
            if images and not (following and following.role == "tool"):
                shown = Message("user", "The images from the tool results above.", images=images)
                self._append(history, self._convert(shown))
                images = []
        return history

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
            own = message.echo.get("model") == f"{self.provider}:{self.model_name}"
            self._restore(converted, message, message.echo if own else {})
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
        elif self.provider == "deepseek":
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
