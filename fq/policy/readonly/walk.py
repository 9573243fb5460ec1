"""Looking ahead at the files that a recursive search would read."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence

from fq.policy.readonly.options import Search

MOST_ENTRIES = 200_000


class Unchecked(Exception):
    """Its message says why the files could not all be listed."""


def _matcher(globs: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def searched_files(root: str, search: Search, workspace: str) -> Iterator[str]:
    """Every file under `root` that the search reads. Where in doubt, a file is counted in."""
    only, skipped_files = _matcher(search.only), _matcher(search.skipped_files)
    skipped_folders = _matcher(search.skipped_folders)
    ignores = not search.ignored and os.path.exists(os.path.join(workspace, ".git"))
    pending = [(root, _Ignored.above(root, workspace) if ignores else None)]
    seen = 0
    while pending:
        folder, ignored = pending.pop()
        entries = _entries(folder)
        if (seen := seen + len(entries)) > MOST_ENTRIES:
            raise Unchecked(f"searches more than {MOST_ENTRIES:,} files")
        ignored = ignored and ignored.entering(folder, {entry.name for entry in entries})
        for entry in entries:
            name, is_folder = entry.name, entry.is_dir(follow_symlinks=False)
            chosen = bool(search.only) and only.match(name) is not None
            hidden = name[0] == "." and not search.hidden and not (ignored and ignored.restores(name))
            if not chosen and (hidden or (ignored and ignored.covers(entry.path, name, is_folder))):
                continue
            if entry.is_symlink():
                if search.follows_links:
                    raise Unchecked("follows links in a folder")
            elif is_folder:
                pending += [] if skipped_folders.match(name) else [(entry.path, ignored)]
            elif (chosen or not search.only) and not skipped_files.match(name):
                yield entry.path


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


class _Ignored:
    """The simple lines of the ignore files in force. A name that any `!` line may restore is not ignored."""

    _FILES = (".gitignore", ".ignore", ".rgignore")

    def __init__(self, names: Sequence[str] = (), paths: Sequence[str] = (), restored: Sequence[str] = ()):
        self.names, self.paths, self.restored = names, paths, restored
        self._name, self._restored = _matcher(names), _matcher(restored)

    @classmethod
    def above(cls, root: str, workspace: str) -> "_Ignored":
        ignored, folder = cls(), workspace
        for part in os.path.relpath(root, workspace).split("/") if root != workspace else ():
            ignored = ignored.entering(folder, {entry.name for entry in _entries(folder)})
            folder = os.path.join(folder, part)
        return ignored

    def entering(self, folder: str, present: set[str]) -> "_Ignored":
        files = [os.path.join(folder, name) for name in self._FILES if name in present]
        if not files and ".git" not in present:
            return self
        # A nested repository starts afresh.
        names, paths = ([], []) if ".git" in present else (list(self.names), list(self.paths))
        restored = list(self.restored)
        for line in (line for file in files for line in _lines(file)):
            if line.startswith("!"):
                name = line[1:].rstrip("/ ").rpartition("/")[2]
                restored.append(name if re.fullmatch(r"[\w.*?-]+", name) else "*")
            elif re.fullmatch(r"[\w.*-]+/?", line):
                names.append(line)
            elif re.fullmatch(r"[\w./-]+", line):
                paths.append(os.path.join(folder, line.lstrip("/")))
        return _Ignored(names, paths, restored)

    def restores(self, name: str) -> bool:
        return self._restored.match(name) is not None

    def covers(self, path: str, name: str, is_folder: bool) -> bool:
        endings = ("", "/") if is_folder else ("",)
        listed = any(self._name.match(name + ending) or path + ending in self.paths for ending in endings)
        return listed and not self.restores(name)


def _lines(path: str) -> list[str]:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return []
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read().split("\n")
