"""Whether a project's own set-up counts: only while its files are as they were at `fq trust`."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from fq.core.errors import UsageError
from fq.core.paths import home_dir, state_dir, write_private

# What fq shares with other agents, in a project or in the home directory. Of two skills with one name, the later wins.
SKILL_FOLDERS = (".claude/skills", ".agents/skills")
COMMAND_FOLDER = ".claude/commands"
HOOK_FOLDER = ".claude/hooks"
HOOK_FILES = (".claude/settings.json", ".claude/settings.local.json")
MCP_FILE = ".mcp.json"
SHARED_PATHS = (*SKILL_FOLDERS, COMMAND_FOLDER, HOOK_FOLDER, *HOOK_FILES, MCP_FILE)
MAX_FILES = 10_000
# A file's times may not show a second change within this.
_CLOCK_STEP_NS = 2 * 10**9


def project_files(workspace: Path, env: Mapping[str, str]) -> list[Path]:
    files = [workspace / ".env", workspace / MCP_FILE, *_named_in_config(workspace, *HOOK_FILES)]
    for top in _folders(workspace, env):
        for folder, _, names in os.walk(top, followlinks=True):
            files += [Path(folder), *(Path(folder, name) for name in names)]
            if len(files) > MAX_FILES:
                raise UsageError(f"{top} takes the project's set-up past {MAX_FILES:,} files. Move some out of it.")
    return sorted(path for path in files if path.is_file() and "__pycache__" not in path.parts)


def shared_setup(workspace: Path, env: Mapping[str, str]) -> list[str]:
    """Which of the paths that fq shares with other agents the project has."""
    names = [MCP_FILE] if _is_home(workspace, env) else [*SKILL_FOLDERS, COMMAND_FOLDER, MCP_FILE]
    return [name for name in names if os.path.exists(os.path.join(workspace, name))]


def is_trusted(workspace: Path, env: Mapping[str, str]) -> bool:
    record = _record(workspace, env)
    try:
        return record.exists() and record.read_text() == _digest(workspace, env)
    except (UsageError, OSError):  # `fq trust` names the cause
        return False


def is_trusted_copy(checkout: Path, project: Path, env: Mapping[str, str]) -> bool:
    """For a command that may start the set-up's files in a worktree, where they must be the project's still."""
    try:
        copies = [] if checkout == project else [path for path in project_files(checkout, env) if path.name != ".env"]
        same = all(path.read_bytes() == (project / path.relative_to(checkout)).read_bytes() for path in copies)
    except (UsageError, OSError):
        return False
    return same and is_trusted(project, env)


def trust(workspace: Path, env: Mapping[str, str]) -> None:
    try:
        digest = _digest(workspace, env)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}. Make it readable, or remove it.") from None
    write_private(_record(workspace, env), digest.encode())


def distrust(workspace: Path, env: Mapping[str, str]) -> None:
    _record(workspace, env).unlink(missing_ok=True)


def _folders(workspace: Path, env: Mapping[str, str]) -> Iterator[Path]:
    yield workspace / ".fq"
    yield from (workspace / name for name in shared_setup(workspace, env) if name != MCP_FILE)
    if _named_in_config(workspace, HOOK_FOLDER, *HOOK_FILES):
        yield workspace / HOOK_FOLDER


def _named_in_config(workspace: Path, *names: str) -> list[Path]:
    """Claude Code's hooks count only where the project's config brings them in."""
    config = workspace / ".fq" / "config.toml"
    text = config.read_bytes() if config.is_file() else b""
    return [workspace / name for name in names if name.encode() in text]


def _is_home(workspace: Path, env: Mapping[str, str]) -> bool:
    """Then its skills and commands are the user's own."""
    return str(workspace) == os.path.realpath(home_dir(env))


def _record(workspace: Path, env: Mapping[str, str]) -> Path:
    return Path(state_dir(env), "trusted", hashlib.sha256(bytes(workspace)).hexdigest())


def _digest(workspace: Path, env: Mapping[str, str]) -> str:
    digest = hashlib.sha256()
    for path in project_files(workspace, env):
        facts = path.stat()
        hashing = _hash if time.time_ns() - facts.st_ctime_ns > _CLOCK_STEP_NS else _hash.__wrapped__
        digest.update(bytes(path) + b"\0" + hashing(path, (facts.st_ino, facts.st_size, facts.st_ctime_ns)))
    return digest.hexdigest()


@lru_cache(maxsize=MAX_FILES)
def _hash(path: Path, _version: tuple[int, int, int]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
