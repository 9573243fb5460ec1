"""What a tool call would do, and where."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Effect = Literal["none", "workspace", "external"]
Risk = Literal["read-only", "low", "high"]


@dataclass(frozen=True)
class Place:
    """Where a run works. `private` holds fq's own state, config and socket folders."""

    workspace: Path
    cwd: Path
    home: Path
    private: tuple[Path, ...] = ()
    temp: Path = Path("/tmp")
    scratch: tuple[Path, ...] = ()  # the files and folders in `temp` that one confined command may write

    @property
    def broad(self) -> bool:
        """Whether the workspace is the home directory or a folder above it, such as /."""
        return self.home.resolve().is_relative_to(self.workspace.resolve())


@dataclass(frozen=True)
class Action:
    """One call. Paths are as the model gave them: relative to the run's directory, `~` allowed."""

    tool: str
    effect: Effect
    command: str = ""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    url: str = ""
