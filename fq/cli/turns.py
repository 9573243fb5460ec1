"""Starting a turn from the command line. It needs no click, so that a plain `fq ask WORDS` need not load it."""

import json
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from fq.cli.connect import connect
from fq.cli.output import say
from fq.client import Client
from fq.core.errors import UsageError
from fq.protocol.runs import Ask, GetRun
from fq.protocol.wire import new_id


def ask_words(words: Sequence[str], **options: Any) -> int:
    from fq.cli.stdin import read_piped

    prompt, piped = " ".join(words), read_piped()
    if name := os.environ.pop("_FQ_PROMPT_FILE", ""):  # the zsh plugin's, for a long paste
        with open(name, encoding="utf-8", errors="replace") as file:
            prompt = file.read()
    if not prompt.strip() and not piped.strip():
        raise UsageError("There is nothing to ask. Write `fq ask WORDS...`, or pipe text in.")
    return start_turn(Ask(prompt=prompt, piped=piped), os.environ.get("FQ_SESSION", ""), **options)


def start_turn(
    request: Ask,
    usual_session: str = "",
    *,
    session: str | None = None,
    last_session: bool = False,
    images: tuple[str, ...] = (),
    detach: bool = False,
    as_json: bool = False,
    schema: str | None = None,
    require_verified: bool = False,
    ephemeral: bool = False,
    worktree: bool = False,
    **flags: str | None,
) -> int:
    """Submit it with the options of `fq ask`, and show it. Gives the exit code."""
    check_session_options(session, last_session=last_session, ephemeral=ephemeral)
    if "clipboard" in images and not os.path.exists("clipboard"):
        from fq.cli.clipboard import save_image

        images = tuple(save_image() if name == "clipboard" else name for name in images)
    session = session or ("" if last_session or ephemeral or worktree else usual_session)
    request = request.replace(images=images, session=session, last_session=last_session, worktree=worktree)
    request = request.replace(
        schema=None if schema is None else _read_schema(schema), require_verified=require_verified, ephemeral=ephemeral
    )
    client = connect().using(**flags)
    if detach:
        say(client.send(request).run)
        return 0
    request = request.replace(key=new_id(), follow=True)
    exit_code = _show(client, request, as_json)
    if ephemeral:
        _delete_if_ended(client, request.key)
    return exit_code


def check_session_options(session: str | None, *, last_session: bool, ephemeral: bool) -> None:
    if session is not None and last_session:
        raise UsageError("--session and --continue each choose the session. Give one of them.")
    if ephemeral and (session is not None or last_session):
        raise UsageError("--ephemeral starts a session of its own. Leave out --session and --continue.")


def _show(client: Client, request: Ask, as_json: bool) -> int:
    on_terminal = sys.stdout.isatty() and not as_json
    in_zsh = on_terminal and "_FQ_SHELL_CONTEXT" in os.environ
    stream = client.stream(request.replace(titled=in_zsh))
    if not in_zsh:  # whose header tells of the session before this turn
        stream.open()  # so that the service works while the view loads
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # until the follower can cancel the run
    from fq.cli.following import Follower, choose_view

    if on_terminal:
        from fq.cli.terminal_turn import TerminalTurn

        follower: Follower = TerminalTurn(client, request.session, in_zsh=in_zsh)
    else:
        follower = Follower(client, choose_view(as_json))
    follower.view.resumable = not request.ephemeral
    return follower.show(request.key, stream)


def _read_schema(name: str) -> object:
    try:
        with open(name, "rb") as file:
            schema = json.loads(file.read())
    except OSError as error:
        raise UsageError(f"Cannot read the schema {name}: {error.strerror}. --schema takes a file's name.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The schema {name} is not valid JSON: {error}.") from None
    if not isinstance(schema, dict):
        raise UsageError(f'The schema {name} must be a JSON object, such as {{"type": "string"}}.')
    return schema


def _delete_if_ended(client: Client, run_id: str) -> None:
    """If it goes on, the service deletes it when it ends."""
    from fq.protocol.sessions import DeleteSession

    if client.send(GetRun(run=run_id)).finished:
        client.send(DeleteSession(session=run_id, erase=True))
