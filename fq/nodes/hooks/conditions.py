"""A hook's `if`, such as `Bash(git push *)` or `Edit(*.ts)`, in the syntax of Claude Code's permission rules."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from fq.core.errors import FqError
from fq.policy.action import Place
from fq.policy.bash.syntax import parse
from fq.policy.bash.words import Word
from fq.policy.bash.wrappers import wrapped
from fq.policy.hosts import parse_url
from fq.store.tables import Json


def holds(condition: str, names: Sequence[str], tool_input: Json, place: Place) -> bool:
    """The hook may be a guard, so it runs where that cannot be told."""
    tool, _, pattern = condition.removesuffix(")").partition("(")
    if tool and not any(fnmatchcase(name, tool) for name in names):
        return False
    if pattern and "Bash" in names:
        return _command_matches(str(tool_input.get("command")), pattern)
    if pattern and "file_path" in tool_input:
        return _path_matches(Path(tool_input["file_path"]), pattern, place)
    if pattern.startswith("domain:"):
        with suppress(FqError):
            return fnmatchcase(parse_url(str(tool_input.get("url"))).name, pattern.removeprefix("domain:"))
    return True


def _command_matches(command: str, pattern: str) -> bool:
    script = parse(command)
    patterns = (pattern[:-2], f"{pattern[:-2]} *") if pattern.endswith((":*", " *")) else (pattern,)
    texts = [command, *(text for step in script.commands for text in _commands_in(step.words))]
    return script.opaque or any(fnmatchcase(text, each.replace("[", "[[]")) for text in texts for each in patterns)


def _commands_in(words: Sequence[Word]) -> Iterator[str]:
    """The command, and those that it runs, as `sudo` and `xargs` do."""
    yield " ".join(word.text for word in words)
    for inner in wrapped(words) if words else ():
        yield from _commands_in(inner)


def _path_matches(path: Path, pattern: str, place: Place) -> bool:
    """`//a` is absolute, `~/a` is in the home directory, and a bare name counts at any depth."""
    if pattern.startswith("//"):
        whole = pattern[1:]
    elif pattern.startswith("~/"):
        whole = f"{place.home}{pattern[1:]}"
    else:
        whole = f"{place.workspace}/{pattern.removeprefix('./').lstrip('/')}" if "/" in pattern else f"*/{pattern}"
    return fnmatchcase(str(path), whole.replace("**/", "*"))
