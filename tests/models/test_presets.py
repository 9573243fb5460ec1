"""What each provider documents, against the scripted server."""

import pytest

from fq.core.messages import Image, Message, ToolCall
from fq.models.chat import ModelRequest, complete
from fq.models.choice import choose_endpoint, list_models
from fq.models.errors import ModelError
from fq.models.providers import PROVIDERS
from tests.support.model_server import fail, raw, say

TOOL_TURN = [
    Message("user", "hi"),
    Message("assistant", calls=[ToolCall("call_from_another_model", "read_file", {"path": "a"})]),
    Message("tool", "text", call_id="call_from_another_model"),
    Message("user", "and?"),
]


def env_for(model, provider):
    return {f"{provider.upper()}_BASE_URL": f"{model.url}/v1", f"{provider.upper()}_API_KEY": "the-secret-key"}


def ask(model, provider, reply):
    model.script(reply)
    env = env_for(model, provider)
    return complete(choose_endpoint(f"{provider}:m", env), ModelRequest("system", TOOL_TURN, []), env, retries=0)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_preset_sends_its_own_key_to_its_own_address(model, provider):
    assert ask(model, provider, say("Hello.")).message.text == "Hello."
    assert model.paths == [f"POST /v1/{'messages' if provider == 'anthropic' else 'chat/completions'}"]
    assert model.headers[0]["authorization"] == "Bearer the-secret-key"


def test_mistral_gets_nine_character_ids_alternating_roles_and_no_unknown_option(model):
    ask(model, "mistral", say("Hello."))
    sent = model.requests[0]
    assert [message["role"] for message in sent["messages"][3:]] == ["tool", "assistant", "user"]
    assert len(call_id := sent["messages"][3]["tool_call_id"]) == 9 and call_id.isalnum()
    assert "stream_options" not in sent


@pytest.mark.parametrize(
    ("provider", "reply", "kind", "words"),
    [
        ("deepseek", fail(402, "Insufficient Balance"), "auth", "no credit"),
        ("zai", fail(429, {"error": {"code": "1113", "message": "Insufficient balance."}}), "auth", "no credit"),
        ("openai", fail(429, {"error": {"code": "insufficient_quota", "message": "Quota."}}), "auth", "no credit"),
        ("openai", fail(401, "Incorrect API key: the-secret-key"), "auth", "OPENAI_API_KEY"),
        ("gemini", fail(400, {"error": {"message": "API key not valid."}}), "auth", "GEMINI_API_KEY"),
        ("anthropic", fail(529, "Overloaded"), "server", "Overloaded"),
        ("openrouter", fail(402, "Too much in flight", {"Retry-After": 3}), "rate_limit", "rate limited"),
        ("openrouter", raw({"error": {"code": 502, "message": "It is down"}}), "server", "It is down"),
        ("ollama", fail(404, "model 'm' not found"), "request", "OLLAMA_BASE_URL"),
    ],
)
def test_errors_are_told_apart_and_never_show_the_key(model, provider, reply, kind, words):
    with pytest.raises(ModelError) as error:
        ask(model, provider, reply)
    assert error.value.kind == kind and words in str(error.value) and "the-secret-key" not in str(error.value)


def test_every_page_of_models_is_read(model):
    model.pages["/v1/models"] = {"data": [{"id": "a"}], "has_more": True, "last_id": "a"}
    model.pages["/v1/models?after_id=a"] = {"data": [{"id": "b"}], "has_more": False, "last_id": "b"}
    assert list_models("anthropic", env_for(model, "anthropic")) == ["a", "b"]


def test_an_option_that_a_server_refuses_is_left_out_from_then_on(model):
    model.script(fail(400, "Unknown field: stream_options"))
    assert [ask(model, "openai", say(text)).message.text for text in "ab"] == ["a", "b"]
    assert ["stream_options" in sent for sent in model.requests] == [True, False, False]


def test_a_passing_fault_about_provisioning_costs_no_image(model):
    model.script(fail(500, "Provisioned capacity is busy", {"Retry-After": 0}), say("A cat."))
    env, picture = env_for(model, "openai"), Image("image/png", "digest", base64="AAAA")
    complete(
        choose_endpoint("openai:m", env), ModelRequest("system", [Message("user", "look", images=[picture])], []), env
    )
    assert "base64,AAAA" in str(model.requests[-1])
