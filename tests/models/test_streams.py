import json
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.core.messages import Message, ToolSpec
from fq.models import catalog
from fq.models.chat import ModelRequest, complete
from fq.models.choice import choose_endpoint
from fq.models.errors import ModelError
from fq.models.events.openai import CompletionsReader
from fq.models.events.stream import read_chunks
from fq.models.providers import Endpoint
from tests.support.model_server import ModelServer, calls, fail, plain, raw, say

TOOLS = [ToolSpec("run_shell", "Run.", {"type": "object", "properties": {"command": {"type": "string"}}})]


def ask(model, reply, provider="openai", timeout=30):
    env = {"OPENAI_BASE_URL": f"{model.url}/v1", "ANTHROPIC_BASE_URL": model.url}
    model.script(reply)
    request = ModelRequest("system", [Message("user", "hi")], TOOLS, timeout=timeout)
    return complete(choose_endpoint(f"{provider}:m", env), request, env, retries=0).message


def stream(*deltas, finish="stop"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return raw({"choices": []}, *chunks, {"choices": [{"delta": {}, "finish_reason": finish}]}, "[DONE]")


def part(arguments, name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"arguments": arguments, **({"name": name} if name else {})}}]}


def commands(message):
    return [call.args["command"] for call in message.calls if not call.fault]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_parallel_calls_with_no_index_or_the_same_one_stay_apart(model, index):
    parts = [
        p for name in "ab" for p in (part('{"command":', "run_shell", id=name, **index), part(f'"{name}"}}', **index))
    ]
    assert commands(ask(model, stream(*parts))) == ["a", "b"]


@pytest.mark.parametrize("ids", [({}, {}), ({"id": "x"}, {"id": "y"})])
def test_fragments_with_no_id_or_a_new_one_are_one_call(model, ids):
    message = ask(model, stream(part('{"command":', "run_shell", index=0, **ids[0]), part('"ls"}', index=0, **ids[1])))
    assert commands(message) == ["ls"] and message.calls[0].id


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(
    "arguments", ['{"command": "rm -rf build/ca', '{"command": "rm -rf build"', '{"command": ["a", "b"']
)
@pytest.mark.parametrize("cut_off", [True, False])
def test_an_open_string_or_bracket_is_never_closed(model, provider, arguments, cut_off):
    assert commands(ask(model, calls(("run_shell", arguments), cut_off=cut_off), provider)) == []


def test_a_stream_that_just_ends_is_a_failure(model):
    with pytest.raises(ModelError) as error:
        ask(
            model,
            raw({"choices": [{"delta": part('{"command": "rm -rf build"}', "run_shell", index=0, id="a")}]}),
        )
    assert error.value.transient


@pytest.mark.parametrize("arguments", ["{'command': 'ls'}", '{"command": "ls",}', '{command: "ls"}'])
def test_slightly_wrong_json_is_repaired(model, arguments):
    assert commands(ask(model, calls(("run_shell", arguments)))) == ["ls"]


def test_a_call_written_as_text_is_a_call_but_an_example_in_prose_is_not(model):
    written = '{"name": "run_shell", "arguments": {"command": "ls"}}'
    assert commands(ask(model, say(f"<tool_call>{written}</tool_call>", chunks=7))) == ["ls"]
    assert commands(ask(model, say(f"<tool_call><tool_call>{written}"))) == ["ls"]
    assert commands(ask(model, say(f"<tool_call>{written[:-3]}"))) == []
    assert commands(ask(model, say(f"You could send this:\n```json\n{written}\n```\nIt lists files."))) == []


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_whole_reply_in_place_of_a_stream_is_read(model, provider):
    assert ask(model, plain(say("whole")), provider).text == "whole"


@pytest.fixture(scope="module")
def shared_model():
    with ModelServer() as server:
        yield server


THINKING = {
    "<think>hidden</think>Shown.": "Shown.",
    "hidden</think>Shown.": "Shown.",
    "Use:\n```\n<think>x</think>\n```": "Use:\n```\n<think>x</think>\n```",
    "a < b <th> c": "a < b <th> c",
}


@given(st.sampled_from(list(THINKING)), st.integers(1, 12))
def test_think_tags_are_taken_out_however_they_are_split(shared_model, text, size):
    message = ask(shared_model, stream(*({"content": text[at : at + size]} for at in range(0, len(text), size))))
    assert message.text == THINKING[text] and ("hidden" in message.thinking) == ("hidden" in text)


@given(st.text(), st.integers(1, 9))
def test_any_arguments_arrive_unchanged(shared_model, command, size):
    text = json.dumps({"command": command}, ensure_ascii=False)
    parts = [part(text[at : at + size], None if at else "run_shell", index=0) for at in range(0, len(text), size)]
    assert commands(ask(shared_model, stream(*parts, finish="tool_calls"))) == [command]


@given(st.text(min_size=1).map(lambda text: f"a{text}"), st.sampled_from(["\n", "\r\n"]), st.integers(1, 40))
def test_events_are_read_however_the_bytes_are_split(text, newline, size):
    deltas = [json.dumps({"choices": [{"delta": {"content": piece}}]}, ensure_ascii=False) for piece in text]
    body = "".join(f": comment{newline}data: {data}{newline * 2}" for data in (*deltas, "[DONE]")).encode()
    pieces = ([body[at : at + size]] for at in range(0, len(body), size))
    arriving = SimpleNamespace(take=lambda deadline: next(pieces, []))
    chunks = read_chunks(arriving, CompletionsReader(Endpoint("openai", "m", "openai", "")), 30)
    assert "".join(chunk.content for chunk in chunks) == text


def test_keep_alives_are_no_progress(model):
    class Pause(threading.Event):
        def wait(self, timeout):
            return not super().wait(0.01)

    with pytest.raises(ModelError) as error:
        ask(model, raw(*[b": keep-alive\n\n", Pause()] * 3000), timeout=0.2)
    assert error.value.kind == "timeout"


@pytest.mark.parametrize(
    ("said", "window"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 9000 tokens", 8192),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        (
            {
                "error": {
                    "message": "the request exceeds the available context size",
                    "type": "exceed_context_size_error",
                    "n_ctx": 2048,
                }
            },
            2048,
        ),
    ],
)
def test_overflow_errors_are_recognised_with_their_window(model, said, window):
    with pytest.raises(ModelError) as error:
        ask(model, fail(400, said))
    assert (error.value.kind, error.value.window) == ("overflow", window)


def test_a_local_servers_real_window_is_used(model):
    model.pages["/props"] = {"default_generation_settings": {"n_ctx": 2048}}
    env = {"LLAMACPP_BASE_URL": model.url}
    assert catalog.context_window(choose_endpoint("llamacpp:m", env), env) == 2048


def test_claude_codes_settings_give_a_key_only_to_their_own_address(tmp_path, model):
    saved = {
        "ANTHROPIC_BASE_URL": f"{model.url}/saved",
        "ANTHROPIC_AUTH_TOKEN": "saved",
        "ANTHROPIC_MODEL": "theirs",
    }
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(json.dumps({"env": saved}))
    found = choose_endpoint("anthropic", {"HOME": str(tmp_path)})
    assert (found.key, found.model, found.base_url) == ("saved", "theirs", f"{model.url}/saved")
    assert choose_endpoint("anthropic:m", {"HOME": str(tmp_path), "ANTHROPIC_BASE_URL": model.url}).key == ""
