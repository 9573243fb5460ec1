"""What a request holds, and that each one extends the last."""

import json
import os
import re
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.core.messages import ToolCall
from fq.graphs.mode_files import built_in_modes
from fq.tools import registry
from fq.tools.data.sql_files import with_table_names
from tests.support.model_server import call, calls, say

MCP_SERVER = Path(__file__).parents[1] / "support/mcp_server.py"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


def through(name, **arguments):
    return call("call_tool", name=name, arguments=arguments)


def as_cached(body):
    """The bytes that a provider's cache is keyed on. Its marker moves, and is not part of the key."""

    def plain(message):
        blocks = message.get("content") or []
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        return {**message, "content": [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]}

    return "".join(map(json.dumps, [body["tools"], body.get("system"), *map(plain, body["messages"])]))


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_each_request_extends_the_last(fq, model, provider):
    fq.configure(f'[[mcp_servers]]\nname = "t"\ncommand = "{sys.executable}"\nargs = ["{MCP_SERVER}", "stdio"]\n')
    fq.write("skills/notes/SKILL.md", "---\ndescription: Notes.\n---\nWrite in verse.", folder=fq.config)
    fq.write("sub/a.csv", "n\n1\n")
    fq.env |= {"FQ_SESSION": "s", "FQ_DEFAULT_MODEL": f"{provider}:m", "ANTHROPIC_BASE_URL": model.url}
    model.script(
        call("tool_search", query="append notes"),
        through("skill_notes"),
        through("t__notes_append", path="ledger", text="x"),
        call("run_shell", command="true", background=True),
        through("read_command", id="bg1"),
    )
    model.respond_with(lambda body: say("ok"))
    fq.run("ask", "--approval", "auto", "go")
    fq.run("ask", "--approval", "never", "look", input=PNG)
    fq.kill_service()
    fq.run("ask", "and a.csv?", cwd=fq.work / "sub", FQ_MEMORY="false")
    sent = list(map(as_cached, model.requests))
    assert len(sent) == 8 and [after[: len(before)] for before, after in pairwise(sent)] == sent[:-1]
    assert "Write in verse." in sent[2] and (fq.work / "ledger").read_text() == "x\n"
    assert re.findall(r"Approval policy: (\w+)", sent[-1]) == ["auto", "never", "ask"]


def test_a_call_through_call_tool_is_judged_under_its_own_name(fq, model):
    fq.configure('deny = ["run_shell(touch denied)"]')
    wrapped = [
        {"name": "run_shell", "arguments": {"command": "touch denied"}},
        {"name": "call_tool", "arguments": {"name": "run_shell", "arguments": {"command": "touch nested"}}},
        {"name": "run_shell", "arguments": '{"command": "touch asked"}'},
    ]
    model.script(calls(*(("call_tool", args) for args in wrapped)), say("ok"))
    fq.run("ask", "go", code=3)
    approval = fq.last_run()["approval"]
    assert (approval["tool"], approval["args"]) == ("run_shell", {"command": "touch asked"}) and not os.listdir(fq.work)
    fq.run("approve", approval["id"])
    assert os.listdir(fq.work) == ["asked"] and "Denied by policy" in fq.results()[0]
    model.script(through("write_file", path="a", content=""), say("ok"))
    fq.run("ask", "--mode", "reader", "--approval", "auto", "go")
    assert "has no tool" in fq.results()[0]


JSON = st.recursive(st.none() | st.integers() | st.text(max_size=5), lambda inner: st.lists(inner, max_size=2))


@given(st.dictionaries(st.sampled_from(["name", "arguments", "other"]), JSON | st.sampled_from(["call_tool", "{}"])))
def test_no_call_tool_is_left_to_run(args):
    inner = registry.unwrap(ToolCall("c", "call_tool", args))
    assert inner.id == "c" and (inner.fault or (inner.name != "call_tool" and isinstance(inner.args, dict)))


@pytest.mark.parametrize("mode", built_in_modes().values(), ids=lambda mode: mode.name)
def test_a_prompt_names_only_tools_that_its_requests_offer(mode):
    offered = {name: tool for name, tool in registry.tools_of(mode).items() if not tool.deferred}
    told = " ".join([mode.prompt, *(str(tool.spec) for tool in offered.values())])
    assert set(re.findall(r"\w+_\w+", told)) & registry.built_in().keys() <= offered.keys()


def test_the_first_request_is_small_and_has_a_map_of_the_project(fq, model):
    for name in ("src/app.py", "built/out.o", ".env", *(f"many/file-{n}.txt" for n in range(400))):
        fq.write(name, "")
    fq.write(".gitignore", "built/")
    model.respond_with(lambda body: say("ok"))
    for mode in ("code", "data", "auto"):
        fq.run("ask", "--mode", mode, "--approval", "focused", "--session", mode, "hello")
        assert len(json.dumps(model.requests[-1], separators=(",", ":"))) <= 8000
    *_, background, words = model.requests[-1]["messages"]
    assert words["content"] == "hello" and "Files: many/, src/app.py\n" in background["content"]
    assert "no network" in background["content"]
    fq.run("ask", "--session", "auto", "again")
    assert fq.sent().count("src/app.py") == 1


def test_a_named_file_comes_along_only_if_reading_it_would_pass_unasked(fq, model):
    fq.configure('ask = ["read_file(asked.txt)"]\ndeny = ["read_file(denied.*)"]')
    for name in ("asked.txt", "denied.txt", "denied.csv", ".env", "../outside.txt"):
        fq.write(name, "withheld\n1\n")
    fq.write("large.txt", "withheld\n" * 1000)
    (fq.work / "link.txt").symlink_to(".env")
    fq.write("src/a.py", "first = 1\n")
    fq.write("my notes.md", "second\n")
    model.script(call("query_data", sql="FROM 'denied.csv'"), say("ok"))
    fq.run(
        "ask", "See (src/a.py:1), 'my notes.md', asked.txt denied.txt denied.csv .env link.txt large.txt ../outside.txt"
    )
    assert "first = 1" in fq.sent(0) and "second" in fq.sent(0) and "withheld" not in fq.sent()
    model.script(say("ok"))
    fq.write("moved.txt", "withheld\n")
    fq.run("ask", "--approval", "auto", "Move moved.txt beside .env and link.txt.")
    assert "withheld" not in fq.sent()


def test_a_data_file_comes_as_its_columns_and_sql_sees_it_as_it_is_now(fq, model):
    fq.write("data/my-sales.csv", "region,amount\nnorth,20\nsouth,22\n")
    total = call("query_data", sql="SELECT sum(amount) FROM data/my-sales.csv")
    model.script(total, call("run_shell", command="echo east,100 >> data/my-sales.csv"), total, say("ok"))
    fq.run("ask", "--approval", "auto", "Add up data/my-sales.csv.")
    assert "amount" in fq.sent(0) and "north" not in fq.sent(0)
    assert '"42"' in fq.results()[0] and '"142"' in fq.results()[2]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM a.csv WHERE x", 'SELECT * FROM "a" WHERE x'),
        ("from 'a.csv' t join `a.csv` u", 'from "a" t join "a" u'),
        ('SUMMARIZE FROM "a.csv";', 'SUMMARIZE FROM "a";'),
        ("FROM read_csv_auto('a.csv', header = true)", 'FROM "a"'),
        ("FROM read_csv('a.csv', header = false)", ""),
        ("SELECT 'FROM a.csv' -- FROM a.csv", ""),
        ("FROM t WHERE name IS DISTINCT FROM 'a.csv'", ""),
    ],
)
def test_sql_may_name_a_file(sql, expected):
    assert with_table_names(sql, {"a.csv": "a"}.get) == (expected or sql)


def test_a_model_that_reports_a_failed_edit_as_made_is_sent_back_unless_the_edit_was_denied(fq, model):
    fq.write("a.txt", "one")
    model.script(call("patch_file", path="a.txt", old="zero", new="two"), say("It has been updated."), say("Not done."))
    assert fq.run("ask", "--approval", "auto", "go").stdout == "Not done.\n"
    model.script(call("patch_file", path="a.txt", old="one", new="two"), say("It has been updated."))
    assert "Sent back" not in fq.run("ask", "--approval", "never", "go").stderr


def test_a_model_that_gives_up_untried_is_sent_back_once_and_one_that_declines_is_not(fq, model):
    model.script(say("I don't have access to your files."), say("I don't have access, really."))
    assert fq.run("ask", "run it").stdout == "I don't have access, really.\n"
    model.script(say("I’m sorry, but I can’t execute code."), say("Still not."))
    assert fq.run("ask", "run it").stdout == "Still not.\n"
    model.script(say("I can't help with that."))
    assert fq.run("ask", "run it").stdout == "I can't help with that.\n"
