"""The tools that users add: scripts, skills and MCP servers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from fq.core.errors import FqError
from fq.core.paths import config_dir, home_dir
from fq.core.trust import COMMAND_FOLDER, SKILL_FOLDERS, is_trusted
from fq.runtime.context import RunContext
from fq.tools.base import BUILT_IN, Tool
from fq.tools.mcp.servers import Server, read_servers
from fq.tools.scripts import read_script
from fq.tools.skills import read_skills

# With more scripts than this, they wait for `tool_search` like the rest.
OFFERED_SCRIPTS = 5


@dataclass
class Extensions:
    scripts: dict[str, Tool] = field(default_factory=dict)
    skills: dict[str, Tool] = field(default_factory=dict)
    servers: list[Server] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SetupFolders:
    """Where a user's set-up is: their own, and then a trusted project's, which outranks it."""

    workspace: Path
    env: Mapping[str, str]
    trusted: bool

    @property
    def scripts(self) -> list[Path]:
        return self._folders("tools")

    @property
    def skills(self) -> list[Path]:
        return self._folders("skills", *SKILL_FOLDERS)

    @property
    def commands(self) -> list[Path]:
        return self._folders("commands", COMMAND_FOLDER)

    def _folders(self, own: str, *shared: str) -> list[Path]:
        roots = [(Path(home_dir(self.env)), Path(config_dir(self.env)))]
        roots += [(self.workspace, self.workspace / ".fq")] if self.trusted else []
        return [folder for root, fq in roots for folder in (*(root / name for name in shared), fq / own)]


def read_extensions(folders: SetupFolders, server_entries: list[dict[str, object]]) -> Extensions:
    """One that is broken is reported, and the others still load."""
    (servers, faults), (skills, skill_faults) = read_servers(server_entries), read_skills(folders.skills)
    found = Extensions(servers=servers, faults=list(dict.fromkeys(faults + skill_faults)))
    found.skills = {tool.name: tool for tool in (skill.as_tool() for skill in skills.values() if skill.for_model)}
    for folder in folders.scripts:
        for path in sorted(path for path in folder.glob("[!.]*") if path.is_file() and path.name[-1] != "~"):
            try:
                if (tool := read_script(path)) and tool.name in BUILT_IN:
                    raise FqError(f"{path}:1: {tool.name} is a built-in tool. Choose another name.")
                found.scripts |= {tool.name: tool} if tool else {}
            except (FqError, OSError) as fault:
                found.faults.append(f"A tool is left out. {fault}")
    if len(found.scripts) > OFFERED_SCRIPTS:
        found.scripts = {name: replace(tool, deferred=True) for name, tool in found.scripts.items()}
    return found


def extensions_of(context: RunContext) -> Extensions:
    if "extensions" not in context.memo:
        variables, workspace = context.environment.variables, Path(context.request.project_folder)
        trusted = context.request.trusted and is_trusted(workspace, variables)
        folders = SetupFolders(workspace, variables, trusted)
        context.memo["extensions"] = read_extensions(folders, context.environment.mcp_servers)
    found: Extensions = context.memo["extensions"]
    return found


def server_tools(context: RunContext, servers: list[Server]) -> tuple[dict[str, Tool], list[str]]:
    """Connects to the servers, all at once. Gives their tools, and the faults of those that did not answer."""
    if not servers:
        return {}, []
    from fq.tools.mcp.tools import tools_of_servers

    variables, place = context.environment.variables, context.request.workspace
    answers = tools_of_servers(servers, place, variables, context.command_env, context.stop)
    faults = [context.redact(answer) for answer in answers if isinstance(answer, str)]
    return {name: tool for answer in answers if isinstance(answer, dict) for name, tool in answer.items()}, faults
