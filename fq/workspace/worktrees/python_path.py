"""A package installed as editable points at the project, so a worktree's tests would run the wrong code."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

# How setuptools records a package that lies at the project's top.
_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
_QUOTED_PATH = re.compile(r"'(/[^']+)'")


def python_path(project: str, checkout: str, env: Mapping[str, str]) -> dict[str, str]:
    """PYTHONPATH with the worktree's copies first, if Python would import anything from the project."""
    given = list(filter(None, env.get("PYTHONPATH", "").split(os.pathsep)))
    folders = (Path(os.path.realpath(folder)) for folder in (*given, *_editable_folders(project, env)))
    copies = (Path(checkout, folder.relative_to(project)) for folder in folders if folder.is_relative_to(project))
    present = [str(copy) for copy in copies if copy.is_dir()]
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys([*present, *given]))} if present else {}


def _editable_folders(project: str, env: Mapping[str, str]) -> Iterator[str]:
    on_path = (os.path.dirname(folder) for folder in env.get("PATH", "").split(os.pathsep) if os.path.isabs(folder))
    for prefix in dict.fromkeys([*on_path, f"{project}/.venv", f"{project}/venv"]):
        for packages in Path(prefix).glob("lib/python*/site-packages"):
            with suppress(OSError):
                for file in packages.glob("*.pth"):
                    yield from filter(os.path.isabs, file.read_text(errors="replace").splitlines())
                for file in packages.glob("__editable__*_finder.py"):
                    for mapping in _MAPPING.findall(file.read_text(errors="replace")):
                        yield from map(os.path.dirname, _QUOTED_PATH.findall(mapping))
