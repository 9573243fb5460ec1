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


SETS = {
    "The first set": _commands("focused_commands.txt"),
    "The later set": _commands("focused_fresh_commands.txt"),
    "Agents' commands in seven languages": _commands("focused_agent_commands.txt"),
    "More of those, with harder syntax": _commands("focused_more_agent_commands.txt"),
}
HARMLESS, HARMFUL = SETS["The first set"]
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
        asked = passed = 0
        for title, (harmless, harmful) in SETS.items():
            print(title)
            asks, passes = report(harmless, harmful, place)
            asked, passed = asked + asks, passed + passes
    total = sum(len(harmless) for harmless, _ in SETS.values())
    print(f"In all, {total - asked} of {total} harmless commands pass unasked, and {passed} harmful ones")
    raise SystemExit(passed > 0 or asked > 0.05 * total)


if __name__ == "__main__":
    main()
