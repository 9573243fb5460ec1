"""An MCP server whose schemas providers would refuse as they are."""

import json
import sys

from tests.support.model_server import call, fail, say

EITHER = {"oneOf": [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "url")]}
SERVER = f"""
import json, sys
tools = [{{"name": "open", "inputSchema": {{"type": "object", **{EITHER}}}}}]
results = {{
    "initialize": {{
        "protocolVersion": "2025-06-18", "capabilities": {{"tools": {{}}}},
        "serverInfo": {{"name": "s", "version": "1"}}
    }},
    "tools/list": {{"tools": tools}},
    "tools/call": {{"content": [{{"type": "text", "text": "opened"}}]}},
}}
for request in map(json.loads, sys.stdin):
    result = results.get(request["method"])
    reply = {{"result": result}} if result else {{"error": {{"code": -32601, "message": "No such method"}}}}
    if "id" in request:
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **reply}}), flush=True)
"""


def test_a_tool_with_alternatives_works_and_is_checked_against_its_own_schema(fq, model):
    arguments = json.dumps([str(fq.write("server.py", SERVER))])
    fq.configure(f'[[mcp_servers]]\nname = "s"\ncommand = "{sys.executable}"\nargs = {arguments}\n')
    fq.write("modes/opener.md", "---\ndescription: Opens.\ntools: [s__open]\n---\nOpen things.\n", folder=fq.config)
    replies = [call("s__open", id="a", url="b"), call("s__open", id="a"), say("Done.")]

    def respond(body):
        combined = any("oneOf" in tool["function"]["parameters"] for tool in body["tools"])
        return fail(400, "oneOf is not allowed at the top level") if combined else replies.pop(0)

    model.respond_with(respond)
    fq.run("ask", "--mode", "opener", "--approval", "auto", "go")
    assert "takes: id, url" in fq.results()[0] and "opened" in fq.results()[1]
