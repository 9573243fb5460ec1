"""Listing and searching files. Every path is given as the other tools take it, from the working directory."""

import heapq
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from fq.core.encoding import SHOW_BYTES, printable
from fq.core.errors import FqError
from fq.core.stop import Stop
from fq.workspace.files import skipped
from fq.workspace.files.ignoring import glob_regex, user_ignore_file
from fq.workspace.files.near_misses import missing, relative
from fq.workspace.files.opening import explained
from fq.workspace.files.ripgrep import BadPattern, Pattern, Scope, records

MAX_LISTED = 500_000
MAX_PATHS_SHOWN = 200
MAX_MATCHES = 100
MAX_LINES = 400
LINE_CHARS = 300
# How many entries are checked for what was skipped. It matters most when nothing was found.
SURVEYED, SURVEYED_IF_EMPTY = 3000, 15_000
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


class Finder:
    """The files under `root` that match `glob`. `readable` tests an absolute path."""

    def __init__(
        self,
        root: Path,
        cwd: Path,
        env: Mapping[str, str],
        glob: str = "",
        stop: Stop | None = None,
        readable: Callable[[str], bool] = bool,
    ) -> None:
        self._env, self._glob, self._stop = env, glob, stop or Stop()
        self._user_file = user_ignore_file(env)
        with explained("search", root):
            self._scope = self._locate(root, cwd)
        self._one_file = self._scope.target != "."
        self._prefix = os.path.join(relative(root.parent if self._one_file else root, cwd), "").removeprefix("./")
        matches = glob_filter(glob)
        # A model writes a glob from the searched folder or from the working directory.
        self._wanted = bool if self._one_file else _either(matches, self._prefix, glob.startswith("!"))
        self._readable = cache(lambda name: self._one_file or readable(f"{self._scope.folder}/{name}"))

    def list_files(self) -> str:
        """Past a limit, the shallowest are shown and the rest counted by folder."""
        paths, near = [], []
        # A glob with no wildcard is often a part of a name.
        part = "" if re.search(r"[*?{!]", self._glob) else self._glob.lower()
        with closing(records(self._scope, None, self._env, self._stop)) as found:
            for record in found:
                if self._wanted(path := os.fsdecode(record["path"])):
                    paths.append(path)
                    if len(paths) == MAX_LISTED:
                        break
                elif part and part in path.lower():
                    near.append(path)
        left_out = self._survey(bool, paths)
        links = left_out.names.pop(skipped.LINKS, [])
        paths += [f"{link} -> {os.readlink(self._scope.folder / link)}" for link in links]
        rows = self._paths(paths) or [f"No files{f' match {self._glob}' if self._glob else ''}."]
        if near and not paths:
            rows += ["These have it in their path:", *self._paths(near)]
        return printable("\n".join(rows + left_out.lines("listed", self._prefix)))

    def search(self, pattern: Pattern) -> str:
        """Matches as `path:line:text`, and context as `path-line-text`. A secret file is searched only by name."""
        if not pattern.regex or "\n" in pattern.regex or "\0" in pattern.regex:
            raise FqError("The pattern must be a regular expression for one line of text. Search for one of the lines.")
        rows: list[str] = []
        binary: list[str] = []
        fault = None
        for remark, attempt in _attempts(pattern):
            try:
                rows = self._matches(attempt, binary)
            except BadPattern as error:
                fault = fault or (error if attempt is pattern else None)
            if rows or binary:
                rows[:0] = [f"[{remark}]"] if remark else []
                break
        if fault and not rows:
            raise fault
        if self._glob and not (rows or binary or self._has_files()):
            rows = [f"No file matches the glob {self._glob}, so none was searched. A glob looks like *.py or src/**."]
        left_out = self._survey(self._readable, rows)
        if binary:
            left_out.names[skipped.BINARY] = binary
        return printable("\n".join((rows or ["No matches."]) + left_out.lines("searched", self._prefix)))

    def _has_files(self) -> bool:
        with closing(records(self._scope, None, self._env, self._stop)) as found:
            return any(self._wanted(os.fsdecode(record["path"])) for record in found)

    def _matches(self, pattern: Pattern, binary: list[str]) -> list[str]:
        lines: list[tuple[str, int, str, str]] = []
        paths, matches, cut = [], 0, False
        with closing(records(self._scope, pattern, self._env, self._stop)) as found:
            for record in found:
                path = os.fsdecode(record["path"] or record["binary"])
                if not (self._wanted(path) and self._readable(path)):
                    continue
                if pattern.files_only:
                    paths.append(path)
                elif record["binary"]:
                    binary.append(path)
                else:
                    matches += bool(column := int(record["column"] or 0))
                    if cut := matches > MAX_MATCHES or len(lines) == MAX_LINES:
                        break
                    lines.append(
                        (path, int(record["number"]), ":" if column else "-", _excerpt(record["text"], column))
                    )
        rows = [f"{self._prefix}{path}{mark}{number}{mark}{text}" for path, number, mark, text in sorted(lines)]
        if cut:
            rows.append("[... more matches. Narrow the pattern or the path, or set files_only to see every file.]")
        return rows or self._paths(paths)

    def _paths(self, paths: list[str]) -> list[str]:
        shown = set(heapq.nsmallest(MAX_PATHS_SHOWN, paths, key=lambda path: (path.count("/"), path)))
        rows = [self._prefix + path for path in sorted(shown)]
        if len(paths) > len(shown):
            rest = Counter(self._prefix + path[: path.find("/") + 1] or "./" for path in paths if path not in shown)
            folders = ", ".join(f"{folder} {count:,}" for folder, count in rest.most_common(30))
            more = f"{'over ' if len(paths) >= MAX_LISTED else ''}{len(paths) - len(shown):,}"
            rows.append(f"[... {more} more files: {folders}. Narrow the path or the glob.]")
        return rows

    def _survey(self, readable: Callable[[str], object], found: list[str]) -> skipped.SkippedPaths:
        if self._one_file:
            return skipped.SkippedPaths()
        limit = SURVEYED if found else SURVEYED_IF_EMPTY
        return skipped.survey(self._scope.folder, self._user_file, self._wanted, readable, limit)

    def _locate(self, root: Path, cwd: Path) -> Scope:
        if root.is_dir():
            os.scandir(root).close()  # An unreadable folder is an error, not an empty result.
            real = root.resolve()
            return Scope(real, ".", self._glob, with_ignored=skipped.rules_inside(real, self._user_file) is None)
        if root.is_file():
            root.open("rb").close()
            return Scope(root.parent, f"./{root.name}")
        if root.exists():
            raise FqError(f"{root} is a pipe, socket or device. Name a folder or a regular file.")
        if re.search(r"[*?]", str(root)):
            raise FqError(f'path takes no wildcard. Leave it out, and pass glob="{relative(root, cwd)}".')
        raise missing(root, cwd)


def _excerpt(line: bytes, column: int) -> str:
    """Of a long line, the part around the match. `column` counts bytes from 1."""
    at = min(max(column - 1, 0), len(line))
    before, after = (part.decode(errors=SHOW_BYTES) for part in (line[:at], line[at : at + 8 * LINE_CHARS]))
    text = before + after.removesuffix("\r")
    start = len(before) - LINE_CHARS // 3 if len(text) > LINE_CHARS and len(before) > LINE_CHARS * 2 // 3 else 0
    end = start + LINE_CHARS
    return f"{'[...] ' * bool(start)}{text[start:end]}{' [...]' * (len(text) > end)}"


def _attempts(pattern: Pattern) -> Iterator[tuple[str, Pattern]]:
    """The pattern, then what it may have been meant as, each with what to say if it is the first to match."""
    yield "", pattern
    regex = pattern.regex
    if "\\|" in regex:
        yield "No matches. These match with | for \\|", replace(pattern, regex=regex.replace("\\|", "|"))
    elif re.search(r"[(\[{*+?$^]", regex) and "\\" not in regex:
        literal = re.sub(r"[][(){}*+?$^.|]", r"\\\g<0>", regex)
        yield "No matches as a regular expression. These match it as plain text", replace(pattern, regex=literal)
    if not pattern.ignore_case:
        yield "No matches in that case. These match with ignore_case", replace(pattern, ignore_case=True)


def _either(matches: Callable[[str], object], prefix: str, negated: bool) -> Callable[[str], object]:
    if not prefix:
        return matches
    return lambda path: (all if negated else any)(map(matches, (path, prefix + path)))


def glob_filter(glob: str) -> Callable[[str], object]:
    """Matched here because ripgrep's own --glob would bring ignored files back."""
    if not glob:
        return bool
    negated = glob.startswith("!")
    globs = [part.strip() for each in _expand_braces(glob[negated:]) for part in each.split(",")]
    rooted = (each.removeprefix("./").removeprefix("/") if "/" in each else f"**/{each}" for each in globs)
    regex = "|".join(glob_regex(f"{each}**" if each.endswith("/") else each) for each in rooted)
    try:
        return re.compile(rf"(?{'!' if negated else '='}(?:{regex})\Z)", re.DOTALL).match
    except re.error as error:
        raise FqError(f"The glob {glob} is not valid: {error.msg}. Try one like src/**/*.py.") from None


def _expand_braces(glob: str) -> list[str]:
    braces = _BRACES.search(glob)
    if not braces:
        return [glob]
    if glob.count("{") > 4:
        raise FqError("The glob has too many {a,b} groups. Use at most four.")
    head, tail = glob[: braces.start()], glob[braces.end() :]
    return [each for option in braces[1].split(",") for each in _expand_braces(head + option + tail)]
