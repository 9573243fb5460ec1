"""An older MCP server, written out by hand: its tool list is paged and never ends, and its calls fail."""

import json
import sys
import time
from pathlib import Path

PAGES = {None: (["a.b"], "two"), "two": (["a_b"], "three"), "three": (["last"], "two")}

for line in sys.stdin:
    request = json.loads(line)
    params, reply = request.get("params") or {}, {"error": {"code": -32601, "message": "No such method"}}
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "awkward", "version": "1"}}
        reply = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif request["method"] == "tools/list":
        names, cursor = PAGES[params.get("cursor")]
        reply = {
            "result": {
                "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names],
                "nextCursor": cursor,
            }
        }
    elif request["method"] == "tools/call":
        if until := params.get("arguments", {}).get("until"):  # it answers nothing else meanwhile
            Path("busy").write_text("yes\n")
            while not Path(until).exists():
                time.sleep(0.01)
        reply = {"error": {"code": -32000, "message": f"refused {params['name']}"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
