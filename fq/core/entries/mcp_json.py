"""A project's .mcp.json, as `[[mcp_servers]]` entries."""

import json
import re
from pathlib import Path
from typing import Any

_KEYS = {"type": "transport", **{name: name for name in ("command", "args", "env", "url", "headers")}}


def read_mcp_json(path: Path) -> list[dict[str, Any]]:
    """Raises `ValueError` or `OSError`. Keys that only other programs know are passed over."""
    document = json.loads(path.read_bytes())
    servers = document.get("mcpServers", document.get("servers", document)) if isinstance(document, dict) else None
    if not isinstance(servers, dict) or not all(isinstance(server, dict) for server in servers.values()):
        raise ValueError('it must be {"mcpServers": {"NAME": {...}}}')
    return [
        {"name": re.sub(r"[^\w. -]", "_", name)[:40]}
        | {ours: _escaped(server[theirs]) for theirs, ours in _KEYS.items() if server.get(theirs) is not None}
        for name, server in servers.items()
        if not server.get("disabled")
    ]


def _escaped(value: Any) -> Any:
    """Only ${NAME} is a variable in this file."""
    if isinstance(value, list):
        return list(map(_escaped, value))
    if isinstance(value, dict):
        return {name: _escaped(inner) for name, inner in value.items()}
    return re.sub(r"\$(?!\{)", "$$", value if isinstance(value, str) else json.dumps(value))
