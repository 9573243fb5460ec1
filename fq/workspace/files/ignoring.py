"""Globs, and git's rules for ignored files, without running git."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from fq.core.project_rules import main_worktree

VCS_FOLDERS = frozenset({".git", ".hg", ".svn", ".jj"})
_TOKEN = re.compile(r"(?<![^/])\*\*+(?:/|$)|\*+|\\.|\[[!^]?+\]?+(?:\[:\w+:\]|[^\]/])*\]|.", re.DOTALL)
_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z", "space": " \t"}
_TRAILING_SPACES = re.compile(r"(?<!\\) +$")
_EXCLUDES_FILE = re.compile(r"^\s*excludesfile\s*=\s*\"?(.+?)\"?\s*$", re.IGNORECASE | re.MULTILINE)


def glob_regex(glob: str) -> str:
    """`*` stays within a name and `**` crosses folders, as in .gitignore."""
    return "".join(map(_token_regex, _TOKEN.findall(glob)))


def _token_regex(token: str) -> str:
    if token.startswith("*"):
        return {"**/": "(?:.*/)?", "**": ".*"}.get(token.replace("***", "**"), "[^/]*")
    if token == "?":
        return "[^/]"
    if token.startswith("[") and len(token) > 2:
        negated = token[1] in "!^"
        members = re.sub(r"\[:(\w+):\]", lambda named: _CLASSES.get(named[1], ""), token[1 + negated : -1])
        members = re.escape(members).replace("\\-", "-")
        return f"[{'^/' if negated else ''}{members}]"
    return re.escape(token[-1])


@dataclass(frozen=True)
class _Run:
    """Consecutive patterns of one sense, joined so that a long ignore file costs two matches."""

    ignores: bool
    names: re.Pattern[str]
    paths: re.Pattern[str]


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[_Run, ...]:
    lines = [_TRAILING_SPACES.sub("", line) for line in text.split("\n") if not line.startswith("#")]
    runs = []
    for negated, group in groupby(filter(None, lines), key=lambda line: line.startswith("!")):
        names, paths = ["(?!)"], ["(?!)"]
        for line in group:
            glob = line[negated:].removesuffix("/")
            regex = glob_regex(glob.removeprefix("/")) + ("\0" if line.endswith("/") else "\0?")
            with suppress(re.error):  # Git, too, passes over a pattern that makes no sense.
                re.compile(regex)
                (paths if "/" in glob else names).append(regex)
        runs.append(_Run(not negated, *(re.compile("|".join(part), re.DOTALL) for part in (names, paths))))
    return tuple(reversed(runs))


@dataclass(frozen=True)
class IgnoreRules:
    """The ignore files in force in a folder, as (folder with a final slash, text), the strongest first."""

    sources: tuple[tuple[str, str], ...] = ()

    def plus(self, folder: str, file: str) -> "IgnoreRules":
        text = _read(file)
        return IgnoreRules(((folder, text), *self.sources)) if text else self

    def ignores(self, folder: str, name: str, is_folder: bool) -> bool:
        name += "\0" * is_folder  # No name holds a NUL, so it can mark a folder.
        for base, text in self.sources:
            for run in _parse(text):
                if run.names.fullmatch(name) or run.paths.fullmatch(folder + name, len(base)):
                    return run.ignores
        return False

    def entering(self, folder: str, user_file: str, is_repository: bool) -> "IgnoreRules":
        """The rules inside `folder`. A repository starts afresh, even within another."""
        rules = self
        if is_repository:
            rules = (
                IgnoreRules().plus(folder, user_file).plus(folder, f"{main_worktree(Path(folder))}/.git/info/exclude")
            )
        return rules.plus(folder, f"{folder}.gitignore")


def user_ignore_file(env: Mapping[str, str]) -> str:
    home = env.get("HOME", "/nonexistent")
    config = env.get("XDG_CONFIG_HOME") or f"{home}/.config"
    named: list[str] = _EXCLUDES_FILE.findall(_read(f"{config}/git/config") + "\n" + _read(f"{home}/.gitconfig"))
    if not named:
        return f"{config}/git/ignore"
    return home + named[-1][1:] if named[-1].startswith("~/") else named[-1]


def walk(root: Path, user_file: str) -> Iterator[str]:
    """The regular files under `root` that git would not ignore, as relative paths. Follows no link."""
    top = os.path.join(root, "")
    rules = IgnoreRules()
    for parent in reversed(root.parents):
        rules = rules.entering(os.path.join(parent, ""), user_file, os.path.lexists(parent / ".git"))
    pending = [(top, rules)]
    while pending:
        folder, rules = pending.pop()
        rules = rules.entering(folder, user_file, os.path.lexists(f"{folder}.git"))
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if entry.name in VCS_FOLDERS or rules.ignores(folder, entry.name, is_folder):
                    continue
                if is_folder:
                    pending.append((f"{entry.path}/", rules))
                elif entry.is_file(follow_symlinks=False):
                    yield entry.path[len(top) :]


def _read(file: str) -> str:
    with suppress(OSError):
        if os.path.isfile(file):
            return Path(file).read_text("utf-8-sig", "surrogateescape")
    return ""
