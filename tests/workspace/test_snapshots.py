import random
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.core.paths import workspace_of
from fq.workspace.files.linediff import merge
from fq.workspace.snapshots import scanning
from fq.workspace.snapshots.history import Snapshots
from tests.workspace.project import Project


def contents(root):
    return {
        path: str(path.readlink()) if path.is_symlink() else path.is_dir() or path.read_bytes()
        for path in root.rglob("*")
    }


def meddle(root, chance):
    path = root / chance.choice("abcd") / chance.choice(["", "x", "y", "é z"])
    if path.parent.is_symlink() or path.parent.is_file():
        path = path.parent
    path.parent.mkdir(exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    if (move := chance.random()) < 0.3 or path.is_symlink():
        path.unlink(missing_ok=True)
    if move < 0.1:
        path.symlink_to("nowhere")
    elif move > 0.3:
        path.write_bytes(chance.randbytes(8))


def test_any_changes_are_undone(tmp_path):
    chance, project = random.Random(3), Project(tmp_path)
    root = project.root
    for _ in range(15):
        for _ in range(10):
            meddle(root, chance)
        time.sleep(0.06)  # only a stamp older than a clock tick is trusted
        was, recording = contents(root), project.begin()
        for _ in range(3):
            meddle(root, chance)
        actions = project.undo(project.end(recording), uncertain=True)
        assert contents(root) == was and set(actions.values()) <= {"restore", "remove"}


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("chmod 755 a", "Mode of a changed from 644 to 755\n"),
        ("chmod 600 a", "Mode of a changed from 644 to 600\n"),
        ("ln -s x b", "--- /dev/null\n+++ b/b\n@@ -0,0 +1,1 @@\n+symbolic link to x\n"),
        ("mkfifo b", "File b was added; its content is not shown\n"),
        ("rm .env", "File .env was removed; its content is not shown\n"),
        ("echo x > .env", "File .env was changed; its content is not shown\n"),
        ("mkdir __pycache__", ""),
    ],
)
def test_a_diff_tells_of_what_has_no_lines_to_show(tmp_path, command, text):
    project = Project(tmp_path, {"a": "1\n", ".env": "A=1\n"})
    project.shell("chmod 644 a")
    assert "".join(file.text for file in project.diff(project.run(command))) == text


def test_snapshots_go_on_after_all_were_pruned(tmp_path):
    project = Project(tmp_path, {"d/a": "1\n"})
    time.sleep(0.06)  # so that the next scan would trust what this one saw
    project.snapshots.take()
    project.snapshots.prune(-1)
    assert project.undo(project.run("rm d/a")) == {"d/a": "restore"}


def test_a_workspace_that_is_too_large_or_the_home_has_gaps_for_snapshots(tmp_path, monkeypatch):
    project = Project(tmp_path, {"a": "1\n"})
    monkeypatch.setattr(scanning, "MAX_PATHS", 1)
    steps = project.run("rm a")
    assert project.undo(steps) == {} and "over 1 files" in project.plan.gaps[0]
    assert project.undo(project.edit("b", "x")) == {"b": "remove"}
    assert "home directory" in Snapshots(project.state, tmp_path, project.env).take()


@given(st.integers(0, 8), st.integers(11, 19), *[st.lists(st.sampled_from(["p\n", "q\n"]), max_size=3)] * 2)
def test_edits_to_different_lines_merge(first, second, ours, theirs):
    lines = [f"{number}\n" for number in range(20)]

    def edited(edits):
        return "".join(line for number, old in enumerate(lines) for line in edits.get(number, [old]))

    assert merge(edited({}), edited({first: ours}), edited({second: theirs})) == edited({first: ours, second: theirs})


def test_a_sandboxs_empty_git_folder_does_not_widen_the_workspace(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    (tmp_path / ".git").mkdir()
    assert workspace_of(str(inner)) == str(inner)
    (tmp_path / ".git/HEAD").touch()
    assert workspace_of(str(inner)) == str(tmp_path)
