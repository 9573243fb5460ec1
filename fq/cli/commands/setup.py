"""`fq init`, `fq doctor`, `fq acp`, and the hidden `fq _shell` that the zsh plugin calls."""

import gc
import os
import sys

import click

from fq.cli.connect import connect
from fq.cli.output import say
from fq.core.errors import FqError
from fq.core.text import harmless
from fq.protocol.service import Diagnose, Diagnosis, WarmUp
from fq.wording.advice import with_advice

_MARKS = {"ok": ("good", "✓"), "warn": ("warn", "!"), "fail": ("bad", "✗")}
_INDENT = 12


@click.command()
@click.argument("what", type=click.Choice(["zsh", "service"]))
def init(what: str) -> None:
    """Print the zsh plugin, or the login service.

    Load the plugin with eval "$(fq init zsh)". `fq init service` prints the systemd user unit or launchd plist that
    keeps the service up, so that schedules fire. Its first lines say how to install it.
    """
    if what == "service":
        from fq.cli.login_service import definition

        sys.stdout.write(definition(own_command(), connect().context.env, sys.platform))
    else:
        from fq.shell.plugin import plugin_text

        sys.stdout.write(plugin_text(own_command()))


def own_command() -> list[str]:
    """How to start this very fq, whatever else on PATH has its name."""
    script = os.path.abspath(sys.argv[0])
    return [sys.executable, "-P", "-m", "fq"] if script.endswith(".py") else [script]


@click.command()
def doctor() -> int:
    """Check the set-up, and say how to mend what is wrong."""
    from fq.cli.local_checks import key_bindings, other_fq
    from fq.cli.terminal.screen import Screen, wrapped
    from fq.cli.terminal.view import current_theme
    from fq.cli.theme import Theme

    client = connect()
    try:
        client.status()  # it soon gives up on a frozen service
        results = client.send(Diagnose())
    except FqError as fault:
        results = [Diagnosis(topic="service", outcome="fail", text=str(fault), code=fault.code)]
    theme = (current_theme() if results[0].topic != "service" else Theme("dark")) if sys.stdout.isatty() else Theme()
    room = Screen(1).size()[0] - _INDENT if sys.stdout.isatty() else sys.maxsize
    results += [other_fq(), key_bindings()]
    for found in results:
        text = harmless(with_advice(found.text, found.code, found.subject))
        lines = wrapped(text, room).replace("\n", "\n" + " " * _INDENT)
        print(f"{theme(*_MARKS[found.outcome])} {found.topic:<9} {lines}")
    return any(found.outcome == "fail" for found in results)


@click.command()
def acp() -> None:
    """Serve an editor over the Agent Client Protocol."""
    from fq.acp.agent import serve

    gc.enable()
    serve()


@click.group(hidden=True)
def _shell() -> None:
    """For the zsh plugin."""


@_shell.command()
def warm() -> None:
    connect().send(WarmUp())


@_shell.command()
@click.argument("words", nargs=-1)
def complete(words: tuple[str, ...]) -> None:
    """The last word is the one being typed."""
    from fq.cli.completion import completions
    from fq.cli.main import fq

    for value, about in completions(fq, list(words[:-1]), words[-1]):
        say(" ".join(f"{value.replace(':', chr(92) + ':')}:{about}".split()).removesuffix(":"))


@_shell.command()
@click.argument("kind")
def choices(kind: str) -> None:
    from fq.cli.completion import values_of

    for value, about in values_of(kind):
        say(f"{value}\t{' '.join(about.split())}")


@_shell.command()
@click.argument("wish")
def propose(wish: str) -> int:
    """Print a command that would do it. Nothing is run."""
    from fq.cli.proposal import propose_command

    return propose_command(wish)
