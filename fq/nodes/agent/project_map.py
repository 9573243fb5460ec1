"""A short list of the directory's files, which saves the model a call to look around."""

import os
from collections import deque
from contextlib import suppress
from itertools import islice

from fq.runtime.context import RunContext
from fq.runtime.unasked import reads_unasked
from fq.workspace.files.ignoring import IgnoreRules, user_ignore_file

MAP_CHARS = 600
# Bounds on the work, so that a very large folder does not hold up the prompt.
MAX_ENTRIES = 300
MAX_FOLDERS = 20


def project_map(context: RunContext) -> str:
    """Breadth first: a folder is replaced by its entries if they all fit. Hidden and ignored files are left out."""
    place = context.place
    if place.home.is_relative_to(place.cwd) or not reads_unasked(context, "list_files", "."):
        return ""  # a home folder is no project
    top, user_file, rules = os.path.join(place.cwd, ""), user_ignore_file(context.command_env), IgnoreRules()
    for parent in reversed(place.cwd.parents):
        if parent.is_relative_to(place.workspace):
            rules = rules.entering(os.path.join(parent, ""), user_file, os.path.lexists(parent / ".git"))
    shown, pending = set[str](), deque([("", rules)])
    for _ in range(MAX_FOLDERS):
        if not pending:
            break
        folder, rules = pending.popleft()
        rules = rules.entering(top + folder, user_file, os.path.lexists(f"{top}{folder}.git"))
        names = [folder + name for name in _entries(top + folder, rules)]
        fitting = _fitting(names, MAP_CHARS - sum(len(name) + 2 for name in shown))
        if folder and fitting != names:
            continue
        allowed = [name for name in fitting if context.may_read(top + name.rstrip("/"))]
        if fitting != names:
            return ", ".join([*allowed, "and more"])
        if allowed:
            shown = shown - {folder} | {*allowed}
        pending += [(name, rules) for name in allowed if name.endswith("/")]
    return ", ".join(sorted(shown))


def _entries(folder: str, rules: IgnoreRules) -> list[str]:
    """Folders first, each with a final slash."""
    with suppress(OSError), os.scandir(folder) as entries:
        found = [(not entry.is_dir(follow_symlinks=False), entry.name) for entry in islice(entries, MAX_ENTRIES)]
        return [
            name if is_file else f"{name}/"
            for is_file, name in sorted(found)
            if name.isprintable() and not name.startswith((".", "__pycache__"))
            if not rules.ignores(folder, name, not is_file)
        ]
    return []


def _fitting(names: list[str], room: int) -> list[str]:
    return [name for name in names if (room := room - len(name) - 2) >= 0]
