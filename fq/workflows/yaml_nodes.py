"""Reading YAML as its nodes, which know their lines, and keep `no` and `1.10` as they were written."""

import json
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.resolver import Resolver

from fq.core.text import one_line

MAX_NODES = 50_000
MAX_EXPANDED_CHARS = 1_000_000
MAX_DEPTH = 60


class LineFault(Exception):
    def __init__(self, where: Node | int, message: str) -> None:
        super().__init__(message)
        self.line = where if isinstance(where, int) else line_of(where)


class _NodeComposer(Composer, CParser, Resolver):
    """libyaml reads `{ask: Why?}`, which PyYAML's own scanner refuses. But its composer crashes on deep nesting."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        Resolver.__init__(self)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def compose(text: str) -> Node:
    try:
        root: Node | None = _NodeComposer(text).get_single_node()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        said = ", ".join(filter(None, (error.context, error.problem)))
        hint = "Quote text that holds `: `, or that starts with a sign such as `{`."
        raise LineFault(mark.line + 1 if mark else 1, f"This is not valid YAML: {said}. {hint}") from None
    except yaml.reader.ReaderError as error:
        raise LineFault(text.encode().count(b"\n", 0, error.position) + 1, "YAML takes no control character.") from None
    except (RecursionError, ValueError):
        raise LineFault(1, "This is nested too deeply, or has an escape that stands for no character.") from None
    if root is None:
        raise LineFault(1, "The file is empty. It needs `steps`.")
    _check_size(root)
    return root


def _check_size(root: Node) -> None:
    """An alias counts each time that it is used, so that a small file cannot stand for a huge value."""
    pending, chars = [(root, 0)], 0
    for node, depth in pending:
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise LineFault(node, "YAML tags are not supported. Quote text that starts with `!`.")
        if isinstance(node, ScalarNode):
            chars += len(node.value)
        else:
            inner = node.value if isinstance(node, SequenceNode) else [part for pair in node.value for part in pair]
            pending += [(child, depth + 1) for child in inner]
        if len(pending) > MAX_NODES or chars > MAX_EXPANDED_CHARS or depth > MAX_DEPTH:
            raise LineFault(node, "With its aliases written out, this is too large or too deep.")


def mapping(node: Node, what: str, keys: Collection[str] | None = None) -> dict[str, Node]:
    if not isinstance(node, MappingNode):
        raise LineFault(node, f"{what} must be a mapping of names to values.")
    found: dict[str, Node] = {}
    for key, value in node.value:
        name = text(key, "A name")
        if key.tag.endswith(":merge"):
            raise LineFault(key, "YAML's `<<` is not supported. Write the keys out, or give each value an alias.")
        if name in found:
            raise LineFault(key, f"{what} has {one_line(name, 60)} twice.")
        if keys is not None and name not in keys:
            raise LineFault(key, f"{what} has the unknown key {one_line(name, 60)}. {choices(name, keys)}")
        found[name] = value
    return found


def choices(wrong: str, known: Collection[str]) -> str:
    if near := get_close_matches(wrong[:100], known, 1):
        return f"Did you mean {near[0]}?"
    return f"Use: {one_line(', '.join(known), 300)}." if known else "There are none."


def text(node: Node, what: str) -> str:
    if not isinstance(node, ScalarNode):
        raise LineFault(node, f"{what} must be text. Quote it if it starts with `{{` or `[`, or holds `: `.")
    value: str = node.value
    if "\0" in value or value != value.encode(errors="replace").decode():
        raise LineFault(node, f"{what} holds an escape that stands for no character.")
    return value


def one_or_more(node: Node) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) else [node]


def whole_number(node: Node, what: str, most: int) -> int:
    given = text(node, what)
    if not (given.isascii() and given.isdigit() and len(given) < 10 and 1 <= int(given) <= most):
        raise LineFault(node, f"{what} must be a whole number from 1 to {most:,}.")
    return int(given)


def yes_or_no(node: Node, what: str) -> bool:
    if not node.tag.endswith(":bool"):
        raise LineFault(node, f"{what} must be true or false.")
    return text(node, what).lower() in ("true", "yes", "on")


def json_value(node: Node, what: str) -> Any:
    """Plain words are read as JSON reads them, so an `enum` of yes and no holds text."""
    if isinstance(node, SequenceNode):
        return [json_value(item, what) for item in node.value]
    if isinstance(node, MappingNode):
        return {name: json_value(value, what) for name, value in mapping(node, what).items()}
    given = text(node, what)
    try:
        return given if getattr(node, "style", None) else json.loads(given, parse_constant=str)
    except ValueError:
        return given
