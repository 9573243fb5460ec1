"""A project's `deny` and `ask` rules. They only tighten, so they hold without trust, and in all its checkouts."""

import os
from contextlib import suppress
from pathlib import Path


def rule_folders(workspace: Path) -> list[Path]:
    """The folders whose rules hold here: the workspace, the repositories around it, and their main worktrees."""
    roots = [workspace, *(parent for parent in workspace.parents if os.path.lexists(parent / ".git"))]
    return list(dict.fromkeys(folder for root in roots for folder in (root, main_worktree(root))))


def anchored(rule: str, folder: Path, workspace: Path) -> str:
    """A path in the rule of an enclosing repository starts there, and not at the workspace."""
    tool, _, pattern = rule.strip().partition("(")
    is_relative_path = tool != "run_shell" and "/" in pattern.rstrip("/)") and not pattern.startswith(("/", "~"))
    encloses = folder in workspace.parents and main_worktree(workspace) != folder
    return f"{tool}({folder}/{pattern}" if is_relative_path and encloses else rule


def with_copies(rules: list[str], project: str, checkout: str, home: str) -> list[str]:
    """A rule that names the project's files by their full path holds for their copies in a worktree too."""
    copies = []
    for rule in rules:
        tool, _, pattern = rule.strip().removesuffix(")").partition("(")
        pattern = pattern.strip()
        if tool != "run_shell" and pattern.startswith(("/", "~/")):
            path = os.path.realpath(home + pattern[1:] if pattern.startswith("~") else pattern)
            if f"{path}/".startswith(f"{project}/"):
                copies.append(f"{tool}({checkout}{path.removeprefix(project)})")
    return [*rules, *copies]


def main_worktree(root: Path) -> Path:
    """A linked worktree's `.git` is a file that leads, through `commondir`, to the main one's."""
    with suppress(OSError, ValueError):
        if (root / ".git").is_file():
            git_dir = root / (root / ".git").read_text().removeprefix("gitdir:").strip()
            if (git_dir / "commondir").is_file():
                return (git_dir / (git_dir / "commondir").read_text().strip()).resolve().parent
    return root
