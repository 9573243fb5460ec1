"""The `[[hooks]]` of a config file. An entry with `file` stands for the hooks in Claude Code's settings file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from fq.core.entries.hooks import HookEvent, check_hook
from fq.core.errors import UsageError
from fq.core.trust import HOOK_FILES

_KEYS = ("command", "args", "if", "timeout", "async")


def read_hooks(entries: Any, source: Path, home: str, *, project: bool) -> tuple[list[dict[str, Any]], list[str]]:
    """The checked hooks, and notices of those that fq cannot run."""
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UsageError(f"hooks in {source} is not a list of tables. Start each with [[hooks]].")
    hooks, notices = [], []
    for number, entry in enumerate(entries, 1):
        if [*entry] != ["file"]:
            hooks.append(check_hook(entry, f"Hook {number} in {source}", project=project))
            continue
        path = _locate(str(entry["file"]), source, home, project)
        for kind, found in hooks_in(path):
            label = f"A {found['event']} hook in {path}"
            if kind == "command":
                hooks.append(check_hook(found, label, project=project))
            else:
                notices.append(f"{label} is left out: its type is {kind}, and fq runs only commands.")
    return hooks, notices


def hooks_in(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each one's type, and its entry. Those for events that fq does not have are passed over."""
    try:
        return list(_entries(json.loads(path.read_bytes()).get("hooks") or {}))
    except OSError as error:
        raise UsageError(f"Cannot read the hooks in {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None
    except (AttributeError, LookupError, TypeError):
        raise UsageError(f'The hooks in {path} must be {{"EVENT": [{{"matcher": ..., "hooks": [...]}}]}}.') from None


def _entries(events: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    for event in get_args(HookEvent):
        for group in events.get(event, ()):
            for handler in group["hooks"]:
                entry = {
                    "event": event,
                    "matcher": group.get("matcher") or "",
                    "async": bool(handler.get("asyncRewake")),
                }
                yield handler.get("type", "command"), entry | {key: handler[key] for key in _KEYS if key in handler}


def _locate(name: str, source: Path, home: str, project: bool) -> Path:
    if not project:
        return Path(home, name[2:]) if name.startswith("~/") else source.parent / name
    if name not in HOOK_FILES or name not in source.read_text(errors="replace"):  # else trust would not cover it
        raise UsageError(f"A hooks file in {source} must be {' or '.join(HOOK_FILES)}.")
    return source.parents[1] / name
