"""The instructions in a project's `.claude/rules`. One with `paths` in its front matter is only for those files."""

import glob
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fq.core.errors import FqError
from fq.core.front_matter import read_front_matter
from fq.workspace.files.search import glob_filter

MAX_FILES = 200


@dataclass(frozen=True)
class RuleFile:
    path: Path
    globs: list[Callable[[str], object]]  # each tests a path from the workspace. With none, it always holds.


def rule_files(workspace: Path) -> list[RuleFile]:
    folder = workspace / ".claude" / "rules"
    names = islice(glob.iglob("**/*.md", root_dir=folder, recursive=True), MAX_FILES) if folder.is_dir() else ()
    return [_read(folder / name) for name in sorted(names)]


def _read(path: Path) -> RuleFile:
    """If its `paths` cannot be read, it is sent always rather than never."""
    with suppress(FqError):
        if path.is_file() and (paths := read_front_matter(path, optional=True)[0].get("paths")):
            return RuleFile(path, [glob_filter(str(each)) for each in (paths if isinstance(paths, list) else [paths])])
    return RuleFile(path, [])
