"""This machine's worktrees, so that no unmerged work is forgotten."""

from starlette.responses import Response

from fq.protocol.changes import ListWorktrees
from fq.web.screen import Visit, WebScreen

screen = WebScreen("Worktrees", "/worktrees", "M7 4v16M17 6v3a4 4 0 0 1-4 4H7", order=48)


@screen.get("/worktrees")
async def worktrees(visit: Visit) -> Response:
    return visit.page("worktrees.html", worktrees=await visit.send(ListWorktrees()))
