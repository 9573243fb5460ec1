"""Reading a tool call's arguments, with only those repairs that cannot change their meaning."""

import json
import re
from typing import Any

_TOKEN = re.compile(
    r"""(?P<double>"(?:[^"\\]|\\.)*+")|(?P<single>'(?:[^'\\]|\\.)*+')|(?P<open>["'].*)"""
    r"""|(?P<key>[A-Za-z_]\w*+(?=\s*:))|(?P<word>\w++)|(?P<comma>,(?=\s*[]}]))""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)|\"", re.DOTALL)
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def parse_arguments(text: str) -> dict[str, Any]:
    """Raises ValueError if the text is not a whole object."""
    value = parse_json(text) if text.strip() else None
    if isinstance(value, str):  # encoded twice
        value = parse_json(value)
    if not isinstance(value, dict | None):
        raise ValueError("expected an object")
    return value or {}


def parse_json(text: str) -> Any:
    """A repair only respells whole tokens, so it never closes an open string or bracket."""
    try:
        return _loads(text)
    except ValueError as error:
        fenced = _FENCED.fullmatch(text.strip())
        try:
            return _loads(_TOKEN.sub(_respell, fenced[1] if fenced else text))
        except ValueError:
            raise error from None


def _loads(text: str) -> Any:
    try:
        return json.loads(text, strict=False, parse_constant=_refuse)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _respell(token: re.Match[str]) -> str:
    text = token[0]
    match token.lastgroup:
        case "double":
            return _with_literal_backslashes(text)
        case "single":
            swaps = {"\\'": "'", '"': '\\"'}
            return '"' + _ESCAPE.sub(lambda escape: swaps.get(escape[0], escape[0]), text[1:-1]) + '"'
        case "key":
            return f'"{text}"'
        case "comma":
            return ""
    return _PYTHON_WORDS.get(text, text)


def _with_literal_backslashes(string: str) -> str:
    r"""Read "\d+" as a regex would. Beside a real escape, as in "C:\new\dir", the meaning is unclear."""
    if set(_ESCAPE.findall(string)) & set("\\/bfnrtu'"):
        return string
    return re.sub(r'\\(?!")', r"\\\\", string)
