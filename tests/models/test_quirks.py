"""What real providers are known to do, and what must go back to them."""

import itertools
import json
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from fq.core.messages import Image, Message, ToolCall, ToolSpec
from fq.models.chat import ModelRequest, complete
from fq.models.chat_models.tool_schemas import plain_object
from fq.models.choice import choose_endpoint
from fq.models.errors import ModelError
from fq.nodes.calling import MAX_WAITS
from tests.support.model_server import call, fail, raw, say

TOOL = ToolSpec("run_shell", "Run.", {"type": "object", "properties": {"command": {"type": "string"}}})
HELLO = [Message("user", "hi")]


def ask(model, name, *replies, messages=HELLO, tools=(TOOL,), retries=0, **fields):
    prefix = name.partition(":")[0].upper()
    env = {f"{prefix}_BASE_URL": f"{model.url}/v1", f"{prefix}_API_KEY": "the-key"}
    model.script(*replies)
    request = ModelRequest("system", list(messages), list(tools), **fields)
    return complete(choose_endpoint(name, env), request, env, retries=retries)


class Pause(threading.Event):
    def wait(self, timeout):
        return not super().wait(0.02)


def block(kind, **fields):
    return {"type": "content_block_start", "index": 0, "content_block": {"type": kind, **fields}}


def ending(reason, **fields):
    delta = {"type": "message_delta", "delta": {"stop_reason": reason, **fields}, "usage": {"output_tokens": 9}}
    return delta, {"type": "message_stop"}


@pytest.mark.parametrize(
    ("name", "level", "sent"),
    [
        ("anthropic:claude-sonnet-5-6", "", {"thinking": {"type": "adaptive", "display": "summarized"}}),
        ("anthropic:claude-opus-7", "off", {"output_config": {"effort": "low"}}),
        ("anthropic:claude-opus-4-8", "", {"thinking": None}),
        ("anthropic:claude-haiku-4-5", "low", {"thinking": {"type": "enabled", "budget_tokens": 2000}}),
        ("zai:glm-5.3", "", {"reasoning_effort": "high", "tool_stream": True}),
        ("zai:glm-5.3", "low", {"reasoning_effort": "low"}),
        ("openrouter:m", "off", {"reasoning": {"effort": "none"}}),
        ("llamacpp:m", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
    ],
)
def test_thinking_is_asked_for_in_each_providers_way(model, name, level, sent):
    assert not ask(model, name, say("ok"), thinking=level).notices
    assert {field: model.requests[0].get(field) for field in sent} == sent


def test_large_calls_are_streamed_eagerly_unless_the_server_refuses(model):
    ask(model, "anthropic:m", fail(400, "tools.0.custom.eager_input_streaming: Extra inputs"), say("ok"))
    assert [sent["tools"][0].get("eager_input_streaming") for sent in model.requests] == [True, None]


def test_a_silent_thought_with_pings_outlasts_the_timeout(model, monkeypatch):
    clock = itertools.count(time.monotonic(), 10)  # each look at it takes a sixth of the timeout
    monkeypatch.setattr("fq.models.events.stream.time", SimpleNamespace(monotonic=lambda: next(clock)))
    pings = [{"type": "ping"}, Pause()] * 15
    reply = raw(block("thinking", thinking=""), *pings, block("text", text="At last."), *ending("end_turn"))
    assert ask(model, "anthropic:m", reply, timeout=60).message.text == "At last."


def test_a_reply_that_times_out_is_tried_only_once_more(model, monkeypatch):
    monkeypatch.setattr("fq.models.chat.FIRST_BACKOFF_SECONDS", 0)
    model.respond_with(lambda body: say("one two", hold=threading.Event()))
    with pytest.raises(ModelError, match="model_timeout"):
        ask(model, "openai:m", timeout=0.1, retries=3)
    assert len(model.requests) <= 2


def test_claude_through_openrouter_gets_cache_markers(model):
    for name in ("anthropic/claude-sonnet-5.6", "z-ai/glm-5.3"):
        ask(model, f"openrouter:{name}", say("ok"))
    assert [json.dumps(sent["messages"]).count("cache_control") for sent in model.requests] == [2, 0]


@pytest.mark.parametrize(
    ("saved", "name"),
    [
        ({"ANTHROPIC_MODEL": "sonnet[1m]"}, "claude-sonnet-5-6"),
        ({"ANTHROPIC_MODEL": "claude-opus-5[1m]"}, "claude-opus-5"),
        ({"ANTHROPIC_MODEL": "opus", "ANTHROPIC_DEFAULT_OPUS_MODEL": "glm-5.3[1m]"}, "glm-5.3"),
    ],
)
def test_an_alias_in_claude_codes_settings_becomes_a_model(tmp_path, saved, name):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_API_KEY": "k", **saved}}))
    assert choose_endpoint("anthropic", {"HOME": str(tmp_path)}).model == name


def quota(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "34s"}]
    return fail(429, [{"error": {"message": "You exceeded your current quota.", "details": details}}])


TOO_LARGE = "Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 45000."


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), ("quota", None, None)),
        (quota("GenerateRequestsPerMinutePerProjectPerModel"), ("rate_limit", 34, None)),
        (fail(429, "Limit reached on tokens per day", {"Retry-After": 420}), ("rate_limit", 420, None)),
        (fail(429, TOO_LARGE, {"Retry-After": 30}), ("overflow", None, 30_000)),
        (
            fail(429, "Rate limit reached on tokens per min (TPM): Limit 9. Please try again in 30s"),
            ("rate_limit", 30, None),
        ),
        (raw({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}), ("refusal", None, None)),
        (raw({"choices": [{"delta": {}, "finish_reason": "content_filter"}]}), ("refusal", None, None)),
    ],
)
def test_what_no_retry_mends_is_not_retried(model, reply, expected):
    with pytest.raises(ModelError) as error:
        ask(model, "gemini:m", reply, retries=3)
    assert (error.value.kind, error.value.retry_after, error.value.window) == expected and len(model.requests) == 1


def test_a_refusal_a_spent_quota_and_a_refused_setting_reach_the_user(fq, model):
    claude = {"FQ_DEFAULT_MODEL": "anthropic:m", "ANTHROPIC_BASE_URL": model.url}
    model.script(raw(*ending("refusal", stop_details={"category": "cyber", "explanation": "It could do harm."})))
    said = fq.run("ask", "hi", code=1, **claude).stderr
    assert "refused to answer: It could do harm. (cyber)" in said and "limit" not in said
    run = fq.last_run()
    assert run["usage"]["output_tokens"] == 9 and fq.events(run["id"])[-1]["code"] == "refused"
    model.script(quota("RequestsPerDay"), quota("RequestsPerDay"), say("Instead."))
    assert "daily quota" in fq.run("ask", "hi", code=1).stderr
    assert fq.run("ask", "hi", FQ_FALLBACK_MODEL="openai:other").stdout.strip() == "Instead."
    model.script(fail(400, '"scripted" does not support thinking'), call("list_files"), say("ok"), say("ok"))
    for _ in range(2):
        assert fq.run("ask", "hi", FQ_THINKING="high").stderr.count("refused thinking = high") == 1


def test_a_rate_limit_that_never_lifts_ends_the_run(fq, model):
    fq.start_service(patch=["tests.support.faults", "park_at_any_rate_limit"])
    model.respond_with(lambda body: fail(429, headers={"Retry-After": 0.01}))
    assert "rate limited" in fq.run("ask", "hi", code=1, FQ_MODEL_RETRIES=0).stderr
    assert len(model.requests) == MAX_WAITS + 1


def test_a_summary_that_thinking_used_up_is_asked_for_again(fq, model):
    model.script(say("Noted."), say("", thinking="Hm.", cut_off=True), say("They chose the blue one."), say("ok"))
    fq.run("ask", "--session", "s", "Which one?")
    with fq.terminal("fq", "chat", "--session", "s") as chat:
        chat.wait_for(">")
        chat.enter("/compact")
        chat.wait_for("The history went")
    fq.run("ask", "--session", "s", "And?")
    assert model.requests[2]["max_tokens"] > model.requests[1]["max_tokens"] + 10_000
    assert "They chose the blue one." in fq.sent()


BY_ID = {"properties": {"id": {"type": "integer"}, "kind": {"const": "id"}}, "required": ["kind", "id"]}
BY_URL = {"properties": {"url": {"type": "string"}, "kind": {"const": "url"}}, "required": ["kind", "url"]}
EITHER = {"oneOf": [{"$ref": "#/$defs/by_id"}, BY_URL], "$defs": {"by_id": BY_ID}, "additionalProperties": False}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_alternatives_at_the_top_of_a_schema_are_merged(model, provider):
    ask(model, f"{provider}:m", say("ok"), tools=[replace(TOOL, parameters=EITHER)])
    tool = model.requests[0]["tools"][0]
    sent = tool.get("input_schema") or tool["function"]["parameters"]
    assert (sent["type"], sent["required"], "oneOf" in sent) == ("object", ["kind"], False)
    fits = Draft202012Validator(sent).is_valid
    assert fits({"kind": "id", "id": 1}) and fits({"kind": "url", "url": "u"}) and not fits({"kind": "id", "id": "x"})


KEYWORDS = st.sampled_from(["oneOf", "anyOf", "allOf", "$ref", "properties", "required", "type", "not"])
LEAVES = st.sampled_from([True, None, "object", "#/oneOf", "#/not", "#/properties"])


@given(
    st.dictionaries(KEYWORDS, st.recursive(LEAVES, lambda v: st.lists(v) | st.dictionaries(KEYWORDS, v), max_leaves=9))
)
def test_any_schema_becomes_a_plain_object(schema):
    plain = plain_object(schema)
    assert plain["type"] == "object" and not plain.keys() & {"oneOf", "anyOf", "allOf", "$ref", "not"}


@pytest.mark.parametrize(
    "said", ["tools.1.custom.input_schema: JSON schema is invalid", "Invalid schema for function 'odd': no items"]
)
def test_a_tool_whose_schema_is_still_refused_is_left_out_with_a_notice(model, said):
    reply = ask(model, "anthropic:m", fail(400, said), say("ok"), tools=[TOOL, replace(TOOL, name="odd")])
    assert [tool["name"] for tool in model.requests[-1]["tools"]] == ["run_shell"] and "odd" in reply.notices[0]


def turn(name, **echo):
    made = Message("assistant", calls=[ToolCall("c1", "run_shell", {})], thinking="Hm.", echo={"model": name, **echo})
    return [*HELLO, made, Message("tool", "out", call_id="c1", images=[Image("image/png", "digest", base64="AAAA")])]


@pytest.mark.parametrize(
    ("name", "echo", "wanted"),
    [
        ("deepseek:m", {"reasoning_field": "reasoning_content"}, '"reasoning_content": "Hm."'),
        ("deepseek:m", {}, '"reasoning_content": ""'),
        ("mistral:m", {"reasoning_field": "content"}, '"thinking": [{"type": "text", "text": "Hm."}]'),
        ("openrouter:m", {"reasoning_details": [{"data": "d"}]}, '"reasoning_details": [{"data": "d"}]'),
        ("gemini:m", {"calls": {"c1": {"google": "signed"}}}, '"extra_content": {"google": "signed"}'),
        ("gemini:m", {}, "skip_thought_signature_validator"),
        (
            "anthropic:m",
            {"thoughts": [{"block": {"type": "thinking", "thinking": "Hm.", "signature": "s"}, "calls_before": 0}]},
            '[{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "tool_use"',
        ),
    ],
)
def test_stored_reasoning_goes_back_to_its_own_model_alone(model, name, echo, wanted):
    ask(model, name, say("ok"), messages=turn(name, **echo))
    ask(model, name, say("ok"), messages=turn("another:m", **echo))
    own, other = (json.dumps(sent["messages"]) for sent in model.requests)
    assert wanted in own and (wanted in other) == (not echo)
    assert own.count("AAAA") == 1 and ('"data": "AAAA"' in own) == name.startswith("anthropic")


def test_a_signature_on_a_call_is_kept(model):
    part = {"id": "c", "function": {"name": "run_shell", "arguments": '{"a": "\\ud800"}'}, "extra_content": {"g": "s"}}
    reply = ask(model, "gemini:m", raw({"choices": [{"delta": {"content": "\ud800", "tool_calls": [part]}}]}, "[DONE]"))
    assert reply.message.echo == {"model": "gemini:m", "calls": {"c": {"g": "s"}}}
    assert ask(model, "gemini:m", say("ok"), messages=[*HELLO, reply.message, Message("tool", "\udcff", call_id="c")])


@pytest.mark.parametrize(
    "refused",
    [
        fail(400, "registry.ollama.ai/library/m:latest does not support tools"),
        fail(500, "tools param requires --jinja flag"),
        fail(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        fail(404, "No endpoints found that support tool use."),
    ],
)
def test_a_model_without_tools_answers_and_the_user_is_told(model, refused):
    reply = ask(model, "openai:m", refused, say("4"), messages=turn("another:m"))
    sent = model.requests[-1]
    assert reply.message.text == "4" and "cannot call tools" in reply.notices[0] and "tools" not in sent
    assert [message["role"] for message in sent["messages"]] == ["system", "user", "assistant", "user"]
    assert "no tools" in sent["messages"][0]["content"] and "tool_calls" not in json.dumps(sent)


@pytest.mark.parametrize("provider", ["llamacpp", "openai"])
def test_llama_server_is_asked_whether_it_would_drop_the_tools(model, provider):
    model.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "llamacpp"}]}
    model.pages["/props"] = {"chat_template_caps": {"supports_tools": False, "supports_tool_calls": False}}
    assert "cannot call tools" in ask(model, f"{provider}:m", say("4")).notices[0]


def test_the_local_default_is_a_model_on_this_machine_that_calls_tools(model):
    tags = [
        {"name": "vectors", "capabilities": ["embedding"]},
        {"name": "cloud", "capabilities": ["completion", "tools"], "remote_host": "elsewhere"},
        {"name": "chat", "capabilities": ["completion"]},
        {"name": "able"},
    ]
    model.models = [tag["name"] for tag in tags]
    model.pages |= {"/api/tags": {"models": tags}, "/api/show": {"capabilities": ["completion", "tools"]}}
    assert choose_endpoint("ollama", {"OLLAMA_BASE_URL": model.url}).model == "able"
    listed = [{"key": "chat", "type": "llm", "capabilities": {"trained_for_tool_use": True}}]
    model.pages["/api/v1/models"] = {"models": listed}
    assert choose_endpoint("lmstudio", {"LMSTUDIO_BASE_URL": model.url}).model == "chat"


@pytest.mark.parametrize("status", [400, 500])
def test_a_template_that_insists_on_turns_gets_one_message_from_then_on(model, status):
    refusal = fail(status, "Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/...")
    ask(model, "llamacpp:m", refusal, say("ok"), messages=HELLO * 2)
    ask(model, "llamacpp:m", say("ok"), messages=HELLO * 2)
    assert [len(sent["messages"]) for sent in model.requests] == [3, 2, 2]
