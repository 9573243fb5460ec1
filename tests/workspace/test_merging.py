"""Making and merging worktrees in this process, with real git."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from fq.protocol.changes import Selection
from fq.workspace.snapshots import restoring
from fq.workspace.snapshots.history import Snapshots
from fq.workspace.worktrees import checkout
from fq.workspace.worktrees.merging import Merge
from fq.workspace.worktrees.record import Worktree, holding, path_of
from tests.workspace.project import Project

FILES = {"a": "1\n2\n3\n4\n5\n", "d/b": "b\n", "d/c": "c\n", "image": b"\0one", ".gitignore": "out/\n.env*\n"}


class Pair:
    """A repository and a worktree of it."""

    def __init__(self, folder, before=""):
        self.project = project = Project(folder, FILES)
        project.shell(f"git init -q; git add -A; git commit -qm first\n{before}")
        self.worktree = Worktree("w", path_of(project.state, "w"), str(project.root), "session", "store")
        self.root, self.steps = Path(self.worktree.path), []
        self.snapshots = Snapshots(project.state, self.root, project.env)
        with holding(self.worktree.path) as lock:
            checkout.make(self.worktree, checkout.Git(project.env, lock), self.snapshots)

    def shell(self, command):
        return subprocess.check_output(["bash", "-ec", command], cwd=self.root, env=self.project.env, text=True)

    def merge(self):
        work = Merge(self.worktree, self.snapshots, self.project.snapshots)
        files = work.apply(lambda plan, step: self.steps.append(step))
        if work.conflicts:
            return dict.fromkeys(work.conflicts, "conflict")
        self.worktree.base = work.base_after()
        return {file.path: file.action for file in (*files, *work.left_behind())}

    def resolve(self):
        work = Merge(self.worktree, self.snapshots, self.project.snapshots)
        files, self.worktree.base = work.mark_conflicts(checkout.Git(self.project.env), lambda plan, step: None)
        return {file.path: file.action for file in files}

    def undo(self):
        restoring.undo(self.project.snapshots, self.steps, Selection(), lambda plan, step: None)


def tree(root):
    paths = (
        path for path in root.rglob("*") if ".git" not in path.parts and not (path.is_dir() and not path.is_symlink())
    )
    return {
        str(path.relative_to(root)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in paths
    }


def test_it_starts_from_the_present_files(tmp_path):
    pair = Pair(
        tmp_path,
        """echo more >> a; git add a; echo again >> a; rm d/c; echo n > $'new \\xff'; chmod +x d/b; ln -s d/b link
        mkdir -p out/deep; echo o | tee out/left out/deep/kept .env .env.local CLAUDE.local.md
        printf '\\xef\\xbb\\xbf.env.local\\r\\nout/deep/\\r\\n' > .worktreeinclude
        echo CLAUDE.local.md > .git/info/exclude
        git init -q inner; echo i > inner/i; git update-index --split-index; ln -s $PWD/a whole""",
    )
    wanted = {name: file for name, file in tree(pair.project.root).items() if name not in ("out/left", ".env")}
    assert tree(pair.root) == wanted | {"whole": f"{pair.root}/a"}
    assert pair.shell("git status --short") == pair.project.shell("git status --short")
    assert pair.merge() == {}


def test_no_hook_or_filter_runs(tmp_path):
    hooks = "post-checkout post-index-change reference-transaction post-merge pre-auto-gc"
    pair = Pair(
        tmp_path,
        f"""printf '#!/bin/sh\\necho $0 >> {tmp_path}/ran; cat' > .git/tell; chmod +x .git/tell
        for hook in {hooks}; do cp .git/tell .git/hooks/$hook; done
        printf '* filter=x merge=x diff=x\\nimage filter=y\\n' > .gitattributes; git config filter.x.required true
        for key in filter.x.clean filter.x.smudge merge.x.driver diff.x.textconv core.fsmonitor; do
          git config $key $PWD/.git/tell
        done; git config --global filter.y.clean $PWD/.git/tell""",
    )
    pair.shell("sed -i s/1/theirs/ a")
    pair.project.shell("sed -i s/1/mine/ a")
    assert pair.resolve() == {"a": "marked"}
    pair.shell("echo settled > a")
    assert pair.merge() == {"a": "changed"}
    checkout.remove(pair.worktree, checkout.Git(pair.project.env), keep_commits=True)
    assert not (tmp_path / "ran").exists()
    pair.project.shell("git worktree add -q ../plain </dev/null")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("theirs", "mine", "report", "check"),
    [
        ("sed -i s/1/x/ a; git commit -qam x", "sed -i s/5/y/ a", {"a": "changed"}, "grep x a; grep y a"),
        ("sed -i s/1/x/ a", "sed -i s/1/x/ a", {}, "grep x a"),
        ("chmod +x a", "sed -i s/5/y/ a", {"a": "changed"}, "test -x a; grep y a"),
        ("mv d/b d/e", "", {"d/b": "removed", "d/e": "added"}, "grep b d/e"),
        ("rm -r d", "", {"d/b": "removed", "d/c": "removed"}, "test ! -e d"),
        ("rm -r d", "echo > d/mine", {"d/b": "removed", "d/c": "removed"}, "test -e d/mine"),
        ("echo > d/new", "rm -r d", {"d/new": "added"}, "test $(ls d) = new"),
        ("mkdir -m 700 e; echo > e/1", "mkdir e; echo > e/2", {"e/1": "added"}, "test -e e/1 -a -e e/2"),
        ("rm a; mkdir a; ln -s ../d a/l", "", {"a/l": "added"}, "test -e a/l/b"),
        ("rm -r d; echo f > d", "", {"d": "changed", "d/b": "removed", "d/c": "removed"}, "grep f d"),
        ("mkdir out; echo > out/o; echo > k.pem", "", {"out/o": "ignored", "k.pem": "left"}, "test ! -e out"),
        ("echo > k.pem", "echo > k.pem", {}, "true"),
        ("echo '*.o' > $(git rev-parse --git-path info/exclude); echo > x.o", "", {"x.o": "ignored"}, "true"),
    ],
)
def test_clean_merges(tmp_path, theirs, mine, report, check):
    pair = Pair(tmp_path)
    pair.shell(theirs)
    pair.project.shell(mine)
    before = tree(pair.project.root)
    assert pair.merge() == report
    pair.project.shell(check)
    assert pair.merge() == {name: action for name, action in report.items() if action == "left"}
    pair.undo()
    assert tree(pair.project.root) == before


@pytest.mark.parametrize(
    ("theirs", "mine", "name", "resolved"),
    [
        ("sed -i s/1/x/ a", "sed -i s/1/y/ a", "a", "marked"),
        ("echo x > both", "echo y > both", "both", "marked"),
        ("rm a", "sed -i s/1/y/ a", "a", "replaces"),
        ("sed -i s/1/x/ a", "rm a", "a", "replaces"),
        ("printf '\\0x' > image", "printf '\\0y' > image", "image", "replaces"),
        ("echo x > d/new", "mv d ../elsewhere; ln -s ../elsewhere d", "d", None),
        ("rm -r d; echo f > d", "echo > d/mine", "d", None),
    ],
)
def test_a_conflict_changes_nothing(tmp_path, theirs, mine, name, resolved):
    pair = Pair(tmp_path)
    pair.shell(f"{theirs}; echo > other")
    pair.project.shell(mine)
    before = tree(pair.project.root)
    assert pair.merge() == {name: "conflict"}
    assert tree(pair.project.root) == before and not (tmp_path / "elsewhere/new").exists()
    if resolved:
        assert pair.resolve() == {name: resolved} and tree(pair.project.root) == before
        pair.shell(f"echo settled > {name}" if resolved == "marked" else "")
        assert "conflict" not in pair.merge().values() and tree(pair.project.root) == tree(pair.root)


@pytest.mark.parametrize("seed", range(15))
def test_a_merge_brings_all_or_nothing_and_loses_no_line_of_the_users(tmp_path, seed):
    chance, pair = random.Random(seed), Pair(tmp_path)

    def edit(root, who):
        for number in range(chance.randint(1, 3)):
            path = root / chance.choice(["a", "a", "d/b", "d/c", "e/f", "g"])
            lines = path.read_text().splitlines(keepends=True) if path.exists() else []
            place = chance.randint(0, len(lines))
            lines[place : place + chance.randint(0, 1)] = [f"{who} {number}\n"]
            path.parent.mkdir(exist_ok=True)
            path.unlink(missing_ok=True) if chance.random() < 0.2 else path.write_text("".join(lines))

    def written(root):
        return {line for data, _ in tree(root).values() for line in data.splitlines() if b" " in line}

    edit(pair.root, "run")
    edit(pair.project.root, "user")
    before, wanted = tree(pair.project.root), written(pair.root) | written(pair.project.root)
    if "conflict" not in pair.merge().values():
        assert written(pair.project.root) == wanted
        pair.undo()
    assert tree(pair.project.root) == before
