"""Warm connections to MCP servers, on one event loop that runs beside the workers' threads."""

import asyncio
import concurrent.futures
import logging
import shlex
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from functools import cache
from typing import IO, Any, TypeVar

import mcp
import mcp_types
from mcp.client.oauth import AuthorizationRequiredError, Challenge
from mcp.client.stdio import stdio_client

from fq.core.errors import FqError
from fq.core.paths import state_dir
from fq.core.stop import Stop
from fq.core.text import one_line
from fq.models.network.proxies import NETWORK_VARIABLES
from fq.tools.mcp.http import HttpAccess
from fq.tools.mcp.servers import Server

T = TypeVar("T")
MAX_CONNECTIONS = 32
MAX_PAGES = 1000
# A server that would not start is not waited for again this soon.
RETRY_SECONDS = 10
# What tells one project's or virtualenv's server from another's. Other variables change with every shell.
_IDENTIFYING = ("PATH", "HOME", "VIRTUAL_ENV")

# The SDK logs a traceback for each dropped connection, which fq reports in its own words.
logging.getLogger("mcp").setLevel(logging.CRITICAL)
_connections: dict[str, "ServerConnection"] = {}
_lock = threading.Lock()


def connection_to(server: Server, cwd: str, env: Mapping[str, str]) -> "ServerConnection":
    place, names = (state_dir(env), NETWORK_VARIABLES) if server.is_http else (cwd, _IDENTIFYING)
    key = repr((server, place, *map(env.get, names)))
    with _lock:
        known = _connections.pop(key, None)  # put back last, so that the least used is first
        _connections[key] = known or ServerConnection(server, cwd, {**env, **server.env})
        if len(_connections) > MAX_CONNECTIONS:
            _loop().call_soon_threadsafe(_connections.pop(next(iter(_connections))).close)
        return _connections[key]


def disconnect(server: Server) -> None:
    """The next use of this address starts afresh, and with no memory of a failure."""
    with _lock:
        for key in [key for key, connection in _connections.items() if connection.server.url == server.url]:
            _loop().call_soon_threadsafe(_connections.pop(key).close)


def wait_for(work: Coroutine[Any, Any, T], stop: Stop) -> T:
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    with suppress(concurrent.futures.CancelledError), stop.on_stop(future.cancel):
        return future.result()
    stop.check()
    raise FqError("The MCP call was cut off.")


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="mcp", daemon=True).start()
    return loop


class ServerConnection:
    def __init__(self, server: Server, cwd: str, env: dict[str, str]) -> None:
        self.server = server
        self.instructions = ""  # on how to use its tools
        self.has_resources = False
        self.challenge: Challenge | None = None  # from its last demand for a sign-in
        self._cwd, self._env = cwd, env
        self._http = HttpAccess(server, env)
        self._client: mcp.Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._opening = asyncio.Lock()
        self._failure = (0.0, "")
        self._tools: list[mcp_types.Tool] = []
        self._calls = 0  # under way

    async def tools(self) -> list[mcp_types.Tool]:
        """Asked afresh each time, which also finds a server that has died, and restarts it."""
        async with self._opening:
            if self._client and not self._calls:
                try:
                    self._tools = await asyncio.wait_for(_tools_of(self._client), self.server.start_timeout)
                except Exception:
                    if not self._calls:
                        self.close()
            # Many servers answer nothing while they work on a call, and a restart would end that call.
            if self._client:
                return self._tools
            if time.monotonic() < self._failure[0]:
                raise FqError(self._failure[1])
            with tempfile.TemporaryFile("w+", errors="replace") as errors:
                try:
                    async with asyncio.timeout(self.server.start_timeout):
                        self._tools = await _tools_of(await self._open(errors))
                        return self._tools
                except Exception as error:
                    self.close()
                    errors.seek(0)
                    reason = self._refusal(error) or self._why_not_started(error, errors.read())
                    self._failure = time.monotonic() + RETRY_SECONDS, reason
                    raise FqError(reason) from None

    async def send(self, request: Callable[[mcp.Client], Awaitable[T]]) -> T:
        """Never repeated here: once it was sent, nobody knows whether it took effect."""
        if not self._client:
            raise FqError(f"The MCP server {self.server.name} went away before the call. Call it again.")
        self._calls += 1
        try:
            return await asyncio.wait_for(request(self._client), self.server.timeout)
        except Exception as error:
            if refusal := self._refusal(error):
                raise FqError(refusal) from None
            answered = isinstance(error, mcp.MCPError) and not isinstance(error, mcp.ConnectionClosedError)
            doubt = "" if answered else " The call may or may not have taken effect."
            raise FqError(f"The MCP server {self.server.name} failed: {cause_of(error)}.{doubt}") from None
        finally:
            self._calls -= 1

    def close(self) -> None:
        if self._holder:
            self._holder.cancel()
        self._client = self._holder = None

    def _why_not_started(self, error: Exception, printed: str) -> str:
        label, cause = f"The MCP server {self.server.name}", cause_of(error)
        if self.server.is_http:
            return f"{label} cannot be reached: {cause}. Check its url, and that it is running."
        if isinstance(error, FileNotFoundError):
            cause = f"there is no program {self.server.command}. Install it, or give its full path"
        return f"{label} did not start: {cause}. {one_line(printed[-300:], 300)}".strip()

    def _refusal(self, error: BaseException) -> str:
        """What to do, if the server wants credentials."""
        label, error = f"The MCP server {self.server.name}", _innermost(error)
        if isinstance(error, AuthorizationRequiredError):
            self.challenge = error.challenge or self.challenge
            return (
                f"{label} needs a sign-in (HTTP {self._http.refusal or 401}). Run "
                f"`fq mcp login {shlex.quote(self.server.name)}`, or give it a token in its headers."
            )
        # A call that got no answer is not explained by another call's refusal.
        if self._http.refusal and not isinstance(error, TimeoutError | mcp.ConnectionClosedError):
            return f"{label} refused access (HTTP {self._http.refusal}). Check the token in its headers."
        return ""

    async def _open(self, errors: IO[str]) -> mcp.Client:
        self.close()
        opened: asyncio.Future[mcp.Client] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(opened, errors))
        self._client = await opened
        self.instructions = self._client.instructions or ""
        self.has_resources = self._client.server_capabilities.resources is not None
        return self._client

    async def _hold(self, opened: "asyncio.Future[mcp.Client]", errors: Any) -> None:
        """The SDK's contexts must be entered and left in one task."""
        server = self.server
        try:
            async with AsyncExitStack() as stack:
                if server.is_http:
                    transport = await self._http.transport(stack)
                else:
                    started = {
                        "command": server.command,
                        "args": server.args,
                        "env": self._env,
                        "cwd": self._cwd,
                    }
                    transport = stdio_client(mcp.StdioServerParameters.model_validate(started), errors)
                opened.set_result(
                    await stack.enter_async_context(mcp.Client(transport, cache=None, validate_tool_results=False))
                )
                await asyncio.Future()
        except Exception as error:
            if not opened.done():
                opened.set_exception(error)


async def _tools_of(client: mcp.Client) -> list[mcp_types.Tool]:
    if client.server_capabilities.tools is None and client.server_capabilities.resources is not None:
        return []
    return list({tool.name: tool for page in await _pages(client.list_tools) for tool in page.tools}.values())


async def resources_of(client: mcp.Client) -> list[Any]:
    """With the templates, if the server has any."""
    found = [resource for page in await _pages(client.list_resources) for resource in page.resources]
    with suppress(mcp.MCPError):
        found += [
            template for page in await _pages(client.list_resource_templates) for template in page.resource_templates
        ]
    return found


async def _pages(listing: Callable[..., Awaitable[Any]]) -> list[Any]:
    """Some servers' cursors go in a circle."""
    pages: dict[str | None, Any] = {}
    cursor = None
    while cursor not in pages and len(pages) < MAX_PAGES:
        pages[cursor] = await listing(cursor=cursor)
        cursor = pages[cursor].next_cursor
    return list(pages.values())


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def cause_of(error: BaseException) -> str:
    if isinstance(error := _innermost(error), TimeoutError):
        return "it did not answer in time"
    return one_line(str(error) or type(error).__name__, 500).rstrip(".")
