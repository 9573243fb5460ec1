import random
import shutil
import time

from hypothesis import given
from hypothesis import strategies as st

from fq.workspace.linediff import merge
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


@given(st.integers(0, 8), st.integers(11, 19), *[st.lists(st.sampled_from(["p\n", "q\n"]), max_size=3)] * 2)
def test_edits_to_different_lines_merge(first, second, ours, theirs):
    lines = [f"{number}\n" for number in range(20)]

    def edited(edits):
        return "".join(line for number, old in enumerate(lines) for line in edits.get(number, [old]))

    assert merge(edited({}), edited({first: ours}), edited({second: theirs})) == edited({first: ours, second: theirs})
