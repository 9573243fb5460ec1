"""Settings: one page for each part. Keys and other secrets go in, and never come out."""

import asyncio
from typing import Any

from starlette.responses import Response

from fq.client import UsageError
from fq.protocol import configuration, memory
from fq.protocol.accounts import ListAccounts, LogIn, LogOut
from fq.protocol.frames import Request
from fq.protocol.overview import ListProjects
from fq.protocol.sessions import GetNextTurn
from fq.protocol.settings import ListAddedTools, ListModes, ListSettings, StoreSetting
from fq.web.render.templates import macro
from fq.web.screen import Visit, WebScreen

screen = WebScreen("Settings", "/settings", "M4 7h9m4 0h3M4 17h3m4 0h9M15 4.5v5M9 14.5v5", order=90)


async def _page(visit: Visit, part: str, **requests: Request[Any]) -> Response:
    settings, *results = await asyncio.gather(*map(visit.send, [ListSettings(), *requests.values()]))
    values = dict(zip(requests, results, strict=True))
    return visit.page(f"settings/{part}.html", settings={setting.name: setting for setting in settings}, **values)


@screen.get("/settings")
async def models(visit: Visit) -> Response:
    return await _page(visit, "models", accounts=ListAccounts(), standing=GetNextTurn())


@screen.get("/setup")
async def setup(visit: Visit) -> Response:
    return await _page(visit, "setup", accounts=ListAccounts(), standing=GetNextTurn())


@screen.get("/setup/reminder")
async def reminder(visit: Visit) -> Response:
    has_model = (await visit.send(GetNextTurn())).model
    return Response("" if has_model else macro("parts.html", "setup_reminder"), media_type="text/html")


@screen.get("/settings/approvals")
async def approvals(visit: Visit) -> Response:
    return await _page(visit, "approvals", rules=configuration.ListRules(), projects=ListProjects())


@screen.get("/settings/tools")
async def tools(visit: Visit) -> Response:
    return await _page(visit, "tools", servers=configuration.ListServers(), tools=configuration.ListBuiltInTools())


@screen.get("/settings/memory")
async def facts(visit: Visit) -> Response:
    listing = memory.SearchMemory(query=visit["q"]) if visit["q"].strip() else memory.ListMemory()
    return await _page(visit, "memory", facts=listing, projects=ListProjects())


@screen.get("/settings/general")
async def general(visit: Visit) -> Response:
    return await _page(visit, "general", modes=ListModes())


@screen.post("/settings/set/{name}")
async def store(visit: Visit) -> Response:
    await visit.send(StoreSetting(name=visit["name"], text=visit["value"].strip() or None))
    return visit.done("Saved.")


@screen.post("/settings/login")
async def log_in(visit: Visit) -> Response:
    said = await visit.send(LogIn(provider=visit["provider"], api_key=visit["api_key"], url=visit["url"]))
    return visit.done("\n".join(said))


@screen.post("/settings/logout/{provider}")
async def log_out(visit: Visit) -> Response:
    return visit.done("\n".join(await visit.send(LogOut(provider=visit["provider"]))))


@screen.post("/settings/test")
async def try_model(visit: Visit) -> Response:
    found = await visit.send(configuration.TryModel(model=visit["model"]))
    return visit.done(show=macro("settings/parts.html", "diagnosis", found))


@screen.post("/settings/rules")
async def change_rule(visit: Visit) -> Response:
    kind, rule = visit.choice("kind", configuration.RuleList), visit["rule"]
    await visit.send(configuration.ChangeRule(kind=kind, rule=rule, present=not visit["remove"]))
    return visit.done()


@screen.post("/settings/servers")
async def save_server(visit: Visit) -> Response:
    pairs = [line.partition("=") for line in visit["secrets"].split("\n") if line.strip()]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise UsageError("Write each variable or header on a line of its own, as NAME=VALUE.")
    secrets = {name.strip(): value.strip() for name, _, value in pairs}
    await visit.send(configuration.SaveServer(name=visit["name"], target=visit["target"].strip(), secrets=secrets))
    return visit.done("Saved.")


@screen.post("/settings/servers/remove")
async def remove_server(visit: Visit) -> Response:
    await visit.send(configuration.RemoveServer(name=visit["name"]))
    return visit.done()


@screen.post("/settings/tools")
async def added_tools(visit: Visit) -> Response:
    return visit.done(show=macro("settings/parts.html", "added_tools", await visit.send(ListAddedTools())))


@screen.post("/settings/memory")
async def add_fact(visit: Visit) -> Response:
    await visit.send(memory.AddMemory(text=visit["text"], everywhere=bool(visit["everywhere"])))
    return visit.done()


@screen.post("/settings/memory/{id}")
async def change_fact(visit: Visit) -> Response:
    if visit["action"] == "forget":
        await visit.send(memory.DeleteMemory(ids=[visit.number("id")]))
    else:
        await visit.send(memory.PinMemory(id=visit.number("id"), pinned=visit["action"] == "pin"))
    return visit.done()
