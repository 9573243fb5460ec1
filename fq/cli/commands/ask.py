"""`fq ask`."""

from collections.abc import Callable
from typing import Any

import click

from fq.cli.turn_options import TURN_OPTIONS
from fq.cli.turns import ask_words

Callback = Callable[..., Any]


def with_options(*flags: str) -> Callable[[Callback], Callback]:
    def add(command: Callback) -> Callback:
        for flag in reversed(flags):
            option = TURN_OPTIONS[flag]
            command = click.option(
                flag,
                option.name,
                help=option.help,
                is_flag=option.is_flag,
                metavar=option.metavar or None,
                type=click.Choice(option.choices) if option.choices else None,
                multiple=option.multiple,
            )(command)
        return command

    return add


class Words(click.Command):
    """`fq ask what does ls -la do`: after the first word, what is no option of fq's belongs to the prompt."""

    ignore_unknown_options = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        after_separator = len(args) - args.index("--") - 1 if "--" in args else 0
        rest = super().parse_args(ctx, args)
        words = ctx.params.get("words") or ()
        for place, word in enumerate(words[: len(words) - after_separator]):
            if word.startswith("-") and " " not in word and not ctx.resilient_parsing:
                from difflib import get_close_matches

                names = [name for option in self.params for name in option.opts]
                if (near := get_close_matches(word.partition("=")[0], names, 1, 0.8)) or not place:
                    raise click.NoSuchOption(
                        word, f"No such option: {word}. Put -- before it to ask about it.", near, ctx
                    )
        return rest


@click.command(cls=Words, context_settings={"help_option_names": ["--help"]})
@with_options(*TURN_OPTIONS)
@click.argument("words", nargs=-1)
def ask(words: tuple[str, ...], **options: Any) -> int:
    """Ask the agent, and wait for its answer.

    Piped input and @FILE are attached. The answer goes to standard output, and progress to standard error.
    Ctrl-C cancels the run. Ctrl-\\ detaches from it, as closing the terminal does.
    """
    return ask_words(words, **options)
