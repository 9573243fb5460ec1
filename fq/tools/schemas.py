"""Checking arguments against a JSON Schema that a script or a server declared."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from fq.core.errors import FqError
from fq.core.text import one_line
from fq.models.chat_models.tool_schemas import plain_object
from fq.store.tables import Json

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


def validator_of(schema: Json) -> "Validator":
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # The empty registry fetches no URL.
    return validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())


def checker(name: str, schema: Json) -> Callable[[Json], Json]:
    def check(args: Json) -> Json:
        if not (fault := _fault(schema, args)):
            return args
        # Many models write null for an argument that they mean to leave out.
        if not _fault(schema, given := {key: value for key, value in args.items() if value is not None}):
            return given
        takes = ", ".join(plain_object(schema).get("properties", {})) or "nothing"
        raise FqError(f"Wrong arguments ({fault}). {name} takes: {takes}.")

    return check


def _fault(schema: Json, args: Json) -> str:
    from jsonschema import exceptions

    # A schema that cannot be applied is left to the tool itself.
    with suppress(Exception):
        if fault := exceptions.best_match(validator_of(schema).iter_errors(args)):
            return "".join(f"{part}: " for part in fault.absolute_path) + one_line(fault.message, 300)
    return ""
