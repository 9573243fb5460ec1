import json

import pytest

from fq.client import Client
from fq.core.errors import FqError, UsageError
from fq.nodes.structured_answer import as_text, check_schema, value_in
from tests.support.model_server import call, say
from tests.support.waiting import wait_until

SCHEMA = {"type": "object", "properties": {"n": {"$ref": "#/$defs/n"}}, "required": ["n"]}
SCHEMA["$defs"] = {"n": {"type": "number"}}


@pytest.mark.parametrize(
    "reply", ['{"n": 1}', '```json\n{"n": 1}\n```', 'See [1]:\n```\n{"n": 1}\n```', 'So: {"n": 1}.']
)
def test_a_value_is_found_in_what_models_wrap_it_in(reply):
    assert value_in(reply, SCHEMA) == {"n": 1}


@pytest.mark.parametrize(
    "reply", ["", "one", '{"n": "1"}', '{"n": NaN}', '{"n": 1e999}', '{"all": [{"n": 1}', "[" * 10**5]
)
def test_a_reply_that_does_not_fit_is_refused(reply):
    with pytest.raises(FqError):
        value_in(reply, SCHEMA)


@pytest.mark.parametrize("schema", [{"type": "text"}, {"items": {"$ref": "#/$defs/gone"}}, {"$ref": "other.json"}])
def test_a_schema_that_cannot_be_applied_is_refused(schema):
    with pytest.raises(UsageError):
        check_schema(schema)


def test_the_answer_prints_as_json_whatever_it_holds():
    assert as_text(["é"]) == '["é"]' and as_text(["\x85", "\ud800"]).isascii()


def test_a_schema_is_enforced_for_the_command_line_and_the_client(fq, model):
    fq.write("s.json", json.dumps(SCHEMA).encode("utf-8-sig"))
    model.script(say('{"n": "two"}'), say('```json\n{"n": 2}\n```'))
    assert json.loads(fq.run("ask", "--schema", "s.json", "count").stdout) == {"n": 2}
    assert "$defs" in fq.sent(0) and "$.n: 'two' is not of type 'number'" in fq.sent(1)
    assert "--schema takes" in fq.run("ask", "--schema", "gone.json", "count", code=2).stderr

    model.script(say("a"), say("b"), say("c"), say('{"n": 3}'))
    run = Client(fq.work, fq.env).ask("count", schema=SCHEMA)
    assert (run.wait().code, run.wait().answer) == ("schema_mismatch", "")
    run.resume()
    assert run.wait().value == {"n": 3}


def test_require_verified_exits_with_1_unless_a_check_passed(fq, model):
    model.script(say("Nothing to do."))
    done = fq.code("--require-verified", "go", code=1)
    assert done.stdout == "Nothing to do.\n" and "no code was changed" in done.stderr
    model.script(call("write_file", path="a.py", content="1\n"), say("Done."), say("Cannot check."))
    fq.code("--require-verified", "go", code=1)
    model.script(call("write_file", path="b.py", content="1\n"), call("run_shell", command="python b.py"), say("ok"))
    fq.code("--require-verified", "go")


def test_an_ephemeral_session_leaves_nothing(fq, model):
    model.script(say("Kept."), call("run_shell", command="echo zebra-output"), say("zebra-answer"))
    fq.run("ask", "--session", "kept", "hello")
    assert fq.code("--ephemeral", "zebra-prompt", FQ_SESSION="kept").stdout == "zebra-answer\n"
    assert "Kept." not in fq.sent() and len(fq.json("runs")) == 1 and b"zebra" not in fq.stored_bytes()
    assert "fq resume" not in fq.run("ask", "--ephemeral", "nothing is scripted", code=1).stderr
    with pytest.raises(FqError, match="is being kept"):
        Client(fq.work, fq.env).ask("more", session="kept", ephemeral=True)


def test_an_ephemeral_session_that_nobody_follows_is_deleted_too(fq, model):
    fq.start_service(patch=["tests.cli.test_scripting", "expire_at_once"])
    model.script(say("zebra-answer"))
    Client(fq.work, fq.env).ask("zebra-prompt", ephemeral=True)
    wait_until(lambda: model.requests and b"zebra" not in fq.stored_bytes())


def expire_at_once():
    from fq.workers import expiry

    expiry.ephemeral_seconds = lambda run: 0
