"""Listing a project's workflows, and starting one."""

import asyncio

from starlette.responses import Response

from fq.protocol.overview import GetOverview, ListProjects
from fq.protocol.workflows import GetWorkflow, ListWorkflows, RunWorkflow
from fq.web.screen import Visit, WebScreen

screen = WebScreen("Workflows", "/workflows", "M4 4h6v5H4zM14 15h6v5h-6zM7 9v4.5a4 4 0 0 0 4 4h3", order=45)


@screen.get("/workflows")
async def workflows(visit: Visit) -> Response:
    listing = GetOverview(kind="workflow", before=visit["before"])
    overview, projects = await asyncio.gather(visit.send(listing), visit.send(ListProjects()))
    chosen = visit["project"] or next(iter(projects), "")
    found = await visit.send(ListWorkflows(), visit.client_in(chosen))
    return visit.page("workflows.html", overview=overview, projects=projects, chosen=chosen, workflows=found)


@screen.post("/workflows")
async def start(visit: Visit) -> Response:
    """A field that is left empty is an input that is not given."""
    workflow = await visit.send(GetWorkflow(name=visit["workflow"]))
    inputs = {each.name: given for each in workflow.inputs if (given := visit[f"input.{each.name}"])}
    client = visit.client.using(approval_policy=visit["approval"])
    outcome = await visit.send(RunWorkflow(name=workflow.name, inputs=inputs, worktree=bool(visit["worktree"])), client)
    return visit.done(go=f"/runs/{outcome.run}?alone=1")
