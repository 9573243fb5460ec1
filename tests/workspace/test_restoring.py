"""What undo does with files that the snapshots do not hold, with git, and when the disk fails it."""

import errno
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fq.core.errors import FqError, UsageError
from fq.protocol.changes import Selection
from fq.store.tables import Step
from fq.workspace.files import atomic
from fq.workspace.snapshots import restoring, scanning
from fq.workspace.snapshots.history import Snapshots, gaps
from fq.workspace.snapshots.objects import object_id
from fq.workspace.snapshots.recording import attribute_old_steps
from tests.workspace.project import Project

LINES = "".join(f"{number}\n" for number in range(20))
FILES = {
    ".gitignore": "data/\n*.log\n",
    "data/in/p.csv": "rows\n",
    "app.log": "log\n",
    ".env": "A=hunter2\n",
    "a": LINES,
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr("fq.workspace.snapshots.attribution.BURST_NS", 10**12)
    return Project(tmp_path, FILES)


@pytest.fixture
def repository(project):
    project.shell(
        "git init -qb main; git add a .gitignore; git commit -qm 1; git checkout -qb other; "
        "mkdir n; echo n > n/n; ln -s n n/link; echo other > a; git add a n; git commit -qm 2; git checkout -q main"
    )
    return project


@pytest.mark.parametrize(
    ("command", "actions"),
    [
        ("rm app.log", {"app.log": "lost"}),
        ("rm data/in/p.csv", {"data/in/p.csv": "lost"}),
        ("find data -type f -delete", {"data/in/p.csv": "lost"}),
        ("rm -r data; echo x > new", {"data/in/p.csv": "lost", "new": "remove"}),
        ("echo x >> $(echo .env)", {".env": "lost"}),
        ("mv ../outside new.pem", {"new.pem": "keep", "../outside": "lost"}),
        ("mkdir .ruff_cache; echo '*' > .ruff_cache/.gitignore; touch .ruff_cache/x", {".ruff_cache": "leave"}),
        ("echo x > new.log", {"new.log": "leave"}),
        ("mkdir __pycache__; touch __pycache__/x", {"__pycache__": "leave"}),
        ("gzip app.log", {"app.log": "lost", "app.log.gz": "keep"}),
        ("cp data/in/p.csv c; rm -r data; sed -i 1d a", {"a": "restore", "c": "keep", "data/in/p.csv": "lost"}),
        ("mv app.log c; sed -i s/l/x/ c", {"app.log": "lost", "c": "keep"}),
        ("mv app.log a", {"app.log": "lost", "a": "keep"}),
        ("mv app.log c; echo x > app.log", {"app.log": "lost", "c": "keep"}),
        ("cp app.log c", {"c": "remove"}),
        ("mv ../outside c", {"c": "keep", "../outside": "lost"}),
        ("cat ../outside > c; rm ../outside", {"c": "keep", "../outside": "lost"}),
    ],
)
def test_what_cannot_come_back_is_named_and_its_last_copy_kept(project, command, actions):
    project.write("../outside", "x")
    assert project.undo(project.run(command), uncertain=True) == actions
    assert all((project.root / name).exists() for name in actions if actions[name] == "keep")
    assert (project.root / "data").exists() == ("rm -r data" not in command)


def test_what_an_unknown_program_made_of_an_ignored_file_is_kept(project):
    steps = project.run("make || true", meanwhile="cat app.log > packed; rm app.log")
    assert project.undo(steps, uncertain=True) == {"app.log": "lost", "packed": "keep"}


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    "command", ["mv data/in/p.csv c", "mv .env c", "mv app.log data/", "mv data c", "mkdir e; mv .env e"]
)
def test_a_moved_file_that_was_not_copied_is_moved_back_or_kept(project, monkeypatch, command, large):
    monkeypatch.setattr(scanning, "MAX_IGNORED_PATHS", 1 if large else 100)
    steps = project.run(command)
    moved, actions = project.files(), project.undo(steps)
    if large and "data/" in command:
        assert project.files() == moved and "lost" in actions.values()
        return
    assert project.files() == FILES and set(actions.values()) == {"move_back"}
    assert {path.name for path in project.root.iterdir() if path.is_dir()} == {"data"}
    project.undo(project.recorded)
    assert project.files() == moved


def test_a_folder_comes_back_for_an_empty_folder_in_it_but_not_for_lost_files(project):
    project.shell("mkdir -p d/empty d/logs; touch d/logs/x.log")
    assert project.undo(project.run("rm -r d")) == {"d/empty": "restore", "d/logs/x.log": "lost"}
    assert project.shell("find d").split() == ["d", "d/empty"]


def test_the_files_of_a_folder_that_is_no_longer_ignored_are_not_new(project):
    project.write("node_modules/x", "old")
    assert "node_modules/x" not in project.undo(
        project.run("echo '!node_modules/' >> .gitignore; env true"), uncertain=True
    )
    assert project.files()["node_modules/x"] == "old"


def test_a_move_that_may_be_the_users_is_not_taken_back_unasked(project):
    steps = project.run("env true", meanwhile="mv app.log c")
    assert project.undo(steps)["c"] == "uncertain" and (project.root / "c").exists()
    assert project.undo(steps, uncertain=True, leave_out=["c"])["c"] == "keep"
    assert project.undo(steps, paths=["app.log", "c"]) == {"c": "move_back"}


def test_a_named_file_in_an_ignored_folder_too_large_to_scan_is_reported(project, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_IGNORED_PATHS", 1)
    steps = project.run("rm data/in/p.csv; touch data/in/new; rm -f data/in/absent; echo x > ../outside")
    assert project.undo(steps) == {"data/in/p.csv": "lost", "data/in/new": "leave", "../outside": "leave"}


def test_a_moved_file_stays_if_its_old_place_cannot_take_it(project):
    steps = project.run("mv a b")
    assert project.undo(steps, paths=["b"]) == {"b": "keep"}
    project.write("a", "mine\n")
    assert project.undo(steps) == {"a": "conflict", "b": "keep"}
    with pytest.raises(UsageError, match="did not change typo"):
        project.undo(steps, paths=["typo"])


def test_part_of_a_run_brings_back_the_folders_that_it_needs(project):
    project.shell("mkdir -p d/e d/f; echo x > d/e/x; echo y > d/f/y; chmod 750 d; chmod 500 d/e")
    assert project.undo(project.run("chmod u+w d/e; rm -r d a"), paths=["d/e/x"]) == {"d/e/x": "restore"}
    assert project.shell("find d; stat -c %a d || stat -f %Lp d").split() == ["d", "d/e", "d/e/x", "750"]
    assert (project.root / "d/e").stat().st_mode & 0o777 == 0o500


@pytest.mark.parametrize(
    ("command", "later", "action", "check"),
    [
        ("sed -i 1d a", "echo mine >> a", "restore", "head -1 a | grep 0; grep mine a"),
        ("sed -i 1d a", "chmod 700 a", "restore", "head -1 a | grep 0; test -x a"),
        ("chmod 700 a", "echo mine >> a", "restore", "test ! -x a; grep mine a"),
        ("sed -i 1s/0/x/ a", "sed -i 1s/x/mine/ a", "conflict", "grep mine a"),
        ("sed -i 1d a", "printf '\\0' >> a", "conflict", "head -1 a | grep 1"),
        ("sed -i 1d a", "rm a", "conflict", "test ! -e a"),
        ("rm a", "mkdir a", "conflict", "test -d a"),
        ("rm a; ln -s x a", "ln -sf y a", "conflict", "readlink a | grep y"),
        ("rm a; mkdir a", "touch a/mine", "conflict", "test -e a/mine"),
        ("rm a; mkdir a", "", "restore", "test -f a"),
        ("ln a b; echo x >> a", "ln a c", "restore", "test a -ef c; ! grep x c"),
        ("mkdir n; touch n/x", "touch n/mine", None, "test -e n/mine -a ! -e n/x"),
    ],
)
def test_later_changes_are_merged_or_left(project, command, later, action, check):
    steps = project.run(command)
    project.shell(later)
    assert project.undo(steps, uncertain=True).get("a") == action
    project.shell(check)
    assert not list(project.root.rglob(f"*{atomic.STAGED_SUFFIX}"))


@pytest.mark.parametrize("command", ["rm d/x", "echo run > d/x", "touch d/new"])
def test_a_folder_that_became_a_link_is_not_followed(project, command):
    project.write("d/x", "old")
    steps = project.run(command)
    project.shell("mv d ../away; ln -s ../away d")
    was = project.shell("ls ../away; cat ../away/* || true")
    project.undo(steps)
    assert project.shell("ls ../away; cat ../away/* || true") == was


@pytest.mark.parametrize(
    ("command", "name"), [("echo x > a", "a"), ("touch c", "c"), ("rm a", "a"), ("mv .env c", ".env")]
)
def test_an_edit_between_the_plan_and_its_execution_is_kept(project, command, name):
    steps = project.run(command)
    plan = restoring.undo(project.snapshots, steps, Selection(), lambda *_: project.write(name, "mine"))
    assert [file.action for file in plan.listed()] == ["conflict"] and project.files()[name] == "mine"


@pytest.mark.parametrize("ignored", [False, True])
@pytest.mark.parametrize(
    "command", ["", "echo B=swordfish >> .env", "rm .env", "cp a .env", "sed s/A/B/ .env > t && mv t .env"]
)
def test_a_secret_file_that_a_call_names_comes_back_and_is_nowhere_in_clear(project, command, ignored):
    project.write("database.yml", "password: Qz7Falcon42x\n")
    project.shell("echo .env >> .gitignore" * ignored)
    steps = project.run(command) if command else project.edit(".env", "A=swordfish\n")
    after, shown = project.files(), "".join(file.text for file in project.diff(steps))
    assert project.undo(steps) == {".env": "restore"} and project.files()[".env"] == FILES[".env"]
    assert project.undo(project.recorded) and project.files() == after
    stored = shown.encode() + b"".join(path.read_bytes() for path in project.state.glob("snapshots/*"))
    assert not [secret for secret in (b"hunter2", b"swordfish", b"Qz7Falcon42x") if secret in stored]


def test_a_secret_file_that_no_call_names_is_not_copied(project):
    project.run("touch new")
    with project.snapshots.objects.session(), pytest.raises(FqError, match="no longer kept"):
        project.snapshots.objects.get(object_id(FILES[".env"].encode()))


def test_snapshots_whose_key_is_lost_are_set_aside(project):
    project.run("touch one")
    (project.state / "snapshots/key").unlink()
    project.snapshots = Snapshots(project.state, project.root, project.env)
    assert project.undo(project.run("touch two")) == {"two": "remove"}
    assert "damaged" in project.snapshots.take_notices()[0]


@pytest.mark.parametrize(
    "command",
    [
        "git checkout -q other",
        "git merge -q other",
        "git checkout -q other; git checkout -q --detach main; git checkout -q other",
    ],
)
def test_files_that_followed_git_to_another_commit_stay(repository, command):
    steps = repository.run(f"{command}; echo x > new")
    assert repository.changed == ["a", "n/link", "n/n", "new"]
    assert repository.undo(steps) == {".git": "leave", "new": "remove"}
    assert repository.shell("git status --porcelain -uno") == ""
    repository.shell(repository.plan.files[".git"].reason.split("`")[1])
    assert repository.files() == FILES


@pytest.mark.parametrize(
    "command", ["git checkout -q a", "git reset -q --hard other", "git checkout -qf other", "git stash -q"]
)
def test_uncommitted_work_that_git_threw_away_comes_back(repository, command):
    repository.write("a", "uncommitted\n")
    actions = repository.undo(repository.run(command, meanwhile="echo '*.tmp' >> .gitignore"))
    assert repository.files()["a"] == "uncommitted\n" and actions[".gitignore"] == "uncertain"


def test_what_stays_staged_is_named_beside_the_files_that_go_back(repository):
    assert repository.undo(repository.run("git mv a b")) == {".git": "leave", "a": "restore", "b": "remove"}
    assert repository.run("sleep 0", meanwhile="git add a") == []


def test_a_commit_is_a_change_unless_it_was_the_users(repository):
    commit = "git commit -q --allow-empty -m x"
    assert repository.undo(repository.run(commit)) == {".git": "leave"}
    assert repository.run("sleep 0", meanwhile=commit) == []
    repository.shell("mv .git ../git; echo gitdir: ../git > .git")  # as in a linked worktree
    assert repository.undo(repository.run(commit)) == {".git": "leave"}


def test_a_moved_repository_goes_back_whole_or_stays_whole(project):
    project.shell("git init -q sub; cd sub; echo x > x; git add x; git commit -qm 1")
    project.undo(project.run("mv sub moved"))
    assert project.shell("ls; git -C sub status --porcelain; git -C sub ls-files").split() == [
        "a",
        "app.log",
        "data",
        "sub",
        "x",
    ]
    steps = project.run("mv sub moved")
    project.shell("git -C moved commit -q --allow-empty -m 2")
    assert project.undo(steps)["moved/x"] == "keep" and project.shell("git -C moved status --porcelain") == ""


def test_a_repository_that_the_run_made_stays_whole_and_an_old_one_is_undone_in(project):
    steps = project.run("git init -q sub; echo x > sub/x; touch new")
    assert project.undo(steps) == {"new": "remove", "sub/.git": "leave", "sub/x": "keep"}
    steps = project.run("echo y > sub/x; git -C sub commit -q --allow-empty -m 1")
    assert project.undo(steps) == {"sub/.git": "leave", "sub/x": "restore"}
    assert all(file.certain for file in project.plan.listed())


def test_what_the_user_has_put_back_is_not_reported(project):
    steps = project.run("mv app.log ../away; touch new.log; mkdir -p __pycache__")
    project.shell("mv ../away app.log; rm new.log")
    assert project.undo(steps) == {"__pycache__": "leave"}
    assert project.undo(project.run("rmdir __pycache__")) == {"__pycache__": "leave"}


def test_a_step_of_format_1_is_attributed_by_its_runs_commands(project):
    (step,) = project.run("echo x > new; gzip app.log", meanwhile="echo mine > a")
    old = Step(step.before, step.after, began=step.began, ended=step.ended)
    attribute_old_steps(project.snapshots, [old], "echo x > new\ngzip app.log", str(project.root))
    assert project.undo([old]) == {"a": "uncertain", "app.log": "lost", "app.log.gz": "keep", "new": "keep"}


def failing(number, function, when=lambda *_: True):
    def fail(*args, **options):
        if when(*args):
            raise OSError(number, os.strerror(number))
        return function(*args, **options)

    return fail


def test_on_a_full_disk_nothing_is_changed(project, monkeypatch):
    project.write("z", "old")
    steps = project.run("echo x | tee a new z")
    after = project.files()

    def store_is_full(*_):
        raise FqError("The store is full.")

    with pytest.raises(FqError, match="store is full"):
        restoring.undo(project.snapshots, steps, Selection(), store_is_full)
    monkeypatch.setattr(
        atomic, "write_new", failing(errno.ENOSPC, atomic.write_new, lambda _, data, *__: data == b"old")
    )
    with pytest.raises(FqError, match="no file was changed"):
        project.undo(steps)
    assert project.files() == after and not project.recorded


def test_on_a_disk_that_is_really_full_nothing_is_changed_until_there_is_room(tmp_path):
    code = f"from {__name__} import undo_on_a_small_disk; undo_on_a_small_disk({str(tmp_path)!r})"
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**20), "--tmpfs", tmp_path]
    subprocess.run([*small_disk, sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=True)


def undo_on_a_small_disk(folder):
    project = Project(Path(folder), before := {"a": LINES * 1000, "z": "old"})
    steps = project.run("echo x | tee a new z")
    after = project.files()
    with pytest.raises(OSError, match="No space"):
        project.write("../filler", bytes(2**20))
    with pytest.raises(FqError, match="full"):
        project.undo(steps)
    assert project.files() == after and not project.recorded
    Path(folder, "filler").unlink()
    assert project.undo(steps) and project.files() == before


@pytest.mark.parametrize("function", ["fq.workspace.files.atomic.write_new", "os.replace"])
def test_a_file_that_cannot_be_restored_is_reported_and_its_copy_kept(project, monkeypatch, function):
    steps = project.run("mv a b; touch c")
    monkeypatch.setattr(function, failing(errno.EACCES, None))
    assert project.undo(steps) == {"a": "lost", "b": "keep", "c": "remove"}
    assert project.files()["b"] == LINES


def test_a_damaged_store_is_reported_and_later_steps_can_be_undone(tmp_path):
    project = Project(tmp_path)
    project.write("../state/snapshots/v1.db", "not a database " * 100)
    steps = project.run("touch new")
    assert "damaged" in " ".join(project.snapshots.take_notices()) and not project.snapshots.take_notices()
    assert project.undo(steps) == {"new": "remove"}


def test_a_damaged_store_that_cannot_be_set_aside_leaves_a_gap(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.write("../state/snapshots/v1.db", "not a database " * 100)
    monkeypatch.setattr(os, "replace", failing(errno.EACCES, None))
    assert "damaged" in gaps(project.run("touch new"))[0]


def test_a_step_without_snapshots_is_kept_as_a_gap(project):
    recording = project.begin("touch new")
    assert recording.end("another host") == [] and recording.matters
    assert project.undo([recording.step]) == {} and "middle of a step" in project.plan.gaps[0]
    recording = project.begin("touch new")
    shutil.rmtree(project.state)
    project.write("new", "")
    assert project.undo(project.end(recording)) == {} and "no longer kept" in project.plan.gaps[0]
    assert "cannot be undone" in project.snapshots.take_notices()[0]


def test_edits_to_a_large_file_add_only_what_changed_and_outlive_pruning(project):
    data = random.Random(1).randbytes(2**20).hex("\n", 40).encode()
    project.write("big", data)
    steps = project.run("echo more >> big")
    objects = project.snapshots.objects

    def stored():
        return objects._db.execute("SELECT sum(length(data)) FROM objects").fetchone()[0]

    first = stored()
    for command in ("echo more >> big", "sed -i 1d big", "sed -i 9000,9500d big"):
        steps += project.run(command)
    assert stored() < first * 1.3
    with objects.session():
        objects.keep(expired := objects.put_tree({}))
        with objects._db:
            objects._db.execute("UPDATE snapshots SET used_at = 0 WHERE tree = ?", (expired,))
    project.snapshots.prune(1)
    assert project.undo(steps) == {"big": "restore"} and (project.root / "big").read_bytes() == data
    project.snapshots.prune(-1)
    assert stored() is None
