"""Listing, adding and changing schedules."""

import asyncio
from typing import Literal

from starlette.responses import Response

from fq.protocol import schedules
from fq.protocol.overview import ListProjects
from fq.protocol.settings import ListModes, ListSettings
from fq.protocol.workflows import ListWorkflows
from fq.web.screen import Visit, WebScreen
from fq.wording.inputs import inputs_of
from fq.wording.schedules import job_of, next_of

screen = WebScreen("Schedules", "/schedules", "M4 6h16v14H4zM4 10.5h16M8.5 3.5v4M15.5 3.5v4", order=47)


@screen.get("/schedules")
async def listing(visit: Visit) -> Response:
    listed, [notify] = await asyncio.gather(
        visit.send(schedules.ListSchedules()), visit.send(ListSettings(name="notify"))
    )
    return visit.page("schedules.html", schedules=listed, addresses=notify.value, job_of=job_of, next_of=next_of)


@screen.get("/schedules/new")
async def form(visit: Visit) -> Response:
    projects, modes, workflows = await asyncio.gather(
        visit.send(ListProjects()), visit.send(ListModes()), visit.send(ListWorkflows())
    )
    return visit.page("schedule_new.html", projects=projects, modes=modes.modes, workflows=workflows)


@screen.post("/schedules")
async def add(visit: Visit) -> Response:
    workflow, words = visit["workflow"], visit["words"].strip()
    request = schedules.AddSchedule(
        cron=visit["cron"],
        timezone=visit["timezone"].strip(),
        prompt="" if workflow else words,
        workflow=workflow,
        worktree=bool(visit["worktree"]),
        inputs=inputs_of(filter(str.strip, words.split("\n"))) if workflow else {},
    )
    added = await visit.send(request, visit.client.using(default_mode=visit["mode"], approval_policy=visit["policy"]))
    return visit.done(f"Next: {next_of(added)}.", go="/schedules")


@screen.post("/schedules/{id}")
async def change(visit: Visit) -> Response:
    match visit.choice("action", Literal["pause", "resume", "remove", "run"]):
        case "pause":
            await visit.send(schedules.PauseSchedule(id=visit["id"]))
        case "resume":
            await visit.send(schedules.ResumeSchedule(id=visit["id"]))
        case "remove":
            await visit.send(schedules.RemoveSchedule(id=visit["id"]))
        case "run":
            return visit.done(go=f"/runs/{(await visit.send(schedules.RunSchedule(id=visit['id']))).run}")
    return visit.done()
