"""The command table. A command's module is imported only when it is used."""

from collections.abc import Sequence

import click

from fq import __version__
from fq.core.errors import EXIT_CANCELLED

# By help section and name: the command's module, and its line in `fq --help`, which so imports none of them.
SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Ask": {
        "ask": ("commands.ask", "Ask the agent, and wait for its answer."),
        "chat": ("chat.command", "Talk with the agent."),
        "run": ("commands.workflows", "Run a workflow, or list them."),
    },
    "Runs": {
        "runs": ("commands.runs", "List runs, newest first."),
        "attach": ("commands.runs", "Replay a run and follow it."),
        "resume": ("commands.runs", "Answer what a run waits for, or go on with a failed one."),
        "approve": ("commands.runs", "Say yes to an approval."),
        "deny": ("commands.runs", "Say no to an approval."),
        "cancel": ("commands.runs", "Cancel a run and end its commands."),
        "ps": ("commands.background", "List and stop background commands."),
        "diff": ("commands.changes", "Show what a run changed."),
        "undo": ("commands.changes", "Revert what a run changed."),
        "merge": ("commands.worktrees", "Bring a worktree's work into your checkout."),
        "discard": ("commands.worktrees", "Remove a worktree and its branch."),
        "schedule": ("commands.schedules", "Run a prompt or a workflow at set times."),
    },
    "Browser": {
        "web": ("commands.web", "Serve every run, approval and chat to paired browsers."),
        "tray": ("commands.web", "Show waiting runs in the menu bar."),
    },
    "Data": {
        "analyze": ("commands.analyze", "Analyse logs and tables, covering every row."),
        "report": ("commands.analyze", "Print the report of a finished analysis."),
        "sql": ("commands.sql", "Run SQL on CSV, JSON, Parquet, xlsx or log files."),
    },
    "Choices": {
        "model": ("commands.settings", "Show or set the model."),
        "mode": ("commands.settings", "Show or set the mode."),
        "setting": ("commands.settings", "Show or change settings."),
        "trust": ("commands.settings", "Let this project's own set-up take effect."),
        "mcp": ("commands.settings", "Show MCP servers, script tools and skills."),
        "session": ("commands.sessions", "List, choose, export and delete conversations."),
        "memory": ("commands.memory", "See and change what fq remembers."),
    },
    "Set-up": {
        "login": ("commands.login", "Save a provider's key."),
        "logout": ("commands.login", "Forget a provider's saved key."),
        "init": ("commands.setup", "Print the zsh plugin, or the login service."),
        "doctor": ("commands.setup", "Check the set-up, and say how to mend what is wrong."),
        "acp": ("commands.setup", "Serve an editor over the Agent Client Protocol."),
        "worker": ("commands.service", "Execute runs, in the foreground."),
        "status": ("commands.service", "Show the service, its workers, queues and worktrees."),
        "stop": ("commands.service", "Stop the service."),
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, (module, _) in section.items()}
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

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [*args[1:], "--help"] if args[:1] == ["help"] else args)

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
        for title, section in SECTIONS.items():
            formatter.write(f"\n{title}:\n")
            for name, (_, summary) in section.items():
                formatter.write(f"  {name:<9} {summary}\n")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="fq %(version)s")
def fq() -> None:
    """An agent for the terminal whose runs cannot be lost."""


def run(args: Sequence[str], command: click.Command = fq, name: str = "fq", obj: object = None) -> int:
    """Run a command and give its exit code. Chat's slash commands come through here too."""
    try:
        with command.make_context(name, list(args), obj=obj) as context:
            from fq.cli.output import exit_code_of  # `fq --help` has ended by now

            return exit_code_of(lambda: command.invoke(context))
    except click.exceptions.Exit as ending:
        return ending.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return EXIT_CANCELLED
