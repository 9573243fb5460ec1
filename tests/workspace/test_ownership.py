"""Whose a change is, and what undo then does with it."""

import json
import random
import time

import pytest

from fq.workspace.snapshots import attribution, write_times
from fq.workspace.snapshots.polling import change_time
from tests.support.waiting import wait_until
from tests.workspace.project import Project

FILES = {"a": "1\n", "b": "2\n", "d/x.py": "3\n", "d/y.py": "4\n"}
LINES = "".join(f"{number}\n" for number in range(30))
UNKNOWN = "env true"  # a program of which fq cannot say what it writes


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


@pytest.fixture
def one_burst(monkeypatch):
    """On a loaded machine, a command's own writes can be far apart."""
    monkeypatch.setattr("fq.workspace.snapshots.attribution.BURST_NS", 10**12)


@pytest.mark.parametrize(
    "command",
    [
        "echo x > a; echo y >> b; echo z | tee new",
        "rm a; rm -r d",
        "rm d/*.py",
        "cp -- a -n",
        "mkdir -p e/f; touch e/f/g h; mkdir empty",
        "cp a c; cp -r d e; cp b d",
        "mv a b; mv d e",
        "mkdir e && mv a b e/",
        "ln -s a link; chmod -R 700 d",
        "cd d && sed -i s/3/x/ *.py",
        "sed s/1/x/ a > t && mv t a",
        "sort -o sorted a; dd if=a of=b status=none",
        "gzip a",
        "find d -name '*.py' | xargs sed -i -e 's/\\b3\\b/33/g' -e 's|4||'",
        "timeout 60 sh -c 'echo x > new'",
        'for f in d/*.py; do sed -i s/./x/ "$f"; done; for n in 1 2; do echo x > out${n}.txt; done',
        'name=made; echo x > "d/$name"',
        "mkdir -p e/{f,g}; echo x > e/f/h; rm d/{x,y}.py",
        'perl -e \'open(F, ">", "new"); syswrite(F, 1)\'',
        "sh make.sh",
        "patch -p1 <<E\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+x\nE",
    ],
)
def test_what_a_command_names_is_undone_and_what_the_user_did_meanwhile_is_not(project, one_burst, command):
    project.write("make.sh", "echo x > a\n")
    project.write("edited", "old")
    before = project.files()
    steps = project.run(f"({command}\n); {UNKNOWN}", meanwhile="echo mine > edited; echo mine > created")
    actions = project.undo(steps)
    assert project.files() == before | {"edited": "mine\n", "created": "mine\n"}
    assert [name for name in actions if actions[name] == "uncertain"] == ["created", "edited"]
    assert [file.path for file in project.plan.listed() if not file.certain] == ["created", "edited"]
    assert {path.name for path in project.root.iterdir() if path.is_dir()} == {"d"}


@pytest.mark.parametrize(
    ("command", "meanwhile", "action"),
    [
        ("sleep 0", "echo mine > a", None),
        ("cat a; touch b; rm -r d", "echo mine > a", None),
        ("cp b .. ; cp d/x.py .", "echo mine > a", None),
        ("sleep 0", "echo mine > new", None),
        (f"{UNKNOWN} a", "echo mine > a", "uncertain"),
        ("sed s/1/x/ a", "echo mine > a", "uncertain"),
        ("perl -e 'print \"a\"'", "echo mine > a", "uncertain"),
        ("echo b | xargs sed -i s/1/x/", "echo mine > a", "uncertain"),
        ("touch a", "echo mine > a", "uncertain"),
        ("touch new", "echo mine > new", "uncertain"),
        ("rm a", "echo mine > a", "uncertain"),
        ("chmod 600 a", "echo mine > a", "uncertain"),
        ("cp b a", "echo mine > a", "uncertain"),
        ("cp -r d e", "echo mine > e/new", "uncertain"),
        ("mkdir e; cp $HOME/outside e || true", "echo mine > e/new", "uncertain"),
        ("mkdir e; cp ../outside e", "echo mine > e/new", "uncertain"),
        ("echo x > $(echo c)", "echo mine > a", "uncertain"),
        ("cp -t d b", "echo mine > a", "uncertain"),
        ("./sleep || true", "echo mine > a", "uncertain"),
        ("", "echo mine > a", "uncertain"),
    ],
)
def test_an_edit_during_a_command_survives(project, command, meanwhile, action):
    project.write("../outside", "x")
    name = meanwhile.split()[-1]
    assert project.undo(project.run(command, meanwhile)).get(name) == action
    assert project.files()[name] == "mine\n"
    assert (name in project.changed) == bool(action)


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("ruff format .", "restore"),
        ("black .", "restore"),
        ("cargo fmt --check", "uncertain"),
        ("ruff check .", "uncertain"),
    ],
)
def test_a_formatter_owns_the_changes_that_are_only_layout(project, command, action):
    project.shell("ln -s a link")
    recording = project.begin(command)
    project.shell("echo '( 1 )' > a; echo '(2) + 1' > b; chmod +x d/x.py; chmod 400 d/y.py; ln -sf b link")
    kept = dict.fromkeys(["b", "d/x.py", "d/y.py", "link"], "uncertain")
    assert project.undo(project.end(recording)) == {"a": action} | kept


def test_uncertain_changes_go_back_only_when_asked_for(project):
    steps = project.run(UNKNOWN, meanwhile="echo x | tee a b d/x.py d/new")
    assert set(project.undo(steps).values()) == set(project.undo(steps, paths=["d"]).values()) == {"uncertain"}
    assert not project.recorded and [file.certain for file in project.diff(steps)] == [False] * 4
    assert project.undo(steps, paths=[str(project.root / "a")]) == {"a": "restore"}
    assert project.undo(steps, uncertain=True, leave_out=["d"]) == {"b": "restore"}
    assert project.undo(steps, uncertain=True, leave_out=["d/new"], paths=["."]) == {"d/x.py": "restore"}
    assert project.files() == FILES | {"d/new": "x\n"}


def test_a_deleted_file_comes_back_unless_it_is_known_that_another_deleted_it(project):
    assert project.undo(project.run(UNKNOWN, meanwhile="rm -r a d")) == dict.fromkeys(
        ["a", "d/x.py", "d/y.py"], "restore"
    )
    assert project.run("sleep 0", meanwhile="rm -r a d") == []


def test_the_runs_own_lines_are_reverted_around_an_uncertain_edit(project):
    project.write("a", LINES)
    steps = project.edit("a", "run\n" + LINES) + project.run(UNKNOWN, meanwhile="echo mine >> a")
    assert project.undo(steps) == {"a": "restore"} and project.plan.files["a"].partly
    assert project.files()["a"] == LINES + "mine\n"
    assert project.undo(steps) == {"a": "uncertain"}
    assert project.undo(steps, uncertain=True) == {"a": "restore"} and not project.plan.files["a"].partly


@pytest.mark.parametrize(("command", "action"), [(UNKNOWN, None), ("echo a >> a", "uncertain")])
def test_another_runs_edit_during_a_command_is_that_runs(project, command, action):
    first = project.begin(command)
    project.shell(command)
    second = project.edit("a", "b's\n") + project.run("echo b > new")
    steps = project.end(first)
    assert project.changed == ["a"] * bool(action)
    assert project.undo(steps) == ({"a": action} if action else {})
    assert project.undo(second) == {"a": "restore", "new": "remove"}


@pytest.mark.parametrize("command", ["", "echo x > a"])
def test_a_change_that_its_step_records_only_later_is_still_that_steps(project, command):
    watcher, writer = project.begin(UNKNOWN), project.begin(command, paths=None if command else ["a"])
    project.write("a", "x\n")
    watched = project.end(watcher)
    written = project.end(writer)
    assert project.undo(watched) == {}
    assert project.undo(watched + written) == {"a": "restore"}


def test_overlapping_steps_of_one_run_are_one_change(project):
    outer = project.begin(UNKNOWN)
    inner = project.edit("a", "x\n") + project.edit("a", "y\n")
    assert project.undo(project.end(outer) + inner) == {"a": "restore"}
    outer = project.begin(UNKNOWN)
    inner = project.edit("a", "x\n")
    project.write("a", "mine\n")
    assert project.undo(project.end(outer) + inner) == {"a": "uncertain"}


def test_a_step_that_is_ended_twice_keeps_its_changes(project):
    recording = project.begin("touch new")
    project.shell("touch new")
    project.end(recording)
    assert project.undo(project.end(recording)) == {"new": "remove"}


@pytest.mark.parametrize(
    ("name", "metered", "action"),
    [
        ("a", None, "uncertain"),
        ("a", 9, "restore"),
        ("a", 4, "uncertain"),
        ("new", 0, "uncertain"),
        ("new", 4, "remove"),
    ],
)
def test_a_second_write_to_a_named_file_is_uncertain_unless_the_command_made_it(
    project, tmp_path, monkeypatch, name, metered, action
):
    monkeypatch.setattr(write_times, "EARLY_NS", 10**12)
    monkeypatch.setattr(attribution, "_EDGE_NS", 10**12)
    recording, path = project.begin(f"echo run >> {name}; make"), str(project.root / name)
    project.shell(f"echo run >> {name}")
    wait_until(lambda: change_time(path) in recording._change_times.seen.get(path, ()))
    time.sleep(attribution.BURST_NS * 1.2e-9)
    project.shell(f"echo more >> {name}")
    if metered is not None:
        writes = [(change_time(path), change_time(path), metered)] if metered else []
        project.write("../status", json.dumps({"exit_code": 0, "cause": "", "writes": writes}))
        recording.step.folder = str(tmp_path)
    assert project.undo(project.end(recording)) == {name: action}


@pytest.mark.parametrize(
    ("command", "started", "finished", "action"),
    [
        ("echo x > a", -5, -1, "uncertain"),  # edited after the command had ended
        ("echo x > a", -0.1, -0.05, "uncertain"),
        ("echo x > a", -5, 5, "uncertain"),
        ("echo x > a", -0.1, 5, "restore"),
        ("echo x > a", -5, 0.1, "restore"),
        ("echo x >> a", -0.1, 5, "restore"),
        ("echo x >> a", -5, 0.1, "uncertain"),
        ("sed -i s/1/x/ a", -5, 0.1, "uncertain"),
    ],
)
def test_with_no_worker_watching_the_time_of_a_write_decides(project, monkeypatch, command, started, finished, action):
    lost = project.begin(command)
    project.shell(command)
    written = change_time(str(project.root / "a"))
    times = {"claim": written + int(started * 1e9), "status": written + int(finished * 1e9)}
    monkeypatch.setattr(
        "fq.workspace.snapshots.recording.change_time", lambda path: times.get(path.rpartition("/")[2], 0)
    )
    assert project.undo(project.end(project.take_over(lost))) == {"a": action}


class Actor:
    """A run or the user. Each line that it writes is unique, and starts with its name."""

    def __init__(self, name, project, chance):
        self.name, self.project, self.chance = name, project, chance
        self.steps, self.open, self.count = [], None, 0

    def intend(self):
        """A command, its effect, and the files that it touches."""
        self.count += 1
        line, (one, two) = f"{self.name}{self.count}\n", self.chance.sample(["a", "b", "c", "d/e", "d/f", "out/g"], 2)
        files, path, other = self.project.files, self.project.root / one, self.project.root / two
        effects = {
            f"echo x > {one}": lambda: self.project.write(one, line),
            f"echo x >> {one}": lambda: self.project.write(one, files().get(one, "") + line),
            f"sed -i 1ix {one}": lambda: self.project.write(one, line + files().get(one, "")),
            f"rm {one}": lambda: path.unlink(missing_ok=True),
            f"mv {one} {two}": lambda: path.exists() and other.parent.exists() and path.replace(other),
        }
        command = self.chance.choice(list(effects))
        return command, effects[command], {one, two} if command.startswith("mv") else {one}

    def act(self, busy):
        """`busy` holds, for each run, the files that its running command names."""
        if self.open and self.open[1]:
            self.open[1]()
            self.open[1] = None
        elif self.open:
            self.steps += self.project.end(self.open[0])
            self.open, busy[self.name] = None, set()
        else:
            command, effect, touched = self.intend()
            # Two writers of one named file within an instant cannot be told apart. The tests above cover longer gaps.
            if any(touched & files for files in busy.values()):
                return
            if self.name == "user":
                effect()
            elif command.startswith("echo") and self.chance.random() < 0.3:
                recording = self.project.begin(paths=touched)
                effect()
                self.steps += self.project.end(recording)
            elif self.chance.random() < 0.3:
                self.open = [self.project.begin("make"), effect]
            else:
                self.open = [self.project.begin(command + self.chance.choice(["", "; make"])), effect]
                busy[self.name] = touched


@pytest.mark.parametrize("seed", range(25))
def test_after_any_interleaving_an_undo_loses_no_line_that_the_run_did_not_write(tmp_path, one_burst, seed):
    chance = random.Random(seed)
    project = Project(tmp_path, {"a": "a\n", "d/e": "e\n", "out/g": "g\n", ".gitignore": "out/\n"})
    actors, busy = [Actor(name, project, chance) for name in ("A", "B", "user")], {}
    for _ in range(40):
        chance.choice(actors).act(busy)
    while running := [actor for actor in actors if actor.open]:
        running[0].act(busy)
    for run in chance.sample(actors[:2], 2):
        before = project.files()
        changed = [file.path for file in project.diff(run.steps)]
        project.undo(
            run.steps,
            paths=chance.sample(changed, 1) if seed % 4 == 0 and changed and all_certain(project, run) else [],
        )
        lost = set("".join(before.values()).split()) - set("".join(project.files().values()).split())
        assert all(line.startswith(run.name) for line in lost)


def all_certain(project, run):
    return all(file.certain for file in project.diff(run.steps))
