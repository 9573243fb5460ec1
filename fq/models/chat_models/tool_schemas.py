"""Fitting a tool's JSON Schema to what providers take. Its arguments are still checked against the original."""

from typing import Any

Schema = dict[str, Any]

_COMBINERS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_TOP = frozenset((*_COMBINERS, "$ref", "not", "enum", "const", "if", "then", "else"))
MAX_PARTS = 200


def plain_object(schema: Schema) -> Schema:
    """Providers refuse anything but a plain object at the top, so alternatives are merged into one."""
    if schema.get("type") == "object" and _REFUSED_AT_THE_TOP.isdisjoint(schema):
        return schema
    merger = _Merger(schema)
    required = merger.add(schema)
    # Each alternative's properties are now here, whatever the top allowed.
    dropped = {*_REFUSED_AT_THE_TOP, "required", "additionalProperties", "unevaluatedProperties"}
    plain = {name: value for name, value in schema.items() if name not in dropped}
    properties = {name: forms[0] if len(forms) == 1 else {"anyOf": forms} for name, forms in merger.forms.items()}
    plain |= {"type": "object", "properties": properties}
    if required := [name for name in required if name in properties]:
        plain["required"] = required
    if notes := [plain.get("description"), *merger.notes]:
        plain["description"] = " ".join(str(note) for note in notes if note)
    return plain


class _Merger:
    def __init__(self, root: Schema) -> None:
        self._root, self._parts = root, 0
        self.forms: dict[str, list[Any]] = {}
        self.notes: list[str] = []

    def add(self, part: Any) -> list[str]:
        """Take in a part's properties, and give the names that it always requires."""
        self._parts += 1
        if not isinstance(part, dict) or self._parts > MAX_PARTS:  # references can go in a circle
            return []
        for name, form in _of_type(part, "properties", dict).items():
            if form not in self.forms.setdefault(name, []):
                self.forms[name].append(form)
        required = [name for name in _of_type(part, "required", list) if isinstance(name, str)]
        for joined in (*_of_type(part, "allOf", list), *self._referred(part)):
            required += self.add(joined)
        for combiner in ("anyOf", "oneOf"):
            if choices := [self.add(choice) for choice in _of_type(part, combiner, list)]:
                required += [name for name in choices[0] if all(name in choice for choice in choices)]
                if len(sets := dict.fromkeys(" and ".join(choice) for choice in choices if choice)) > 1:
                    self.notes.append(f"Give {'; or '.join(sets)}.")
        return list(dict.fromkeys(required))

    def _referred(self, part: Schema) -> list[Any]:
        if not (reference := _of_type(part, "$ref", str)).startswith("#/"):
            return []
        target: Any = self._root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        return [target]


def _of_type(part: Schema, name: str, kind: type) -> Any:
    return value if isinstance(value := part.get(name), kind) else kind()
