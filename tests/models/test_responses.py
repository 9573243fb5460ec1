"""OpenAI's Responses API, against the scripted server."""

import json

import pytest

from fq.core.messages import Image, Message, ToolSpec, Usage
from fq.models.chat import ModelRequest, complete
from fq.models.choice import choose_endpoint
from fq.models.errors import ModelError
from fq.models.unsupported_options import Unsupported
from tests.support.model_replies import Plain
from tests.support.model_server import fail, raw

TOOLS = [ToolSpec("run_shell", "Run.", {"type": "object", "properties": {"command": {"type": "string"}}})]
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
USAGE = {"input_tokens": 90, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 64}}
MOVED = fail(400, "Function tools with reasoning are not supported here. Use /v1/responses instead.")


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def function_call(arguments, **fields):
    return {"type": "function_call", "call_id": "call_1", "name": "run_shell", "arguments": arguments, **fields}


def response(*items, text="", status="completed", **fields):
    events = [event("created", response={})]
    events += [event("output_text.delta", delta=piece) for piece in text]
    events += [event(f"output_item.{step}", item=item) for item in items for step in ("added", "done")]
    return raw(*events, event(status, response={"status": status, "usage": USAGE, **fields}))


@pytest.fixture
def ask(model):
    env = {"OPENAI_BASE_URL": f"{model.url}/v1"}
    model.respond_with(lambda body: MOVED if "messages" in body else replies.pop())
    replies = []

    def ask(reply, *messages, **fields):
        replies.append(reply)
        request = ModelRequest("system", [Message("user", "hi"), *messages], TOOLS, **fields)
        return complete(choose_endpoint("openai:m", env), request, env, retries=0)

    return ask


def test_it_is_the_path_for_openais_own_address_alone():
    def uses(**env):
        return Unsupported(choose_endpoint("openai:m", {"OPENAI_API_KEY": "k", **env})).use_responses

    assert uses() and uses(OPENAI_BASE_URL="https://eu.api.openai.com/v1")
    assert not uses(OPENAI_BASE_URL="http://127.0.0.1:1/v1")


def test_a_tool_turn_goes_back_with_its_reasoning_and_images(model, ask):
    first = ask(response(REASONING, function_call('{"command": "ls"}'), text="On it."), thinking="low")
    assert (first.message.text, first.message.calls[0].args) == ("On it.", {"command": "ls"})
    assert first.usage == Usage(90, 7, 64)
    result = Message("tool", "a.png", call_id="call_1", images=[Image("image/png", "digest", base64="AAAA")])
    assert ask(response(text="Done."), first.message, result, max_tokens=99).message.text == "Done."
    asked, sent = model.requests[-2:]
    assert model.paths[-1] == "POST /v1/responses" and asked["reasoning"] == {"effort": "low", "summary": "auto"}
    assert (sent["store"], sent["max_output_tokens"], sent["tools"][0]["strict"]) == (False, 99, False)
    kinds = [item.get("role") or item["type"] for item in sent["input"]]
    assert kinds == ["system", "user", "reasoning", "assistant", "function_call", "function_call_output", "user"]
    assert sent["input"][2] == {"type": "reasoning", "summary": [], "encrypted_content": "sealed"}
    assert sent["input"][5]["call_id"] == "call_1" and sent["input"][6]["content"][0]["type"] == "input_image"


@pytest.mark.parametrize("arguments", ['{"command": "rm -rf build/ca', '{"command": "rm -rf build"}'])
def test_a_cut_off_call_does_not_run(ask, arguments):
    reply = ask(response(function_call(arguments, status="incomplete"), status="incomplete"))
    assert reply.cut_off and reply.message.calls[0].fault and not reply.message.calls[0].args


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (response({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}), "refusal"),
        (response(status="incomplete", incomplete_details={"reason": "content_filter"}), "refusal"),
        (response(status="failed", error={"code": "rate_limit_exceeded", "message": "Slow down."}), "rate_limit"),
        (raw({"type": "error", "code": "context_length_exceeded", "message": "Too long."}), "overflow"),
        (raw(event("output_item.done", item=function_call('{"command": "ls"}'))), "unreachable"),
    ],
)
def test_failures_are_told_apart(ask, reply, kind):
    with pytest.raises(ModelError) as error:
        ask(reply)
    assert error.value.kind == kind


def test_a_whole_reply_in_place_of_a_stream_is_read(ask):
    body = {"status": "completed", "output": [{"type": "message", "content": [{"text": "whole"}]}]}
    assert ask(Plain(lambda *_: body)).message.text == "whole"


def test_a_run_works_through_it(fq, model):
    model.script(MOVED, response(REASONING, function_call('{"command": "echo $((6*7))"}')), response(text="It is 42."))
    assert fq.code().stdout.strip() == "It is 42."
    assert "42" in model.requests[-1]["input"][-1]["output"] and "sealed" in json.dumps(model.requests[-1])
