"""The application: every screen, behind the guard."""

import hashlib
import importlib
import pkgutil
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from fq.protocol.wire import new_id
from fq.web import live, screens
from fq.web.access.devices import device_name
from fq.web.access.guard import MAX_UPLOAD_BYTES, TOO_LARGE, Guard
from fq.web.render.templates import render
from fq.web.screen import WebScreen, WebState

STATIC = Path(__file__).with_name("static")


class _VersionedFiles(StaticFiles):
    """Their address changes with their content, so a browser need never ask again."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


def all_screens() -> list[WebScreen]:
    modules = pkgutil.iter_modules(screens.__path__, f"{screens.__name__}.")
    return [live.screen, *(importlib.import_module(module.name).screen for module in modules)]


def create_app(server: WebState) -> ASGIApp:
    found = all_screens()
    content = b"".join(path.read_bytes() for path in sorted(STATIC.iterdir()))
    static = f"/static/{hashlib.sha256(content).hexdigest()[:12]}"
    routes = [
        Mount(static, _VersionedFiles(directory=STATIC)),
        Mount("/static", StaticFiles(directory=STATIC)),  # an installed app keeps its manifest's address
        Route("/pair", _pair, methods=["POST"]),
        Route("/key", _key),
        *(route for screen in found for route in screen.routes),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _refused, Exception: _broken})
    app.state.server, app.router.redirect_slashes = server, False
    shell = render(
        "shell.html",
        static=static,
        screens=sorted((screen for screen in found if screen.title), key=lambda screen: screen.order),
        modules=sorted(path.name for path in STATIC.glob("*.js") if path.name != "theme.js"),
        upload_limit=MAX_UPLOAD_BYTES,
        too_large=TOO_LARGE,
    )
    return Guard(GZipMiddleware(app, compresslevel=4), server.site, server.devices, shell)


async def _pair(request: Request) -> Response:
    code, name = (await request.body()).decode(errors="replace"), device_name(request.headers.get("user-agent", ""))
    devices, uid = request.app.state.server.devices, request.scope["peer_uid"]
    if devices.spend(code, uid):
        return JSONResponse({} if "spend" in request.query_params else {"token": devices.add(name, uid)})
    return JSONResponse({"error": "That link has been used, or has expired. Run `fq web` for a new one."}, 403)


async def _key(request: Request) -> Response:
    """A key can become a run's id, which sorts by time, so it is not left to a phone's clock."""
    return PlainTextResponse(new_id())


async def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = "There is no such page." if error.status_code in (404, 405) else error.detail
    return JSONResponse({"error": message}, error.status_code)


async def _broken(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": "Something went wrong in fq. The output of `fq web` has the details."}, 500)
