"""Finding, renaming, exporting and deleting conversations."""

from starlette.responses import Response

from fq.client import UsageError
from fq.protocol.overview import SearchSessions
from fq.protocol.records import to_json
from fq.protocol.sessions import DeleteSession, GetSession, RenameSession
from fq.web.screen import Visit, WebScreen
from fq.wording.sessions import as_markdown

screen = WebScreen("History", "/sessions", "M9 6.5h11M9 12h11M9 17.5h11M4 6.5h1M4 12h1M4 17.5h1", order=30)


@screen.get("/sessions")
async def sessions(visit: Visit) -> Response:
    return visit.page("sessions.html", found=await visit.send(SearchSessions(query=visit["q"], before=visit["before"])))


@screen.post("/sessions/{session}/rename")
async def rename(visit: Visit) -> Response:
    if not visit["title"].strip():
        raise UsageError("Write a title.")
    await visit.send(RenameSession(session=visit["session"], title=visit["title"]))
    return visit.done()


@screen.post("/sessions/{session}/delete")
async def delete(visit: Visit) -> Response:
    await visit.send(DeleteSession(session=visit["session"]))
    return visit.done("The conversation is deleted.", go="/sessions")


@screen.get("/sessions/{session}/export")
async def export(visit: Visit) -> Response:
    session = await visit.send(GetSession(session=visit["session"], with_messages=True))
    text = to_json(session) if visit["format"] == "json" else as_markdown(session)
    return Response(f"{text}\n".encode(errors="replace"), media_type="application/octet-stream")
