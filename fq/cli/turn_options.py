"""The options of `fq ask`. Click builds its own from these, and reads whatever `read_plainly` leaves to it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from fq.protocol.runs import PolicyName


class TurnOption(NamedTuple):
    name: str  # of the keyword argument
    help: str
    metavar: str = ""
    choices: tuple[str, ...] = ()
    multiple: bool = False

    @property
    def is_flag(self) -> bool:
        return not (self.metavar or self.choices)


SESSION_OPTIONS = {
    "--mode": TurnOption("default_mode", "auto, code, debug, reader, plan, write, data.", "MODE"),
    "--model": TurnOption("default_model", "The model.", "PROVIDER:NAME"),
    "--approval": TurnOption("approval_policy", "Which changes ask first.", "", get_args(PolicyName)),
    "--session": TurnOption("session", "Go on with this session, or start it.", "ID"),
    "--continue": TurnOption("last_session", "Go on with this project's last session."),
}
TURN_OPTIONS = {
    **SESSION_OPTIONS,
    "--image": TurnOption("images", "Attach an image; `clipboard` pastes one.", "FILE", multiple=True),
    "--detach": TurnOption("detach", "Print the run's id and return."),
    "--json": TurnOption("as_json", "Print events, one a line."),
    "--schema": TurnOption("schema", "Answer with JSON that fits this JSON Schema.", "FILE"),
    "--require-verified": TurnOption(
        "require_verified", "Exit with 1 unless code was changed and a check then passed."
    ),
    "--ephemeral": TurnOption("ephemeral", "Keep nothing of this session, in history or memory."),
    "--worktree": TurnOption("worktree", "Work on a branch and checkout of its own, until `fq merge`."),
}


def read_plainly(args: Sequence[str]) -> tuple[list[str], dict[str, Any]] | None:
    """The words and options of a command line with nothing unusual in it. Importing click takes a quarter of a turn."""
    words, options, rest = list[str](), dict[str, Any](), iter(args)
    for word in rest:
        if word == "--":
            words += rest
        elif not word.startswith("-"):
            words.append(word)
        elif not (option := TURN_OPTIONS.get(word)) or option.multiple:
            return None
        elif option.is_flag:
            options[option.name] = True
        elif (value := next(rest, "-")).startswith("-") or value not in (option.choices or [value]):
            return None
        else:
            options[option.name] = value
    return words, options
