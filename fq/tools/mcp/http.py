"""Reaching a server over HTTP: the run's proxies and certificates, and the tokens from the user's sign-in."""

import ssl
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import FileOAuthStore, OAuthApp, UserAuth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from fq.core.paths import state_dir
from fq.models.network.environ import environ_of
from fq.models.network.proxies import tls_context, variables_for
from fq.tools.mcp.servers import Server


class HttpAccess:
    def __init__(self, server: Server, env: Mapping[str, str]) -> None:
        self._server, self._env = server, env
        self.refusal = 0  # the status of the last message, if it was 401 or 403

    @property
    def has_own_credentials(self) -> bool:
        return any(name.lower() == "authorization" for name in self._server.headers)

    def sign_in(self) -> UserAuth:
        """Tokens are kept under the server's exact address, and go nowhere else."""
        store = FileOAuthStore(Path(state_dir(self._env), "mcp"), encryption_key=None)
        return OAuthApp("fq", store=store, http_client_factory=self._client).auth(self._server.url, user_id="local")

    async def transport(self, stack: AsyncExitStack) -> Any:
        url, auth = self._server.url, None if self.has_own_credentials else self.sign_in()
        options = {"headers": self._server.headers, "auth": auth, "event_hooks": {"response": [self._note_status]}}
        if self._server.transport == "sse":
            return sse_client(url, httpx_client_factory=lambda *_, **__: self._client(**options))
        return streamable_http_client(url, http_client=await stack.enter_async_context(self._client(**options)))

    def _client(self, **options: Any) -> httpx2.AsyncClient:
        address = urlsplit(self._server.url)
        with environ_of(variables := variables_for(address.hostname or "", self._env)):
            # Loading certificates is slow. An authorization server may need them, whatever the MCP server's scheme.
            is_plain = address.scheme == "http" and options
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else tls_context(variables)
            return httpx2.AsyncClient(verify=tls, timeout=httpx2.Timeout(30, read=None), **options)

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's error does not give it."""
        if response.request.method == "POST" or self._server.transport == "sse":
            self.refusal = response.status_code if response.status_code in (401, 403) else 0
