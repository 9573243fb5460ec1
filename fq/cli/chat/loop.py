"""Reading prompts and commands until the user leaves."""

import gc
import os
import sys
import time
from contextlib import suppress

from fq.cli.chat import slash
from fq.cli.chat.during_run import ChatTyping
from fq.cli.chat.prompt import PromptReader
from fq.cli.commands.shared import ChatState
from fq.cli.connect import connect
from fq.cli.output import complain, say
from fq.cli.theme import Theme
from fq.cli.turns import check_session_options
from fq.core.errors import FqError, UsageError
from fq.core.text import harmless, one_line
from fq.protocol.background import ListBackground, StopBackground
from fq.protocol.changes import ListWorktrees
from fq.protocol.events import NoticeEvent
from fq.protocol.runs import GetRun
from fq.protocol.service import WarmUp
from fq.protocol.sessions import DeleteSession, EndSession, GetSession, ListSessions, RunCommand
from fq.protocol.settings import CheckSettings, GetSetting
from fq.protocol.wire import new_id
from fq.wording.advice import with_advice
from fq.wording.inputs import own_command
from fq.wording.next_turn import CARRY_OUT


def start(
    session: str | None, last_session: bool, flags: dict[str, str | None], *, ephemeral: bool, worktree: bool
) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("fq chat needs a terminal. In a pipe or a script, use `fq ask`.")
    check_session_options(session, last_session=last_session, ephemeral=ephemeral)
    gc.enable()
    client, began = connect().using(**flags), time.time()
    client.send(WarmUp())
    client.send(CheckSettings())
    by_setting = not (session or ephemeral or worktree)
    if last_session or (by_setting and client.send(GetSetting(name="chat_start")) == "last"):
        session = client.send(ListSessions(limit=1)).last
    chat = ChatState(session or new_id(), flags, ChatTyping)
    chat.ephemeral, chat.worktree = ephemeral, worktree
    greeting = f"Going on with session {session}. " if session else ""
    theme = Theme(chat.next_turn().theme)
    print(theme("dim", harmless(f"{greeting}/help lists the commands and keys. Ctrl-D leaves.")))
    with suppress(EOFError):
        _converse(chat)
    _end_session(chat.session, "prompt_input_exit")
    _end_background(chat, began)
    _name_worktrees(chat)
    for used in chat.sessions if ephemeral else ():
        _delete_if_ended(used)


def _converse(chat: ChatState) -> None:
    prompt = PromptReader(chat)
    while True:
        session = chat.session
        try:
            if chat.queued:
                say(f"\n> {(line := chat.queued.pop(0))}")
            else:
                line = prompt.read()
            _handle(chat, line)
            if chat.session != session:
                _end_session(session, "clear" if line.strip() in ("/new", "/clear", "/session new") else "resume")
        except KeyboardInterrupt:
            chat.offers_plan, chat.queued = False, []
        except FqError as error:
            complain(error)
        chat.sessions.add(chat.session)


def _handle(chat: ChatState, typed: str) -> None:
    line, offered, chat.offers_plan = typed.strip(), chat.offers_plan, False
    if offered and line.lower() in ("y", "yes"):
        chat.flags["default_mode"] = "code"
        slash.send(chat, CARRY_OUT)
    elif (command := own_command(line)) is not None:
        _run_command(chat, command)
    elif line in ("exit", "quit"):
        raise EOFError
    elif slash.is_command(line):
        slash.run(chat, line)
        chat.offers_plan = chat.offers_plan or (offered and line.startswith(("/approval", "/model")))
    elif line and not (offered and line.lower() in ("n", "no")):
        slash.send(chat, typed.strip("\n").rstrip() if "\n" in line else line)


def _run_command(chat: ChatState, command: str) -> None:
    """A lone `cd` would end with its shell, so it moves the chat."""
    program, _, folder = command.partition(" ")
    if program != "cd" or any(mark in folder for mark in ";&|\n"):
        slash.follow(chat, RunCommand(command=command))
        return
    try:
        os.chdir(os.path.expandvars(os.path.expanduser(folder.strip().strip("'\"").replace("\\ ", " ") or "~")))
    except OSError as error:
        raise UsageError(f"Cannot change to {error.filename}: {error.strerror}.") from None


def _end_session(session: str, reason: str) -> None:
    """Wait for the user's `SessionEnd` hooks, to show if one fails. After Ctrl-C they go on unwatched."""
    client = connect()
    with suppress(KeyboardInterrupt, UsageError):
        if run := client.send(EndSession(session=session, reason=reason)):
            for event in client.run(run).events():
                if isinstance(event, NoticeEvent):
                    say(event.text)


def _end_background(chat: ChatState, began: float) -> None:
    """Stop what this chat's finished runs left behind, and name what else its sessions have running."""
    client = connect()
    for command in client.send(ListBackground()):
        if command.session not in chat.sessions:
            continue
        shown = f"`{one_line(command.command, 80)}`"
        with suppress(UsageError):  # it has just ended
            if command.started >= began and client.send(GetRun(run=command.run)).finished:
                client.send(StopBackground(id=command.id))
                say(f"Stopped {shown}.")
            else:
                say(with_advice(f"{shown} still runs in the background.", "still_running", command.id))


def _name_worktrees(chat: ChatState) -> None:
    for found in connect().send(ListWorktrees()) if chat.worktree or chat.next_turn().worktree else ():
        if found.session in chat.sessions and found.state != "merged":
            say(with_advice(f"This chat's worktree is {found.path}.", "in_worktree", found.run))


def _delete_if_ended(session: str) -> None:
    """If a run goes on, the service deletes its session later."""
    client = connect()
    with suppress(UsageError):  # it had no turn
        found = client.send(GetSession(session=session))
        if found.ephemeral and client.send(GetRun(run=found.last_run)).finished:
            client.send(DeleteSession(session=session))
