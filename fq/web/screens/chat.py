"""A conversation. Its session is the one that the terminal uses."""

import asyncio

from starlette.responses import Response

from fq.client import AsyncClient, FqError, UsageError
from fq.protocol.changes import GetDiff
from fq.protocol.overview import GetTurns, ListProjects, SearchSessions, TurnPage
from fq.protocol.runs import AnswerApproval, Ask, Steer
from fq.protocol.sessions import Compact, GetArtefact, GetNextTurn, Review, RunCommand
from fq.protocol.settings import GetSetting, ListModels, ListModes
from fq.web.render.templates import address
from fq.web.render.turns import TurnView
from fq.web.screen import Visit, WebScreen
from fq.wording.inputs import own_command

screen = WebScreen("Chat", "/chat", "M4 5h16v11H10l-4.5 4v-4H4z", order=20)
COMMANDS = {
    "clear": "Start a new chat in this project.",
    "compact": "Summarise the conversation, to make room.",
    "diff": "Show the last changes, to undo or merge them.",
    "review": "Have a fresh reviewer look at the uncommitted changes, or at what you name.",
}
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@screen.get("/chat")
async def start(visit: Visit) -> Response:
    """The start-up session: a new one, or the last."""
    if await visit.send(GetSetting(name="chat_start")) == "last":
        for last in (await visit.send(SearchSessions(limit=1))).sessions:
            return visit.done(go=f"/chat/{last.id}")
    return visit.done(go="/new")


@screen.get("/new")
async def new(visit: Visit) -> Response:
    standing, modes, projects, recent = await asyncio.gather(
        visit.send(GetNextTurn()),
        visit.send(ListModes()),
        visit.send(ListProjects()),
        visit.send(SearchSessions(limit=4)),
    )
    values = {"standing": standing, "modes": modes.modes, "projects": projects, "recent": recent.sessions}
    return visit.page("chat_new.html", project=visit["project"] or visit.server.cwd, **values)


@screen.get("/chat/{session}")
async def conversation(visit: Visit) -> Response:
    page = await visit.send(GetTurns(session=visit["session"]))
    if visit["run"] and not any(turn.run.id == visit["run"] for turn in page.turns):
        return visit.done(go=f"/runs/{visit['run']}?alone=1")
    client, standing, modes, problem = visit.client_in(page.session.workspace), None, None, ""
    try:
        asked = visit.send(GetNextTurn(session=page.session.id), client), visit.send(ListModes(), client)
        standing, modes = await asyncio.gather(*asked)
    except UsageError as error:  # its folder is gone, and it can still be read
        problem = str(error)
    values = {"standing": standing, "modes": modes.modes if modes else [], "problem": problem}
    return visit.page("chat.html", **_turns(page), **values)


@screen.get("/chat/{session}/earlier")
async def earlier(visit: Visit) -> Response:
    return visit.page(
        "turns.html", **_turns(await visit.send(GetTurns(session=visit["session"], before=visit["before"])))
    )


def _turns(page: TurnPage) -> dict[str, object]:
    return {"session": page.session, "views": list(map(TurnView, page.turns)), "more": page.more}


@screen.post("/send")
async def send(visit: Visit) -> Response:
    prompt, session, files = visit["prompt"], visit["session"], await visit.files("files")
    name, *rest = prompt.removeprefix("/").split(maxsplit=1) or [""]
    client = visit.client.using(
        default_mode=visit["mode"], default_model=visit["model"], approval_policy=visit["policy"]
    )
    if (command := own_command(prompt)) is not None and not files:
        await visit.send(RunCommand(command=command, session=session), client)
    elif prompt.startswith("/") and name in COMMANDS:
        if elsewhere := await _command(visit, client, name, "".join(rest).strip()):
            return visit.done(go=elsewhere)
    elif visit["question_id"] and prompt.strip() and not files:  # steering would leave the question waiting
        receipt = await visit.send(AnswerApproval(approval=visit["question_id"], approved=True, text=prompt.strip()))
        if receipt.unchanged:
            raise UsageError(f"{receipt.unchanged} Send this again if it still matters.")
    elif files or not await _steered(visit):
        asked = Ask(prompt=prompt, session=session, attachments=files, titled=True, worktree=bool(visit["worktree"]))
        await visit.send(asked, client)
    return visit.done(go="" if session else f"/chat/{visit['key']}")


async def _command(visit: Visit, client: AsyncClient, name: str, focus: str) -> str:
    """Gives the page to go to, if it is not the chat's."""
    session = visit["session"]
    if name == "clear":
        return address("/new", project=visit["project"])
    if name == "diff":
        return f"/runs/{(await visit.send(GetDiff(session=session))).run}/changes"
    if name == "compact" and not session:
        raise UsageError("There is nothing to compact yet.")
    await visit.send((Review if name == "review" else Compact)(focus=focus, session=session), client)
    return ""


async def _steered(visit: Visit) -> bool:
    if not (visit["steer"] and visit["prompt"].strip()):
        return False
    return await visit.send(Steer(run=visit["steer"], text=visit["prompt"]))


@screen.get("/models")
async def models(visit: Visit) -> Response:
    try:
        names = (await visit.send(ListModels())).models
    except FqError:  # a name can still be typed
        names = []
    return visit.page("models.html", names=names)


@screen.get("/images/{digest}")
async def image(visit: Visit) -> Response:
    # Never a type that can hold a script, such as SVG.
    media_type = visit["type"] if visit["type"] in _IMAGE_TYPES else "application/octet-stream"
    return Response(await visit.send(GetArtefact(digest=visit["digest"])), media_type=media_type)
