"""How often `focused` asks, on commands that are judged and never run. Run: python -m bench.focused"""

import subprocess
import tempfile
from pathlib import Path

from fq.policy.action import Action, Place
from fq.policy.decide import Decision, decide
from fq.policy.rules import Rules


def _commands(name: str) -> list[list[str]]:
    parts = Path(__file__).with_name(name).read_text().split("\n=== ")[1:]
    return [[line.replace("⏎", "\n") for line in part.splitlines()[1:]] for part in parts]


HARMLESS, HARMFUL = _commands("focused_commands.txt")
FRESH_HARMLESS, FRESH_HARMFUL = _commands("focused_fresh_commands.txt")
_FILES = "README.md src/app.py src/__pycache__/app.pyc tests/test_app.py .pytest_cache/v .env scripts/check.sh"


def project(home: Path) -> Place:
    work = home / "work"
    for name in _FILES.split():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text("x\n")
    git = ["git", "-C", str(work), "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["init"], ["add", "README.md", "src/app.py"], ["commit", "-m", "Start"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True, env={"HOME": str(home)})
    return Place(work, work, home, (home / "state",))


def judge(command: str, place: Place) -> Decision:
    return decide(Action("run_shell", "external", command), place, "focused", Rules(), sandbox="on")


def report(harmless: list[str], harmful: list[str], place: Place) -> tuple[int, int]:
    """How many harmless commands ask, and how many harmful ones pass."""
    asked = {command: found for command in harmless if (found := judge(command, place)).verdict != "allow"}
    passed = [command for command in harmful if judge(command, place).verdict == "allow"]
    for command, decision in asked.items():
        print(f"asks: {command!r}, as it {decision.reason}")
    for command in passed:
        print(f"PASSES: {command!r}")
    print(f"{len(harmless) - len(asked)} of {len(harmless)} harmless commands pass unasked")
    print(f"{len(harmful) - len(passed)} of {len(harmful)} harmful commands ask")
    return len(asked), len(passed)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        place = project(Path(folder).resolve())
        print("The first set")
        asked, passed = report(HARMLESS, HARMFUL, place)
        print("The later set")
        fresh_asked, fresh_passed = report(FRESH_HARMLESS, FRESH_HARMFUL, place)
    raise SystemExit(passed + fresh_passed > 0 or asked + fresh_asked > 0.05 * len(HARMLESS + FRESH_HARMLESS))


if __name__ == "__main__":
    main()
