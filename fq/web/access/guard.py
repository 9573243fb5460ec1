"""The checks that every request passes before any route sees it.

A browser proves itself with a token in a header, which only this origin's own script can read. A cookie would also
be sent to every other port of the same host.
"""

from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fq.web.access.devices import Devices
from fq.web.access.peers import peer_uid

MAX_UPLOAD_BYTES = 100 << 20
MAX_PAIRING_BYTES = 1024
TOO_LARGE = f"That is over the limit of {MAX_UPLOAD_BYTES >> 20} MB for one upload. Name large files by their path."
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "manifest-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class AllowedOrigins:
    """The origins under which the server is meant to be reached."""

    origins: tuple[str, ...]  # links use the first
    scheme: str
    any_interface: bool = False
    checks_users: bool = False

    def origins_for(self, server: tuple[str, int]) -> tuple[str, ...]:
        """Listening everywhere, it also answers to the address that was connected to. No DNS can rebind that."""
        return (*self.origins, origin_of(self.scheme, *server)) if self.any_interface else self.origins


def origin_of(scheme: str, host: str, port: int | None) -> str:
    """As a browser writes it."""
    name = f"[{host}]" if ":" in host else host.lower()
    return f"{scheme}://{name}" + ("" if port in (None, {"http": 80, "https": 443}[scheme]) else f":{port}")


class Guard:
    def __init__(self, app: ASGIApp, site: AllowedOrigins, devices: Devices, shell: str) -> None:
        """`shell` is the page without any data, which a browser gets until its script asks with a token."""
        self.app, self.site, self.devices, self.shell = app, site, devices, shell

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        if scope["type"] == "http":
            await (self._stop(scope) or self.app)(scope, receive, send_with_headers)

    def _stop(self, scope: Scope) -> Response | None:
        """The answer to a request that goes no further. The path is the server's own reading, never the Host's."""
        headers, path, reads = Headers(scope=scope), scope["path"], scope["method"] in ("GET", "HEAD")
        origins, hosts = self.site.origins_for(scope["server"]), headers.getlist("host")
        if len(hosts) != 1 or hosts[0].lower() not in (urlsplit(origin).netloc for origin in origins):
            return _refusal(403, "This server does not answer to that name. Start it with --url to add one.")
        if headers.get("origin", origins[0] if reads else "") not in origins:
            return _refusal(403, "Only fq's own page may ask that.")
        if reads and path.startswith("/static/"):
            return None
        uid = peer_uid(scope["client"], scope["server"]) if self.site.checks_users else None
        scope["peer_uid"] = uid
        if not reads and path == "/pair":
            return _check_size(headers, MAX_PAIRING_BYTES)
        if reads and "authorization" not in headers and "text/html" in headers.get("accept", ""):
            return Response(self.shell, media_type="text/html")
        scope["device"] = self.devices.find(headers.get("authorization", "").removeprefix("Bearer "), uid)
        if not scope["device"]:
            return _refusal(401, "This browser is not paired. Run `fq web` for a link.")
        return _check_size(headers, MAX_UPLOAD_BYTES)


def _check_size(headers: Headers, limit: int) -> Response | None:
    if "transfer-encoding" in headers:
        return _refusal(411, "A request must state its length.")
    return _refusal(413, TOO_LARGE) if int(headers.get("content-length", 0)) > limit else None


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
