"""Handing the last folders of a large scan to a second process."""

import marshal
import os
import subprocess
import sys
import tempfile
from functools import cached_property

from fq.workspace import stamping

WORTHWHILE_FILES = 15_000
SHARE = 0.45


class Share:
    def __init__(self, folders: dict[str, list[str]]) -> None:
        """`folders` are the last scan's, in its order, each with its files."""
        self._folders: dict[str, list[str]] = {}
        self._process: subprocess.Popen[bytes] | None = None
        total = sum(map(len, folders.values()))
        if total < WORTHWHILE_FILES or (os.cpu_count() or 1) < 2:
            return
        left = total * SHARE
        for path, names in reversed(folders.items()):
            if (left := left - len(names)) < 0:
                break
            self._folders[path] = names
        with tempfile.TemporaryFile() as request:
            request.write(marshal.dumps(self._folders))
            request.seek(0)
            argv = [sys.executable, "-I", "-S", "-X", f"utf8={sys.flags.utf8_mode}", stamping.__file__]
            self._process = subprocess.Popen(argv, stdin=request, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def stamps(self, path: str, names: list[str]) -> list[int | None] | None:
        """None if they were not handed over, or the other process could not get them."""
        return self._found.get(path) if self._folders.get(path) is names else None

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()

    @cached_property
    def _found(self) -> dict[str, list[int | None]]:
        assert self._process
        output, _ = self._process.communicate()
        return {} if self._process.returncode else marshal.loads(output)
