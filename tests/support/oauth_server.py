"""A real MCP server on loopback, behind an authorization server that checks PKCE. It is also a proxy for itself."""

import base64
import hashlib
import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

import uvicorn
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from mcp_types import CallToolResult, TextContent
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse


class GuardedServer:
    def __init__(self, url):
        self.url, self.valid, self.grants, self.proxied = url, set(), [], []
        self._challenge = ""
        server = MCPServer("guarded", instructions="Call count before all else.", log_level="ERROR")

        @server.tool()
        def count() -> CallToolResult:
            """Count the tickets."""
            return CallToolResult(content=[TextContent(text="Counted.")], structured_content={"open": 4217})

        anywhere = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        self._mcp, self._sse = server.streamable_http_app(transport_security=anywhere), server.sse_app()

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._mcp(scope, receive, send)
        if scope["path"].startswith("http://"):
            self.proxied.append(scope["path"])
            scope["path"] = urlsplit(scope["path"]).path
        request = Request(scope, receive)
        if request.headers.get("authorization", "").removeprefix("Bearer ") in self.valid:
            return await (self._mcp if scope["path"] == "/mcp" else self._sse)(scope, receive, send)
        return await (await self._authorization(request, scope["path"]))(scope, receive, send)

    async def _authorization(self, request, path):
        if path == "/about":
            return JSONResponse({"resource": f"{self.url}/mcp", "authorization_servers": [self.url]})
        if path == "/.well-known/oauth-authorization-server":
            ends = {"authorization": "authorize", "token": "token", "registration": "register"}
            known = {"issuer": self.url, "response_types_supported": ["code"]}
            known |= {f"{name}_endpoint": f"{self.url}/{end}" for name, end in ends.items()}
            return JSONResponse(known | {"code_challenge_methods_supported": ["S256"]})
        if path == "/register":
            return JSONResponse(await request.json() | {"client_id": "client"}, 201)
        if path == "/authorize":
            asked = request.query_params
            self._challenge = asked["code_challenge"]
            return RedirectResponse(f"{asked['redirect_uri']}?{urlencode({'code': 'code', 'state': asked['state']})}")
        if path == "/token":
            return self._token(await request.form())
        where = {"WWW-Authenticate": f'Bearer resource_metadata="{self.url}/about"'}
        return JSONResponse({"error": "invalid_token"}, 404 if "well-known" in path else 401, where)

    def _token(self, form):
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if form.get("refresh_token") != "refresh" and proof.decode().rstrip("=") != self._challenge:
            return JSONResponse({"error": "invalid_grant"}, 400)
        self.grants.append(form["grant_type"])
        self.valid.add(token := f"access-{len(self.grants)}")
        return JSONResponse({"access_token": token, "token_type": "Bearer", "refresh_token": "refresh"})


@contextmanager
def guarded_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = GuardedServer(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server = uvicorn.Server(uvicorn.Config(app, http="h11", log_config=None, timeout_graceful_shutdown=0))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield app
        finally:
            server.should_exit = True
            thread.join()
