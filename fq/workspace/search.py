"""Listing and searching files, with ripgrep where the user has it."""

import heapq
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path

from fq.core.errors import FqError
from fq.core.stop import Stop
from fq.policy.secrets import is_secret_file
from fq.workspace.files import explained, find_program
from fq.workspace.grep import MAX_COLUMNS
from fq.workspace.ignoring import VCS_FOLDERS, glob_regex
from fq.workspace.reading import missing

MAX_SECONDS = 60
MAX_LISTED = 500_000
_RIPGREP = [
    *("--no-config", "--hidden", "--no-require-git", "--no-ignore-dot", "--no-messages", "--null"),
    *(f"--glob=!{name}" for name in sorted(VCS_FOLDERS)),
]
_RIPGREP_MATCHES = [
    *("--with-filename", "--line-number", "--no-heading", "--crlf", "--engine=auto", "--line-buffered"),
    *(f"--max-columns={MAX_COLUMNS}", "--max-columns-preview"),
]
_PATH = re.compile(rb"(?:\./)?([^\0]*)\0")
# Ripgrep's remark on a binary file has no NUL, so it must not be taken for the start of a path.
_MATCH = re.compile(rb"(?:[^\0\n]*binary file[^\0\n]*\n)*(?:\./)?([^\0]*)\0(\d+):([^\n]*)\n")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def list_files(root: Path, glob: str | None, env: Mapping[str, str], limit: int = 200) -> str:
    """Paths relative to `root`. Past `limit`, the shallowest are shown and the rest counted by folder."""
    wanted = _glob_filter(glob)
    paths = []
    with closing(_run(root, None, glob, env, Stop())) as records:
        for record in records:
            if wanted(path := record[1].decode(errors="replace")):
                paths.append(path)
                if len(paths) == MAX_LISTED:
                    break
    if not paths:
        return f"No files{f' match {glob}' if glob else ''}. Ignored files are left out."
    shown = set(heapq.nsmallest(limit, paths, key=lambda path: (path.count("/"), path)))
    rows = sorted(shown)
    if len(paths) > limit:
        rest = Counter(path[: path.find("/") + 1] or "./" for path in paths if path not in shown)
        folders = ", ".join(f"{folder} {count:,}" for folder, count in rest.most_common(30))
        more = f"{'over ' if len(paths) == MAX_LISTED else ''}{len(paths) - limit:,}"
        rows.append(f"[... {more} more files: {folders}. Narrow the path or the glob.]")
    return "\n".join(rows)


def search(
    pattern: str,
    root: Path,
    env: Mapping[str, str],
    *,
    glob: str | None = None,
    stop: Stop | None = None,
    readable: Callable[[str], bool] = bool,
    limit: int = 100,
) -> str:
    """Matching lines as `path:line:text`, relative to `root`. A secret file is searched only by name."""
    if not pattern or "\n" in pattern or "\0" in pattern:
        raise FqError("The pattern must be a regular expression for one line of text.")
    wanted = _glob_filter(glob)
    named = os.path.isfile(root)
    real = root.resolve()

    @cache
    def shown(path: str) -> object:
        return named or (wanted(path) and not is_secret_file(root / path) and readable(f"{real}/{path}"))

    found = []
    with closing(_run(root, pattern, glob, env, stop or Stop())) as records:
        for record in records:
            if shown(path := record[1].decode(errors="replace")):
                found.append((path, int(record[2]), record[3].decode(errors="replace").removesuffix("\r")))
                if len(found) > limit:
                    break
    rows = [f"{path}:{number}:{line}" for path, number, line in sorted(found[:limit])]
    if len(found) > limit:
        rows.append(f"[... cut at {limit} matches. Narrow the pattern or the path.]")
    return "\n".join(rows) or "No matches. Ignored, binary and secret files are not searched."


def _glob_filter(glob: str | None) -> Callable[[str], object]:
    """Matched here because ripgrep's own --glob would bring ignored files back."""
    if not glob:
        return bool
    negated = glob.startswith("!")
    globs = _expand_braces(glob[negated:])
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


def _command(target: str, pattern: str | None, glob: str | None, env: Mapping[str, str]) -> list[str]:
    ripgrep = find_program("rg", env)
    if not ripgrep:
        return [sys.executable, "-I", "-m", "fq.workspace.grep", target, *([pattern] if pattern else [])]
    options = [*_RIPGREP_MATCHES, f"--regexp={pattern}"] if pattern else ["--files"]
    if extension := re.fullmatch(r"[^!]*(\.\w+)", glob or ""):  # Spares reading files that cannot be shown.
        options += [f"--type-add=wanted:*{extension[1]}", "--type=wanted"]
    return [ripgrep, *_RIPGREP, *options, "--", target]


def _run(
    root: Path, pattern: str | None, glob: str | None, env: Mapping[str, str], stop: Stop
) -> Generator[re.Match[bytes]]:
    """The program's records as they come. Closing the generator ends the program."""
    with explained("search", root), tempfile.TemporaryFile() as errors:
        folder, target = _locate(root)
        command = _command(target, pattern, glob, env)
        with subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as process:
            timer = threading.Timer(MAX_SECONDS, process.kill)
            timer.start()
            try:
                with stop.on_stop(process.kill):
                    yield from _records(process, _MATCH if pattern else _PATH)
                    process.wait()
            finally:
                timer.cancel()
                process.kill()
        stop.check()
        if process.returncode < 0:
            raise FqError(f"The search did not end within {MAX_SECONDS} s. Narrow the path or the pattern.")
        errors.seek(0)
        message = errors.read(1000).decode(errors="replace").strip()
        if pattern and process.returncode and re.search("regex|PCRE2", message):
            raise FqError(f"The pattern is not valid. Put \\ before a literal ( [ {{ * or +.\n{message}")


def _locate(root: Path) -> tuple[Path, str]:
    if root.is_dir():
        os.scandir(root).close()  # An unreadable folder is an error, not an empty result.
        return root, "."
    if root.is_file():
        return root.parent, f"./{root.name}"
    if root.exists():
        raise FqError(f"{root} is a pipe, socket or device. Name a folder or a regular file.")
    raise missing(root)


def _records(process: subprocess.Popen[bytes], form: re.Pattern[bytes]) -> Generator[re.Match[bytes]]:
    assert process.stdout
    pending = b""
    while chunk := os.read(process.stdout.fileno(), 2**16):
        pending, position = pending + chunk, 0
        while record := form.match(pending, position):
            position = record.end()
            yield record
        pending = pending[position:]
