"""The protocol's methods. An ACP session is an fq session, and a prompt is a run."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, cast

import acp
from acp import schema

from fq import __version__
from fq.acp import commands
from fq.acp.inputs import request_of, server_of, words_of
from fq.acp.options import SETTINGS, config_options
from fq.acp.turn import Turn, send_updates
from fq.acp.updates import Update, chunk, replay
from fq.client import AsyncClient, Client, FqError, UsageError
from fq.protocol.frames import Remark
from fq.protocol.runs import AnswerApproval, Ask, Interrupt, PolicyName, SetPolicy, StartRun
from fq.protocol.service import WarmUp
from fq.protocol.sessions import EndSession, GetSession
from fq.protocol.settings import CheckSettings, ListModels, ListModes
from fq.protocol.wire import new_id
from fq.wording.advice import with_advice
from fq.wording.next_turn import CARRY_OUT

_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603


@dataclass
class _Session:
    client: Client
    turns: list[Turn] = field(default_factory=list)
    asked: Turn | None = None  # a turn that ended on a question
    speaking: asyncio.Lock = field(default_factory=asyncio.Lock)
    models: list[str] = field(default_factory=list)
    announcing: asyncio.Task[None] | None = None

    @property
    def under_way(self) -> list[Turn]:
        return [*filter(None, [self.asked]), *self.turns]

    @property
    def options(self) -> list[Update]:
        return config_options(self.client, self.models)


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
        return schema.NewSessionResponse.model_validate(
            {"sessionId": session_id, **self._open(session_id, cwd, mcp_servers)}
        )

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _explained():
            stored = Client(cwd).send(GetSession(session=session_id, with_messages=True))
        await send_updates(self._editor, session_id, replay(stored.messages, cwd))
        return schema.LoadSessionResponse.model_validate(self._open(session_id, cwd, mcp_servers))

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        await self._choose(session_id, "mode", mode_id)
        return schema.SetSessionModeResponse()

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        options = await self._choose(session_id, config_id, str(value))
        return schema.SetSessionConfigOptionResponse.model_validate({"configOptions": options})

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with _explained():
            session = self._session(session_id)
            # Nothing is awaited before this, so prompts are stored in the order that they came.
            turn = self._submit(session_id, session, prompt)
            if isinstance(turn, str):
                await send_updates(self._editor, session_id, [chunk("agent_message", turn)])
                return schema.PromptResponse(stop_reason="end_turn")
            reason = await self._follow(session, turn)
            planned = turn.mode == "plan" and reason == "end_turn" and not (turn.question or session.turns)
            if planned and await turn.wants_plan_done():
                await self._choose(session_id, "mode", "code")
                reason = await self._follow(
                    session, self._start(session_id, Ask(prompt=CARRY_OUT, session=session_id, titled=True))
                )
        return schema.PromptResponse.model_validate({"stopReason": reason})

    async def cancel(self, session_id: str, **_: Any) -> None:
        with suppress(FqError):
            session = self._session(session_id)
            for turn in reversed(session.under_way):
                session.client.send(Interrupt(run=turn.run_id))

    async def _follow(self, session: _Session, turn: Turn) -> str:
        session.turns.append(turn)
        try:
            async with session.speaking:
                reason = await turn.follow()
        finally:
            session.turns.remove(turn)
        session.asked = turn if turn.question else None
        return reason

    async def _choose(self, session_id: str, option: str, value: str) -> list[Update]:
        """Gives all the options. An editor may show the mode as one of them or by itself, so both are updated."""
        with _explained():
            session = self._session(session_id)
            if option not in SETTINGS:
                raise UsageError(f"There is no option {option!r}. There are: {', '.join(SETTINGS)}.")
            chosen = session.client.using(**{SETTINGS[option]: value})
            chosen.send(CheckSettings())
            session.client = chosen
            options = session.options
            for turn in session.under_way if option == "approval" else ():
                chosen.send(SetPolicy(run=turn.run_id, policy=cast(PolicyName, value)))
        if option == "mode":
            changed: Update = {"sessionUpdate": "current_mode_update", "currentModeId": value}
            await send_updates(self._editor, session_id, [changed, _options_update(options)])
        return options

    async def _announce(self, session_id: str, session: _Session) -> None:
        """After the session has opened, since providers may be slow to list their models."""
        with suppress(FqError, ConnectionError):
            await send_updates(self._editor, session_id, [await asyncio.to_thread(commands.available, session.client)])
            session.models = list((await AsyncClient(client=session.client).send(ListModels())).models)
            await send_updates(self._editor, session_id, [_options_update(session.options)])

    def _open(self, session_id: str, cwd: str, servers: list[Any] | None) -> Update:
        usable = [server_of(server) for server in servers or [] if getattr(server, "type", "http") in ("http", "stdio")]
        session = _Session(Client(cwd, mcp_servers=usable))
        with _explained():
            found, options = session.client.send(ListModes()), session.options
            session.client.send(WarmUp())
        self._sessions[session_id] = session
        session.announcing = asyncio.create_task(self._announce(session_id, session))
        modes = [
            schema.SessionMode(id=m.name, name=m.name, description=m.description) for m in found.modes if not m.role
        ]
        return {
            "modes": schema.SessionModeState(current_mode_id=found.current, available_modes=modes),
            "configOptions": options,
        }

    def end_sessions(self) -> None:
        for session_id, session in self._sessions.items():
            with suppress(FqError):
                session.client.send(EndSession(session=session_id))

    def _session(self, session_id: str) -> _Session:
        if session_id not in self._sessions:
            raise UsageError(f"Session {session_id} is not open. Call session/new or session/load first.")
        return self._sessions[session_id]

    def _submit(self, session_id: str, session: _Session, blocks: list[Any]) -> Turn | str:
        """Text is a command's answer."""
        text = words_of(blocks)
        if (done := commands.run(session.client, session_id, text)) is not None:
            return done if isinstance(done, str) else self._start(session_id, done)
        asked, session.asked = session.asked, None
        if asked:
            answer = AnswerApproval(approval=asked.question, approved=bool(text), text=text)
            if not session.client.send(answer).unchanged:
                asked.question = ""
                return asked
        return self._start(session_id, request_of(blocks).replace(session=session_id))

    def _start(self, session_id: str, request: StartRun) -> Turn:
        client, remarks = self._session(session_id).client.using(), list[Remark]()
        client.on_remark = remarks.append
        return Turn(self._editor, session_id, AsyncClient(client=client), client.send(request).run, remarks)


def _options_update(options: list[Update]) -> Update:
    return {"sessionUpdate": "config_option_update", "configOptions": options}


def serve() -> None:
    """Returns when the editor closes its end. The runs go on."""
    agent: Any = Agent()
    asyncio.run(acp.run_agent(agent))
    agent.end_sessions()
