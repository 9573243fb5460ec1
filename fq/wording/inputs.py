"""What people type, where more than one front end reads it."""

from collections.abc import Iterable

from fq.core.errors import UsageError
from fq.core.text import one_line


def own_command(prompt: str) -> str | None:
    """The command, if the prompt is `!COMMAND`. A paste of several lines is not, nor is a Markdown image."""
    line = prompt.strip()
    return line[1:].strip() if line.startswith("!") and not line.startswith("![") and "\n" not in line else None


def inputs_of(words: Iterable[str]) -> dict[str, str]:
    """A workflow's inputs."""
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise UsageError(f"{one_line(word, 60)!r} is not KEY=VALUE. Quote a value that holds spaces.")
        if name in pairs:
            raise UsageError(f"The input {name} is given twice.")
        pairs[name] = value
    return pairs
