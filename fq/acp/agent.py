"""The protocol's methods. An ACP session is an fq session, and a prompt is a run."""

import asyncio
import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import acp
from acp import schema

from fq import __version__
from fq.acp.turn import Turn, send_updates
from fq.acp.updates import replay
from fq.client import AsyncClient, Client, FqError, UsageError
from fq.protocol.runs import AnswerApproval, Ask, Cancel
from fq.protocol.service import WarmUp
from fq.protocol.sessions import GetSession
from fq.protocol.settings import CheckSettings, ListModes
from fq.protocol.wire import new_id
from fq.wording.advice import with_advice

_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603


@dataclass
class _Session:
    client: Client
    turns: list[Turn] = field(default_factory=list)
    asked: Turn | None = None  # a turn that ended on a question
    speaking: asyncio.Lock = field(default_factory=asyncio.Lock)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FqError as error:
        number = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR
        raise acp.RequestError(number, with_advice(str(error), error.code, error.subject)) from None


class Agent:
    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}

    def on_connect(self, conn: acp.Client) -> None:
        self._editor = conn

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        capabilities = {
            "loadSession": True,
            "promptCapabilities": {"image": True, "embeddedContext": True},
            "mcpCapabilities": {"http": True},
        }
        about = {"agentCapabilities": capabilities, "agentInfo": {"name": "fq", "version": __version__}}
        return schema.InitializeResponse.model_validate({"protocolVersion": acp.PROTOCOL_VERSION, **about})

    async def new_session(self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any) -> schema.NewSessionResponse:
        session_id = new_id()
        return schema.NewSessionResponse(session_id=session_id, modes=self._open(session_id, cwd, mcp_servers))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _explained():
            stored = Client(cwd).send(GetSession(session=session_id, with_messages=True))
        modes = self._open(session_id, cwd, mcp_servers)
        await send_updates(self._editor, session_id, replay(stored.messages, cwd))
        return schema.LoadSessionResponse(modes=modes)

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        with _explained():
            session = self._session(session_id)
            chosen = session.client.using(default_mode=mode_id)
            chosen.send(CheckSettings())
        session.client = chosen
        return schema.SetSessionModeResponse()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with _explained():
            session = self._session(session_id)
            # Nothing is awaited before this, so prompts are stored in the order that they came.
            turn = self._submit(session_id, session, prompt)
            session.turns.append(turn)
            try:
                async with session.speaking:
                    reason = await turn.follow()
            finally:
                session.turns.remove(turn)
        session.asked = turn if turn.question else None
        return schema.PromptResponse.model_validate({"stopReason": reason})

    async def cancel(self, session_id: str, **_: Any) -> None:
        with suppress(FqError):
            session = self._session(session_id)
            for turn in reversed([*filter(None, [session.asked]), *session.turns]):
                session.client.send(Cancel(run=turn.run_id))

    def _open(self, session_id: str, cwd: str, servers: list[Any] | None) -> schema.SessionModeState:
        usable = [_server(server) for server in servers or [] if getattr(server, "type", "http") in ("http", "stdio")]
        client = Client(cwd, mcp_servers=usable)
        with _explained():
            found = client.send(ListModes())
            client.send(WarmUp())
        self._sessions[session_id] = _Session(client)
        modes = [
            schema.SessionMode(id=m.name, name=m.name, description=m.description) for m in found.modes if not m.role
        ]
        return schema.SessionModeState(current_mode_id=found.current, available_modes=modes)

    def _session(self, session_id: str) -> _Session:
        if session_id not in self._sessions:
            raise UsageError(f"Session {session_id} is not open. Call session/new or session/load first.")
        return self._sessions[session_id]

    def _submit(self, session_id: str, session: _Session, blocks: list[Any]) -> Turn:
        text = " ".join(filter(None, map(_words_of, blocks)))
        asked, session.asked = session.asked, None
        if asked:
            answer = AnswerApproval(approval=asked.question, approved=bool(text), text=text)
            if not session.client.send(answer).unchanged:
                asked.question = ""
                return asked
        embedded = [
            f"{b.resource.uri}:\n{b.resource.text}" for b in blocks if hasattr(getattr(b, "resource", None), "text")
        ]
        images = {f"image-{n}": base64.b64decode(b.data) for n, b in enumerate(blocks) if b.type == "image"}
        piped = "\n\n".join(embedded).encode(errors="replace")
        started = session.client.send(Ask(prompt=text, session=session_id, piped=piped, attachments=images))
        return Turn(self._editor, session_id, AsyncClient(client=session.client), started.run)


def _words_of(block: Any) -> str:
    if block.type == "resource_link":
        link = urlsplit(block.uri)
        return f'@"{unquote(link.path)}"' if link.scheme == "file" else str(block.uri)
    return str(getattr(block, "text", ""))


def _server(server: Any) -> dict[str, object]:
    """The editor's values are final, so `$` is doubled to keep it from being expanded."""

    def literal(text: str) -> str:
        return text.replace("$", "$$")

    if hasattr(server, "url"):
        return {
            "name": server.name,
            "url": literal(server.url),
            "headers": {h.name: literal(h.value) for h in server.headers},
        }
    env = {variable.name: literal(variable.value) for variable in server.env}
    return {
        "name": server.name,
        "command": literal(server.command),
        "args": list(map(literal, server.args)),
        "env": env,
    }


def serve() -> None:
    """Returns when the editor closes its end. The runs go on."""
    agent: Any = Agent()
    asyncio.run(acp.run_agent(agent))
