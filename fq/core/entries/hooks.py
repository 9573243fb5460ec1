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
    "PostCompact",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "SessionEnd",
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
    "ask_user": ("AskUserQuestion",),
}


class Hook(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    event: HookEvent
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    args: tuple[str, ...] | None = None  # with these, `command` is a program, and no shell reads it
    matcher: str = ""
    condition: str = Field(default="", alias="if", pattern=r"(?s)^(?:[\w*-]+(?:\(.+\))?)?$")
    timeout: float = Field(default=600, gt=0)
    background: bool = Field(default=False, alias="async")
    type: Literal["command"] = "command"
    project: bool = False  # it runs only while the project is trusted

    def matches(self, names: Iterable[str]) -> bool:
        """Plain names, with | between them, must be exact. Any other matcher is a regular expression."""
        if self.matcher in ("", "*") or not (names := list(names)):
            return True
        if re.fullmatch(r"[\w|, -]+", self.matcher):
            return not {*re.split(r"[|, ]+", self.matcher)}.isdisjoint(names)
        return any(re.search(self.matcher, name) for name in names)


def check_hook(entry: dict[str, Any], label: str, *, project: bool) -> dict[str, Any]:
    """A hook may be a guard, so a broken one is an error and is not just left out."""
    try:
        hook = Hook.model_validate({**entry, "project": project})
        hook.matches([""])
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{label} is not valid. {fault['loc'][0]}: {fault['msg']}.") from None
    except re.error as error:
        raise UsageError(f"{label} has a matcher that is no regular expression: {error}.") from None
    return hook.model_dump(by_alias=True)


def matching_hooks(entries: list[dict[str, Any]], event: HookEvent, names: Iterable[str] = ()) -> list[Hook]:
    hooks = (Hook.model_validate(entry) for entry in entries if entry["event"] == event)
    return [hook for hook in hooks if hook.matches(names)]


def tool_names(tool: str) -> tuple[str, ...]:
    """What a matcher can call a tool. The first is the name in a hook's input."""
    return (*_TOOL_NAMES.get(tool, (f"mcp__{tool}",) if "__" in tool else ()), tool)
