"""Worktrees as a user meets them, through the service."""

import asyncio
import os
import re
import subprocess
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fq.client import AsyncClient, Client, UsageError
from fq.protocol.changes import ListWorktrees
from fq.protocol.memory import AddMemory
from tests.support.model_server import call, say
from tests.support.waiting import wait_until

LINES = "".join(f"line {number}\n" for number in range(1, 10))


@pytest.fixture
def repository(fq):
    fq.write("a.txt", LINES)
    fq.write("src/b.txt", "b\n")
    fq.write(".gitignore", "build/\n.env\n")
    fq.git("init", "-q", "-b", "main")
    fq.git("add", "-A")
    fq.git("commit", "-qm", "first")


def shell(command):
    return call("run_shell", command=command)


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.relative_to(folder).parts)
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def work(fq, model, command, *flags, **options):
    """Gives the run, and its worktree's folder."""
    model.script(shell(command), say("Done."))
    fq.run("ask", "--approval", "auto", *(flags or ["--worktree"]), "go", **options)
    run = fq.last_run()
    return run["id"], fq.state / "worktrees" / run["worktree"]


@pytest.mark.both_stores
def test_work_is_shown_followed_up_merged_undone_and_discarded(fq, model, repository):
    fq.write("src/b.txt", "staged\n")
    fq.git("add", "src/b.txt")
    fq.write("notes.txt", "untracked\n")
    mine, index = files(fq.work), (fq.work / ".git/index").read_bytes()

    run, folder = work(fq, model, "cat b.txt ../notes.txt; sed -i 's/line 1/one/' ../a.txt", cwd=fq.work / "src")
    assert "staged\nuntracked" in fq.results()[0]
    later, same = work(fq, model, "echo new > new.txt; git branch --show-current", "--continue")
    assert same == folder and f"fq-{run}" in fq.results()[-1]
    assert (files(fq.work), (fq.work / ".git/index").read_bytes()) == (mine, index)
    assert fq.git("branch", "--show-current") == "main\n"
    diff = fq.run("diff").stdout
    assert "+one" in diff and "+new" in diff and "staged" not in diff
    assert re.search(rf"{run} +unmerged +\d+ KB +{fq.work}", fq.run("status").stdout)

    fq.write("a.txt", LINES.replace("line 9", "nine"))
    mine = files(fq.work)
    merged = mine | {"a.txt": mine["a.txt"].replace("line 1", "one"), "new.txt": "new\n"}
    assert "Added new.txt\nChanged a.txt" in fq.run("merge", later).stdout and files(fq.work) == merged
    assert fq.json("status")["worktrees"][0]["state"] == "merged"
    fq.run("undo")
    assert files(fq.work) == mine and fq.json("status")["worktrees"][0]["state"] == "unmerged"
    fq.run("merge")
    assert "has work to merge" in fq.run("merge", code=2).stderr
    assert files(fq.work) == merged and (fq.work / ".git/index").read_bytes() == index

    fq.write("new.txt", "changed after the merge\n")
    work(fq, model, "rm src/b.txt", "--session", run)
    assert fq.run("merge", run).stdout.startswith("Removed src/b.txt\n`fq undo")

    fq.run("discard", run)
    assert not folder.exists() and fq.git("branch") == "* main\n" and fq.git("worktree", "list").count("\n") == 1
    assert "has been removed" in fq.run("merge", run, code=2).stderr
    assert "has been removed" in fq.run("undo", run, code=2).stderr
    work(fq, model, "cat new.txt", "--session", run)
    assert "changed after the merge" in fq.results()[-1] and folder.exists()


def test_a_conflict_changes_nothing_and_is_settled_in_the_worktree(fq, model, repository):
    run, folder = work(fq, model, "sed -i 's/line 1/theirs/' a.txt; echo new > new.txt")
    fq.write("a.txt", LINES.replace("line 1", "mine"))
    mine = files(fq.work)
    said = fq.run("merge", run, code=1).stdout
    assert "Conflict in a.txt" in said and f"`fq merge {run} --resolve`" in said

    fq.run("merge", run, "--resolve")
    assert re.match("<<<<<<< .*\nmine\n.*\nline 1\n=======\ntheirs\n>>>>>>>", (folder / "a.txt").read_text())
    assert "conflict markers" in fq.run("merge", run, code=1).stdout and files(fq.work) == mine
    (folder / "a.txt").write_text(LINES.replace("line 1", "both"))
    fq.run("merge", run)
    assert files(fq.work) == mine | {"a.txt": LINES.replace("line 1", "both"), "new.txt": "new\n"}


def test_it_has_the_projects_trust_rules_hooks_grants_and_memory(fq, model, repository, tmp_path):
    fq.write("private/plan.txt", "the plan\n")
    fq.write(".git/info/exclude", ".fq/\n")
    fq.write(".fq/hook", "#!/bin/sh\necho hooked in $PWD\n", mode=0o755)
    rules = f'deny = ["read_file({fq.work}/private/**)"]\n'
    fq.write(".fq/config.toml", rules + '[[hooks]]\nevent = "UserPromptSubmit"\ncommand = ".fq/hook"\n')
    fq.run("trust")
    client = Client(fq.work, fq.env)
    client.send(AddMemory(text="The deploy password lives in the vault"))
    model.script(shell("touch granted"), say("Done."))
    granting = client.ask("go")
    client.approve(granting.wait().approval.id, scope="always")
    granting.wait()

    model.script(shell("touch granted"), call("read_file", path="private/plan.txt"), say("Done."))
    run = client.ask("where does the deploy password live?", worktree=True)
    folder = fq.state / "worktrees" / run.id
    assert run.wait().status == "done"
    assert f"hooked in {folder}" in fq.sent() and "in the vault" in fq.sent() and "the plan" not in fq.sent()

    model.respond_with(lambda body: say("Done."))
    fq.write(".fq/hook", "#!/bin/sh\necho altered\n", folder=folder)
    assert "did not run" in fq.run("ask", "go", cwd=folder).stderr and "altered" not in fq.sent()
    fq.git("worktree", "add", str(foreign := tmp_path / "worktrees" / run.id))
    subprocess.run(["cp", "-r", fq.work / ".fq", foreign], check=True)
    subprocess.run(["cp", f"{folder}.json", foreign.parent], check=True)
    assert "then run `fq trust`" in fq.run("ask", "go", cwd=foreign).stderr and "hooked" not in fq.sent()


def test_the_policies_and_the_sandbox_hold_there(fq, model, repository):
    fq.write(".env", "NAME=the-projects-own\n")
    fq.start_service()
    client = Client(fq.work, fq.env)
    model.script(call("search", pattern="line 3"), shell("git status -sb; grep -r 'line 4' ."), shell("touch x"))
    asking = client.ask("go", worktree=True)
    assert asking.wait().approval.command == "touch x"
    assert "a.txt" in fq.results()[0] and f"## fq-{asking.id}\n./a.txt:line 4" in fq.results()[1]
    for refused in (asking.merge, asking.discard):
        with pytest.raises(UsageError, match="has not ended"):
            refused()
    asking.cancel()

    script = f"touch made {fq.work}/escaped; cat {fq.work}/.env; ls ..; git status --short"
    fq.write("try.sh", script)
    model.script(call("write_file", path="new.txt", content="new\n"), shell("sh try.sh"), say("Done."))
    confined = client.ask("go", worktree=True, approval="focused")
    assert confined.wait().status == "done"
    seen = fq.results()[-1]
    assert "?? made" in seen and "the-projects-own" not in seen and asking.id not in seen and ".json" not in seen
    assert not (fq.work / "escaped").exists()
    assert [file.path for file in confined.merge().files] == ["made", "new.txt"]


@pytest.mark.both_stores
def test_eight_at_once_do_not_disturb_each_other(fq, model, repository):
    arrived = fq.home / "arrived"
    arrived.mkdir()

    def reply(body):
        if body["messages"][-1]["role"] == "tool":
            return say(body["messages"][-1]["content"])
        n = re.search(r"job (\d)", str(body["messages"][-1]))[1]
        together = f"touch {arrived}/{n}; until [ $(ls {arrived} | wc -l) = 8 ]; do sleep 0.05; done"
        return shell(f"sed -i 's/line {n}/job {n}/' a.txt; echo {n} > {n}.txt; {together}; grep job a.txt; ls *.txt")

    async def job(n):
        run = await AsyncClient(fq.work, fq.env).ask(f"job {n}", worktree=True, approval="auto")
        assert f"\njob {n}\n{n}.txt\na.txt\n" in (await run.wait()).answer
        assert [file.path for file in (await run.diff()).files] == [f"{n}.txt", "a.txt"]
        assert (await run.merge()).complete
        await run.discard()

    async def all_jobs():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(8))
        await asyncio.gather(*map(job, range(1, 9)))

    model.respond_with(reply)
    fq.start_service()
    asyncio.run(all_jobs())
    assert (fq.work / "a.txt").read_text() == LINES.replace("line", "job", 8) and len(files(fq.work)) == 11
    assert fq.git("branch") == "* main\n" and not list((fq.work / ".git/worktrees").iterdir())


def test_a_kill_at_each_stage_of_making_merging_and_discarding(fq, model, repository):
    stages = fq.home / "stages"
    stages.mkdir()
    fq.start_service(patch=["tests.workspace.worktree_faults", "die_at_worktree_stages", str(stages)])
    client, before = Client(fq.work, fq.env), files(fq.work)

    def killed_at(stage, action):
        """The supervisor starts another service, and the client asks it again."""
        (stages / stage).touch()
        result = action()
        assert not (stages / stage).exists()
        return result

    model.respond_with(
        lambda body: (
            say("Done.")
            if body["messages"][-1]["role"] == "tool"
            else shell("mkdir -p deep/er; echo 1 | tee deep/er/1 deep/2 >> a.txt; rm src/b.txt")
        )
    )
    for making, merging, removing in [
        ("after-output", "after-_stage", "after-_remove_folder"),
        ("after-_copy_file", "after-_fill", "after-save"),
        ("after-make", "after-apply", "after-remove"),
    ]:
        run = killed_at(making, lambda: client.ask("go", worktree=True, approval="auto"))
        assert run.wait().status == "done"
        report = killed_at(merging, run.merge)
        assert report.complete and files(fq.work) == files(Path(report.path)) != before
        assert client.run(report.merge_run).undo().complete and files(fq.work) == before
        killed_at(removing, run.discard)
        assert fq.git("branch") == "* main\n" and fq.git("status", "--short") == ""
        assert client.send(ListWorktrees()) == [] and os.listdir(fq.state / "worktrees") == [".git.lock"]


def test_only_those_that_nothing_needs_are_removed(fq, model, repository):
    fq.configure("keep_days = 0.000001\n")
    fq.start_service(patch=["tests.workspace.worktree_faults", "clear_disk_when_asked", str(fq.home)])
    client = Client(fq.work, fq.env)
    commit = "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m"
    jobs = {
        "idle": "mkdir __pycache__; touch __pycache__/x; echo __pycache__ > $(git rev-parse --git-path info/exclude)",
        "committed": f"touch merged; {commit} kept",
        "unmerged": "touch unmerged",
        "ignored": "mkdir build; touch build/report",
        "detached": f"git checkout -q --detach; {commit} only-here",
        "locked": "git worktree lock .",
        "visited": "true",
    }
    runs = {}
    for name, command in jobs.items():
        model.script(shell(command), say("Done."))
        runs[name] = client.ask("go", worktree=True, approval="auto")
        assert runs[name].wait().status == "done"
    runs["committed"].merge()
    model.script(shell("touch x"))
    runs["waiting"] = client.ask("go", worktree=True)
    runs["waiting"].wait()

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=fq.state / "worktrees" / runs["visited"].id):
        (fq.home / "clear").touch()
        wait_until(lambda: not (fq.home / "clear").exists())
    kept = {one.run for one in client.send(ListWorktrees())}
    assert {name for name, run in runs.items() if run.id not in kept} == {"idle", "committed"}
    assert runs["committed"].id in fq.git("branch") and runs["idle"].id not in fq.git("branch")
    assert runs["unmerged"].merge().complete and (fq.work / "unmerged").exists()  # its snapshots outlast keep_days


def test_an_editable_install_of_the_project_runs_the_worktrees_code(fq, model, repository):
    venv.create(environment := fq.home / "venv", symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    fq.write("project.pth", f"{fq.work}/src\n", folder=packages)
    fq.write("__editable___flat_finder.py", f"MAPPING: dict = {{'flat': '{fq.work}/lib/flat'}}\n", folder=packages)
    fq.write("src/mine.py", "print(__file__)\n")
    fq.write("lib/flat/__init__.py", "print(__file__)\n")
    _, folder = work(fq, model, "python -Bc 'import mine, flat'", PATH=f"{environment}/bin:{fq.env['PATH']}")
    assert f"{folder}/src/mine.py\n{folder}/lib/flat/__init__.py" in fq.results()[0]


def test_what_cannot_have_a_worktree_is_told_so_and_leaves_nothing(fq, model):
    assert "needs a git repository" in fq.run("ask", "--worktree", "--session", "s", "go", code=2).stderr
    fq.git("init", "-q")
    assert "Make a first commit" in fq.run("ask", "--worktree", "go", code=2).stderr
    assert not list((fq.state / "worktrees").glob("[!.]*"))
    model.script(say("Done."))
    fq.run("ask", "--session", "s", "go")
    assert "has no worktree" in fq.run("merge", fq.last_run()["id"], code=2).stderr
