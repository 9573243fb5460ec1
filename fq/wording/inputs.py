"""A workflow's inputs, as people type them."""

from collections.abc import Iterable

from fq.core.errors import UsageError
from fq.core.text import one_line


def inputs_of(words: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise UsageError(f"{one_line(word, 60)!r} is not KEY=VALUE. Quote a value that holds spaces.")
        if name in pairs:
            raise UsageError(f"The input {name} is given twice.")
        pairs[name] = value
    return pairs
