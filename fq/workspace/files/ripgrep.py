"""Running ripgrep, or `grep.py` where the user has none, and reading what it prints."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path

from fq.core.errors import FqError
from fq.core.stop import Stop
from fq.workspace.files.grep import MAX_LINE_BYTES
from fq.workspace.files.ignoring import VCS_FOLDERS
from fq.workspace.files.opening import find_program

MAX_SECONDS = 60
_OPTIONS = [
    *("--no-config", "--hidden", "--no-require-git", "--no-ignore-dot", "--no-messages", "--null"),
    *(f"--glob=!{name}" for name in sorted(VCS_FOLDERS)),
]
_MATCH_OPTIONS = [
    *("--with-filename", "--line-number", "--no-heading", "--crlf", "--engine=auto", "--line-buffered", "--binary"),
    *("--column", f"--max-columns={MAX_LINE_BYTES}", "--max-columns-preview"),
]
_PATH = re.compile(rb"\./(?P<path>[^\0]*)\0")
_LINE = re.compile(
    rb"(?:--\r?\n)*\./(?:(?P<binary>[^\0\n]*): binary file matches [^\0\n]*"
    rb"|(?P<path>[^\0]*)\0(?P<number>\d+)(?:-|:(?P<column>\d+):)(?P<text>[^\n]*))\n"
)


class BadPattern(FqError):
    pass


@dataclass(frozen=True)
class Pattern:
    regex: str
    ignore_case: bool = False
    context: int = 0
    files_only: bool = False


@dataclass(frozen=True)
class Scope:
    folder: Path
    target: str  # "." or "./NAME"
    glob: str = ""
    with_ignored: bool = False


def records(scope: Scope, pattern: Pattern | None, env: Mapping[str, str], stop: Stop) -> Generator[re.Match[bytes]]:
    """Lines, or only paths, as they come. Closing the generator ends the program."""
    form = _LINE if pattern and not pattern.files_only else _PATH
    command, pipe, null = _command(scope, pattern, env), subprocess.PIPE, subprocess.DEVNULL
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(command, cwd=scope.folder, env=env, stdin=null, stdout=pipe, stderr=errors) as process:
            timer = threading.Timer(MAX_SECONDS, process.kill)
            timer.start()
            try:
                with stop.on_stop(process.kill):
                    yield from _read(process, form)
                    process.wait()
            finally:
                timer.cancel()
                process.kill()
        stop.check()
        if process.returncode < 0:
            raise FqError(f"The search did not end within {MAX_SECONDS} s. Narrow the path or the pattern.")
        errors.seek(0)
        message = errors.read(1000).decode(errors="replace").strip()
    if process.returncode and re.search("regex|PCRE2", message):
        raise BadPattern(f"The pattern is not valid. Put \\ before a literal ( [ {{ * or +.\n{message}")
    if process.returncode and message and "No files were searched" not in message:
        raise FqError(f"The search failed: {message}")


def _command(scope: Scope, pattern: Pattern | None, env: Mapping[str, str]) -> list[str]:
    options = ["--no-ignore"] * scope.with_ignored
    if pattern:
        options += [f"--regexp={pattern.regex}", f"--context={pattern.context}"]
        options += ["--ignore-case"] * pattern.ignore_case + ["--files-with-matches"] * pattern.files_only
    if not (ripgrep := find_program("rg", env)):
        return [sys.executable, "-I", "-m", "fq.workspace.files.grep", *options, "--", scope.target]
    if extension := re.fullmatch(r"[^!,]*(\.\w+)", scope.glob):  # Spares reading files that cannot be shown.
        options += [f"--type-add=wanted:*{extension[1]}", "--type=wanted"]
    return [ripgrep, *_OPTIONS, *(_MATCH_OPTIONS if pattern else ["--files"]), *options, "--", scope.target]


def _read(process: subprocess.Popen[bytes], form: re.Pattern[bytes]) -> Generator[re.Match[bytes]]:
    assert process.stdout
    pending = b""
    while chunk := os.read(process.stdout.fileno(), 2**16):
        pending, position = pending + chunk, 0
        has_end = form is _PATH or b"\n" in chunk
        while has_end and (record := form.match(pending, position)):
            position = record.end()
            yield record
        pending = pending[position:]
    if pending.strip(b"-\r\n") and process.wait() >= 0:
        raise FqError("This ripgrep prints something that fq cannot read. Search with grep in run_shell.")
