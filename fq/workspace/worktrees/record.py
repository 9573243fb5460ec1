"""What fq knows of a worktree that it made. The record lies beside the checkout, where no confined command reaches."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from fq.core.paths import make_private_dir, worktrees_dir
from fq.workspace.files import atomic


@dataclass(frozen=True)
class MergeBase:
    """What a merge takes both sides to have started from, as snapshots."""

    whole: str = ""  # of the checkout
    files: str = ""  # of single files, which outrank it


@dataclass
class Worktree:
    id: str  # that of the run which made it
    path: str
    project: str  # the checkout that it was made from
    session: str
    store: str  # the one that has its runs
    git_dir: str = ""  # the repository's common one
    commit: str = ""  # where its branch started
    base: MergeBase = MergeBase()
    used: float = 0.0
    merging: str = ""  # a merge that has not come to its end
    before_merge: dict[str, MergeBase] = field(default_factory=dict)  # by the merge's run, for its undo

    @property
    def branch(self) -> str:
        return f"fq-{self.id}"

    @property
    def ready(self) -> bool:
        """False while it is being made or removed, when it holds no work."""
        return bool(self.base.whole)

    @property
    def snapshots(self) -> list[str]:
        return [one for base in (self.base, *self.before_merge.values()) for one in (base.whole, base.files) if one]

    def save(self) -> None:
        """Use while holding its lock."""
        draft = Path(f"{self.path}.draft")
        atomic.write_new(draft, _ADAPTER.dump_json(self), 0o600, like=draft)
        os.replace(draft, f"{self.path}.json")
        atomic.sync_folder(draft.parent)

    def forget(self) -> None:
        for suffix in ("draft", "json", "lock"):
            Path(f"{self.path}.{suffix}").unlink(missing_ok=True)


_ADAPTER = TypeAdapter(Worktree)


def path_of(state_dir: Path, worktree_id: str) -> str:
    return os.path.join(worktrees_dir(state_dir), worktree_id)


def load(path: str) -> Worktree | None:
    with suppress(FileNotFoundError):
        return _ADAPTER.validate_json(Path(f"{path}.json").read_bytes())
    return None


def load_all(state_dir: Path) -> list[Worktree]:
    """Oldest first."""
    records = sorted(Path(worktrees_dir(state_dir)).glob("*.json"))
    return [worktree for record in records if (worktree := load(str(record.with_suffix(""))))]


def made_at(state_dir: Path, workspace: str) -> Worktree | None:
    """Only the record makes a folder fq's worktree. What the folder or git says of it does not."""
    return load(workspace) if os.path.dirname(workspace) == worktrees_dir(state_dir) else None


@contextmanager
def holding(path: str) -> Iterator[int]:
    """The lock of the worktree at this path. A process that is given the descriptor holds it too."""
    make_private_dir(os.path.dirname(path))
    while True:
        with open(f"{path}.lock", "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.fstat(file.fileno()).st_nlink:  # else it was removed meanwhile, with its worktree
                yield file.fileno()
                return
