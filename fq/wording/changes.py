"""What an undo did."""

from collections.abc import Iterator, Mapping, Sequence

from fq.protocol.changes import Discarded, MergedFile, MergeReport, PlannedFile, UndoReport

LISTED = 50
_LABELS = {
    "restore": "Restored {path}",
    "remove": "Removed {path}",
    "move_back": "Moved {path} back to {reason}",
    "keep": "Kept {path}: {reason}",
    "uncertain": "Kept {path}: someone else may have changed it while a command ran",
    "conflict": "Conflict: {path} was changed again since, so it was left as it is",
    "lost": "Cannot restore {path}: {reason}",
    "leave": "Cannot restore {path}: {reason}",
}
_MERGE_LABELS = {
    "added": "Added {path}",
    "changed": "Changed {path}",
    "removed": "Removed {path}",
    "ignored": "Not merged, as git ignores it: {path}",
    "left": "Not merged: {path} ({reason})",
    "conflict": "Conflict in {path}: {reason}",
    "marked": "{path} now holds both sides, between conflict markers",
    "replaces": "{path} cannot hold both sides: the next merge puts the worktree's in place of yours",
}


def _file_lines(listed: Sequence[PlannedFile | MergedFile], labels: Mapping[str, str]) -> Iterator[str]:
    for action, label in labels.items():
        files = [file for file in listed if file.action == action]
        for file in files[:LISTED]:
            partly = isinstance(file, PlannedFile) and file.partly
            yield (
                label.format(path=file.path, reason=file.reason)
                + ", apart from changes that may be someone else's" * partly
            )
        if len(files) > LISTED:
            yield f"… and {len(files) - LISTED:,} more"


def undone_lines(report: UndoReport) -> Iterator[str]:
    yield from _file_lines(report.files, _LABELS)
    for gap in report.gaps:
        yield f"Cannot restore all of it. {gap}"
    if any(file.action == "uncertain" or file.partly for file in report.files):
        yield f"`fq undo {report.run} -- PATH...` reverts such files too, and `--all` every one."
    if report.undo_run:
        yield f"`fq undo {report.undo_run}` takes this back."
    elif report.complete:
        yield f"Run {report.run} has nothing left to undo."


def merged_lines(report: MergeReport) -> Iterator[str]:
    return _file_lines(report.files, _MERGE_LABELS)


def discarded_lines(gone: Discarded) -> Iterator[str]:
    yield f"Removed the worktree {gone.path} and the branch {gone.branch}."
    if gone.commit:
        yield f"`git branch NAME {gone.commit[:12]}` brings its commits back."
