"""What a scripted model can answer, in either protocol. Import the builders from `model_server`."""

import itertools
import json
import threading
from dataclasses import dataclass, field

_call_numbers = itertools.count(1)


def say(text, chunks=1, thinking="", hold=None, cut_off=False, drop=False):
    """An answer in `chunks` pieces.

    `hold`, an Event, pauses it midway until set. `cut_off` ends it as the token limit does, and `drop`
    breaks the connection midway.
    """
    return Answer(text=text, chunks=chunks, thinking=thinking, hold=hold, cut_off=cut_off, drop=drop)


def call(name, /, **args):
    return calls((name, args))


def calls(*pairs, text="", thinking="", cut_off=False):
    """Tool calls as (name, args). Args given as a string are sent as they are, valid JSON or not."""
    return Answer(text=text, thinking=thinking, calls=list(pairs), cut_off=cut_off)


def fail(status, message="Scripted failure.", headers=None):
    """An HTTP error. A message that is a dict, a list or bytes is the whole body."""
    body = {"error": {"message": message}} if isinstance(message, str) else message
    return Fail(status, body, headers or {})


def raw(*events, drop=False):
    """A stream as given: a dict or a string is an event's data, bytes go out as they are, an Event pauses."""
    if len(events) == 1 and not isinstance(events[0], dict | str | bytes | threading.Event):
        return Raw(events[0], drop)
    return Raw(events, drop)


def plain(answer):
    """The answer as one JSON body, although a stream was asked for."""
    return Plain(answer.whole)


@dataclass
class Fail:
    status: int
    body: object
    headers: dict


@dataclass
class Plain:
    whole: object


@dataclass
class Raw:
    items: object
    drop: bool

    def events(self, _anthropic, _input_tokens):
        return (_event(item) if isinstance(item, dict | str) else item for item in self.items)


@dataclass
class Answer:
    text: str = ""
    chunks: int = 1
    thinking: str = ""
    calls: list = field(default_factory=list)
    hold: threading.Event | None = None
    cut_off: bool = False
    drop: bool = False

    def events(self, anthropic, input_tokens):
        return self._anthropic_events(input_tokens) if anthropic else self._openai_events(input_tokens)

    def whole(self, anthropic, input_tokens):
        if self.hold:
            self.hold.wait()
        if anthropic:
            blocks = [{"type": "thinking", "thinking": self.thinking, "signature": "signed"}]
            blocks = blocks * bool(self.thinking) + [{"type": "text", "text": self.text}] * bool(self.text)
            blocks += [_tool_use(id_, name, json.loads(args)) for id_, name, args in self._calls()]
            usage = {"input_tokens": input_tokens, "output_tokens": self._output_tokens()}
            return _message(blocks, self._stop_reason(), usage)
        message = {"role": "assistant", "content": self.text, "reasoning_content": self.thinking or None}
        message["tool_calls"] = [_function(*parts) for parts in self._calls()] or None
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason()}
        return {"object": "chat.completion", "choices": [choice], "usage": self._usage(input_tokens)}

    def _openai_events(self, input_tokens):
        yield _event(_chunk({"role": "assistant", "content": ""}))
        if self.thinking:
            yield _event(_chunk({"reasoning_content": self.thinking}))
        yield from self._text_events(_chunk({"content": "<piece>"}))
        if self.drop:
            return
        for index, (id_, name, args) in enumerate(self._calls()):
            yield _event(_chunk({"tool_calls": [{"index": index, **_function(id_, name, "")}]}))
            for piece in _split(args, 2):
                yield _event(_chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}))
        yield _event(_chunk({}, self._finish_reason()))
        yield _event({**_chunk({}), "choices": [], "usage": self._usage(input_tokens)})
        yield _event("[DONE]")

    def _anthropic_events(self, input_tokens):
        usage = {"input_tokens": input_tokens, "output_tokens": 1}
        yield _event({"type": "message_start", "message": _message([], None, usage)})
        indexes = itertools.count()
        if self.thinking:
            thought = {"type": "thinking_delta", "thinking": self.thinking}
            signature = {"type": "signature_delta", "signature": "signed"}
            index = next(indexes)
            deltas = [_event(_delta(index, delta)) for delta in (thought, signature)]
            yield from _block(index, {"type": "thinking", "thinking": ""}, deltas)
        if self.text or self.hold:
            index = next(indexes)
            deltas = self._text_events(_delta(index, {"type": "text_delta", "text": "<piece>"}))
            yield from _block(index, {"type": "text", "text": ""}, deltas)
        if self.drop:
            return
        for (id_, name, args), index in zip(self._calls(), indexes, strict=False):
            pieces = [{"type": "input_json_delta", "partial_json": piece} for piece in _split(args, 2)]
            yield from _block(index, _tool_use(id_, name, {}), [_event(_delta(index, p)) for p in pieces])
        usage = {"output_tokens": self._output_tokens()}
        yield _event({"type": "message_delta", "delta": {"stop_reason": self._stop_reason()}, "usage": usage})
        yield _event({"type": "message_stop"})

    def _text_events(self, template):
        before, after = _event(template).split(b'"<piece>"')
        pieces = _split(self.text, max(self.chunks, 2) if self.hold or self.drop else self.chunks)
        events = [before + json.dumps(piece).encode() + after for piece in pieces]
        middle = (len(events) + 1) // 2
        return events[:middle] + [self.hold] * bool(self.hold) + ([] if self.drop else events[middle:])

    def _calls(self):
        for name, args in self.calls:
            yield f"call_{next(_call_numbers)}", name, args if isinstance(args, str) else json.dumps(args)

    def _finish_reason(self):
        return "length" if self.cut_off else "tool_calls" if self.calls else "stop"

    def _stop_reason(self):
        return "max_tokens" if self.cut_off else "tool_use" if self.calls else "end_turn"

    def _output_tokens(self):
        return len(self.text + self.thinking) // 4 + 10 * len(self.calls) + 1

    def _usage(self, input_tokens):
        output = self._output_tokens()
        return {
            "prompt_tokens": input_tokens,
            "completion_tokens": output,
            "total_tokens": input_tokens + output,
        }


def _split(text, count):
    count = min(count, len(text))
    return [text[len(text) * n // count : len(text) * (n + 1) // count] for n in range(count)]


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n".encode()
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def _chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}


def _function(id_, name, arguments):
    return {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}


def _message(blocks, stop_reason, usage):
    head = {"id": "m", "type": "message", "role": "assistant", "model": "m"}
    return {**head, "content": blocks, "stop_reason": stop_reason, "usage": usage}


def _tool_use(id_, name, args):
    return {"type": "tool_use", "id": id_, "name": name, "input": args}


def _delta(index, delta):
    return {"type": "content_block_delta", "index": index, "delta": delta}


def _block(index, start, deltas):
    yield _event({"type": "content_block_start", "index": index, "content_block": start})
    yield from deltas
    yield _event({"type": "content_block_stop", "index": index})
