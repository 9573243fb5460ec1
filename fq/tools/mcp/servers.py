"""A `[[mcp_servers]]` entry."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fq.core.errors import FqError
from fq.core.paths import home_dir

_VARIABLE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::-([^}]*))?\})")


def safe_name(name: str) -> str:
    """Providers take only letters, digits, _ and - in a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


class Server(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=r"^[\w. -]{1,40}$")
    transport: Literal["", "stdio", "http", "streamable_http", "streamable-http", "sse"] = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    trust_read_only_hint: bool = False
    start_timeout: float = Field(20, gt=0)
    timeout: float = Field(300, gt=0)

    @property
    def prefix(self) -> str:
        return safe_name(self.name) + "__"

    @property
    def is_http(self) -> bool:
        return self.transport != "stdio" and bool(self.transport or self.url)

    def expanded(self, variables: Mapping[str, str]) -> "Server":
        def value_of(match: re.Match[str]) -> str:
            if match[3] is not None:
                return variables.get(match[2]) or match[3]
            if (name := match[1] or match[2]) and name not in variables:
                raise FqError(f"The MCP server {self.name} needs ${name}, which is not set. Export it.")
            return variables[name] if name else "$"

        def expand(text: str) -> str:
            text = _VARIABLE.sub(value_of, text)
            return home_dir(variables) + text[1:] if text == "~" or text.startswith("~/") else text

        tables = {name: {k: expand(v) for k, v in getattr(self, name).items()} for name in ("env", "headers")}
        texts = {
            "command": expand(self.command),
            "url": expand(self.url),
            "args": list(map(expand, self.args)),
        }
        return self.model_copy(update={**tables, **texts})


def read_servers(entries: list[dict[str, Any]]) -> tuple[list[Server], list[str]]:
    """The servers, a later one replacing an earlier of its name, and the faults of the entries that are broken."""
    servers, faults = {}, []
    for number, entry in enumerate(entries, 1):
        label = f"The MCP server {entry.get('name', f'number {number}')}"
        try:
            server = Server.model_validate(entry)
        except ValidationError as error:
            fault = error.errors()[0]
            faults.append(f"{label} is left out. {fault['loc'][0]}: {fault['msg']}. Mend its entry.")
            continue
        if server.url if server.is_http else server.command:
            servers[server.prefix] = server
        else:
            faults.append(f"{label} is left out: it has no {'url' if server.is_http else 'command'}. Add one.")
    return list(servers.values()), faults
