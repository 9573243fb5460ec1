"""The variables that `SessionStart` hooks have set for a session's commands. A file holds them, since
they may be secret.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from fq.core.paths import write_private

_NAME = "variables.json"


def load(session_folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((session_folder / _NAME).read_bytes()))
    except (OSError, ValueError):
        return {}


def save(session_folder: Path, variables: Mapping[str, str]) -> None:
    if variables:
        write_private(session_folder / _NAME, json.dumps(variables).encode())
    else:
        (session_folder / _NAME).unlink(missing_ok=True)
