"""`fq ask`."""

from collections.abc import Callable
from typing import Any

import click

from fq.cli.turns import ask_words

in_worktree = click.option(
    "--worktree", is_flag=True, help="Work on a branch and checkout of its own, until `fq merge`."
)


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
        in_worktree,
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
    return ask_words(words, **options)
