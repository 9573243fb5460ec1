"""What a run changed, by file, and taking it back or merging it."""

from contextlib import suppress

from starlette.responses import Response

from fq.client import UsageError
from fq.protocol.changes import Discard, GetDiff, MergeWorktree, PlanUndo, Selection, Undo
from fq.protocol.overview import GetTurn
from fq.web.render.templates import address, macro
from fq.web.screen import Visit, WebScreen
from fq.wording.changes import discarded_lines, merged_lines, undone_lines

screen = WebScreen()


@screen.get("/runs/{run}/changes")
async def changes(visit: Visit) -> Response:
    run = (await visit.send(GetTurn(run=visit["run"]))).run
    diff = await visit.send(GetDiff(run=run.id))
    plan = None
    if run.finished and diff.files and not diff.unmerged:
        with suppress(UsageError):  # its worktree is gone, and what it did can still be read
            plan = {file.path: file for file in (await visit.send(PlanUndo(run=run.id))).files}
    return visit.page("changes.html", run=run, diff=diff, plan=plan or {}, undoable=plan is not None)


@screen.get("/runs/{run}/changes/file")
async def one_file(visit: Visit) -> Response:
    for file in (await visit.send(GetDiff(run=visit["run"]))).files:
        if file.path == visit["path"]:
            return Response(macro("parts.html", "diff", file.text, file.path), media_type="text/html")
    raise UsageError(f"The run did not change {visit['path']}.")


@screen.post("/runs/{run}/undo")
async def undo(visit: Visit) -> Response:
    selection = Selection(paths=[visit["file"]] if visit["file"] else [])
    report = await visit.send(Undo(run=visit["run"], selection=selection))
    # Taking an undo back leads to the page of the run that was undone.
    go = address(f"/runs/{visit['back'] or report.run}/changes", undo="" if visit["back"] else report.undo_run)
    return visit.done("\n".join(undone_lines(report.replace(undo_run="", complete=False))), go=go)


@screen.post("/runs/{run}/merge")
async def merge(visit: Visit) -> Response:
    report = await visit.send(MergeWorktree(run=visit["run"], resolve=bool(visit["resolve"])))
    said, actions = list(merged_lines(report)), {file.action for file in report.files}
    if "conflict" in actions:
        said.append("Nothing was changed.")
    outcome = next((action for action in ("conflict", "marked") if action in actions), "")
    merged = "" if visit["resolve"] else report.merge_run
    go = address(f"/runs/{report.run}/changes", outcome=outcome, merged=merged)
    return visit.done("\n".join(said) or "There is nothing to merge.", go=go)


@screen.post("/runs/{run}/discard")
async def discard(visit: Visit) -> Response:
    gone = await visit.send(Discard(run=visit["run"]))
    return visit.done(" ".join(discarded_lines(gone)), go="" if visit["stay"] else f"/runs/{visit['run']}")
