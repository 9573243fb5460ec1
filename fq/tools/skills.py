"""Skills: folders with a SKILL.md. A request lists their descriptions, and the model loads one when it needs it."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from fq.core.errors import FqError
from fq.core.front_matter import read_front_matter
from fq.core.messages import ToolSpec
from fq.core.text import cut_middle, one_line
from fq.policy.secrets import is_secret_file
from fq.tools.base import Tool, ToolInvocation, ToolResult
from fq.tools.schemas import checker
from fq.workspace.files.reading import read_window

SKILL_CHARS = 40_000
DESCRIPTION_CHARS = 1024
LISTING_CHARS = 6000
LEAST_CHARS = 60
MAX_DEPTH = 3
MAX_LISTED = 50
_ABOUT = "Load instructions: "
_SCHEMA = {
    "type": "object",
    "properties": {
        "file": {"type": "string", "description": "One of the skill's other files"},
        "offset": {"type": "integer"},
    },
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    hint: str  # on its arguments
    body: str
    folder: Path
    for_model: bool
    for_user: bool

    def as_tool(self) -> Tool:
        name = "skill_" + re.sub(r"[^A-Za-z0-9-]+", "_", self.name)[:58]
        spec = ToolSpec(name, _ABOUT + self.description, _SCHEMA)
        return Tool(spec, "none", partial(_load, self), checker(name, _SCHEMA), deferred=True)

    @property
    def instructions(self) -> str:
        body = cut_middle(self.body, SKILL_CHARS).replace("${CLAUDE_SKILL_DIR}", str(self.folder))
        return f"Follow this skill, whose files are in {self.folder}:\n\n{with_commands_to_run(body)}"


def read_skills(folders: Iterable[Path]) -> tuple[dict[str, Skill], list[str]]:
    """By name, a later one replacing an earlier; and the faults of those that are broken."""
    skills, faults = {}, []
    for path in (path for folder in folders for path in _skill_files(folder)):
        try:
            skill = _read(path, path.stat().st_ctime_ns)
            skills[skill.name] = skill
        except (FqError, OSError) as fault:
            faults.append(f"A skill is left out. {fault}")
    return skills, faults


def _skill_files(folder: Path, depth: int = 1) -> Iterator[Path]:
    """A folder with no SKILL.md may group others."""
    for inner in sorted(filter(os.path.isdir, folder.glob("[!.]*"))):
        if file := next(inner.glob("[Ss][Kk][Ii][Ll][Ll].md"), None):
            yield file
        elif depth < MAX_DEPTH:
            yield from _skill_files(inner, depth + 1)


def with_commands_to_run(text: str) -> str:
    """Other agents put the output of !`COMMAND` in its place. Here the model runs it, so the policy judges it."""
    text = re.sub(r"^([ \t]*)```![ \t]*$", r"\1Run this, to see its output:\n\1```sh", text, flags=re.MULTILINE)
    return re.sub(r"(?<!\S)!`([^`\n]+)`", r"(run `\1` to see this)", text)


def listing(tools: list[Tool]) -> str:
    """For the system prompt. With many skills the longest descriptions are shortened; `tool_search` has them whole."""
    about = {tool.name: tool.spec.description.removeprefix(_ABOUT) for tool in tools}
    width = DESCRIPTION_CHARS
    while width > LEAST_CHARS and sum(len(name) + min(len(about[name]), width) for name in about) > LISTING_CHARS:
        width = width * 9 // 10
    lines = (f"- {name}: {one_line(text, width)}" for name, text in about.items())
    return "\n".join(["Skills. Before a task that one of them fits, load it: give its name to call_tool.", *lines])


@lru_cache(maxsize=512)
def _read(path: Path, _version: int) -> Skill:
    header, body = read_front_matter(path)
    if not header.get("description"):
        raise FqError(f"{path}:1: Its front matter has no description. Add one that says when to use it.")
    return Skill(
        name="-".join(str(header.get("name") or path.parent.name).split()),
        description=one_line(f"{header['description']} {header.get('when_to_use') or ''}", DESCRIPTION_CHARS),
        hint=str(header.get("argument-hint") or ""),
        body=body,
        folder=path.parent.resolve(),
        for_model=str(header.get("disable-model-invocation")).lower() not in ("true", "yes", "1"),
        for_user=str(header.get("user-invocable")).lower() not in ("false", "no", "0"),
    )


def _load(skill: Skill, invocation: ToolInvocation, /, file: str = "", offset: int = 1) -> ToolResult:
    if not file:
        return ToolResult("", note=skill.instructions)
    if not (path := (skill.folder / file).resolve()).is_relative_to(skill.folder):
        raise FqError(f"{file} is not in the skill's folder.")
    if not path.is_file():
        names = sorted(islice(glob.iglob("**/*.*", root_dir=skill.folder, recursive=True), MAX_LISTED))
        raise FqError(f"The skill has no file {file}. It has: {', '.join(names)}.")
    context = invocation.context
    # The user's config folder is closed to read_file, but not its skills.
    is_open = any(map(path.is_relative_to, map(Path.resolve, context.place.private))) or context.may_read(str(path))
    if not is_open or is_secret_file(path.relative_to(skill.folder)):
        raise FqError(f"{file} may hold secrets, or a rule guards it. Use read_file, which the policy judges.")
    return ToolResult(read_window(path, offset).text)
