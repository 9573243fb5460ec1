"""The tools that users add: scripts, skills and MCP servers."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from fq.core.errors import FqError
from fq.core.paths import config_dir
from fq.core.trust import is_trusted
from fq.runtime.context import RunContext
from fq.tools.base import BUILT_IN, Tool
from fq.tools.mcp.servers import Server, read_servers
from fq.tools.scripts import read_script
from fq.tools.skills import read_skill

# With more scripts than this, they wait for `tool_search` like the rest.
OFFERED_SCRIPTS = 5


@dataclass
class Extensions:
    scripts: dict[str, Tool] = field(default_factory=dict)
    skills: dict[str, Tool] = field(default_factory=dict)
    servers: list[Server] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def read_extensions(folders: Iterable[Path], server_entries: list[dict[str, object]]) -> Extensions:
    """One that is broken is reported, and the others still load."""
    servers, faults = read_servers(server_entries)
    found = Extensions(servers=servers, faults=faults)
    for folder in folders:
        scripts = sorted(path for path in (folder / "tools").glob("[!.]*") if path.is_file() and path.name[-1] != "~")
        skills = sorted((folder / "skills").glob("*/SKILL.md"))
        for paths, read, tools in ((scripts, read_script, found.scripts), (skills, read_skill, found.skills)):
            for path in paths:
                try:
                    if (tool := read(path)) and tool.name in BUILT_IN:
                        raise FqError(f"{path}:1: {tool.name} is a built-in tool. Choose another name.")
                    tools |= {tool.name: tool} if tool else {}
                except (FqError, OSError) as fault:
                    found.faults.append(f"A tool is left out. {fault}")
    if len(found.scripts) > OFFERED_SCRIPTS:
        found.scripts = {name: replace(tool, deferred=True) for name, tool in found.scripts.items()}
    return found


def extensions_of(context: RunContext) -> Extensions:
    if "extensions" not in context.memo:
        variables, workspace = context.environment.variables, context.place.workspace
        trusted = context.request.trusted and is_trusted(workspace, variables)
        folders = [Path(config_dir(variables)), *([workspace / ".fq"] if trusted else [])]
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
