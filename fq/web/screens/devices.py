"""The paired browsers."""

import segno
from markupsafe import Markup
from starlette.responses import Response

from fq.web.access.devices import CODE_SECONDS
from fq.web.render.templates import macro
from fq.web.running import is_local
from fq.web.screen import Visit, WebScreen

screen = WebScreen()


@screen.get("/settings/devices")
async def devices(visit: Visit) -> Response:
    only_here = is_local(visit.server.site.origins[0])
    return visit.page("settings/devices.html", devices=visit.server.devices.listed(), only_here=only_here)


@screen.post("/settings/devices")
async def invite(visit: Visit) -> Response:
    link = visit.server.devices.new_link(visit.server.site.origins[0])
    code = Markup(segno.make(link).svg_inline(light="#fff", omitsize=True, title="QR code of the link"))
    return visit.done(show=macro("settings/parts.html", "invitation", link, code, CODE_SECONDS // 60))


@screen.post("/settings/devices/{id}/revoke")
async def revoke(visit: Visit) -> Response:
    visit.server.devices.revoke(visit["id"])
    return visit.done("Revoked.")
