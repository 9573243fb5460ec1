"""A stand-in for ripgrep, with its output and the few options that fq uses.

It is a program because a regular expression that backtracks for ever cannot be stopped in a thread.
"""

import argparse
import io
import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from fq.core.encoding import SHOW_BYTES, Encoding, encoding_of
from fq.workspace.files.ignoring import VCS_FOLDERS, user_ignore_file, walk

MAX_LINE_BYTES = 4 << 20
_BLOCK_CHARS = 2**20


def _lines(stream: TextIO, pattern: re.Pattern[str], context: int) -> Iterator[tuple[int, str, str]]:
    """Each line's number, ":COLUMN:" for a match or "-" for context, and its text."""
    first, owed = 1, 0
    before: deque[tuple[int, str, str]] = deque(maxlen=context)
    while block := stream.read(_BLOCK_CHARS):
        block = (block + stream.readline(_BLOCK_CHARS)).replace("\r\n", "\n")
        if context or pattern.search(block):
            for number, line in enumerate(block.removesuffix("\n").split("\n"), first):
                if match := pattern.search(line):
                    yield from (*before, (number, f":{len(line[: match.start()].encode()) + 1}:", line))
                    before.clear()
                    owed = context
                elif owed:
                    yield number, "-", line
                    owed -= 1
                else:
                    before.append((number, "-", line))
        first += block.count("\n")


def _records(path: str, pattern: re.Pattern[str], context: int, files_only: bool) -> Iterator[str]:
    with suppress(OSError), open(path, "rb") as file:
        encoding = encoding_of(file.peek())
        readable_as = encoding or Encoding("latin-1")
        file.seek(len(readable_as.mark))
        stream = io.TextIOWrapper(file, readable_as.codec, SHOW_BYTES, newline="\n")
        for number, mark, line in _lines(stream, pattern, context):
            if files_only or not encoding:
                yield f"{path}\0" if files_only else f"{path}: binary file matches (not shown)\n"
                return
            yield f"{path}\0{number}{mark}{line}\n"


def _paths(target: str, with_ignored: bool) -> Iterator[str]:
    if target != ".":
        yield target
    elif with_ignored:
        for folder, folders, names in os.walk("."):
            folders[:] = set(folders) - VCS_FOLDERS
            paths = (f"{folder}/{name}" for name in names)
            yield from (path for path in paths if os.path.isfile(path) and not os.path.islink(path))
    else:
        yield from (f"./{path}" for path in walk(Path.cwd(), user_ignore_file(os.environ)))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("target")
    parser.add_argument("--regexp")
    parser.add_argument("--context", type=int)
    for flag in ("--ignore-case", "--files-with-matches", "--no-ignore"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    paths, output = _paths(given.target, given.no_ignore), sys.stdout.buffer
    if given.regexp is None:
        output.writelines(os.fsencode(path) + b"\0" for path in paths)
        return
    try:
        pattern = re.compile(given.regexp, re.MULTILINE | (re.IGNORECASE if given.ignore_case else 0))
    except re.error as error:
        sys.exit(f"regex parse error: {error}")
    for path in paths:
        for record in _records(path, pattern, given.context, given.files_with_matches):
            output.write(record.encode(errors="surrogateescape"))
            output.flush()


if __name__ == "__main__":
    main()
