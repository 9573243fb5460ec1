"""Markdown files that start with YAML between `---` lines."""

import re
from pathlib import Path
from typing import Any

import yaml

from fq.core.encoding import text_of
from fq.core.errors import UsageError

MAX_BYTES = 1 << 20
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
# Keys whose values people write as free text, with colons, quotes and brackets that YAML would take for syntax.
_PROSE = re.compile(
    r"^(description|argument-hint|when_to_use|compatibility|license|allowed-tools):[ \t]+([^|>\s].*(?:\n[ \t]+\S.*)*)",
    re.MULTILINE,
)


def read_front_matter(path: Path, *, optional: bool = False) -> tuple[dict[Any, Any], str]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES or (text := text_of(data)) is None:
            raise ValueError("It is not a text file of at most 1 MB.")
        text = re.sub(r"\r\n?", "\n", text)
        match = _FRONT_MATTER.fullmatch(text)
        header = yaml.safe_load(_PROSE.sub(_quoted, match[1])) if match else None
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise UsageError(f"Cannot read {path}: {' '.join(str(error).split())}") from None
    if match and isinstance(header, dict):
        return header, match[2].strip()
    if optional:
        return {}, (match[2] if match and header is None else text).strip()
    raise UsageError(f"{path} must start with front matter between `---` lines, such as `description: ...`.")


def _quoted(entry: re.Match[str]) -> str:
    """The entry as it is if YAML reads it as text, else with its value taken literally."""
    try:
        if isinstance(yaml.safe_load(entry[0])[entry[1]], str):
            return entry[0]
    except (ValueError, yaml.YAMLError):
        pass
    return f"{entry[1]}: |-\n  {' '.join(entry[2].split())}"
