"""Telling a program's files from the user's by when its command wrote."""

import os
import shutil

import pytest

from fq.workspace.processes.commands import Command, CommandSpec
from fq.workspace.snapshots.write_times import written_by_command
from tests.workspace.project import Project

MS = 1_000_000


@pytest.mark.parametrize(
    ("writes", "files", "own"),
    [
        # Writes are (from, to, bytes), and files are name: (time, bytes). Only `old` was there before.
        ([(100, 105, 50)], {"new": (102, 50)}, "new"),
        ([(100, 105, 50)], {"new": (92, 50)}, "new"),
        ([(100, 105, 50)], {"new": (80, 50)}, ""),
        ([(100, 105, 50)], {"new": (106, 50)}, ""),
        ([(100, 105, 50), (140, 145, 50)], {"new": (120, 50)}, ""),
        ([(100, 105, 50)], {"new": (102, 50), "mine": (900, 5)}, "new"),
        ([(100, 105, 50)], {"new": (102, 50), "mine": (103, 5)}, ""),
        ([(100, 105, 50), (140, 145, 50)], {"new": (142, 100)}, "new"),
        ([(100, 105, 9000), (900, 905, 5)], {"mine": (902, 50)}, ""),
        ([(100, 105, 500), (900, 905, 500)], {"log": (902, 1000)}, "log"),
        ([(100, 105, 500), (900, 905, 500)], {"log": (902, 990), "mine": (903, 5)}, "log"),
        ([(100, 105, 500), (900, 905, 500)], {"log": (902, 1000), "mine": (103, 5)}, ""),
        ([(100, 900, 700)], {"log": (899, 500), "mine": (400, 5)}, ""),
        ([(100, 105, 9000)], {"new": (102, 50), "old": (102, 50)}, "new"),
        ([(100, 105, 9000)], {"old": (102, 5000)}, "old"),
        ([(100, 105, 9000)], {"old": (102, 50), "__pycache__/a.pyc": (101, 8900)}, "old"),
        ([(6000, 6005, 100)], {"new": (6002, 50), "old": (6002, 50)}, "new"),
        ([(100, 3000, 9000)], {"mine": (2000, 5000)}, ""),
        ([(100, 3000, 9000)], {"new": (2000, 8500)}, "new"),
        ([(100, 3000, 9000)], {"a.o": (2000, 500), "mine": (2000, 50)}, "a.o"),
        ([], {"old": (102, 0), "mine": (102, 1)}, ""),
        ([(9000, 9999, 50)], {"late": (9500, 50)}, ""),
    ],
)
def test_a_file_is_the_commands_if_it_was_writing_enough_just_then(tmp_path, writes, files, own):
    project = Project(tmp_path, {"old": "old"})
    recording = project.begin("make")
    started = recording.step.began - 10_000 * MS
    for name, (at, size) in files.items():
        project.write(name, ("\x7fELF" if name.endswith(".o") else "").ljust(size, "x"))
        os.utime(project.root / name, ns=(started + at * MS,) * 2)
    (step,) = project.end(recording)
    intervals = [(started + start * MS, started + end * MS, size) for start, end, size in writes]
    with project.snapshots.objects.session():
        deltas = dict(project.snapshots.deltas(step))
        found = written_by_command(project.snapshots, deltas, intervals, started, started + 9000 * MS)
    assert found & files.keys() == set(own.split())


@pytest.mark.parametrize(("ended_after", "is_own"), [(0, True), (1000, False)])
def test_a_change_of_no_bytes_is_the_commands_if_it_came_at_its_end(tmp_path, ended_after, is_own):
    project = Project(tmp_path, {"a": "1", "b": "2"})
    (step,) = project.run("env true", meanwhile="touch empty; mv a moved; chmod +x b; ln -s b link")
    with project.snapshots.objects.session():
        deltas = dict(project.snapshots.deltas(step))
        for name in ("empty", "moved", "b", "link"):
            ended = (project.root / name).lstat().st_ctime_ns + ended_after * MS
            assert (name in written_by_command(project.snapshots, deltas, [], step.began, ended)) == is_own


def test_the_meter_counts_what_all_of_a_commands_processes_write_but_not_its_output(tmp_path):
    # The inner shell is still running when its write is sampled.
    script = "seq 9999; bash -c 'printf 123 > a; sleep 0.3; exit'; head -c 500 /dev/zero > b"
    (folder := tmp_path / "command").mkdir()
    command, argv = Command(folder), [shutil.which("bash"), "-c", script]
    command.run(CommandSpec(argv, str(tmp_path), {"PATH": os.environ["PATH"]}, 0o22, 60), [])
    writes = command.outcome().writes
    assert sum(size for _, _, size in writes) == 503
    for name, (start, end, _) in zip("ab", (writes[0], writes[-1]), strict=True):
        assert start - 20 * MS <= (tmp_path / name).stat().st_mtime_ns <= end
