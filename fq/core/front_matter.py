"""Markdown files that start with YAML between `---` lines."""

import re
from pathlib import Path
from typing import Any

import yaml

from fq.core.errors import UsageError

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)


def read_front_matter(path: Path) -> tuple[dict[Any, Any], str]:
    try:
        match = _FRONT_MATTER.fullmatch(path.read_text(encoding="utf-8-sig"))
        header = yaml.safe_load(match[1]) if match else None
    except (OSError, UnicodeDecodeError, yaml.YAMLError) as error:
        raise UsageError(f"Cannot read {path}: {' '.join(str(error).split())}") from None
    if not match or not isinstance(header, dict):
        raise UsageError(f"{path} must start with front matter between `---` lines, such as `description: ...`.")
    return header, match[2].strip()
