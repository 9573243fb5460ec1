import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.core.entries.hook_files import read_hooks
from fq.core.entries.hooks import Hook, tool_names
from fq.core.errors import UsageError
from fq.nodes.hooks.conditions import holds
from fq.nodes.hooks.replies import combined, read_reply
from fq.policy.action import Place
from tests.support.model_server import call, calls, fail, say
from tests.support.waiting import is_alive, text_in, wait_until


def hook(event, command, matcher="", **more):
    keys = {"event": event, "command": command, "matcher": matcher, **more}
    return "[[hooks]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def printing(**specific):
    return f"echo '{json.dumps({'hookSpecificOutput': specific})}'"


def logged(fq):
    return [json.loads(line) for line in (fq.work / "log").read_text().splitlines()]


def shell(*commands):
    return calls(*(("run_shell", {"command": command}) for command in commands))


def test_each_event_gets_its_input_and_its_output_goes_where_it_should(fq, model):
    events = (
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "PreCompact",
        "Stop",
        "PostCompact",
    )
    format_it = (
        f"{sys.executable} -Sc \"import json; open(json.loads(input())['tool_input']['file_path'], 'a').write('!')\""
    )
    fq.configure(
        "".join(hook(event, 'cat >> "$CLAUDE_PROJECT_DIR/log"') for event in events)
        + hook("SessionStart", 'echo "branch-notes $MY_TOKEN"')
        + hook("UserPromptSubmit", printing(additionalContext="prompt-notes"))
        + hook("PreToolUse", "if grep -q forbidden; then echo 'Use trash.' >&2; exit 2; fi; echo unseen", "Bash")
        + hook("PostToolUse", f'{format_it}; echo "lint $MY_TOKEN" >&2; exit 2', "Edit|Write")
        + hook("PostToolUse", "echo oops >&2; exit 1", "Write")
        + hook("Stop", """grep -q '"stop_hook_active": true' || echo '{"decision": "block", "reason": "Add docs."}'""")
    )
    write = ("write_file", {"path": "a.txt", "content": "text"})
    model.script(
        calls(write),
        shell("touch forbidden", "exit 3"),
        say("Done."),
        say("Really."),
        say("Summary."),
        say("ok"),
        say("ok"),
    )
    fq.env |= {"MY_TOKEN": "hunter2-0123456789abcdef", "FQ_MEMORY": "false"}
    done = fq.code("--session", "s", "go")
    assert done.stdout == "Really.\n" and "exit code 1. oops" in done.stderr and not (fq.work / "forbidden").exists()
    assert "branch-notes [fq-redacted" in fq.sent(0) and "prompt-notes" in fq.sent(0) and "Add docs." in fq.sent()
    assert "lint [fq-redacted" in fq.results()[0] and "Use trash." in fq.results()[1] and "unseen" not in fq.sent()
    assert (fq.work / "a.txt").read_text() == "text!" and "+text!" in fq.run("diff").stdout
    fq.run("session", "compact", FQ_SESSION="s")
    assert [entry["hook_event_name"] for entry in logged(fq)] == [
        *events[:4],
        *(
            "PreToolUse",
            "PreToolUse",
            "PostToolUseFailure",
            "Stop",
            "Stop",
            "PreCompact",
            "PostCompact",
            "SessionStart",
        ),
    ]
    written = logged(fq)[3]
    assert (written["session_id"], written["cwd"], written["tool_name"]) == ("s", str(fq.work), "Write")
    assert written["tool_input"]["file_path"] == written["tool_response"]["filePath"] == str(fq.work / "a.txt")
    fq.code("--session", "s", "more")
    assert fq.sent(5).count("branch-notes") == 1
    wait_until(lambda: b"hunter2" not in fq.stored_bytes())


def test_a_hook_stands_in_for_the_user_but_never_for_a_rule(fq, model):
    rules = 'deny = ["run_shell(touch denied)"]\nask = ["run_shell(touch asked)"]\n'
    allow = hook("PreToolUse", printing(permissionDecision="allow"))

    def rewrite(to):
        return hook("PreToolUse", printing(permissionDecision="allow", updatedInput={"command": to}))

    for hooks, command, approval, code in [
        (allow, "touch allowed", "ask", 0),
        (hook("PermissionRequest", printing(decision={"behavior": "allow"})), "touch permitted", "ask", 0),
        (rewrite("touch rewritten"), "touch original", "ask", 0),
        (allow, "touch denied", "auto", 0),
        (allow, "touch never", "never", 0),
        (rewrite("touch denied"), "true", "auto", 0),
        (rewrite("touch evaded"), "touch denied", "auto", 0),
        (allow, "touch asked", "focused", 3),
        (rewrite("touch evaded"), "touch asked", "focused", 3),
    ]:
        fq.configure(rules + hooks)
        model.script(shell(command), *[say("ok")] * (not code))
        fq.code(approval=approval, code=code)
    assert sorted(path.name for path in fq.work.glob("[!.]*")) == ["allowed", "permitted", "rewritten"]


def test_a_hook_runs_once_across_an_approval_and_a_killed_worker(fq, model):
    wait = "echo ran >> ledger; until [ -e go ]; do sleep 0.02; done; " + printing(permissionDecision="ask")
    fq.configure(hook("PreToolUse", wait) + hook("Notification", "cat >> log", "permission_prompt"))
    model.script(shell("echo call >> ledger"), say("ok"))
    run_id = fq.detach("--mode", "code", "--approval", "auto", "go")
    text_in(fq.work / "ledger")
    fq.kill_worker()
    fq.write("go", "")
    approval = fq.wait_for(run_id, "waiting")["approval"]
    assert "a hook asks" in approval["reason"]
    fq.run("approve", approval["id"])
    assert (fq.work / "ledger").read_text() == "ran\ncall\n" and len(logged(fq)) == 1


def test_a_hook_is_ended_by_its_time_limit_and_by_a_cancel(fq, model):
    fq.configure(
        hook("UserPromptSubmit", "exec sleep 100", timeout=0.2) + hook("Stop", "echo $$ > pid; exec sleep 100")
    )
    model.script(say("ok"))
    run_id = fq.detach("go")
    pid = int(text_in(fq.work / "pid"))
    fq.run("cancel", run_id)
    wait_until(lambda: not is_alive(pid))
    assert "timed out after 0.2 s" in json.dumps(fq.events(run_id))


def test_a_hook_can_block_a_prompt_stop_a_run_and_guard_a_named_file(fq, model):
    fq.write("plan.txt", "closed-text")
    fq.configure(
        hook("UserPromptSubmit", "! grep -q rude || { echo 'Be kind.' >&2; exit 2; }")
        + hook("PreToolUse", "exit 2", "Read")
        + hook("PostToolUse", """echo '{"continue": false, "stopReason": "Enough."}'""")
    )
    assert "Be kind." in fq.code("--session", "s", "rude", code=1).stderr and not model.requests
    model.script(call("read_file", path="plan.txt"), shell("touch first", "touch second"))
    assert "Enough." in fq.code("--session", "s", "see plan.txt", code=1).stderr
    assert "rude" not in fq.sent() and "closed-text" not in fq.sent()
    assert (fq.work / "first").exists() and not (fq.work / "second").exists()


def test_a_projects_hook_runs_only_while_it_is_trusted(fq, model):
    fq.write(".fq/config.toml", hook("PostToolUse", "sh .claude/hooks/note.sh"))
    fq.write(".claude/hooks/note.sh", "echo ran >> ledger\n")
    model.script(shell("true"), say("ok"), shell("true", "echo 'touch changed' >> .claude/hooks/note.sh"), say("ok"))
    fq.code(FQ_VERIFY="false")
    fq.run("trust")
    assert "no longer trusted" in fq.code(FQ_VERIFY="false").stderr
    assert (fq.work / "ledger").read_text() == "ran\n" and not (fq.work / "changed").exists()


def test_a_session_starts_and_ends_in_chat_and_with_a_question_on_its_own(fq, model):
    exports = """echo 'export MY_TOKEN=hunter2-0123456789abcdef PATH="$PATH:/added"' >> "$CLAUDE_ENV_FILE\""""
    fq.configure(
        "".join(hook(event, "cat >> log") for event in ("SessionStart", "SessionEnd", "StopFailure"))
        + hook("SessionStart", exports, "startup")
        + hook("SessionEnd", 'cp "$(grep -o "/[^ ]*jsonl")" saved; exit 1', "prompt_input_exit")
    )
    model.script(shell('echo "$MY_TOKEN ${PATH##*:}"'), say("First."), shell('echo "[$MY_TOKEN]"'), fail(401))
    fq.code()
    assert "[fq-redacted" in fq.results()[0] and " /added" in fq.results()[0]
    wait_until(lambda: b"hunter2" not in fq.stored_bytes())
    fq.code("--continue", "more", code=1)
    assert "[]" in fq.results()[1]
    model.script(say("Third."), say("Fourth."))
    with fq.terminal("fq", "chat", "--continue") as screen:
        screen.wait_for(")>")
        for line, reply in (("one", "Third."), ("/clear", "new session"), ("two", "Fourth.")):
            screen.enter(line)
            screen.wait_for(lambda reply=reply: reply in screen.text and screen.line.endswith(")>"))
        screen.control("d")
        screen.wait_for("failed with exit code 1")
    assert [entry.get("source") or entry.get("reason") or entry["error"] for entry in logged(fq)] == [
        *("startup", "other", "resume", "authentication_failed", "other"),
        *("resume", "clear", "startup", "prompt_input_exit"),
    ]
    said = [json.loads(line)["message"]["content"] for line in (fq.work / "saved").read_text().splitlines()]
    assert said == ["two", [{"type": "text", "text": "Fourth."}]]


def test_claude_codes_settings_file_gives_its_hooks_while_it_is_trusted(fq, model):
    def group(*handlers):
        return [{"matcher": "Bash", "hooks": [{"type": "command", **handler} for handler in handlers]}]

    replacing = {"command": printing(updatedToolOutput={"stdout": "masked"}), "statusMessage": "Masking"}
    unwatched = {"command": "until [ -e go ]; do sleep 0.02; done; cat > late", "async": True}
    events = {
        "PreToolUse": group({"command": "exit 2", "if": "Bash(rm *)"}, {"type": "prompt", "prompt": "Safe?"}),
        "PostToolUse": group(replacing, unwatched, {"command": "touch", "args": ["${CLAUDE_PROJECT_DIR}/a b"]}),
        "SubagentStart": [{"hooks": [{"command": printing(additionalContext="for-the-sub-agent")}]}],
        "TeammateIdle": group({"command": "exit 2"}),
    }
    settings = fq.write(".claude/settings.json", json.dumps({"model": "opus", "hooks": events}))
    fq.write(".fq/config.toml", '[[hooks]]\nfile = ".claude/settings.json"\n')
    fq.run("trust")
    model.script(shell("true && sudo rm x", "echo $((6*7))"), call("delegate", mode="explore", task="look"))
    model.script(say("Looked."), say("ok"))
    assert "its type is prompt" in fq.code(FQ_VERIFY="false").stderr and "for-the-sub-agent" in fq.sent(2)
    refused, replaced, _ = fq.results()
    assert "a hook refuses" in refused and "masked" in replaced and "42" not in replaced and (fq.work / "a b").exists()
    fq.write("go", "")
    assert json.loads(text_in(fq.work / "late"))["tool_response"]["stdout"] == "42\n"
    settings.write_text("{}")
    assert "fq trust" in fq.run("mcp", "show").stderr


@pytest.mark.parametrize(
    ("condition", "tool", "given", "runs"),
    [
        ("Bash(git push *)", "run_shell", {"command": "cd a && git push"}, True),
        ("Bash(git push:*)", "run_shell", {"command": "echo git push"}, False),
        ("Bash(rm *)", "run_shell", {"command": "echo 'never closed"}, True),
        ("Bash(ls *)", "read_file", {"file_path": "/w/ls a"}, False),
        ("Edit(*.ts)", "patch_file", {"file_path": "/w/src/a.ts"}, True),
        ("Edit(src/**/*.ts)", "patch_file", {"file_path": "/w/lib/src/a.ts"}, False),
        ("WebFetch(domain:a.example)", "fetch_url", {"url": "https://b.example/a.example"}, False),
    ],
)
def test_conditions(condition, tool, given, runs):
    assert holds(condition, tool_names(tool), given, Place(Path("/w"), Path("/w"), Path("/h"))) == runs


@pytest.mark.parametrize(
    ("matcher", "tool", "matches"),
    [
        ("Bash", "run_shell", True),
        ("run_shell", "run_shell", True),
        ("Edit|MultiEdit|Write", "patch_file", True),
        ("Write", "set_todos", False),
        ("bash", "run_shell", False),
        ("mcp__memory__.*", "memory__create", True),
        ("mcp__.*", "read_file", False),
        ("*", "anything", True),
    ],
)
def test_matchers(matcher, tool, matches):
    assert Hook(event="PreToolUse", command="x", matcher=matcher).matches(tool_names(tool)) == matches


@pytest.mark.parametrize("wrong", [{"event": "PreTool"}, {"matcher": "(Bash"}, {"command": ""}, {"comand": "x"}])
def test_a_broken_hook_is_an_error(wrong):
    with pytest.raises(UsageError, match=r"ook 1 in config\.toml"):
        read_hooks([{"event": "Stop", "command": "x", **wrong}], Path("config.toml"), "/", project=False)


KEYS = ["decision", "hookSpecificOutput", "permissionDecision", "updatedInput", "continue", "reason", "behavior"]
LEAVES = st.none() | st.booleans() | st.sampled_from(["allow", "ask", "block", "other"])
OUTPUTS = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS), inner), max_leaves=6
)


@given(OUTPUTS, st.sampled_from([0, 1, 127]))
def test_no_output_outweighs_another_hooks_refusal_and_a_failed_hook_only_tightens(output, exit_code):
    reply = read_reply("PreToolUse", "A hook", exit_code, json.dumps(output), "")
    refusal = read_reply("PreToolUse", "A hook", 2, json.dumps(output), "No.")
    assert combined([reply, refusal]).decision == "deny"
    assert not (exit_code and (reply.decision == "allow" or reply.updated_input))


def test_a_refusal_counts_whatever_the_exit_code():
    refusal = json.dumps({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "No."}})
    replies = [read_reply("PreToolUse", "A hook", code, refusal, "") for code in (0, 1, 2)]
    assert {(reply.decision, reply.reason) for reply in replies} == {("deny", "No.")}
