"""Where the next turn would work, and how."""

import os

from fq.protocol.sessions import NextTurn

POLICIES = {
    "ask": "Each change asks first",
    "focused": "Edits and confined commands in the project run at once",
    "auto": "Everything runs at once, unconfined",
    "never": "Read only",
}
# Shift-Tab also changes a run that is under way, so it never passes through `auto`.
NEXT_POLICY = {"ask": "focused", "focused": "never", "never": "ask", "auto": "ask"}
CARRY_OUT = "Carry out the plan."
_LEAST_PATH = 12


def short_path(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path.removeprefix(home) if f"{path}/".startswith(f"{home}/") else path


def status_line(next_turn: NextTurn, cwd: str, width: int, *, mode: bool = True) -> str:
    """A narrow screen loses the start of the directory."""
    used = f"{max(0.01, next_turn.window_used) if next_turn.window_used else 0:.0%}"
    parts = [f"{next_turn.mode} mode"] * mode + [f"approval: {next_turn.policy}", f"window {used} full"]
    parts = ["worktree"] * bool(next_turn.worktree) + parts
    rest, path = " · ".join(["", *parts]), short_path(cwd)
    room = max(_LEAST_PATH, width - len(rest) - 1)
    return (path if len(path) <= room else "…" + path[1 - room :]) + rest
