"""Skills: folders with a SKILL.md, whose instructions stay out of the request until the model asks for them."""

import re
from functools import lru_cache, partial
from pathlib import Path

from fq.core.errors import FqError
from fq.core.front_matter import read_front_matter
from fq.core.messages import ToolSpec
from fq.core.text import cut_middle, one_line
from fq.tools.base import Tool, ToolInvocation, ToolResult
from fq.tools.schemas import checker
from fq.workspace.files.reading import read_window

SKILL_CHARS = 40_000
_SCHEMA = {
    "type": "object",
    "properties": {"file": {"type": "string", "description": "One of the skill's other files"}},
    "additionalProperties": False,
}


def read_skill(path: Path) -> Tool:
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=512)
def _read(path: Path, _version: int) -> Tool:
    header, body = read_front_matter(path)
    if not (description := one_line(str(header.get("description") or ""), 1024)):
        raise FqError(f"{path}:1: Its front matter has no description. Add one that says when to use it.")
    name = "skill_" + re.sub(r"[^A-Za-z0-9-]+", "_", str(header.get("name") or path.parent.name))[:58]
    spec = ToolSpec(name, f"Load instructions: {description}", _SCHEMA)
    return Tool(spec, "none", partial(_load, path.parent.resolve(), body), checker(name, _SCHEMA), deferred=True)


def _load(folder: Path, body: str, invocation: ToolInvocation, /, file: str = "") -> ToolResult:
    if not file:
        return ToolResult(
            "", note=f"Follow this skill, whose files are in {folder}:\n\n{cut_middle(body, SKILL_CHARS)}"
        )
    if not (path := (folder / file).resolve()).is_relative_to(folder):
        raise FqError(f"{file} is not in the skill's folder.")
    return ToolResult(read_window(path).text)
