"""A workspace whose steps are recorded and undone in this process, by real commands and with no service."""

import os
import subprocess

from fq.protocol.changes import Selection
from fq.store.tables import Step
from fq.workspace.snapshots import restoring
from fq.workspace.snapshots.diffs import diff_of_steps
from fq.workspace.snapshots.history import Snapshots
from fq.workspace.snapshots.recording import Recording


class Project:
    def __init__(self, folder, files=None):
        self.root, self.state = folder.resolve() / "work", folder / "state"
        self.root.mkdir()
        who = {f"GIT_{role}_{part}": "a@b" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), **who}
        self.snapshots = Snapshots(self.state, self.root, self.env)
        self.recorded = []  # the steps of the last undo
        for name, text in (files or {}).items():
            self.write(name, text)

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {str(path.relative_to(self.root)): path.read_text("latin-1") for path in paths}

    def shell(self, command):
        return subprocess.check_output(["bash", "-ec", command], cwd=self.root, env=self.env, text=True)

    def begin(self, command="", paths=None):
        step = Step("", command=command, paths=paths and [str(self.root / name) for name in paths])
        return Recording.begin(self.snapshots, step, str(self.root))

    def take_over(self, lost):
        return Recording(self.snapshots, lost.step, str(self.root))

    def end(self, recording):
        self.changed = recording.end("")
        return [recording.step] * recording.matters

    def run(self, command, meanwhile=""):
        """Gives the steps of a run of one command. `meanwhile` is what someone else does before it ends."""
        recording = self.begin(command)
        self.shell(f"{command}\n{meanwhile}")
        return self.end(recording)

    def edit(self, name, text):
        recording = self.begin(paths=[name])
        self.write(name, text)
        return self.end(recording)

    def diff(self, steps):
        return diff_of_steps(self.snapshots, steps)

    def undo(self, steps, **selection):
        """Gives the action for each listed file."""
        self.recorded = []
        self.plan = restoring.undo(
            self.snapshots, steps, Selection(**selection), lambda _, step: self.recorded.append(step)
        )
        return {file.path.replace(str(self.root.parent), ".."): file.action for file in self.plan.listed()}
