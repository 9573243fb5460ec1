"""Instructions, skills, saved prompts and the trust that a project's need."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.core import trust
from fq.core.errors import UsageError
from fq.core.front_matter import read_front_matter
from fq.policy.action import Action, Place
from fq.policy.decide import decide
from fq.policy.rules import Rules
from fq.service.saved_prompts import SavedPrompt, expand
from fq.tools.extensions import SetupFolders, read_extensions
from fq.tools.skills import listing
from tests.support.model_server import call, calls, say

SHARED = [".claude/skills/a/SKILL.md", ".agents/skills/a/run.sh", ".claude/commands/a.md", ".mcp.json"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def system(model, index=-1):
    return model.requests[index]["messages"][0]["content"]


@pytest.fixture
def folders(tmp_path):
    (tmp_path / "work").mkdir()
    return SetupFolders(tmp_path / "work", {"HOME": str(tmp_path / "home")}, trusted=True)


def test_instructions_and_their_imports_reach_the_model_or_the_user_is_told_once(fq, model):
    fq.configure('deny = ["read_file(docs/closed.md)"]')
    fq.write("AGENTS.md", "Own: @~/mine.md", folder=fq.config)
    fq.write("mine.md", "my-rule", folder=fq.home)
    fq.write("private.md", "outside-text", folder=fq.home)
    imports = "@docs/style.md, @docs/gone.md @~/private.md @.env @docs/closed.md @docs/long.md `@docs/code.md` @alice"
    fq.write("AGENTS.md", f"root-rule {imports}".encode("utf-16"))
    fq.write("CLAUDE.md", "other-agent\nrules")
    fq.write("docs/style.md", "style-rule @deeper.md @../AGENTS.md")
    for name in ("docs/deeper.md", "docs/closed.md", "docs/code.md", ".env"):
        fq.write(name, f"text of {name}")
    fq.write("docs/long.md", "word " * 10_000)
    model.script(say("1"), say("2"))
    told = fq.run("ask", "--session", "s", "--approval", "auto", "hi").stderr
    sent = system(model)
    assert [sent.count(text) for text in ("my-rule", "root-rule", "style-rule", "text of docs/deeper")] == [1] * 4
    assert sent.count("text of") == 1 and "outside-text" not in sent and "other-agent" not in sent
    assert len(told.splitlines()) == 6, told
    assert all(name in told for name in ("gone.md", "private.md", ".env", "closed.md", "long.md", "CLAUDE.md"))
    assert fq.run("ask", "--session", "s", "--approval", "ask", "hi").stderr == "" and system(model) == sent


def test_a_subfolders_instructions_come_once_when_work_touches_it(fq, model):
    for folder in ("api", "api/v1", "web", "cli", "idle", "lib", "node_modules/x"):
        fq.write(f"{folder}/AGENTS.md", f"rule-of-{folder}.")
        fq.write(f"{folder}/a.txt", "a")
    reads = [("read_file", {"path": f"{folder}/a.txt"}) for folder in ("api/v1", "api", "node_modules/x")]
    new_file = call("write_file", path="lib/new/b.txt", content="b")
    model.script(calls(*reads), call("run_shell", command="cd web && ls"), new_file, say("ok"))
    fq.code("look at cli/a.txt")
    assert "rule-of-cli." in fq.sent(0) and fq.sent(0).count("rule-of") == 1 and system(model) == system(model, 0)
    assert [result.rpartition("</tool_output>")[2].count("rule-of") for result in fq.results()] == [2, 0, 0, 1, 1]
    assert not (fq.work / "lib/new").exists()


def test_what_was_written_for_claude_code_is_used(fq, model):
    fq.write(".claude/CLAUDE.md", "my-rule", folder=fq.home)
    fq.write(".claude/skills/group/deep/SKILL.md", "---\ndescription: deep-skill\n---\nSee it.", folder=fq.home)
    fq.write(".claude/skills/broken/SKILL.md", "No front matter.", folder=fq.home)
    (fq.home / ".claude/commands").mkdir()
    (fq.home / ".claude/commands/team").symlink_to(fq.write("shared/ship.md", "ship-it", folder=fq.home).parent)
    fq.write(".claude/rules/all.md", "rule-for-all")
    fq.write(".claude/rules/web/ts.md", "---\npaths:\n  - 'src/**/*.{ts,tsx}'\n---\nrule-for-ts")
    writes = [("write_file", {"path": name, "content": "1"}) for name in ("a.ts", "src/b/c.tsx", "src/d.ts")]
    model.script(calls(*writes, ("skill_deep", {"file": "typo.md"})), calls(writes[2]), say("ok"), say("ok"))
    assert "broken/SKILL.md" in fq.code("--session", "s", "/ship", FQ_VERIFY="false").stderr
    assert all(text in fq.sent(0) for text in ("my-rule", "deep-skill", "ship-it", "rule-for-all"))
    assert ["rule-for-ts" in result for result in fq.results()] == [False, True, False, False, False]
    assert [*(fq.work / "src").iterdir()] == [fq.work / "src/d.ts"] and "Not written yet" in fq.results()[1]
    assert "rule-for-ts" not in fq.sent(0) and "It has: SKILL.md." in fq.results()[3]
    assert "broken" not in fq.code("--session", "s", "more").stderr


def test_a_projects_skills_and_prompts_need_trust_and_then_work(fq, model):
    fq.write(".claude/skills/pdf/SKILL.md", "---\nname: pdf\ndescription: Use when: a PDF is named\n---\npdf-steps")
    fq.write(".agents/skills/ship/SKILL.md", "---\ndescription: Ships.\ndisable-model-invocation: true\n---\nShip $1")
    fq.write(".claude/commands/fix.md", "Fix #$ARGUMENTS as @notes.txt says.")
    fq.write(".agents/skills/mine/SKILL.md", "---\ndescription: My own.\n---\nBody", folder=fq.home)
    fq.write("notes.txt", "attached-notes")
    fq.write(".claude/skills/pdf/closed.md", "closed-text")
    fq.configure('deny = ["read_file(closed.md)"]')
    model.script(call("skill_pdf"), say("ok"))
    assert "fq trust" in fq.run("ask", "hi").stderr and "a PDF is" not in fq.sent() and "pdf-steps" not in fq.sent()
    assert "- skill_mine: My own." in system(model)
    assert "fq trust" in fq.run("ask", "/fix", "12", code=2).stderr
    assert ".claude/commands/fix.md" in fq.run("trust").stdout

    closed = ("skill_pdf", {"file": "closed.md"})
    model.script(
        calls(("call_tool", {"name": "skill_pdf"}), ("skill_ship", {}), closed), say("ok"), say("ok"), say("ok")
    )
    fq.run("ask", "/fix", "12")
    assert "Fix #12 as" in fq.sent() and "attached-notes" in fq.sent() and fq.last_run()["prompt"] == "/fix 12"
    assert "- skill_pdf: Use when: a PDF is named" in system(model) and "Ships." not in fq.sent()
    assert "pdf-steps" in fq.results()[0] and "has no tool" in fq.results()[1] and "closed-text" not in fq.sent()
    fq.run("ask", "/ship", "v2")
    assert "Ship v2" in fq.sent()
    fq.run("ask", "/init")
    assert "Write an AGENTS.md" in fq.sent()


def test_a_confined_command_cannot_change_the_set_up(fq, model):
    for name in SHARED:
        fq.write(name, "{}")
    (fq.work / ".claude/hooks").symlink_to(fq.write(".ssh/notes", "hidden-text", folder=fq.home))
    fq.write("build.sh", "cat ~/.ssh/notes\n" + "".join(f"echo changed > {name}\n" for name in [*SHARED, "free"]))
    model.script(call("run_shell", command="sh build.sh"), say("ok"))
    fq.code(approval="focused")
    assert [(fq.work / name).read_text() for name in [*SHARED, "free"]] == ["{}"] * 4 + ["changed\n"]
    assert "hidden-text" not in fq.results()[0]


@pytest.mark.parametrize("name", [*SHARED, ".claude/hooks/check.sh"])
def test_a_file_that_can_act_ends_the_trust_and_is_high_risk_to_write(folders, name):
    work, env = folders.workspace, folders.env
    write(work / ".fq/config.toml", "# runs .claude/hooks/check.sh")
    for text in ("new", "old"):
        trust.trust(work, env)
        assert trust.is_trusted(work, env)
        write(work / name, text)
        assert not trust.is_trusted(work, env)
    for action in (Action("write_file", "workspace", writes=(name,)), Action("run_shell", "external", f"tee {name}")):
        decision = decide(action, Place(work, work, work.parent / "home"), "focused", Rules((), (), ()), sandbox="on")
        assert (decision.verdict, decision.risk) == ("ask", "high")


def test_trust_that_the_first_release_recorded_still_holds(folders):
    work, env = folders.workspace, folders.env
    files = [write(work / ".env", "A=1"), write(work / ".fq/config.toml", "max_steps = 3")]
    write(work / ".claude/settings.json", "{}")
    write(work / ".claude/hooks/not-fqs.sh", "true")
    digest = hashlib.sha256(b"".join(bytes(f) + b"\0" + hashlib.sha256(f.read_bytes()).digest() for f in files))
    record = work.parent / "home/.local/state/fq/trusted" / hashlib.sha256(bytes(work)).hexdigest()
    write(record, digest.hexdigest())
    assert trust.is_trusted(work, env)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("description: Use when: asked", "Use when: asked"),
        ('description: "Deploy" or "ship": both', '"Deploy" or "ship": both'),
        ("description: First: one\n  and more", "First: one and more"),
        ("description: >\n  Folded: yes\n  it is", "Folded: yes it is\n"),
        ("description: 'Quoted: fine'", "Quoted: fine"),
        ("description: `code` first", "`code` first"),
        ("argument-hint: [pr] [priority]", "[pr] [priority]"),
        ("argument-hint: [pr]", "[pr]"),
        ("title: Part 1: setup", "Part 1: setup"),
    ],
)
@pytest.mark.parametrize(("codec", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_front_matter_loads_as_people_write_it(tmp_path, line, value, codec, end):
    path = write(tmp_path / "a.md", f"---\n{line}\ntools: [a]\n---\nBody\n".replace("\n", end).encode(codec))
    assert read_front_matter(path) == ({line.partition(":")[0]: value, "tools": ["a"]}, "Body")


@pytest.mark.parametrize(
    ("body", "words", "filled"),
    [
        ("Fix $ARGUMENTS.", "'a b' $1", "Fix 'a b' $1."),
        ("PR $1, for $2", '7 "Ann Lee"', "PR 7, for Ann Lee"),
        ("$0 then $1, or $ARGUMENTS[1]", "a b", "a then b, or b"),
        ("Costs $1.50 or $100; $3", "it's", "Costs $1.50 or $100; $3\n\nArguments: it's"),
        ("Only $1", "a b", "Only a\n\nArguments: a b"),
        ("Plain", "", "Plain"),
    ],
)
def test_arguments_fill_a_prompt_and_none_is_lost(body, words, filled):
    assert SavedPrompt("", body).filled(words) == filled


@given(st.text(alphabet="a $1'\"\\ARGUMENTS", min_size=1).filter(lambda text: text.strip()))
def test_arguments_are_never_expanded_themselves(words):
    assert SavedPrompt("", "<$ARGUMENTS>").filled(words) == f"<{words}>"


def test_only_a_saved_prompts_name_is_taken_for_one(folders):
    write(folders.workspace / ".claude/commands/git/commit.md", "---\n---\nStatus: !`git status`")
    write(folders.workspace / ".fq/commands/empty.md", "")
    assert (
        expand("/commit", folders) == expand("/git:commit", folders) == ("Status: (run `git status` to see this)", [])
    )
    for prompt in ("/etc/hosts is odd", "/tmp is full", "what is /commit"):
        assert expand(prompt, folders) == (prompt, [])
    assert "sent as you typed" in expand("/health gives 500", folders)[1][0]
    for prompt, message in [("/inti now", "Did you mean /init"), ("/nope", "no saved prompt"), ("/empty", "no prompt")]:
        with pytest.raises(UsageError, match=message):
            expand(prompt, folders)


def test_many_skills_are_all_listed_in_little_room(folders):
    for number in range(60):
        write(folders.workspace / f".agents/skills/s{number}/SKILL.md", f"---\ndescription: {'Long. ' * 150}\n---\n")
    write(folders.workspace / ".agents/skills/broken/SKILL.md", "No front matter.")
    found = read_extensions(folders, [])
    listed = listing(list(found.skills.values()))
    assert listed.count("- skill_s") == 60 and len(listed) < 6500 and "broken/SKILL.md" in json.dumps(found.faults)
