"""Signing in to MCP servers. The SDK is imported only here, when it is needed."""

from fq.core.errors import FqError, UsageError
from fq.protocol.settings import BeginServerLogin, FinishServerLogin, ServerLogout
from fq.service.caller import Caller
from fq.service.connection import Connection
from fq.tools.mcp.servers import Server, read_servers


def begin_login(connection: Connection, request: BeginServerLogin) -> str:
    from fq.tools.mcp import sign_in

    caller = connection.caller
    return sign_in.begin(_find(caller, request.server), caller.env, request.port, request.attempt)


def finish_login(connection: Connection, request: FinishServerLogin) -> None:
    from fq.tools.mcp import sign_in

    caller = connection.caller
    sign_in.finish(_find(caller, request.server), caller.env, request.callback, request.attempt)


def logout(connection: Connection, request: ServerLogout) -> None:
    from fq.tools.mcp import sign_in

    sign_in.sign_out(_find(connection.caller, request.server), connection.caller.env)


def _find(caller: Caller, name: str) -> Server:
    remote = {server.name: server for server in read_servers(caller.environment.mcp_servers)[0] if server.is_http}
    if name not in remote:
        known = f"There is no MCP server {name!r} with a url. There are: {', '.join(remote) or 'none'}."
        code = next((notice.code for notice in caller.config.notices if isinstance(notice, FqError)), None)
        raise UsageError(" ".join([known, *map(str, caller.config.notices)]), code)
    return remote[name].expanded(caller.env)
