"""Completions for zsh and for chat, from the commands' own definitions."""

from contextlib import suppress

import click
from click.shell_completion import ShellComplete

from fq.cli.connect import connect
from fq.core.errors import FqError
from fq.protocol.background import ListBackground
from fq.protocol.sessions import ListSessions
from fq.protocol.settings import ListModels, ListModes, ListPrompts, ListSettings
from fq.wording.schedules import job_of
from fq.wording.sessions import session_choices

Choices = list[tuple[str, str]]  # each value, and what it is
FILES = "<files>"
# By the name of a command's parameter.
_KINDS = {
    **dict.fromkeys(("session", "session_id"), "sessions"),
    "run": "runs",
    "background_id": "background",
    "schedule_id": "schedules",
    "approval": "approvals",
    "default_mode": "modes",
    "default_model": "models",
    "setting_name": "settings",
    "files": FILES,
    "images": FILES,
}


def completions(root: click.Command, args: list[str], typed: str) -> Choices:
    command: click.Command | None = root
    for word in args:
        if isinstance(command, click.Group) and (command := command.get_command(click.Context(command), word)):
            for parameter in command.params:
                if parameter.name in _KINDS and not getattr(parameter, "is_flag", False):
                    parameter.shell_complete = _completer(_KINDS[parameter.name])  # type: ignore[method-assign, assignment]
    return [
        (str(item.value), item.help or "") for item in ShellComplete(root, {}, "fq", "").get_completions(args, typed)
    ]


def _completer(kind: str) -> object:
    def complete(ctx: click.Context, incomplete: str) -> list[click.shell_completion.CompletionItem]:
        found = [(FILES, "")] if kind == FILES else [pair for pair in values_of(kind) if pair[0].startswith(incomplete)]
        return [click.shell_completion.CompletionItem(value, help=about) for value, about in found]

    return complete


def values_of(kind: str) -> Choices:
    client = connect()
    with suppress(FqError):
        match kind:
            case "runs":
                return [(run.id, f"{run.status} {run.prompt}") for run in client.runs(limit=20)]
            case "approvals":
                waiting = client.runs(limit=20, status="waiting")
                return [(run.approval.id, f"{run.approval.tool} for {run.prompt}") for run in waiting if run.approval]
            case "sessions":
                return session_choices(client.send(ListSessions(limit=500)))
            case "background":
                return [(command.id, command.command) for command in client.send(ListBackground())]
            case "schedules":
                return [(found.id, f"{found.cron} {job_of(found)[:80]}") for found in client.schedules()]
            case "prompts":
                return [(saved.name, saved.about) for saved in client.send(ListPrompts())]
            case "modes":
                return [(mode.name, mode.description) for mode in client.send(ListModes()).modes if not mode.role]
            case "models":
                return [(name, "") for name in client.send(ListModels()).models]
            case "settings":
                return [(setting.name, setting.about) for setting in client.send(ListSettings())]
    return []
