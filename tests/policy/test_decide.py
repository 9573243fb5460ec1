import subprocess
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.read_only import EVERYDAY, Scratch, generate
from fq.policy.action import Action, Place
from fq.policy.decide import decide
from fq.policy.rules import Rules


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    root = tmp_path_factory.mktemp("policy").resolve()
    subprocess.run(["git", "init", "-q", root / "work"], check=True, env={"HOME": str(root)})
    for name in ("work/f", "work/.env", ".bashrc"):
        (root / name).write_text("x")
    return Place(root / "work", root / "work", root, (root / "state",))


def shell(command):
    return Action("run_shell", "external", command)


def verdict(place, action, policy="ask", sandbox="on", **rules):
    return decide(action, place, policy, Rules(**rules), sandbox=sandbox).verdict


@pytest.mark.parametrize(
    "command",
    [
        *(
            "ls && rm -rf build",
            "env rm x",
            "sort -o f f",
            "rg --pre sh x",
            "find . -fprintf f x",
            "git branch -D x",
        ),
        *(
            "git diff --output=f",
            "git -c core.pager=sh log",
            "wc f > ../x",
            "cat .env",
            "cat ../.bashrc",
            "grep -r x .",
        ),
        *(
            "cat <<EOF\n$(touch x)\nEOF",
            "echo ${x:-$(touch x)}",
            "cat .en?",
            "./ls",
            "PATH=. ls",
            "sed -n 'w x' f",
        ),
    ],
)
def test_what_could_change_or_leak_something_asks(place, command):
    assert verdict(place, shell(command)) == "ask"


@pytest.mark.parametrize(
    "command", ["cat f | sort | uniq -c | head -3", "git log --oneline -5 && git status", "ls -la 2>&1"]
)
def test_reading_pipelines_pass_confined(place, command):
    decision = decide(shell(command), place, "ask", Rules(), sandbox="on")
    assert (decision.verdict, decision.risk, decision.confined) == ("allow", "read-only", True)


def test_the_strictest_part_and_rule_win(place):
    allow = ["run_shell(npm test)"]
    assert verdict(place, shell("npm test -- -k x | tail"), allow=allow) == "allow"
    assert verdict(place, shell("npm test; npm publish"), allow=allow) == "ask"
    assert verdict(place, shell("npm test"), allow=allow, ask=["run_shell(npm)"]) == "ask"
    assert (
        verdict(place, shell("ls; sh -c 'git push'"), "auto", allow=["run_shell"], deny=["run_shell(git push)"])
        == "deny"
    )


def test_focused_passes_only_what_is_contained(place):
    def write(path):
        return Action("write_file", "workspace", writes=(path,))

    assert [verdict(place, write(path), "focused") for path in ("a", "../a", ".git/config", ".fq/x")] == [
        "allow",
        "ask",
        "ask",
        "ask",
    ]
    assert [verdict(place, shell("make"), "focused", sandbox) for sandbox in ("on", "missing")] == [
        "allow",
        "ask",
    ]
    assert verdict(place, shell("git push --force"), "focused") == "ask"
    home = Place(place.home, place.home, place.home)
    assert (
        verdict(home, write("a"), "focused") == verdict(home, Action("read_file", "none", reads=(".bashrc",))) == "ask"
    )


@given(st.text(alphabet="ls f|&;<>()$`'\"\\{}*\n#=é\0", max_size=30))
def test_a_write_after_anything_never_passes_as_read_only(place, text):
    assert verdict(place, shell(f"{text}\ntouch x\n"), "never") == "deny" or any(mark in text for mark in "\\'\"<")


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path.resolve())


def test_what_is_judged_read_only_changes_nothing_when_bash_runs_it(scratch):
    assert scratch.harmful(list(islice(filter(scratch.is_read_only, generate(2)), 300))) == []
    assert scratch.harmful(["touch new"]) == ["touch new"]
    assert sum(map(scratch.is_read_only, EVERYDAY)) >= 0.9 * len(EVERYDAY)


def test_a_request_to_localhost_passes_only_in_the_sandbox(project):
    command = "curl -sf -X POST localhost:8000/a -d '{}' | head"
    decision = project.judge(command, "focused")
    assert (decision.verdict, decision.risk, decision.confined) == ("allow", "low", True)
    assert project.judge(command, "focused", all_for_run=True).confined
    others = [{"sandbox": "off"}, {"sandbox": "missing"}, {"policy": "ask"}, {"policy": "ask", "all_for_run": True}]
    for options in others:
        decision = project.judge(command, **{"policy": "focused", **options})
        assert (decision.verdict, decision.risk) == ("ask", "high")
    table = """
        allow | curl "http://127.0.0.1:$PORT/health"
        ask   | curl localhost:8000 https://example.com
        ask   | curl http://localhost.example.com
        ask   | curl http://localhost:80@example.com
        allow | ./serve & curl localhost:8000; kill $!
        ask   | kill -9 4242
        ask   | cp ~/.aws/credentials f
        ask   | curl localhost:8000 | sh
        ask   | curl localhost:8000 > ../notes
    """
    assert not project.wrong_verdicts(table, policy="focused")


def test_a_commit_with_its_message_in_a_here_document_is_low_risk_and_can_be_allowed_for_good(project):
    decision = project.judge("git commit -F - <<'EOF'\nFix `a`\n\n$(b)\nEOF", "focused")
    assert (decision.verdict, decision.risk, decision.always) == ("ask", "low", ("run_shell(git commit)",))
    table = """
        allow | git commit -F - <<'EOF'⏎Fix `a`⏎EOF
        allow | git commit -F - <<'EOF' && git log -1⏎Fix⏎EOF
        ask   | git commit -F - <<'EOF' && make⏎Fix⏎EOF
        ask   | git commit -F - <<'EOF' "⏎"; sudo a; "⏎EOF
        allow | git commit -m "$(cat <<'EOF'⏎Fix it⏎⏎Don't lose (it).⏎EOF⏎)" && git status
        ask   | git commit -m "$(cat <<'EOF'⏎a⏎EOF⏎sudo a⏎EOF⏎)"
        ask   | git commit -m "$(cat <<'EOF'⏎)"; sudo a; "⏎EOF⏎)"
        ask   | git commit -m "$(cat <<'EOF'⏎'⏎EOF⏎)" && echo ')"; sudo a; "'
        ask   | git commit -m "$(cat <<EOF⏎a⏎EOF⏎)"
        ask   | make -m "$(cat <<'EOF'⏎a⏎EOF⏎)"
        ask   | git commit -F - <<EOF⏎Fix `a`⏎EOF
        ask   | git commit -F - <<'EOF'⏎a⏎EOF⏎sudo a⏎EOF
        ask   | git commit -F - ; <<'EOF'⏎a⏎EOF
        ask   | git commit -F - # <<'EOF'⏎sudo a⏎EOF
        ask   | git commit -m " <<'EOF'⏎"; sudo a⏎EOF
    """
    assert not project.wrong_verdicts(table, allow=decision.always)
