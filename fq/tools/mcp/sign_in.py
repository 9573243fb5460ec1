"""Signing in to a server by OAuth. The front end takes the browser's redirect, since the service has no port."""

from collections.abc import Coroutine, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from fq.core.errors import FqError, UsageError
from fq.core.stop import Stop
from fq.tools.mcp.connections import cause_of, connection_to, disconnect, wait_for
from fq.tools.mcp.http import HttpAccess
from fq.tools.mcp.servers import Server

T = TypeVar("T")


def begin(server: Server, env: Mapping[str, str], port: int, attempt: str) -> str:
    """Gives the address for the user's browser."""
    auth, connection = _access(server, env).sign_in(), connection_to(server, "", env)

    async def start() -> str:
        with suppress(FqError):  # its refusal says where to sign in, and for which scopes
            await connection.tools()
        redirect = f"http://127.0.0.1:{port}/{{issuer_hash}}/callback"
        return (await auth.start_authorization(connection.challenge, session_id=attempt, redirect_uri=redirect)).url

    return _run(server, start())


def finish(server: Server, env: Mapping[str, str], callback: str, attempt: str) -> None:
    _run(server, _access(server, env).sign_in().finish_authorization(callback, session_id=attempt))
    disconnect(server)


def sign_out(server: Server, env: Mapping[str, str]) -> None:
    _run(server, HttpAccess(server, env).sign_in().delete_tokens())
    disconnect(server)


def _access(server: Server, env: Mapping[str, str]) -> HttpAccess:
    if (access := HttpAccess(server, env)).has_own_credentials:
        raise UsageError(f"The MCP server {server.name} has an Authorization header. Remove it to sign in instead.")
    return access


def _run(server: Server, step: Coroutine[Any, Any, T]) -> T:
    try:
        return wait_for(step, Stop())
    except PreRegistrationRequiredError:
        raise FqError(
            f"The MCP server {server.name} does not let a new program register. Get a token from its provider, and "
            'give it as headers = { Authorization = "Bearer $TOKEN" }.'
        ) from None
    except (OAuthError, OSError, ValueError) as error:
        raise FqError(f"The sign-in to {server.name} failed: {cause_of(error)}.") from None
