import subprocess

import pytest

from fq.policy.action import Action, Place
from fq.policy.decide import decide
from fq.policy.rules import Rules


class Project:
    """A repository in a home of its own. Calls are judged there, and never run."""

    def __init__(self, root):
        self.root, self.home, self.work = root, root / "home", root / "home" / "work"
        self.write("f", "src/a.py", "docs/a.md", "../notes", "../other/x", "../state/db", "../../tmp/theirs")
        self.place = Place(self.work, self.work, self.home, (self.home / "state",), root / "tmp")

    def write(self, *names, text="x\n"):
        for name in names:
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).write_text(text)

    def git(self, *args):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *args]
        done = subprocess.run(command, cwd=self.work, env={"HOME": str(self.home)}, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change")

    def judge(self, call, policy="ask", sandbox="on", place=None, all_for_run=False, **rules):
        action = Action("run_shell", "external", call) if isinstance(call, str) else call
        return decide(action, place or self.place, policy, Rules(**rules), sandbox=sandbox, all_for_run=all_for_run)

    def wrong(self, table, view, **options):
        """The rows of a table that are judged otherwise. A row is `RESULT | COMMAND`, and ⏎ a line break."""
        rows = [row.split("|", 1) for row in table.strip().splitlines()]
        found = ((want.strip(), command.strip()) for want, command in rows)
        judged = ((command, want, view(self.judge(command.replace("⏎", "\n"), **options))) for want, command in found)
        return [row for row in judged if row[1] != row[2]]

    def wrong_risks(self, table, **options):
        return self.wrong(table, lambda decision: decision.risk, **options)

    def wrong_verdicts(self, table, **options):
        return self.wrong(table, lambda decision: decision.verdict, **options)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve())
