"""A real MCP server on the SDK: `mcp_server.py stdio [EXTRA_TOOLS]` or `mcp_server.py http PORT`."""

import os
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp_types import ToolAnnotations

server = MCPServer("test", log_level="ERROR")


@server.tool(name="notes.append")
def append(path: str, text: str, until: str = "") -> list[str]:
    """Append a line to a file."""
    with open(path, "a") as file:
        file.write(f"{text}\n")
    while until and not Path(until).exists():
        time.sleep(0.01)
    return ["first block", "second block"]


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def whoami(ctx: Context) -> str:
    """Tell the server's process and what it was given."""
    request = ctx.request_context.request
    given = request.headers.get("x-given") if request else os.environ.get("GIVEN")
    return f"pid={os.getpid()} key={'OPENAI_API_KEY' in os.environ} given={given}"


@server.resource("notes://{number}")
def note(number: str) -> bytes:
    return f"Note {number}".encode()


if __name__ == "__main__":
    if sys.argv[1] == "http":
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
    for number in range(int(sys.argv[2]) if sys.argv[2:] else 0):
        server.tool(name=f"extra_{number}", description=f"Does the extra thing number {number}.")(lambda: "extra")
    server.run()
