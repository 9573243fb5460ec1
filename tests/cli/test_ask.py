import json
import os
import signal
import stat
import subprocess
import threading

import pytest

from tests.support.model_server import call, calls, fail, say
from tests.support.redis_server import free_port
from tests.support.user import FQ, KEY
from tests.support.waiting import is_alive, text_in, wait_until


@pytest.mark.both_stores
def test_a_question_costs_one_small_request_and_prints_the_answer_alone(fq, model):
    model.script(say("Forty-two.", chunks=3, thinking="Hmm."))
    done = fq.run("ask", "what", "is", "it?")
    assert (done.stdout, done.stderr) == ("Forty-two.\n", "")
    assert len(model.requests) == 1
    assert len(fq.sent()) < 8000
    assert model.requests[0]["messages"][-1]["content"].endswith("what is it?")
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"
    run = fq.last_run()
    assert (run["status"], run["mode"], run["prompt"], run["approval"]) == (
        "done",
        "auto",
        "what is it?",
        None,
    )


def test_anthropic_is_spoken_with_cache_markers(fq, model):
    fq.write("a.txt", "alpha\n")
    model.script(call("read_file", path="a.txt"), say("It says alpha."))
    done = fq.run(
        "ask",
        "--model",
        "anthropic:scripted",
        "read",
        ANTHROPIC_BASE_URL=model.url,
        ANTHROPIC_AUTH_TOKEN="tok-12345678",
    )
    assert done.stdout == "It says alpha.\n"
    assert model.paths[-1] == "POST /v1/messages"
    assert "alpha" in fq.sent() and "cache_control" in fq.sent()


def test_with_no_model_named_a_local_server_is_found(fq, model):
    model.script(say("local"))
    nothing = {"FQ_DEFAULT_MODEL": None, "OPENAI_API_KEY": None, "OPENAI_BASE_URL": None}
    assert "No model is set up" in fq.run("ask", "hi", code=2, **nothing).stderr
    assert fq.run("ask", "hi", OLLAMA_BASE_URL=f"{model.url}/v1", **nothing).stdout == "local\n"


@pytest.mark.both_stores
def test_json_events_are_numbered_and_replay_the_same(fq, model):
    model.script(call("list_files"), say("Empty."))
    events = [json.loads(line) for line in fq.run("ask", "--json", "look").stdout.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert events[-1]["type"] == "done"
    assert fq.events(events[0]["run"]) == events
    assert fq.run("attach", events[0]["run"]).stdout == "Empty.\n"


def test_sessions_go_on_only_when_asked_and_keep_their_prefix(fq, model):
    model.respond_with(lambda body: say("ok"))
    fq.env["FQ_MEMORY"] = "false"
    fq.run("ask", "first-words")
    fq.run("ask", "--continue", "second")
    before, after = model.requests
    assert after["messages"][: len(before["messages"])] == before["messages"]
    assert after["tools"] == before["tools"]
    fq.run("ask", "third")
    assert "first-words" not in fq.sent()


def test_the_context_has_git_and_the_projects_instructions(fq, model):
    fq.git("init", "-b", "topic")
    fq.write("AGENTS.md", "Answer like a pirate.")
    model.script(say("Arr."))
    fq.run("ask", "hi")
    assert all(part in fq.sent() for part in ("like a pirate", "topic", "?? AGENTS.md", str(fq.work)))


def test_auto_edits_by_itself(fq, model):
    model.script(
        call("write_file", path="a.txt", content="x"),
        say("Made."),
    )
    assert fq.run("ask", "--approval", "auto", "make a.txt").stdout == "Made.\n"
    assert (fq.work / "a.txt").read_text() == "x"
    assert [run["mode"] for run in fq.json("runs")] == ["auto"]


def test_a_mode_keeps_to_its_tools_under_any_policy(fq, model):
    model.script(calls(("write_file", {"path": "a", "content": ""}), ("run_shell", {"command": "touch b"})), say("No."))
    fq.run("ask", "--mode", "reader", "--approval", "auto", "go")
    assert not list(fq.work.iterdir())
    assert all("has no tool" in result for result in fq.results())


def test_max_steps_ends_with_a_summary(fq, model):
    model.script(call("list_files"), call("list_files", glob="*.py"), say("So far: nothing."))
    done = fq.run("ask", "go", FQ_MAX_STEPS=2)
    assert done.stdout == "So far: nothing.\n" and "max_steps" in done.stderr
    assert model.requests[-1]["tool_choice"] == "none"


def test_a_cut_off_or_invalid_call_never_runs(fq, model):
    model.script(
        calls(("run_shell", '{"command": "touch cut'), cut_off=True),
        calls(("run_shell", '{"command": "touch open')),
        say("Sorry."),
    )
    fq.code()
    assert not list(fq.work.iterdir())
    assert len(fq.results()) == 2


def test_words_that_look_like_options_belong_to_the_prompt(fq, model):
    model.script(say("ok"))
    fq.run("ask", "what", "does", "ls", "-lh", "--color", "do")
    assert fq.last_run()["prompt"] == "what does ls -lh --color do"
    assert "--approval" in fq.run("ask", "go", "--aproval", "never", code=2).stderr


def test_an_idle_pipe_is_announced_and_a_slow_producer_is_heard(fq, model):
    model.script(say("ok"))
    client = fq.start("ask", "read this", stdin=subprocess.PIPE)
    assert "Waiting for the piped input" in client.stderr.readline()
    assert client.communicate("late words")[0] == "ok\n"
    assert "late words" in fq.sent()


def test_a_pipe_gets_no_escape_codes_and_may_close_early(fq, model):
    model.respond_with(lambda body: say("\x1b]0;title\x07**bold**\n" + "line\n" * 50_000, chunks=50))
    whole = fq.run("ask", "go").stdout
    assert "\x1b" not in whole and "**bold**" in whole and whole.count("line\n") == 50_000
    cut = subprocess.run(f"{FQ} ask go </dev/null | head -1", shell=True, env=fq.env, cwd=fq.work, capture_output=True)
    assert cut.stdout.count(b"\n") == 1 and cut.stderr == b""


def test_ctrl_c_during_a_tool_cancels_it_and_the_history_stays_valid(fq, model):
    model.script(call("run_shell", command="sleep 100 & echo $! > pid; wait"), say("Fresh."))
    client = fq.start("ask", "--mode", "code", "--approval", "auto", "go")
    sleeper = int(text_in(fq.work / "pid"))
    client.send_signal(signal.SIGINT)
    assert client.wait() == 130
    wait_until(lambda: not is_alive(sleeper))
    cancelled = fq.last_run()
    assert fq.run("ask", "--continue", "again").stdout == "Fresh.\n"
    assert "cancelled" in fq.run("resume", cancelled["id"], code=2).stderr
    fq.run("attach", cancelled["id"], code=130)


def test_ctrl_c_in_attach_only_detaches(fq, model):
    model.script(say("slow answer", chunks=2, hold=(hold := threading.Event())))
    run_id = fq.detach("go")
    client = fq.start("attach", run_id, "--json")
    client.stdout.readline()
    client.send_signal(signal.SIGINT)
    client.wait()
    hold.set()
    assert fq.run("attach", run_id).stdout == "slow answer\n"


@pytest.mark.both_stores
def test_no_key_or_variable_is_stored_and_state_is_private(fq, model):
    fq.cold = True
    model.script(call("run_shell", command="env | grep -c API_KEY; touch made"), say("ok"))
    fq.code(MY_VARIABLE="only-in-the-environment")
    assert fq.results()[0].startswith("<tool_output>\n0\n")
    wait_until(lambda: not list((fq.state / "environments").iterdir()))
    assert KEY.encode() not in (stored := fq.stored_bytes()) and b"only-in-the-environment" not in stored
    assert all(not stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [fq.state, *fq.state.iterdir()])
    os.umask(umask := os.umask(0))
    assert stat.S_IMODE((fq.work / "made").stat().st_mode) == 0o666 & ~umask


@pytest.mark.parametrize(
    ("args", "options", "said"),
    [
        (["ask", "--mode", "nope", "hi"], {}, "There is no mode 'nope'"),
        (["ask", "--model", "nope:x", "hi"], {}, "Unknown provider"),
        (["ask", "hi"], {"FQ_MAX_STEPS": "many"}, "max_steps"),
        (["ask", "hi"], {"FQ_MAX_STEP": "3"}, "Did you mean max_steps?"),
        (["ask", "hi"], {"input": b"\x00\x01\x02"}, "binary"),
        (["ask", "hi"], {"input": "x" * (21 << 20)}, "20 MB"),
        (["ask"], {}, "nothing to ask"),
        (["ask", "--session", "../x", "hi"], {}, "session id"),
        (["ask", "--image", "none.png", "hi"], {}, "none.png"),
        (["attach", "nope"], {}, "There is no run"),
        (["approve", "nope-1"], {}, "There is no approval"),
        (["rnus"], {}, "fq runs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_stores_nothing(fq, args, options, said):
    assert said in fq.run(*args, code=2, **options).stderr
    assert fq.json("runs") == []


def test_broken_toml_names_its_file_and_line(fq):
    fq.configure("max_steps = 3\ntheme = dark\n")
    said = fq.run("ask", "hi", code=2).stderr
    assert "config.toml" in said and "line 2" in said


def test_a_wrong_key_fails_the_run_and_resume_brings_the_right_one(fq, model):
    model.script(call("run_shell", command="echo once >> ledger"), fail(401, "Incorrect API key"), say("Done."))
    assert "OPENAI_API_KEY" in fq.code(code=1).stderr
    assert fq.run("resume", OPENAI_API_KEY="sk-right-0123456789").stdout == "Done.\n"
    assert model.headers[-1]["authorization"] == "Bearer sk-right-0123456789"
    assert (fq.work / "ledger").read_text() == "once\n"


def test_an_unreachable_server_is_named(fq):
    address = f"127.0.0.1:{free_port()}"
    assert address in fq.run("ask", "hi", code=1, OPENAI_BASE_URL=f"http://{address}/v1", FQ_MODEL_RETRIES=0).stderr


def test_a_deleted_directory_is_named(fq, model):
    fq.run("status")
    gone = subprocess.run(
        f"mkdir d; cd d; rmdir ../d; {FQ} ask hi </dev/null",
        shell=True,
        env=fq.env,
        cwd=fq.work,
        capture_output=True,
        text=True,
    )
    assert gone.returncode == 2 and "no longer exists" in gone.stderr


def test_the_client_imports_no_heavy_library(fq, model):
    model.script(say("ok"))
    imported = (
        fq.run("ask", "hi", PYTHONPROFILEIMPORTTIME=1).stderr + fq.run("--help", PYTHONPROFILEIMPORTTIME=1).stderr
    )
    assert " click" in imported and "fq.cli.commands" not in imported
    assert fq.run("help", "ps").stdout.startswith("Usage: fq ps")
    assert not [name for name in ("langgraph", "huey", "redis", "pydantic", "rich", "duckdb") if f" {name}" in imported]


def test_an_attached_secret_file_loses_its_passwords(fq, model):
    fq.write(".env", "DB_HOST=db.local\nDB_PASSWORD=Xy7plainpw99\n")
    model.script(say("Fine."))
    fq.run("ask", "see @.env")
    assert "db.local" in fq.sent() and "Xy7plainpw99" not in fq.sent()
