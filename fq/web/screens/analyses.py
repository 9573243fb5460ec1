"""Starting an analysis, watching it, and reading its report."""

import asyncio

from markupsafe import Markup
from starlette.responses import Response

from fq.protocol.overview import GetOverview, GetTurn, ListProjects
from fq.protocol.reports import AnalyzeUploads, GetReportBody, GetReportStyle, QueryAnalysis
from fq.protocol.runs import GetReport, ReportFormat
from fq.web.render.templates import macro
from fq.web.render.turns import TurnView
from fq.web.screen import Visit, WebScreen

screen = WebScreen("Analyses", "/analyses", "M4 4v16h16M8.5 16v-4M13 16V7.5M17.5 16v-6", order=40)


@screen.get("/analyses")
async def analyses(visit: Visit) -> Response:
    listing = GetOverview(kind="analysis", before=visit["before"])
    overview, projects = await asyncio.gather(visit.send(listing), visit.send(ListProjects()))
    return visit.page("analyses.html", overview=overview, projects=projects)


@screen.post("/analyses")
async def start(visit: Visit) -> Response:
    request = AnalyzeUploads(
        files=_lines(visit["paths"]),
        uploads=await visit.files("files"),
        question=visit["question"].strip(),
        baseline=_lines(visit["baseline"]),
        no_model=visit["depth"] == "measure",
        exhaustive=visit["depth"] == "exhaustive",
    )
    return visit.done(go=f"/analyses/{(await visit.send(request)).run}")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


@screen.get("/analyses/{run}")
async def analysis(visit: Visit) -> Response:
    turn = await visit.send(GetTurn(run=visit["run"]))
    report = await visit.send(GetReportBody(run=turn.run.id)) if turn.run.status == "done" else ""
    return visit.page("analysis.html", view=TurnView(turn), report=Markup(report))


@screen.post("/analyses/{run}/query")
async def query(visit: Visit) -> Response:
    rows = await visit.send(QueryAnalysis(run=visit["run"], sql=visit["sql"]))
    return visit.done(show=macro("parts.html", "table", rows))


@screen.get("/analyses/{run}/export")
async def export(visit: Visit) -> Response:
    report = await visit.send(GetReport(run=visit["run"], format=visit.choice("format", ReportFormat)))
    return Response(report, media_type="application/octet-stream")


@screen.get("/report.css")
async def report_style(visit: Visit) -> Response:
    return Response(await visit.send(GetReportStyle()), media_type="text/css")
