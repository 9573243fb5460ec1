"""Allow, ask and deny rules, and the rule that "always" saves."""

from dataclasses import replace

import pytest

from fq.core.config import load_config
from fq.core.errors import UsageError
from fq.policy.action import Action
from fq.policy.rules import check_rule


def test_what_is_no_rule_is_refused():
    for text in ("", "a b", "run_shell()", "run_shell(a *)", "run_shell(a; b)", "run_shell('a)", "recall(a)"):
        with pytest.raises(UsageError, match="rule"):
            check_rule(text)
    for text in ("read_file({a,b})", "read_file(!a)"):
        with pytest.raises(UsageError, match="wildcards"):
            check_rule(text)
    for text in ("a__*", "run_shell(echo '*')", "search(a/**)", "patch_file(a)"):
        check_rule(text)


def test_a_deny_rule_catches_every_spelling(project):
    project.write("push", "a.db", "src/b.DB", "docs/deep/b.md", "../other/y")
    (project.work / "link").symlink_to("a.db")
    table = """
        deny  | git push
        deny  | /usr/bin/git -C src push origin
        deny  | git "pu"sh
        deny  | git $A
        deny  | git pu*
        deny  | $A push
        allow | git log push
        allow | git pull $A
        allow | git f*
        allow | git
        allow | make push
        deny  | tar -c -z ./src/
        deny  | tar src -zvc
        deny  | tar -cz s*
        allow | tar -c s*
        allow | tar -c src
        allow | tar -cz f
        deny  | npm --tag=a run x
        allow | npm --tags run x
        allow | npm --tag x run
        deny  | cat a.db
        deny  | cat link
        deny  | python src/b.DB
        deny  | grep -r x src
        deny  | python ../other/y
        deny  | diff -r . src
        allow | python ../notes
        allow | grep -r x docs
        allow | cat docs/a.md
        deny  | touch docs/deep/c
        deny  | ls > docs/a.md
        allow | touch src/docs/a
        allow | touch docs2
    """
    deny = ["run_shell(git push)", "run_shell(tar -cz src)", "run_shell(npm --tag run x)", "read_file(*.db)"]
    deny += ["write_file(docs/*)", "read_file(~/other)"]
    assert project.wrong_verdicts(table, policy="auto", deny=deny) == []


def test_what_a_rule_may_cover_is_not_allowed(project):
    rule = ["run_shell(git push)"]
    policies = ("ask", "focused", "auto", "never")
    assert [project.judge("git $A", p, deny=rule).verdict for p in policies] == ["ask", "ask", "deny", "deny"]
    assert [project.judge("git push", p, deny=rule).verdict for p in policies] == ["deny"] * 4
    assert [project.judge("ls", p, ask=["run_shell(ls)"]).verdict for p in policies] == ["ask", "ask", "allow", "deny"]
    assert project.judge("make $A", "focused", ask=["run_shell(make x)"]).verdict == "ask"
    assert project.judge("grep -r x .", ask=["read_file(src/**)"]).verdict == "ask"
    assert project.judge("$A", "auto", deny=["read_file(a)"]).verdict == "allow"
    patch = Action("patch_file", "workspace", writes=("f",))
    for rule, verdict in {
        "write_file": "deny",
        "patch_*": "deny",
        "patch_file(f)": "deny",
        "read_file": "allow",
    }.items():
        assert project.judge(patch, "auto", deny=[rule]).verdict == verdict, rule
    assert project.judge(replace(patch, tool="tidy"), "auto", deny=["write_file", "patch_file(f)"]).verdict == "allow"


def test_an_allow_rule_covers_only_what_it_names(project):
    project.write(".env", "a.pem", "../.ssh/config")
    table = """
        allow | npm test -- -k a
        ask   | npm run test
        ask   | ./npm test
        ask   | npm test $A
        ask   | npm test > f
        allow | git commit
        allow | git push origin
        ask   | git push --force
        ask   | git clean -f
        allow | env curl a
        ask   | env curl a b
        allow | ls > docs/a/b
        allow | ls > docs
        ask   | ls > DOCS/a
        ask   | ls > docs/.env
        ask   | ls > docs/.git/a
        allow | ls > a.txt
        ask   | ls > src/a.txt
        ask   | ls > a.txt/b
        allow | ls > src/x/y/a1.py
        ask   | ls > src/a12.py
        allow | ls > out/a/b
        allow | cat ../notes
        ask   | cat ../.ssh/config
        allow | cat .env
        allow | cat a.pem
        allow | ls > .git/info/exclude
        ask   | ls > ../notes
        allow | ls > lib/a1/b/c
        ask   | ls > lib/a2/b
    """
    allow = [f"run_shell({words})" for words in ("npm test", "git", "git push", "env curl a")]
    allow += [
        f"write_file({path})" for path in ("docs/**", "*.txt", "src/**/a?.py", "lib/*1/**", "out", ".git/info/**")
    ]
    allow += ["read_file(~/**)", "read_file(.env)", "read_file(*.pem)"]
    assert project.wrong_verdicts(table, allow=allow) == []
    assert project.wrong_verdicts("allow | make > f\nask | cat ../notes\nask | make $A", allow=["run_shell"]) == []
    outside = Action("read_file", "none", reads=("../notes",))
    for rule in ("read_file", "read_file(/**)"):
        assert project.judge(outside, allow=[rule]).verdict == "allow"


def test_always_saves_no_rule_that_allows_any_program(project):
    table = """
        run_shell(pytest) | pytest -x tests
        run_shell(pytest) | timeout 60 pytest -x
        run_shell(npm test) | npm test -- a
        run_shell(npm run build) | npm run build a
        run_shell(cargo run) | cargo run a
        run_shell(make -j2) | make -j2
        run_shell(make) | make
        run_shell(python a.py) | python a.py b
        run_shell(python -m pytest) | python -m pytest a
        run_shell(uv run pytest) | uv run pytest a
        run_shell(env A=1 make x) | env A=1 make x y
        run_shell(sed -i s/a/b/ f) write_file(*) | sed -i s/a/b/ f
        write_file(src/**) | ls > src/b
        read_file(HOME/other/**) | cat ../other/x
        read_file(HOME/other/**) | ls ../other
        read_file(HOME/notes) | cat ../notes
        read_file(/usr/x) | cat /usr/x
        | ls ~
        | ls > 'src/a*'
        | python -c a
        | python
        | deno eval a
        | bash -c make
        | source a
        | xargs make
        | env -i
        | npm --silent test
        | npm run
        | git submodule foreach a
        | find . -exec make +
        | make a*
        | make $A
    """

    def rules(decision):
        return " ".join(sorted(decision.always)).replace(str(project.home), "HOME")

    assert project.wrong(table, rules) == []


def test_a_projects_deny_and_ask_rules_hold_untrusted_and_in_all_its_checkouts(project):
    project.git("init")
    project.commit()
    project.git("worktree", "add", "../linked")
    project.git("init", "src/inner")
    config = 'deny = ["run_shell(git push)", "read_file(src/inner/a)"]\nallow = ["run_shell"]\napproval_policy = "auto"'
    project.write(".fq/config.toml", text=config)
    project.write(".env", text="FQ_ASK=write_file(a)\nFQ_SANDBOX=off")
    env = {"HOME": str(project.home)}
    for folder, prefix in (("work", ""), ("linked", ""), ("work/src/inner", f"{project.work}/")):
        settings = load_config(env, project.home / folder).settings
        assert settings.deny == ["run_shell(git push)", f"read_file({prefix}src/inner/a)"]
        assert (settings.ask, settings.allow) == (["write_file(a)"], [])
        assert (settings.approval_policy, settings.sandbox) == ("ask", "on")
    assert load_config(env, project.home / "other").settings.deny == []
