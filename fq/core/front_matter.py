"""Markdown files that start with YAML between `---` lines."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from fq.core.encoding import text_of
from fq.core.errors import UsageError

MAX_BYTES = 1 << 20
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
# Keys whose values people write as free text, with colons, quotes and brackets that YAML would take for syntax.
_PROSE = ("description", "argument-hint", "when_to_use", "allowed-tools")
_ENTRY = re.compile(r"^([\w-]+):[ \t]+([^|>\s].*(?:\n[ \t]+\S.*)*)", re.MULTILINE)


def read_front_matter(path: Path, *, optional: bool = False) -> tuple[dict[Any, Any], str]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES or (text := text_of(data)) is None:
            raise ValueError("It is not a text file of at most 1 MB.")
        text = re.sub(r"\r\n?", "\n", text)
        match = _FRONT_MATTER.fullmatch(text)
        header = yaml.safe_load(_ENTRY.sub(_quoted, match[1].replace("\xa0", " "))) if match else None
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise UsageError(f"Cannot read {path}: {' '.join(str(error).split())}") from None
    if match and isinstance(header, dict):
        return header, match[2].strip()
    if optional:
        return {}, (match[2] if match and header is None else text).strip()
    raise UsageError(f"{path} must start with front matter between `---` lines, such as `description: ...`.")


def _quoted(entry: re.Match[str]) -> str:
    """The entry with its value taken literally, if that is text which YAML would refuse or misread."""
    is_prose = entry[1] in _PROSE
    if not is_prose and entry[2][0] in "[{*&\"'":
        return entry[0]
    with suppress(ValueError, yaml.YAMLError):
        if isinstance(yaml.safe_load(entry[0]).get(entry[1]), str) or not is_prose:
            return entry[0]
    return f"{entry[1]}: |-\n  {' '.join(entry[2].split())}"
