"""A stand-in for ripgrep, with its output: `python -m fq.workspace.grep TARGET [PATTERN]`.

It is a program because a regular expression that backtracks for ever cannot be stopped in a thread.
"""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fq.workspace.ignoring import user_ignore_file, walk

MAX_COLUMNS = 300
CUT_MARK = " [... omitted end of long line]"
_BLOCK_CHARS = 2**20


def _matches(path: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    with suppress(OSError), open(path, "rb") as file:
        head = file.peek()
        utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
        if b"\0" in head and not utf16:
            return
        stream = io.TextIOWrapper(file, "utf-16" if utf16 else "utf-8-sig", "replace", newline="\n")
        first = 1
        while block := stream.read(_BLOCK_CHARS):
            block = (block + stream.readline(_BLOCK_CHARS)).replace("\r\n", "\n")
            if pattern.search(block):
                lines = enumerate(block.removesuffix("\n").split("\n"), first)
                yield from ((number, line) for number, line in lines if pattern.search(line))
            first += block.count("\n")


def main(target: str, expression: str | None = None) -> None:
    paths = walk(Path.cwd(), user_ignore_file(os.environ)) if target == "." else [target]
    output = sys.stdout.buffer
    if expression is None:
        output.writelines(os.fsencode(path) + b"\0" for path in paths)
        return
    try:
        pattern = re.compile(expression, re.MULTILINE)
    except re.error as error:
        sys.exit(f"regex parse error: {error}")
    for path in paths:
        for number, line in _matches(path, pattern):
            shown = line if len(line) <= MAX_COLUMNS else line[:MAX_COLUMNS] + CUT_MARK
            output.write(os.fsencode(path) + f"\0{number}:{shown}\n".encode())
            output.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
