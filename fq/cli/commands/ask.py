"""`fq ask`."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from fq.cli.connect import connect
from fq.cli.output import remark, say
from fq.client import Client
from fq.core.errors import UsageError
from fq.protocol.runs import Ask, GetRun


def run_options(command: Callable[..., Any]) -> Callable[..., Any]:
    policies = click.Choice(["ask", "focused", "auto", "never"])
    for option in (
        click.option("--continue", "last_session", is_flag=True, help="Go on with this project's last session."),
        click.option("--session", metavar="ID", help="Go on with this session, or start it."),
        click.option("--approval", "approval_policy", type=policies, help="Which changes ask first."),
        click.option("--model", "default_model", metavar="PROVIDER:NAME", help="The model."),
        click.option("--mode", "default_mode", metavar="MODE", help="auto, code, debug, reader, plan, write, data."),
    ):
        command = option(command)
    return command


def turn_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        run_options,
        click.option(
            "--image", "images", multiple=True, metavar="FILE", help="Attach an image; `clipboard` pastes one."
        ),
        click.option("--detach", is_flag=True, help="Print the run's id and return."),
        click.option("--json", "as_json", is_flag=True, help="Print events, one a line."),
        click.option("--schema", metavar="FILE", help="Answer with JSON that fits this JSON Schema."),
        click.option(
            "--require-verified", is_flag=True, help="Exit with 1 unless code was changed and a check then passed."
        ),
        click.option("--ephemeral", is_flag=True, help="Keep nothing of this session, in history or memory."),
        click.option("--worktree", is_flag=True, help="Work on a branch and checkout of its own, until `fq merge`."),
    )
    for option in reversed(options):
        command = option(command)
    return command


class Words(click.Command):
    """`fq ask what does ls -la do`: after the first word, what is no option of fq's belongs to the prompt."""

    ignore_unknown_options = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        before_separator = args[: args.index("--")] if "--" in args else list(args)
        rest = super().parse_args(ctx, args)
        words = ctx.params.get("words") or ()
        for place, word in enumerate(words):
            if word.startswith("-") and word in before_separator and " " not in word and not ctx.resilient_parsing:
                from difflib import get_close_matches

                names = [name for option in self.params for name in option.opts]
                if (near := get_close_matches(word.partition("=")[0], names, 1, 0.8)) or not place:
                    raise click.NoSuchOption(
                        word, f"No such option: {word}. Put -- before it to ask about it.", near, ctx
                    )
        return rest


@click.command(cls=Words, context_settings={"help_option_names": ["--help"]})
@turn_options
@click.argument("words", nargs=-1)
def ask(words: tuple[str, ...], **options: Any) -> int:
    """Ask the agent, and wait for its answer.

    Piped input and @FILE are attached. The answer goes to standard output, and progress to standard error.
    Ctrl-C cancels the run. Ctrl-\\ detaches from it, as closing the terminal does.
    """
    from fq.cli.stdin import read_piped

    prompt, piped = " ".join(words), read_piped()
    if not prompt.strip() and not piped.strip():
        raise UsageError("There is nothing to ask. Write `fq ask WORDS...`, or pipe text in.")
    return start_turn(Ask(prompt=prompt, piped=piped), os.environ.get("FQ_SESSION", ""), **options)


def start_turn(
    request: Ask,
    usual_session: str = "",
    *,
    session: str | None,
    last_session: bool,
    images: tuple[str, ...],
    detach: bool,
    as_json: bool,
    schema: str | None,
    require_verified: bool,
    ephemeral: bool,
    worktree: bool,
    **flags: str | None,
) -> int:
    """Submit it with `turn_options`, and show it. Gives the exit code."""
    from fq.cli.following import Follower, choose_view

    if session is not None and last_session:
        raise UsageError("--session and --continue each choose the session. Give one of them.")
    if ephemeral and (session is not None or last_session):
        raise UsageError("--ephemeral starts a session of its own. Leave out --session and --continue.")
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
    if sys.stdout.isatty() and not as_json:
        from fq.cli.terminal_turn import TerminalTurn

        follower: Follower = TerminalTurn(client, session)
    else:
        follower = Follower(client, choose_view(as_json))
    exit_code = follower.start(request)
    if ephemeral:
        _delete_if_ended(client, follower.run_id)
    return exit_code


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

    if (status := client.send(GetRun(run=run_id)).status) in ("done", "failed", "cancelled"):
        client.send(DeleteSession(session=run_id, erase=True))
    if status == "failed":
        remark("This run was ephemeral, so it is erased and cannot be resumed. Ask again.")
