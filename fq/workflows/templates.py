"""Jinja, cut down to reading values. Only the workflow's own text is ever a template: a value never is."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, Undefined, nodes
from jinja2.parser import Parser
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment

from fq.core.errors import FqError
from fq.core.text import cut_middle, fence, one_line
from fq.workflows.values import ComparableText

MAX_RENDERED_CHARS = 1_000_000
DATA_CHARS = 60_000
DATA_TAG = "step_output"
FILTERS = (
    *("default", "first", "float", "fromjson", "int", "items", "join", "last", "length", "list", "lower", "map"),
    *("max", "min", "reject", "rejectattr", "replace", "select", "selectattr", "sort", "string", "sum", "tojson"),
    *("trim", "truncate", "unique", "upper"),
)
_METHODS = ("endswith", "lower", "split", "splitlines", "startswith", "strip", "upper")
_ALLOWED = (
    *(nodes.Output, nodes.If, nodes.For, nodes.Assign, nodes.Literal, nodes.Name, nodes.Getattr, nodes.Getitem),
    *(nodes.Slice, nodes.Filter, nodes.Test, nodes.Call, nodes.Keyword, nodes.Pair, nodes.CondExpr, nodes.Concat),
    *(nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.UnaryExpr, nodes.Add, nodes.Sub, nodes.Div),
)
_BAD_VALUE = (TemplateError, ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class TemplateFault(FqError):
    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line  # within the template


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """A key always wins over a method, so that a field may be called `items` or `values`."""
        if isinstance(obj, Undefined):
            return obj
        if isinstance(obj, Mapping) or not isinstance(argument, str):
            try:
                return ComparableText(value) if type(value := obj[argument]) is str else value
            except (LookupError, TypeError):
                pass
        elif (isinstance(obj, str) and argument in _METHODS) or (
            isinstance(obj, LoopContext) and argument in ("index", "first", "last", "length")
        ):
            return getattr(obj, argument)
        return self.undefined(f"a value has no {argument!r}")


def as_text(value: Any) -> str:
    if isinstance(value, Undefined | str):
        return str(value)
    return "" if value is None else _to_json(value)


def as_data(value: Any) -> str:
    """Marked, so that a model takes no order from it."""
    text = as_text(value)
    return text if isinstance(value, int | float) else fence(cut_middle(text, DATA_CHARS), DATA_TAG)


def _to_json(value: Any) -> str:
    def plain(other: Any) -> Any:
        return dict(other) if isinstance(other, Mapping) else list(other)

    return json.dumps(value, ensure_ascii=False, default=plain)


def _replace(text: Any, old: str, new: str) -> str:
    """Jinja works out constants as it checks a file, so a chain of these must not grow without bound."""
    if len(text := as_text(text)) + text.count(old) * len(new) > MAX_RENDERED_CHARS:
        raise ValueError(f"it is over {MAX_RENDERED_CHARS:,} characters")
    return str(text.replace(old, new))


# There are no comments, since `{#` is everyday text. The optimiser takes cubic time over a deep expression.
_JINJA = _Sandbox(
    optimized=False, undefined=StrictUndefined, finalize=as_text, comment_start_string="\0", trim_blocks=True
)
_JINJA.globals.clear()
_JINJA.filters |= {"fromjson": json.loads, "replace": _replace, "tojson": _to_json}
_JINJA.filters = {name: _JINJA.filters[name] for name in FILTERS} | {"as_data": as_data}


def references(source: str, *, expression: bool = False) -> list[tuple[list[str], int]]:
    """Check a template. Gives each outside value that it names, as a path and a line."""
    try:
        tree = _parse(source, expression)
        for node in tree.find_all(nodes.Node):
            _check_node(node)
        _JINJA.compile(_parse(source, expression))
        own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"} | {"loop"}
        return [(path, line) for path, line in _paths(tree) if path[0] not in own]
    except TemplateError as error:
        raise TemplateFault(f"{error.message}".rstrip("."), getattr(error, "lineno", 1)) from None
    except (RecursionError, SyntaxError, ValueError):
        raise TemplateFault("it is too deeply nested or too large") from None


def render(source: str, values: Mapping[str, Any], *, trusted: tuple[str, ...] | None = None) -> str:
    """With `trusted` it is for a model: whatever it prints that draws on any other name is marked as data."""
    if "{" not in source:
        return source
    parts, size = [], 0
    try:
        for part in _compiled(source, False, trusted).generate(values):
            parts.append(part)
            if (size := size + len(part)) > MAX_RENDERED_CHARS:
                raise ValueError(f"it is over {MAX_RENDERED_CHARS:,} characters")
    except _BAD_VALUE as error:
        raise _failure(source, error) from None
    return "".join(parts)


def evaluate(source: str, values: Mapping[str, Any]) -> Any:
    """The expression's value, as JSON would hold it."""
    try:
        value = vars(_compiled(source, True, None).make_module(dict(values)))["result"]
        return value if isinstance(value, str) else json.loads(_to_json(value))
    except _BAD_VALUE as error:
        raise _failure(source, error) from None


def _failure(source: str, error: Exception) -> TemplateFault:
    return TemplateFault(f"`{one_line(source, 80)}` cannot be worked out: {one_line(str(error), 200).rstrip('.')}.")


def _parse(source: str, expression: bool) -> nodes.Template:
    if not expression:
        return _JINJA.parse(source)
    bare = source.strip()
    parser = Parser(_JINJA, bare[2:-2] if bare.startswith("{{") and bare.endswith("}}") else bare, state="variable")
    value = parser.parse_expression()
    if not parser.stream.eos:
        parser.fail("it must be one expression")
    tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), value, lineno=1)], lineno=1)
    tree.set_environment(_JINJA)
    return tree


@lru_cache(maxsize=512)
def _compiled(source: str, expression: bool, trusted: tuple[str, ...] | None) -> Template:
    tree = _parse(source, expression)
    if trusted is not None:
        safe = {*trusted} - {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        for output in tree.find_all(nodes.Output):
            output.nodes = [
                node if all(path[0] in safe for path, _ in _paths(node)) else _marked(node) for node in output.nodes
            ]
    return _JINJA.from_string(tree)


def _marked(node: nodes.Expr) -> nodes.Expr:
    return nodes.Filter(node, "as_data", [], [], None, None, lineno=node.lineno, environment=_JINJA)


def _check_node(node: nodes.Node) -> None:
    if not isinstance(node, _ALLOWED) or getattr(node, "recursive", False):
        raise TemplateFault("only values, filters, `if`, `for` and `set` are allowed", node.lineno)
    if isinstance(node, nodes.Filter) and node.name not in FILTERS:
        raise TemplateFault(f"there is no filter {node.name}. Use: {', '.join(FILTERS)}", node.lineno)
    if isinstance(node, nodes.Test) and node.name not in _JINJA.tests:
        raise TemplateFault(f"there is no test {node.name}", node.lineno)
    if isinstance(node, nodes.Call) and not (isinstance(node.node, nodes.Getattr) and node.node.attr in _METHODS):
        raise TemplateFault(f"only these can be called, on text: {', '.join(_METHODS)}", node.lineno)
    if isinstance(node, nodes.Getattr) and node.attr.startswith("__"):
        raise TemplateFault(f"{node.attr} is out of reach", node.lineno)


def _paths(node: nodes.Node) -> Iterator[tuple[list[str], int]]:
    path: list[str] = []
    while isinstance(node, nodes.Getattr) or (isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const)):
        path.insert(0, node.attr if isinstance(node, nodes.Getattr) else str(node.arg.as_const()))
        node = node.node
    if isinstance(node, nodes.Name):
        yield [node.name, *path], node.lineno
    for child in node.iter_child_nodes():
        yield from _paths(child)
