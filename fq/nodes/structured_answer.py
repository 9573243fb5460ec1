"""An answer that must be JSON and fit a JSON Schema. It is asked for in words, which every provider takes."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from fq.core.errors import FqError, UsageError
from fq.core.text import harmless, one_line
from fq.tools.schemas import validator_of

MAX_SCHEMA_CHARS = 100_000
SHOWN_FAULTS = 5
_FENCED = re.compile(r"^```\w*[ \t]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"[\[{]")


def check_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse a schema that could not be applied, before any work is done for it."""
    from jsonschema.exceptions import SchemaError

    if len(json.dumps(checked := dict(schema))) > MAX_SCHEMA_CHARS:
        raise UsageError(
            f"The schema is over {MAX_SCHEMA_CHARS:,} characters. Leave out what the answer does not need."
        )
    try:
        validator_of(checked).check_schema(checked)
    except SchemaError as error:
        raise UsageError(f"The schema is not valid at {error.json_path}: {one_line(error.message, 300)}.") from None
    _check_references(checked)
    return checked


def _check_references(schema: dict[str, Any]) -> None:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, DRAFT202012)
    pending = [(root, Registry().resolver_with_root(root))]
    for resource, resolver in pending:
        reference = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
        if reference and "//json-schema.org/" not in reference:  # the library has those
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise UsageError(f"The schema refers to {reference}, which is not in it. Put it in $defs.") from None
        pending += [(inner, resolver.in_subresource(inner)) for inner in resource.subresources()]


def instruction(schema: Mapping[str, Any]) -> str:
    text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"When the work is done, your last reply must be only a JSON value that fits this JSON Schema:\n{text}"


def value_in(reply: str, schema: dict[str, Any]) -> Any:
    """Raises `FqError` with what is wrong. A fence or a sentence around the value does no harm."""
    validator, faults = validator_of(schema), list[str]()
    for value in _candidates(reply.strip()):
        if not (errors := list(islice(validator.iter_errors(value), SHOWN_FAULTS))):
            return value
        faults.append("; ".join(f"{error.json_path}: {one_line(error.message, 200)}" for error in errors))
    raise FqError(faults[0] if faults else "it is not valid JSON")


def as_text(value: Any) -> str:
    """Controls are escaped, so that printing changes nothing."""
    text = json.dumps(value, ensure_ascii=False)
    return text if harmless(text).encode(errors="replace").decode() == text else json.dumps(value)


def _candidates(reply: str) -> Iterator[Any]:
    """Never a part of a value: in a reply that was cut off, an inner object might fit."""
    opening = _OPENING.search(reply)
    bracketed = [reply[opening.start() : max(reply.rfind("}"), reply.rfind("]")) + 1]] if opening else []
    for text in (reply, *reversed(_FENCED.findall(reply)), *bracketed):
        with suppress(ValueError, RecursionError):
            yield json.loads(text, parse_constant=_finite, parse_float=_finite)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
