"""A `[[hooks]]` entry. Events, matchers and tool names are as in Claude Code, so that its hooks work unchanged."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fq.core.errors import UsageError

HookEvent = Literal[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "Notification",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "Stop",
    "SubagentStop",
]
_TOOL_NAMES = {
    "run_shell": ("Bash",),
    "patch_file": ("Edit", "MultiEdit"),
    "write_file": ("Write",),
    "read_file": ("Read",),
    "search": ("Grep",),
    "list_files": ("Glob", "LS"),
    "fetch_url": ("WebFetch",),
    "delegate": ("Task", "Agent"),
    "set_todos": ("TodoWrite",),
}


class Hook(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    event: HookEvent
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    matcher: str = ""
    timeout: float = Field(60, gt=0, le=3600)
    type: Literal["command"] = "command"
    project: bool = False  # it runs only while the project is trusted

    def matches(self, names: Iterable[str]) -> bool:
        """Plain names, with | between them, must be exact. Any other matcher is a regular expression."""
        if self.matcher in ("", "*") or not (names := list(names)):
            return True
        if re.fullmatch(r"[\w|, -]+", self.matcher):
            return not {*re.split(r"[|, ]+", self.matcher)}.isdisjoint(names)
        return any(re.search(self.matcher, name) for name in names)


def check_hooks(entries: Any, source: str, *, project: bool) -> list[dict[str, Any]]:
    """A hook may be a guard, so a broken one is an error and is not just left out."""
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UsageError(f"hooks in {source} is not a list of tables. Start each with [[hooks]].")
    hooks = []
    for number, entry in enumerate(entries, 1):
        try:
            hooks.append(hook := Hook.model_validate({**entry, "project": project}))
            hook.matches([""])
        except ValidationError as error:
            fault = error.errors()[0]
            raise UsageError(f"Hook {number} in {source} is not valid. {fault['loc'][0]}: {fault['msg']}.") from None
        except re.error as error:
            raise UsageError(f"The matcher of hook {number} in {source} is no regular expression: {error}.") from None
    return [hook.model_dump() for hook in hooks]


def matching_hooks(entries: list[dict[str, Any]], event: HookEvent, names: Iterable[str] = ()) -> list[Hook]:
    """A command that is listed twice runs once, as the user's own if it is that."""
    hooks = (Hook.model_validate(entry) for entry in reversed(entries) if entry["event"] == event)
    return [*{hook.command: hook for hook in hooks if hook.matches(names)}.values()][::-1]


def tool_names(tool: str) -> tuple[str, ...]:
    """What a matcher can call a tool. The first is the name in a hook's input."""
    return (*_TOOL_NAMES.get(tool, (f"mcp__{tool}",) if "__" in tool else ()), tool)
