"""Editing the lists in the user's config.toml, and trying a model."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fq.protocol.frames import Change, Request
from fq.protocol.records import Record
from fq.protocol.service import Diagnosis
from fq.protocol.settings import ToolInfo

# "always" holds what that answer saved for the project.
RuleList = Literal["allow", "ask", "deny", "always"]


class RuleInfo(Record):
    kind: RuleList
    rule: str
    removable: bool  # False: it comes from the project or the environment


class ListRules(Request[list[RuleInfo]]):
    pass


class ChangeRule(Change[None]):
    kind: RuleList
    rule: str
    present: bool


class ServerInfo(Record):
    name: str
    target: str  # its command or address, redacted
    secrets: Sequence[str]  # the names of its variables or headers, whose values never come out
    removable: bool


class ListServers(Request[list[ServerInfo]]):
    """The MCP servers. It connects to none."""


class SaveServer(Change[None]):
    """Add an MCP server, or replace the user's of that name."""

    name: str
    target: str  # an http(s) address, or a command line
    secrets: Mapping[str, str] = {}  # headers for an address, variables for a command


class RemoveServer(Change[None]):
    name: str


class ListBuiltInTools(Request[list[ToolInfo]]):
    pass


class TryModel(Request[Diagnosis]):
    """It costs one short call."""

    model: str = ""  # as for --model, so a provider alone will do
