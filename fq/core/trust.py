"""Whether a project's own `.env` and `.fq/` count: only while they are as they were at `fq trust`."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from fq.core.errors import UsageError
from fq.core.paths import state_dir, write_private

MAX_FILES = 2000


def project_files(workspace: Path) -> list[Path]:
    files = [workspace / ".env"]
    for folder, _, names in os.walk(workspace / ".fq", followlinks=True):
        files += [Path(folder), *(Path(folder, name) for name in names)]
        if len(files) > MAX_FILES:
            raise UsageError(f"{workspace / '.fq'} holds over {MAX_FILES:,} files. Move some out of it.")
    return sorted(path for path in files if path.is_file() and "__pycache__" not in path.parts)


def is_trusted(workspace: Path, env: Mapping[str, str]) -> bool:
    record = _record(workspace, env)
    return record.exists() and record.read_text() == _digest(workspace)


def trust(workspace: Path, env: Mapping[str, str]) -> None:
    write_private(_record(workspace, env), _digest(workspace).encode())


def distrust(workspace: Path, env: Mapping[str, str]) -> None:
    _record(workspace, env).unlink(missing_ok=True)


def _record(workspace: Path, env: Mapping[str, str]) -> Path:
    return Path(state_dir(env), "trusted", hashlib.sha256(bytes(workspace)).hexdigest())


def _digest(workspace: Path) -> str:
    digest = hashlib.sha256()
    for path in project_files(workspace):
        digest.update(bytes(path) + b"\0" + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
