"""Showing, merging and reverting what runs changed. An empty `run` means the last that changed something."""

from collections.abc import Sequence
from typing import Literal

from fq.protocol.frames import Change, Request
from fq.protocol.records import Record

# The first three change the file. The others leave it as it is, because:
#   conflict: it was changed again since.  uncertain: the change may be someone else's.
#   keep: it may be the only copy of something.  lost: the snapshots do not hold what it was.
#   leave: the same, but it is history or build output, so nothing is lost.
FileAction = Literal["restore", "remove", "move_back", "conflict", "uncertain", "keep", "lost", "leave"]


class FileDiff(Record):
    path: str
    text: str  # a unified diff, or a line on what happened to content that is not shown
    certain: bool  # False: someone else may have made the change


class RunDiff(Record):
    run: str
    files: Sequence[FileDiff]
    gaps: Sequence[str]
    unmerged: bool = False  # the files are all that the run's worktree has yet to merge
    worktree: str = ""  # the path of the one that the run worked in, while it is there


class GetDiff(Request[RunDiff]):
    run: str = ""
    session: str = ""


class Selection(Record):
    """Paths are absolute or from the workspace, and a folder stands for its files."""

    paths: Sequence[str] = ()  # only these. A file that is named itself is reverted whoever changed it.
    leave_out: Sequence[str] = ()
    uncertain: bool = False  # also the changes that someone else may have made


class PlannedFile(Record):
    path: str
    action: FileAction
    certain: bool = True
    reason: str = ""  # for move_back, the place
    partly: bool = False  # changes that may be someone else's stay


class UndoReport(Record):
    run: str
    files: Sequence[PlannedFile]
    gaps: Sequence[str]
    undo_run: str = ""  # the run that takes it back, if anything was changed
    complete: bool = True  # False: some of the run's work stays


class PlanUndo(Request[UndoReport]):
    """What `Undo` would do."""

    run: str = ""
    session: str = ""
    selection: Selection = Selection()


class Undo(Change[UndoReport]):
    """Its key becomes the id of the run that records it."""

    run: str = ""
    session: str = ""
    selection: Selection = Selection()


class RewindReport(Record):
    prompt: str
    undo: UndoReport | None


class PlanRewind(Request[UndoReport | None]):
    """What `Rewind` would do to files. None if those turns changed none."""

    session: str = ""
    turn: int = 0


class Rewind(Change[RewindReport]):
    session: str = ""
    turn: int = 0  # go back to before this one, counted from 1; 0 is the last
    files: bool = True
    conversation: bool = True
    selection: Selection = Selection()


# The first three have reached the project. The others have not:
#   conflict: it stops the whole merge.  left: the snapshots cannot hold it.  ignored: git ignores it.
#   marked: the worktree's file now holds both sides.  replaces: it cannot, so the next merge takes the worktree's.
MergeAction = Literal["added", "changed", "removed", "conflict", "left", "ignored", "marked", "replaces"]


class MergedFile(Record):
    path: str
    action: MergeAction
    reason: str = ""


class MergeReport(Record):
    run: str
    session: str  # whose turns go on in the worktree
    path: str  # the worktree's
    files: Sequence[MergedFile]
    merge_run: str = ""  # the run to undo, if anything was changed
    complete: bool = True  # False: some of the work is not in the project


class MergeWorktree(Change[MergeReport]):
    """Bring the work in a run's worktree into its project. On a conflict, nothing is changed."""

    run: str
    resolve: bool = False  # instead, put the project's side of each conflict in the worktree


class Discarded(Record):
    path: str
    branch: str
    commit: str  # the branch's last, if it had gained any


class Discard(Change[Discarded]):
    """Remove a run's worktree and branch, merged or not."""

    run: str


class WorktreeInfo(Record):
    run: str  # the one that made it
    session: str
    path: str
    project: str
    branch: str
    state: Literal["in use", "unmerged", "merged"]
    size: int  # bytes on disk
    title: str = ""  # the prompt of the run that made it, until that expires


class ListWorktrees(Request[list[WorktreeInfo]]):
    """Those on this machine, oldest first."""
