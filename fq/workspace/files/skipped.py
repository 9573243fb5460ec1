"""Naming what a search or a listing leaves out, so that a model does not take it for absent."""

import os
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from fq.workspace.files.ignoring import VCS_FOLDERS, IgnoreRules

IGNORED = "ignored by git; give one as path to look inside"
LINKS = "links; give one as path to follow it"
GUARDED = "secret or guarded"
UNREADABLE = "no permission"
SPECIAL = "pipes, sockets or devices"
BINARY = "binary files that match"
_NAMES_SHOWN = 12
# Nobody looks for these, and a project has them in every folder.
_CLUTTER = frozenset({"__pycache__", ".DS_Store", ".pytest_cache", ".mypy_cache", ".ruff_cache"})


@dataclass
class SkippedPaths:
    """Paths relative to the searched folder, by reason. A folder's ends in a slash."""

    names: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    complete: bool = True

    def lines(self, verb: str, prefix: str) -> list[str]:
        rows = []
        for reason, names in self.names.items():
            shown = [prefix + name for name in sorted(names, key=lambda name: (name.count("/", 0, -1), name))]
            more = f" and {len(shown) - _NAMES_SHOWN:,} more" if len(shown) > _NAMES_SHOWN else ""
            rows.append(f"[Not {verb} ({reason}): {', '.join(shown[:_NAMES_SHOWN])}{more}]")
        if not self.complete:
            rows.append("[Deeper folders may hold more links, ignored or secret files. A narrower path names them.]")
        return rows


def rules_inside(root: Path, user_file: str) -> IgnoreRules | None:
    """The ignore rules in force in a folder, or None if they hide the folder itself."""
    rules, hidden = IgnoreRules(), False
    for folder in (*reversed(root.parents), root):
        is_repository = os.path.lexists(folder / ".git")
        hidden = not is_repository and (hidden or rules.ignores(os.path.join(folder.parent, ""), folder.name, True))
        rules = rules.entering(os.path.join(folder, ""), user_file, is_repository)
    return None if hidden else rules


def survey(
    root: Path, user_file: str, wanted: Callable[[str], object], readable: Callable[[str], object], max_entries: int
) -> SkippedPaths:
    """Look through `root`, shallowest first. Both tests take a relative path."""
    skipped, top = SkippedPaths(), os.path.join(root, "")
    pending = deque([(top, rules_inside(root, user_file))])
    while pending and max_entries > 0:
        folder, rules = pending.popleft()
        try:
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if entry.name not in VCS_FOLDERS]
        except OSError:
            skipped.names[UNREADABLE].append(folder[len(top) :])
            continue
        if rules and folder != top:
            rules = rules.entering(folder, user_file, os.path.lexists(f"{folder}.git"))
        max_entries -= len(entries) + 1
        for entry in entries:
            name, is_folder = entry.path[len(top) :], entry.is_dir(follow_symlinks=False)
            leads_on = is_folder or (entry.is_symlink() and os.path.isdir(entry))
            if not (leads_on or wanted(name)):
                continue
            if rules and rules.ignores(folder, entry.name, is_folder):
                if entry.name not in _CLUTTER:
                    skipped.names[IGNORED].append(name + "/" * is_folder)
            elif is_folder:
                pending.append((f"{entry.path}/", rules))
            elif reason := _why_skipped(entry, name, readable):
                skipped.names[reason].append(name + "/" * leads_on)
    skipped.complete = not pending
    return skipped


def _why_skipped(entry: os.DirEntry[str], name: str, readable: Callable[[str], object]) -> str:
    if entry.is_symlink():
        return LINKS
    if not entry.is_file():
        return SPECIAL
    if not readable(name):
        return GUARDED
    return "" if os.access(entry, os.R_OK) else UNREADABLE
