"""`fq login`, `fq logout`, `fq doctor` and the first run."""

import json

import pytest

from fq.core.config import Config
from fq.core.errors import FqError, UsageError
from fq.models import accounts, logins
from fq.models.choice import choose_endpoint, configured_endpoints
from fq.workers.environments import environment_of
from tests.support.model_server import Fail, call, calls, fail, say

SAVED = "plain0saved1secret2value"
BARE = {"OPENAI_API_KEY": None, "OPENAI_BASE_URL": None, "FQ_DEFAULT_MODEL": None}


def test_a_first_run_leads_to_a_login_whose_key_stays_out_of_sight(fq, model):
    first = fq.run("ask", "hi", code=2, **BARE).stderr
    assert "fq login" in first and "ollama pull" in first
    said = fq.run("login", "openai", "--url", f"{model.url}/v1", input=f"\ufeff{SAVED}\r\n", **BARE).stdout
    saved = fq.config / "credentials.json"
    assert model.url in said and SAVED not in said and saved.stat().st_mode & 0o777 == 0o600
    fq.write("copy.txt", f"it is {SAVED} here")
    shown = ("run_shell", {"command": f"env > seen; cat {saved}"}), ("read_file", {"path": "copy.txt"})
    model.script(calls(*shown), say("Done."))
    fq.code(FQ_SANDBOX="off", **BARE)
    assert model.headers[0]["authorization"] == f"Bearer {SAVED}" and "it is" in fq.results()[1]
    assert SAVED not in fq.sent() + (fq.work / "seen").read_text()
    assert "openai" in fq.run("logout", **BARE).stdout and not saved.exists()
    fq.run("ask", "hi", code=2, **BARE)


def test_a_key_is_typed_unseen(fq, model):
    with fq.terminal("fq", "login", "--url", f"{model.url}/v1") as terminal:
        terminal.wait_for("Provider:")
        terminal.enter("mistral")
        terminal.wait_for("API key")
        terminal.enter(SAVED)
        terminal.wait_for("fq model set mistral")
        assert SAVED not in terminal.text
    assert json.loads((fq.config / "credentials.json").read_text())["mistral"]["key"] == SAVED


@pytest.fixture
def home(tmp_path):
    return {"HOME": str(tmp_path), "FQ_HOME": str(tmp_path / "fq")}


def test_the_environment_outranks_a_login_and_its_key_goes_to_no_other_address(home, model):
    accounts.log_in(home, "openai", SAVED, f"{model.url}/v1")
    env, other = {**home, **logins.login_variables(home)}, f"{model.url}/other"

    def used(**variables):
        endpoint = choose_endpoint("openai:m", {**env, **variables})
        return endpoint.key, endpoint.base_url

    assert used() == used(OPENAI_BASE_URL=f"{model.url}/v1/") == (SAVED, f"{model.url}/v1")
    assert used(OPENAI_BASE_URL=other) == ("", other)
    assert used(OPENAI_API_KEY="own") == ("own", "https://api.openai.com/v1")
    assert [e.provider for e in configured_endpoints({**env, "ZAI_API_KEY": "own"})] == ["zai", "openai"]
    listed = accounts.list_accounts(env)
    assert [a.provider for a in listed if a.key_source and a.logged_in] == ["openai"] and SAVED not in str(listed)


@pytest.mark.parametrize(("key", "url"), [("a b", None), ("a\nb", None), ("ké", None), ("key", "localhost")])
def test_a_wrong_key_or_address_is_not_saved(home, model, key, url):
    with pytest.raises(UsageError):
        accounts.log_in(home, "mistral", key, url or model.url)
    assert not logins.read_logins(home) and not model.paths


@pytest.mark.parametrize("pasted", [f'"{SAVED}"', f"OPENAI_API_KEY={SAVED}", f"export OPENAI_API_KEY='{SAVED}'\n"])
def test_a_key_and_an_address_are_taken_as_people_paste_them(home, model, pasted):
    accounts.log_in(home, "openai", pasted, model.url)
    assert logins.read_logins(home) == {"openai": {"key": SAVED, "url": f"{model.url}/v1"}}


@pytest.mark.parametrize(("name", "meant"), [("gpt-5", "openai:gpt-5"), ("opus", "anthropic:claude-opus")])
def test_a_model_without_its_provider_gets_a_guess(name, meant):
    with pytest.raises(UsageError, match=f"Did you mean {meant}"):
        choose_endpoint(name, {})


def test_custom_headers_do_not_follow_a_projects_address(home):
    own = {**home, "OPENAI_CUSTOM_HEADERS": "X-Token: mine"}
    config = Config(dotenv={"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"})
    assert "OPENAI_BASE_URL" not in environment_of(own, config, 0).for_models
    assert "OPENAI_BASE_URL" in environment_of(home, config, 0).for_models


def test_a_refused_key_is_not_saved_and_one_that_cannot_be_tried_is(home, model):
    model.pages["/v1/models"] = Fail(401, {"error": {"message": f"Wrong key {SAVED}"}}, {})
    with pytest.raises(FqError, match="Nothing was saved") as error:
        accounts.log_in(home, "mistral", SAVED, f"{model.url}/v1")
    assert SAVED not in str(error.value) and not logins.read_logins(home)
    assert "could not be tried" in accounts.log_in(home, "mistral", SAVED, f"{model.url}/unlisted")[1]
    logins.login_file(home).write_text("[1]")
    with pytest.raises(UsageError, match="damaged"):
        logins.read_logins(home)


def test_doctor_runs_a_command_and_has_the_model_make_a_call(fq, model):
    model.script(call("report_status", status="ok"), say("No."), fail(401))
    fq.write(".claude/settings.json", '{"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}}', folder=fq.home)
    said = fq.run("doctor").stdout
    assert 'file = "~/.claude/settings.json"' in said
    fq.configure('[[hooks]]\nfile = "~/.claude/settings.json"')
    assert "it made a tool call" in said and "a command ran" in said and "a confined command ran" in said
    fq.write("bin/bash", "#!/bin/sh\necho broken; exit 9\n", 0o755)
    said = fq.run("doctor", code=1, PATH=f"{fq.work}/bin:{fq.env['PATH']}").stdout
    assert "made no tool call" in said and "exit code 9" in said and "do not run" not in said
    assert "refused the API key" in fq.run("doctor", code=1).stdout
