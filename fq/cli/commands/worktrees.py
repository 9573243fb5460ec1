"""`fq merge` and `fq discard`, and the worktrees in `fq status`."""

from collections.abc import Sequence

import click

from fq.cli.connect import connect
from fq.cli.output import say, say_table
from fq.core.errors import EXIT_FAILED, UsageError
from fq.core.paths import disk_usage, workspace_of
from fq.core.text import one_line
from fq.protocol.changes import Discard, MergeReport, MergeWorktree, WorktreeInfo
from fq.wording.changes import discarded_lines, merged_lines
from fq.wording.figures import size


@click.command()
@click.argument("run", default="")
@click.option("--resolve", is_flag=True, help="Put your side of each conflict in the worktree, to be settled there.")
def merge(run: str, resolve: bool) -> int:
    """Bring a worktree's work into your checkout.

    It arrives as uncommitted changes, beside your own edits, and `fq undo` takes it back. On a conflict, nothing is
    changed. RUN can be left out if only one worktree of this project has work to merge.
    """
    report = connect().send(MergeWorktree(run=run or _only_unmerged(), resolve=resolve))
    for line in merged_lines(report):
        say(line)
    say(_after_resolving(report) if resolve else _after_merging(report))
    return 0 if report.complete or resolve else EXIT_FAILED


def _only_unmerged() -> str:
    client = connect()
    here = workspace_of(client.context.cwd)
    found = [one for one in client.worktrees() if here in (one.project, one.path) and one.state != "merged"]
    if len(found) == 1:
        return found[0].run
    if not found:
        raise UsageError(f"No worktree of {here} has work to merge.")
    listed = "".join(f"\n  fq merge {one.run}  # {one_line(one.title, 60)}" for one in found)
    raise UsageError(f"{len(found)} worktrees may have work to merge. Name one:{listed}")


def _after_resolving(report: MergeReport) -> str:
    settling = f"Edit them in {report.path}, or run `fq ask --session {report.session} resolve the conflict markers`."
    if any(file.action == "marked" for file in report.files):
        return f"{settling}\nThen `fq merge {report.run}`."
    return f"Now run `fq merge {report.run}`." if report.files else "No new conflict can be marked."


def _after_merging(report: MergeReport) -> str:
    run, reasons = report.run, {file.reason for file in report.files if file.action == "conflict"}
    if reasons:
        return (
            f"Nothing was changed. `fq merge {run} --resolve` puts your side in the worktree, to be settled there.\n"
            f"Or edit the files, here or in {report.path}, and merge again. `fq discard {run}` drops the work."
        )
    done = f"`fq undo {report.merge_run}` takes this back." if report.merge_run else "There is nothing to merge."
    if any(file.action in ("left", "ignored") for file in report.files):
        done += f" Copy what else you need from {report.path}."
    stays = "stays an hour, for a follow-up turn" if report.complete else "stays until then"
    return f"{done}\nThe worktree {stays}. `fq discard {run}` removes it now."


@click.command()
@click.argument("run")
def discard(run: str) -> None:
    """Remove a worktree and its branch, merged or not."""
    for line in discarded_lines(connect().send(Discard(run=run))):
        say(line)


def say_worktrees(found: Sequence[WorktreeInfo], folder: str) -> None:
    """With no service there is no list, but the folder can still be measured."""
    if found:
        say("")
        rows = [(one.run, one.state, size(one.size), one.project, one_line(one.title, 40)) for one in found]
        say_table([("WORKTREE", "STATE", "DISK", "PROJECT", "PROMPT"), *rows])
    if total := sum(one.size for one in found) or disk_usage(folder):
        say(f"Worktrees take {size(total)} in {folder}")
