"""The paths that a read-only command reads."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice

from fq.policy.parts import Part, PathTest, path_part
from fq.policy.paths import DEVICES, Site, within
from fq.policy.readonly import history, programs
from fq.policy.readonly.git import read_git, split_git
from fq.policy.readonly.options import NotReadOnly, Search
from fq.policy.readonly.repository import tracked_files
from fq.policy.readonly.walk import Unchecked, searched_files
from fq.policy.secrets import is_secret_file

_MOST_SENSITIVE_FILES = 100
# A diff names its files, so redaction can hide a secret one. The output of these does not.
_SHOW_WHOLE_FILES = {"show", "grep", "cat-file", "archive", "fast-export", "bundle"}
_SHOW_HISTORY = _SHOW_WHOLE_FILES | {
    "log",
    "diff",
    "diff-tree",
    "diff-index",
    "whatchanged",
    "range-diff",
    "format-patch",
}


class Reads:
    """`is_guarded` tells which files a rule keeps from being read unasked, if there is any such rule."""

    def __init__(self, site: Site, is_guarded: PathTest | None) -> None:
        self.site = site
        self.is_guarded = is_guarded

    def of_command(self, name: str, arguments: Sequence[str], cwd: str) -> list[Part]:
        """Raises NotReadOnly if the command may do more than read."""
        if name == "git" and list(arguments) != ["--version"]:
            return self._of_git(arguments, cwd)
        reading = programs.reading(name, arguments)
        parts = self.of_paths(reading.files, cwd) + self.of_paths(reading.listed, cwd, contents=False)
        if search := reading.search:
            parts += [part for root in search.roots for part in self._of_search(root, cwd, search)]
        return parts

    def of_paths(self, paths: Iterable[str], cwd: str, *, contents: bool = True) -> list[Part]:
        files = (path for path in dict.fromkeys(paths) if path not in DEVICES)
        return [path_part(self.site, path, cwd, writes=False, contents=contents) for path in files]

    def _of_search(self, root: str, cwd: str, search: Search) -> list[Part]:
        part = path_part(self.site, root, cwd, writes=False)
        folder = part.names[1]
        if not os.path.isdir(folder):
            return [part]
        try:
            return [part, *self._sensitive(searched_files(folder, search, self.site.workspace), folder)]
        except Unchecked as why:
            return [part, Part("unread", "high", f"{why}, which may reach secrets")]

    def _of_git(self, arguments: Sequence[str], cwd: str) -> list[Part]:
        git = read_git(arguments)
        parts = self.of_paths([git.folder], cwd, contents=False)
        folder = self.site.names(git.folder, cwd)[1]
        root, tracked = tracked_files(folder, self.site.workspace)
        parts += self.of_paths(git.names, folder, contents=git.shows_named)
        parts += self.of_paths(git.from_root, root or folder, contents=git.shows_named)
        if git.shows_tracked and not root and git.names:
            raise NotReadOnly("outside a repository")  # where git diff compares any two folders
        if git.shows_tracked:
            paths = (os.path.normpath(os.path.join(folder, path)) for path in git.limits)
            limits = list(filter(os.path.lexists, paths))
            names = tracked.secret if self._only_names_matter(root) else tracked.files
            files = (os.path.join(root, name) for name in names)
            if limits and len(limits) == len(git.limits):
                files = (file for file in files if any(within(file, limit) for limit in limits))
            parts += self._sensitive(files, root)
        if root and git.shows_named:
            parts += self._in_history(partial(history.shown_files, git, folder), root)
        return parts

    def of_other_git(self, arguments: Sequence[str], cwd: str) -> list[Part]:
        """A git command that is not understood may show any file from the history, one that a rule guards too."""
        start = split_git(arguments)
        if not (_SHOW_HISTORY if self.is_guarded else _SHOW_WHOLE_FILES).intersection(arguments[start : start + 1]):
            return []
        try:
            root, _ = tracked_files(cwd, self.site.workspace)
        except NotReadOnly as why:
            return [Part("unread", "high", f"shows history {why}")]
        return self._in_history(partial(history.all_files, root), root) if root else []

    def _in_history(self, names: Callable[[], list[str]], root: str) -> list[Part]:
        try:
            return self._sensitive((os.path.join(root, name) for name in names()), root)
        except Unchecked as why:
            return [Part("unread", "high", f"{why}, which may reach secrets")]

    def _only_names_matter(self, root: str) -> bool:
        holds_private = any(within(folder, root) for folder in self.site.private)
        return not (self.is_guarded or self.site.broad or holds_private)

    def _sensitive(self, files: Iterable[str], root: str) -> list[Part]:
        """Of many files under `root`, those that cannot be read unasked."""
        site, simple = self.site, self._only_names_matter(root)
        start = len(site.workspace.rstrip("/")) if within(root, site.workspace) else 0

        def is_sensitive(path: str) -> bool:
            if is_secret_file(path[start:]):
                return True
            if simple:
                return False
            hidden = (site.broad and "/." in path[start:]) or site.is_private(path)
            return hidden or bool(self.is_guarded and self.is_guarded(path))

        found = list(islice(filter(is_sensitive, files), _MOST_SENSITIVE_FILES))
        parts = self.of_paths(found, root)
        if len(found) == _MOST_SENSITIVE_FILES:
            parts.append(Part("unread", "high", "reads many files that are secret or guarded"))
        return parts
