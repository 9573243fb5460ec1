"""The command table. A command's module is imported only when it is used."""

from collections.abc import Sequence

import click

from fq import __version__
from fq.cli.output import exit_code_of
from fq.core.errors import EXIT_CANCELLED

# Help section, then module: its commands.
SECTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "Ask": {"commands.ask": ("ask",), "chat.command": ("chat",), "commands.workflows": ("run",)},
    "Runs": {
        "commands.runs": ("runs", "attach", "resume", "approve", "deny", "cancel"),
        "commands.background": ("ps",),
        "commands.changes": ("diff", "undo"),
        "commands.worktrees": ("merge", "discard"),
        "commands.schedules": ("schedule",),
    },
    "Browser": {"commands.web": ("web", "tray")},
    "Data": {"commands.analyze": ("analyze", "report"), "commands.sql": ("sql",)},
    "Choices": {
        "commands.settings": ("model", "mode", "setting", "trust", "mcp"),
        "commands.sessions": ("session",),
        "commands.memory": ("memory",),
    },
    "Set-up": {
        "commands.login": ("login", "logout"),
        "commands.setup": ("init", "doctor", "acp"),
        "commands.service": ("worker", "status", "stop"),
    },
}
_MODULES = {name: module for section in SECTIONS.values() for module in section for name in section[module]}
_MODULES |= {"_shell": "commands.setup", "_keep": "commands.schedules"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _MODULES if not name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = __import__(f"fq.cli.{_MODULES[cmd_name]}", fromlist=["*"])
        command: click.Command = getattr(module, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = get_close_matches(args[0], self.list_commands(ctx), 1)
            hint = f"Did you mean `fq {near[0]}`?" if near else "To ask the agent, use `fq ask WORDS...`."
            raise click.UsageError(f"There is no command {args[0]!r}. {hint}", ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in SECTIONS.items():
            commands = [(name, self.get_command(ctx, name)) for names in modules.values() for name in names]
            formatter.write(f"\n{title}:\n")
            for name, command in commands:
                assert command
                formatter.write(f"  {name:<9} {command.get_short_help_str(formatter.width - 12)}\n")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="fq %(version)s")
def fq() -> None:
    """An agent for the terminal whose runs cannot be lost."""


def run(args: Sequence[str], command: click.Command = fq, name: str = "fq", obj: object = None) -> int:
    """Run a command and give its exit code. Chat's slash commands come through here too."""
    try:
        with command.make_context(name, list(args), obj=obj) as context:
            return exit_code_of(lambda: command.invoke(context))
    except click.exceptions.Exit as ending:
        return ending.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return EXIT_CANCELLED
