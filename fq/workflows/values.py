"""Text as a template sees it. Inputs and output are all text, and people compare them with numbers and booleans."""

import json
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_NO = ("", "false", "no", "off", "0")


def _comparing(compare: Callable[[Any, Any], bool]) -> Callable[["ComparableText", Any], bool]:
    def method(text: "ComparableText", other: Any) -> bool:
        return compare(text.as_kind_of(other), str(other) if isinstance(other, str) else other)

    return method


class ComparableText(str):
    """Beside a number or a boolean, it counts as the one that it spells. Else `output == 0` would never hold."""

    __eq__, __ne__ = _comparing(operator.eq), _comparing(operator.ne)
    __lt__, __le__ = _comparing(operator.lt), _comparing(operator.le)
    __gt__, __ge__ = _comparing(operator.gt), _comparing(operator.ge)
    __hash__ = str.__hash__

    def as_kind_of(self, other: object) -> object:
        if isinstance(other, int | float):
            with suppress(ValueError, RecursionError):
                if isinstance(spelled := json.loads(self.lower()), int | float):
                    return spelled
        return str(self)


class InputText(ComparableText):
    """`deploy=false` must not deploy."""

    def __bool__(self) -> bool:
        return self.lower() not in _NO

    def as_kind_of(self, other: object) -> object:
        return bool(self) if isinstance(other, bool) else super().as_kind_of(other)
