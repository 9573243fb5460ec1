"""What a run changed, by file, and taking it back."""

from starlette.responses import Response

from fq.client import UsageError
from fq.protocol.changes import GetDiff, PlanUndo, Selection, Undo
from fq.protocol.overview import GetTurn
from fq.web.render.templates import address, macro
from fq.web.screen import Screen, Visit
from fq.wording.changes import undone_lines

screen = Screen()


@screen.get("/runs/{run}/changes")
async def changes(visit: Visit) -> Response:
    run = (await visit.send(GetTurn(run=visit["run"]))).run
    diff = await visit.send(GetDiff(run=run.id))
    planned = (await visit.send(PlanUndo(run=run.id))).files if run.finished and diff.files else []
    return visit.page("changes.html", run=run, diff=diff, plan={file.path: file for file in planned})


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
