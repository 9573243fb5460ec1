"""What a screen is made of: routes, each a function from a `Visit` to a page or to the result of a form."""

import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from fq.client import AsyncClient, Client, FqError, UsageError
from fq.core.errors import ErrorCode
from fq.core.paths import home_dir
from fq.protocol import frames
from fq.protocol.records import Malformed, from_json
from fq.web.access.devices import Device, Devices
from fq.web.access.guard import AllowedOrigins
from fq.web.render.templates import render
from fq.wording.advice import with_advice

R = TypeVar("R")
MAX_FIELD_BYTES = 8 << 20
_ADVICE = dict.fromkeys(("no_model", "missing_key"), " Add a provider in Settings.")
_NEEDS_A_TERMINAL = ("service_unavailable", "service_frozen", "untrusted", "no_worker", "wrong_host")


@dataclass
class WebState:
    """What all visits share."""

    cwd: str
    env: Mapping[str, str]
    site: AllowedOrigins
    devices: Devices
    closing: bool = False


class Visit:
    """One request of a paired browser. `visit["name"]` is from its path, form or query, and empty if absent."""

    def __init__(self, request: Request, form: FormData) -> None:
        self.request, self.form, self.remarks = request, form, list[str]()
        self.server: WebState = request.app.state.server
        self.device: Device = request.scope["device"]
        self.client = self.client_in(self["project"])

    def __getitem__(self, name: str) -> str:
        value = self.request.path_params.get(name) or self.form.get(name) or self.request.query_params.get(name)
        return value.replace("\r\n", "\n").replace("\0", "\ufffd") if isinstance(value, str) else ""

    def choice(self, name: str, kind: Any, default: str = "") -> Any:
        """A field that must be one of a `Literal`'s values."""
        try:
            return from_json(kind, self[name] or default)
        except Malformed:
            raise UsageError(f"{self[name]!r:.40} is not a choice for {name}.") from None

    def number(self, name: str) -> int:
        if not (self[name].isascii() and self[name].isdecimal() and len(self[name]) < 16):
            raise UsageError(f"{name} must be a whole number.")
        return int(self[name])

    def client_in(self, project: str) -> AsyncClient:
        if project == "~" or project.startswith("~/"):
            project = home_dir(self.server.env) + project[1:]
        folder = os.path.join(self.server.cwd, project)
        return AsyncClient(client=Client(folder, self.server.env, on_remark=self._note))

    async def send(self, request: frames.Request[R], client: AsyncClient | None = None) -> R:
        """A change gets the form's key, so that the browser can post it again after a lost answer."""
        if isinstance(request, frames.Change):
            request = request.replace(key=self["key"])
        return await (client or self.client).send(request)

    async def files(self, name: str) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for upload in self.form.getlist(name):
            if isinstance(upload, UploadFile) and upload.filename:
                stem, suffix = os.path.splitext(upload.filename)
                # Every pasted picture is called image.png.
                unique = f"{stem}-{len(found) + 1}{suffix}" if upload.filename in found else upload.filename
                found[unique] = await upload.read()
        return found

    def page(self, template: str, /, **values: object) -> Response:
        return HTMLResponse(render(template, visit=self, **values))

    def done(self, say: str = "", *, go: str = "", show: str = "") -> Response:
        """The page says `say`, and then goes to an address, shows HTML in the form's <output>, or refreshes."""
        return JSONResponse({"say": " ".join(filter(None, [say, *self.remarks])), "go": go, "show": show})

    def _note(self, remark: frames.Remark) -> None:
        if remark.code != "in_worktree":  # the chat's header says so
            self.remarks.append(_with_advice(remark.message, remark.code, remark.subject))


Handler = Callable[[Visit], Awaitable[Response]]


@dataclass
class WebScreen:
    """One with a `title` is in the navigation, by its `order`. `icon` is the `d` of a path in a 24 by 24 box."""

    title: str = ""
    path: str = ""
    icon: str = ""
    order: int = 50
    routes: list[Route] = field(default_factory=list)

    def get(self, path: str) -> Callable[[Handler], Handler]:
        return lambda handler: self._add("GET", path, handler)

    def post(self, path: str) -> Callable[[Handler], Handler]:
        return lambda handler: self._add("POST", path, handler)

    def _add(self, method: str, path: str, handler: Handler) -> Handler:
        async def endpoint(request: Request) -> Response:
            try:
                async with request.form(max_part_size=MAX_FIELD_BYTES) as form:
                    return await handler(Visit(request, form))
            except FqError as error:
                status = 404 if error.code.startswith("unknown_") else 400 if isinstance(error, UsageError) else 502
                return JSONResponse({"error": explained(error)}, status)

        self.routes.append(Route(path, endpoint, methods=[method]))
        return handler


def explained(error: FqError) -> str:
    return _with_advice(str(error), error.code, error.subject).encode(errors="replace").decode()


def _with_advice(message: str, code: ErrorCode | None, subject: str) -> str:
    """The usual advice names commands, which helps only where the page has no button for it."""
    if code in _ADVICE:
        return message + _ADVICE[code]
    return with_advice(message, code, subject) if code in _NEEDS_A_TERMINAL else message
