"""Finding, renaming, exporting and deleting conversations."""

from starlette.responses import Response

from fq.client import UsageError
from fq.protocol.overview import SearchSessions
from fq.protocol.records import to_json
from fq.protocol.sessions import DeleteSession, GetSession, RenameSession
from fq.web.screen import Screen, Visit
from fq.wording.sessions import as_markdown

screen = Screen("History", "/sessions", "M12 7v5l3 2M3.5 12a8.5 8.5 0 1 0 17 0a8.5 8.5 0 1 0-17 0", order=30)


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
