"""What an undo did."""

from collections.abc import Iterator, Mapping, Sequence

from fq.protocol.changes import MergedFile, PlannedFile, UndoReport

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


def file_lines(listed: Sequence[PlannedFile | MergedFile], labels: Mapping[str, str]) -> Iterator[str]:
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
    yield from file_lines(report.files, _LABELS)
    for gap in report.gaps:
        yield f"Cannot restore all of it. {gap}"
    if any(file.action == "uncertain" or file.partly for file in report.files):
        yield f"`fq undo {report.run} -- PATH...` reverts such files too, and `--all` every one."
    if report.undo_run:
        yield f"`fq undo {report.undo_run}` takes this back."
    elif report.complete:
        yield f"Run {report.run} has nothing left to undo."
