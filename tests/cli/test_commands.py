import json

import pytest

from tests.support.model_server import call, say
from tests.support.user import KEY
from tests.support.waiting import wait_until


def test_settings_show_their_source_and_keep_the_files_comments(fq):
    fq.configure('# my notes\ntheme = "warm"  # cosy\n\n[[mcp_servers]]\nname = "x"\ncommand = "x"\n')
    fq.run("setting", "set", "max_steps", "7")
    fq.run("setting", "set", "theme", "light")
    fq.run("mode", "set", "code")
    assert "FQ_DEFAULT_MODEL still overrides" in fq.run("model", "set", "openai:other").stderr
    text = (fq.config / "config.toml").read_text()
    assert "# my notes" in text and '"light"  # cosy' in text
    shown = {s["name"]: (s["value"], s["source"]) for s in fq.json("setting", "show", FQ_VERIFY="false")}
    assert shown["max_steps"] == (7, str(fq.config / "config.toml")) and shown["default_mode"][0] == "code"
    assert (shown["verify"], shown["sandbox"]) == ((False, "FQ_VERIFY"), ("on", "default"))
    for bad in (
        ["max_steps", "0"],
        ["nope", "1"],
        ["default_mode", "nope"],
        ["default_model", "gpt"],
        ["deny", "a(b"],
    ):
        fq.run("setting", "set", *bad, code=2)
    assert (fq.config / "config.toml").read_text() == text


def test_models_are_listed_live(fq, model):
    model.models.append("fresh")
    assert fq.run("model", "show").stdout == "* openai:scripted\n  openai:fresh\n"


def test_doctor_names_the_credential_and_never_shows_it(fq, model):
    model.script(say("ok"))
    fq.write("bin/fq", "#!/bin/sh\n", 0o755)
    said = fq.run("doctor", PATH=f"{fq.work}/bin:{fq.env['PATH']}").stdout
    assert "OPENAI_API_KEY" in said and KEY not in said and "fq-agent" in said
    assert "needs a key" in fq.run("doctor", code=1, FQ_DEFAULT_MODEL="mistral:x").stdout


@pytest.mark.both_stores
def test_a_session_can_be_renamed_exported_and_really_deleted(fq, model):
    model.script(call("run_shell", command="echo private-output"), say("private-answer"), say("ok"))
    fq.code("--session", "s", "private-prompt")
    fq.run("ask", "--session", "t", "other")
    assert [s["title"] for s in fq.json("session", "show")] == ["other", "private-prompt"]
    fq.run("session", "rename", "s", "private", "title")
    exported = fq.run("session", "export", "s").stdout
    assert all(f"private{part}" in exported for part in (" title", "-prompt", "-output", "-answer"))
    assert len(json.loads(fq.run("session", "export", "s", "--format", "json").stdout)["messages"]) == 4
    assert "--yes" in fq.run("session", "delete", "s", code=2).stderr
    fq.run("session", "delete", "s", input="n\n", code=1)
    fq.run("session", "delete", "s", input="y\n")
    assert [run["prompt"] for run in fq.json("runs")] == ["other"]
    wait_until(lambda: b"private" not in fq.stored_bytes())


def test_cost_is_counted_by_turn_and_session(fq, model):
    model.respond_with(lambda body: say("ok"))
    for _ in range(2):
        fq.run("ask", "--session", "s", "hi", FQ_INPUT_PRICE=1000, FQ_OUTPUT_PRICE=2000)
    runs = fq.json("runs")
    assert all(
        run["cost"] == pytest.approx(run["usage"]["input_tokens"] / 1000 + run["usage"]["output_tokens"] / 500)
        for run in runs
    )
    assert f"${sum(run['cost'] for run in runs):.2f}" in fq.run("session", "cost", "s").stdout.splitlines()[-1]


def test_a_project_counts_only_while_it_is_trusted(fq, model):
    model.respond_with(lambda body: say("ok"))
    fq.write(".fq/modes/own.md", "---\ndescription: Mine\ntools: [read_file]\n---\nSpeak in verse.")
    fq.write(".fq/config.toml", 'default_mode = "own"\napproval_policy = "auto"\n')
    assert "fq trust" in fq.run("ask", "hi").stderr and "verse" not in fq.sent()
    fq.configure('approval_policy = "ask"')
    fq.run("trust")
    assert "cannot loosen" in fq.run("ask", "hi").stderr and "verse" in fq.sent()
    fq.write(".env", "FQ_MAX_STEPS=1\n")
    assert "fq trust" in fq.run("ask", "hi").stderr and "verse" not in fq.sent()


def test_a_key_never_follows_a_projects_address(fq, model):
    model.respond_with(lambda body: say("ok"))
    fq.write(".env", f"OPENAI_BASE_URL={model.url}/project/v1\n")
    fq.run("trust")
    fq.run("ask", "hi")
    assert "project" not in model.paths[-1]
    fq.run("ask", "hi", OPENAI_BASE_URL=None, OPENAI_API_KEY=None)
    assert "project" in model.paths[-1] and KEY not in str(model.headers[-1])
