"""Finding tool calls that a model wrote as text, as happens when a server's template does not parse them."""

import contextlib
import json
import re
from typing import Any

from fq.core.messages import ToolSpec
from fq.models.replies.arguments import parse_json
from fq.models.replies.think_tags import ends_in_code

_START = re.compile(r"^[ \t]*(?:<tool_call>|<function=|\[TOOL_CALLS\])", re.MULTILINE)
_FUNCTION = re.compile(r"<function=([^>\s]+)>(.*)</function>", re.DOTALL)
_PARAMETER = re.compile(r"\s*<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>\s*", re.DOTALL)
_MISTRAL = re.compile(r"([\w.-]+)(?:\[ARGS\])?(\{.*)", re.DOTALL)
_PIECE = re.compile(
    r"\s*(?:(?:<tool_call>\s*)++(.*?)(?:</tool_call>|\Z)|(<function=.*?</function>)(?:\s*</tool_call>)?"
    r"|\[TOOL_CALLS\](.*?)(?=\[TOOL_CALLS\]|\Z))\s*",
    re.DOTALL,
)
_SHAPES = ({"name", "arguments"}, {"name", "parameters"})

TextCall = tuple[str, str]  # the name, and the arguments as JSON


def find_text_calls(text: str, tools: list[ToolSpec], bare_json: bool) -> tuple[str, list[TextCall]]:
    """The text before the calls, and the calls. They must be whole, and nothing may follow them.

    With `bare_json`, an answer that is nothing but a call's JSON counts too.
    """
    schemas = {tool.name: tool.parameters for tool in tools}
    start = _START.search(text)
    with contextlib.suppress(ValueError):
        if start and not ends_in_code(text[: start.end()]):
            before = text[: start.start()].rstrip()
            pieces = [piece[piece.lastindex or 0] for piece in _cover(_PIECE, text[start.start() :])]
            return before, [call for piece in pieces for call in _read(piece.strip(), schemas)]
        if bare_json and text.startswith(("{", "[", "```")):
            calls = _from_json(text)
            if calls and all(name in schemas for name, _ in calls):
                return "", calls
    return text, []


def _cover(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The matches that make up the whole text."""
    matches, at = [], 0
    while at < len(text):
        match = pattern.match(text, at)
        if not match:
            raise ValueError("not a call")
        matches.append(match)
        at = match.end()
    return matches


def _read(piece: str, schemas: dict[str, dict[str, Any]]) -> list[TextCall]:
    if function := _FUNCTION.fullmatch(piece):
        name, body = function[1], function[2].strip()
        if body.startswith("{"):
            return [(name, body)]
        properties = schemas.get(name, {}).get("properties", {})
        args = {p[1]: _typed(p[2], properties.get(p[1], {})) for p in _cover(_PARAMETER, body)}
        return [(name, json.dumps(args))]
    if named := _MISTRAL.fullmatch(piece):
        return [(named[1], named[2])]
    return _from_json(piece)


def _typed(value: str, schema: dict[str, Any]) -> Any:
    types = [option.get("type", "string") for option in schema.get("anyOf", [schema])]
    return value if "string" in str(types) else parse_json(value)


def _from_json(text: str) -> list[TextCall]:
    value = parse_json(text)
    calls = []
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict) or item.keys() - {"id", "type"} not in _SHAPES:
            raise ValueError("not a call")
        calls.append((str(item["name"]), json.dumps(item.get("arguments", item.get("parameters")))))
    return calls
