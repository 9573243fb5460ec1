"""Settings, models, modes, trust and added tools."""

from collections.abc import Mapping, Sequence

from fq.protocol.frames import Change, Request
from fq.protocol.records import Record


class SettingInfo(Record):
    name: str
    value: object
    source: str
    about: str


class ListSettings(Request[list[SettingInfo]]):
    name: str = ""  # only this one


class GetSetting(Request[str]):
    """Its value as text, with no remarks."""

    name: str


class StoreSetting(Change[str]):
    """Set a value in the user's file, or with None remove it. Gives the file's path."""

    name: str
    text: str | None


class CheckSettings(Request[None]):
    """Refuse a wrong mode or model before anything is typed for it."""


class GetModel(Request[str]):
    """The model that a run would use."""


class ModelList(Record):
    models: Sequence[str]
    faults: Sequence[str]


class ListModels(Request[ModelList]):
    provider: str = ""  # empty: each that is set up, and the local servers


class ModeInfo(Record):
    name: str
    description: str
    prompt: str
    tools: Sequence[str]
    max_steps: int | None
    model: str
    thinking: str
    role: bool


class ModeList(Record):
    current: str
    modes: Sequence[ModeInfo]
    faults: Sequence[str]


class ListModes(Request[ModeList]):
    pass


class TrustedFiles(Record):
    workspace: str
    files: Sequence[str]


class SetTrust(Change[TrustedFiles]):
    trusted: bool


class PromptInfo(Record):
    name: str  # a prompt that starts with /NAME stands for it
    about: str
    hint: str  # on its arguments


class ListPrompts(Request[list[PromptInfo]]):
    """The saved prompts, and the skills that the user can call."""


class ToolInfo(Record):
    name: str
    asks: bool
    about: str


class ToolList(Record):
    groups: Mapping[str, Sequence[ToolInfo]]
    faults: Sequence[str]


class ListAddedTools(Request[ToolList]):
    """Connects to each MCP server."""


class BeginServerLogin(Request[str]):
    """Gives the address at which the user signs in to an MCP server. Their browser is then sent to the port."""

    server: str
    port: int  # on 127.0.0.1, where the front end listens
    attempt: str  # a new id, which the second step repeats


class FinishServerLogin(Request[None]):
    server: str
    callback: str  # the address that the browser was sent to
    attempt: str


class ServerLogout(Request[None]):
    server: str
