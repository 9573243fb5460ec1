"""Git's read-only forms, and the files that they show from the history."""

from dataclasses import replace

import pytest


@pytest.fixture
def repository(project):
    """`.env` and `data/people.csv` are only in the history, and the last commit changes a plain file."""
    project.git("init")
    project.write(".env", "data/people.csv", "data/a", "PEOPLE", text="A=1\n")
    project.commit()
    project.git("rm", "-r", ".env", "data", "PEOPLE")
    project.commit()
    project.write("f", text="y\n")
    project.commit()
    return project


def test_what_would_show_a_secret_file_from_the_history_asks(repository):
    table = f"""
        ask   | git log -p
        ask   | git log --oneline --graph -p --exit-code
        ask   | git log -p -- .env
        ask   | git -C src log -p
        ask   | git show HEAD~1
        ask   | git show HEAD~2:.env
        ask   | git cat-file -p HEAD~2:.env
        ask   | git blame HEAD~2 -- .env
        ask   | git diff HEAD~2
        ask   | git diff HEAD~2..HEAD --check
        ask   | git diff-tree -p HEAD~1
        ask   | git grep A HEAD~2
        ask   | git grep -e A HEAD~2 -- .
        ask   | git reflog -p
        ask   | git show {repository.git("rev-parse", "--short", "HEAD~2:.env")}
        allow | git show {repository.git("rev-parse", "HEAD")}
        allow | git log --stat
        allow | git log -p -- src f
        allow | git show --stat HEAD~1
        allow | git show HEAD~2:f
        allow | git diff HEAD~1
        allow | git diff nowhere
        allow | git grep A HEAD
        allow | git grep A HEAD~2 -- src
        allow | git grep .env
        allow | git diff --cached; git status -v; git stash show -p
    """
    assert repository.wrong_verdicts(table) == []
    repository.git("checkout", "HEAD~2")
    assert (
        repository.wrong_verdicts("ask | git diff\nask | git grep A\nallow | git diff src\nask | git diff 's*'") == []
    )
    repository.git("rm", "--cached", ".env")
    assert repository.wrong_verdicts("ask | git diff --cached\nask | git status -v\nallow | git diff") == []
    repository.git("mv", "f", "M")
    (repository.work / ".env").rename(repository.work / "renamed")
    repository.commit()
    assert repository.wrong_verdicts("ask | git show\nask | git log -p --follow renamed") == []


def test_a_deny_rule_holds_for_the_history(repository):
    table = """
        deny  | git log -p
        deny  | git show HEAD~2:data/people.csv
        deny  | git -C src show HEAD~2:data/people.csv
        deny  | git grep A HEAD~2:data
        deny  | git diff HEAD~2:data HEAD:src
        deny  | git log --cc -p
        deny  | git archive HEAD~2
        allow | git show
        allow | git commit
        allow | git add log
    """
    assert repository.wrong_verdicts(table, policy="auto", deny=["read_file(data/people.csv)"]) == []
    assert repository.judge("git grep x", "auto", deny=["read_file(src/a.py)"]).verdict == "deny"
    assert repository.judge("git show HEAD~1", "auto", deny=["read_file(PEOPLE)"]).verdict == "deny"
    repository.git("config", "log.showSignature", "true")
    assert repository.judge("git log -p", "auto", deny=["read_file(a)"]).verdict == "deny"


def test_a_history_that_takes_too_long_to_check_asks(repository, monkeypatch):
    monkeypatch.setattr("fq.policy.readonly.history._SECONDS", 0)
    assert repository.judge("git show").verdict == "ask"


def test_only_forms_that_change_nothing_pass(project):
    project.git("init")
    table = """
        allow | git --no-pager -C src status -s
        allow | git branch; git branch --list 'a*'; git tag --contains HEAD
        allow | git stash list; git reflog; git remote -v; git remote get-url a; git worktree list
        allow | git config user.name
        allow | git log --format=%h -- .env
        ask   | git
        ask   | git -C .. status
        ask   | git -C src -C .. status
        ask   | git --git-dir src status
        ask   | git branch a
        ask   | git tag a
        ask   | git stash
        ask   | git stash -p list
        ask   | git remote prune a
        ask   | git config -l
        ask   | git config --get-regexp user.name
        ask   | git config http.extraheader
        ask   | git config user.name a
        ask   | git config user.name --get
        ask   | git log --format=%GG
        ask   | git log ../notes
    """
    assert project.wrong_verdicts(table) == []


@pytest.mark.parametrize("cause", ["setting", "worktree", "hook", "hooks path", "submodule", "linked", "bare", "above"])
def test_git_asks_in_a_repository_that_could_make_it_run_a_program(project, cause):
    assert project.wrong_verdicts("ask | git diff src docs\nallow | git status\nallow | git diff") == []
    project.git("init")
    project.git("config", "core.hooksPath", "mine")
    project.git("config", "core.worktree", "..")
    place = project.place
    if cause == "submodule":
        project.git("-C", "src", "init")
        project.git("-C", "src", "commit", "--allow-empty", "-m", "Start")
        project.commit()
    if cause == "linked":
        project.commit()
        project.git("config", "--unset", "core.worktree")
        project.git("worktree", "add", "../linked")
        place = replace(place, workspace=project.home / "linked", cwd=project.home / "linked")
    assert project.judge("git -C docs status", place=place).verdict == "allow"
    if cause in ("setting", "linked", "submodule"):
        project.git("-C", "src", "config", "core.fsmonitor", "false")
    elif cause == "worktree":
        project.git("config", "core.worktree", "../..")
    elif cause == "above":
        place = replace(place, workspace=project.work / "docs")
    else:
        files = {"hook": ".git/hooks/post-index-change", "hooks path": "mine/post-index-change", "bare": "docs/HEAD"}
        project.write(files[cause])
    assert project.judge("git -C docs status", place=place).verdict == "ask"


def test_an_archive_of_a_history_that_holds_a_secret_file_asks(project):
    project.git("init")
    project.commit()
    command = "git archive HEAD~1 | tar -xO"
    assert project.judge(command, "focused").verdict == "allow"
    project.write(".env")
    project.commit()
    assert project.judge(command, "focused").verdict == "ask"
