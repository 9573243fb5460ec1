"""A mode, which is also a sub-agent's role."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

Thinking = Literal["", "off", "low", "medium", "high"]


@dataclass
class Mode:
    name: str
    description: str
    prompt: str
    tools: list[str] = field(default_factory=list)  # names, or patterns such as `github__*`
    max_steps: int | None = None
    model: str = ""  # PROVIDER:NAME, or `small`
    thinking: Thinking = ""
    role: bool = False  # meant for sub-agents, so left out of pickers
    deferred: list[str] = field(default_factory=list)  # more tools, which stay out of requests
    short_tools: bool = False  # built-in tools' optional arguments are only named in requests

    @property
    def converses(self) -> bool:
        """False for a role with no tools, which gives one reply to a program."""
        return bool(self.tools) or not self.role

    @property
    def patterns(self) -> list[str]:
        return [pattern for pattern in (*self.tools, *self.deferred) if not pattern.startswith("-")]

    def excludes(self, tool: str) -> bool:
        """A name or pattern with `-` before it takes tools away, whatever else matches them."""
        return any(fnmatchcase(tool, p[1:]) for p in (*self.tools, *self.deferred) if p.startswith("-"))
