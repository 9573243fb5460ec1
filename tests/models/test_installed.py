"""`langchain:PROVIDER:NAME`, with the installed Azure and Anthropic classes against the scripted server."""

import json
import sys
import threading
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessageChunk

from fq.core.errors import UsageError
from fq.core.messages import Message, ToolSpec
from fq.core.stop import Stop, Stopped
from fq.models.chat import Listener, ModelRequest, complete
from fq.models.choice import choose_endpoint
from fq.models.errors import ModelError
from fq.models.replies.builder import ReplyBuilder
from tests.support.model_server import call, calls, fail, raw, say

AZURE = "langchain:azure_openai:my-deployment"
TOOLS = [ToolSpec("run_shell", "Run.", {"type": "object", "properties": {"command": {"type": "string"}}})]


def variables(model):
    return {
        "AZURE_OPENAI_ENDPOINT": model.url,
        "AZURE_OPENAI_API_KEY": "the-azure-key",
        "OPENAI_API_VERSION": "2025-04-01-preview",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "the-other-key",
    }


def ask(model, reply, *messages, name=AZURE, env=None, **options):
    model.script(reply)
    request = ModelRequest("system", [Message("user", "hi"), *messages], TOOLS)
    return complete(choose_endpoint(name, {}), request, env or variables(model), retries=0, **options)


def test_a_run_works_with_the_clients_variables(fq, model):
    model.script(call("run_shell", command="echo $((6*7))"), say("It is 42.", chunks=3))
    done = fq.code("--model", AZURE, "go", OPENAI_API_KEY=None, OPENAI_BASE_URL=None, **variables(model))
    assert done.stdout.strip() == "It is 42." and "42" in fq.results()[0]
    assert model.paths[0] == "POST /openai/deployments/my-deployment/chat/completions?api-version=2025-04-01-preview"
    assert model.headers[0]["api-key"] == "the-azure-key" and fq.last_run()["usage"]["output_tokens"]
    assert b"the-azure-key" not in b"".join(path.read_bytes() for path in fq.state.glob("*.*") if path.is_file())


@pytest.mark.parametrize("name", [AZURE, "langchain:anthropic:m"])
@pytest.mark.parametrize("cut_off", [True, False])
def test_a_call_that_langchain_would_complete_does_not_run(model, name, cut_off):
    reply = ask(model, calls(("run_shell", '{"command": "rm -rf build/ca'), cut_off=cut_off), name=name)
    assert [(bool(made.fault), made.args) for made in reply.message.calls] == [(True, {})]


def test_signed_thinking_goes_back_from_the_store(model):
    name = "langchain:anthropic:m"
    first = ask(model, calls(("run_shell", {"command": "ls"}), thinking="Hm.", text="On it."), name=name).message
    assert (first.thinking, first.text) == ("Hm.", "On it.")
    first.echo = json.loads(json.dumps(asdict(first)))["echo"]
    ask(model, say("ok"), first, Message("tool", "a", call_id=first.calls[0].id), name=name)
    thought, text, use = model.requests[-1]["messages"][1]["content"]
    assert (thought["signature"], text["text"], use["input"]) == ("signed", "On it.", {"command": "ls"})


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (fail(401, "Wrong key the-azure-key"), "auth"),
        (fail(429), "rate_limit"),
        (fail(400, "This model's maximum context length is 8192 tokens."), "overflow"),
        (say("half", drop=True), "unreachable"),
        (raw({"choices": [{"index": 0, "delta": {"content": "half"}}]}), "unreachable"),
        (raw({"choices": [{"index": 0, "delta": {}, "finish_reason": "content_filter"}]}, "[DONE]"), "refusal"),
    ],
)
def test_failures_are_told_apart(model, reply, kind):
    with pytest.raises(ModelError) as error:
        ask(model, reply)
    assert error.value.kind == kind and "the-azure-key" not in str(error.value) and len(model.requests) == 1


@pytest.mark.parametrize(
    ("name", "without", "words"),
    [
        ("langchain:bedrock_converse:us.anthropic.claude-v2:1", "", "install .*langchain-aws$"),
        ("langchain:nonesuch:m", "", "azure_openai"),
        (AZURE, "OPENAI_API_VERSION", "OPENAI_API_VERSION"),
    ],
)
def test_what_is_missing_is_named(model, name, without, words):
    with pytest.raises(ModelError, match=words):
        ask(model, say(""), name=name, env={k: v for k, v in variables(model).items() if k != without})
    with pytest.raises(UsageError, match="langchain:PROVIDER:NAME"):
        choose_endpoint("langchain:azure_openai", {})


def test_claude_is_asked_to_cache_and_has_room_for_a_large_file(model):
    ask(model, say("ok"), name="langchain:anthropic:claude-made-up-9")
    assert "ephemeral" in json.dumps(model.requests[0]) and model.requests[0]["max_tokens"] == 32_000


@pytest.mark.parametrize(
    ("metadata", "fails"),
    [
        ({"stop_reason": "end_turn"}, ""),  # Claude on Vertex, which LangChain's own check takes for broken off
        ({"stopReason": "end_turn"}, ""),
        ({"finish_reason": "MALFORMED_FUNCTION_CALL"}, "could not read"),
        ({"model_name": "m"}, "broke off"),
    ],
)
def test_each_packages_way_of_ending_a_reply_is_known(metadata, fails):
    builder = ReplyBuilder(choose_endpoint(AZURE, {}), ModelRequest("", []), Listener())
    builder.add(AIMessageChunk("words", response_metadata=metadata))
    if fails:
        with pytest.raises(ModelError, match=fails) as error:
            builder.reply()
        assert error.value.transient
    else:
        assert builder.reply().message.text == "words"


def test_aws_credentials_of_an_earlier_run_are_dropped(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", boto3 := SimpleNamespace(DEFAULT_SESSION="an earlier run's"))
    ask(model, say("ok"), env={**variables(model), "AWS_PROFILE": "another"})
    assert boto3.DEFAULT_SESSION is None


def test_a_stop_ends_the_call(model):
    stop, hold = Stop(), threading.Event()

    class Stopping(Listener):
        def text(self, delta):
            stop.set()

    with pytest.raises(Stopped):
        ask(model, say("one two", chunks=2, hold=hold), listener=Stopping(), stop=stop)
    hold.set()
