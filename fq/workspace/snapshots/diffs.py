"""Changes as text, for `fq diff`."""

import os
from collections.abc import Mapping, Sequence

from fq.core.encoding import printable
from fq.policy.secrets import is_secret_file
from fq.policy.secrets.notify_addresses import holds_notify_address
from fq.protocol.changes import FileDiff
from fq.workspace.files.linediff import unified
from fq.workspace.snapshots.entries import ABSENT, Entry, Kind
from fq.workspace.snapshots.history import Delta, Snapshots, Steps
from fq.workspace.snapshots.run_changes import changes_by_path


def diff_of_steps(snapshots: Snapshots, steps: Steps) -> list[FileDiff]:
    """What the steps did, without what happened between them or is known to be another's."""
    with snapshots.objects.session():
        return diff_of(snapshots, changes_by_path(snapshots, steps))


def diff_of(snapshots: Snapshots, changes: Mapping[str, Sequence[Delta]]) -> list[FileDiff]:
    """Use within a session of the objects."""
    found = []
    for name, deltas in sorted(changes.items()):
        if text := "".join(_describe(snapshots, name, delta) for delta in deltas):
            certain = all(delta.certain for delta in deltas)
            found.append(FileDiff(path=printable(name), text=printable(text), certain=certain))
    return found


def _describe(snapshots: Snapshots, name: str, delta: Delta) -> str:
    before, after = delta.sides
    if delta.is_background:
        return ""
    if not (before.copied and after.copied) or _is_secret(snapshots, name, delta):
        verb = "added" if before == ABSENT else "removed" if after == ABSENT else "changed"
        return f"File {name} was {verb}; its content is not shown\n"
    new_mode = before.kind == after.kind and before.mode != after.mode
    note = f"Mode of {name} changed from {before.mode:o} to {after.mode:o}\n" if new_mode else ""
    return note + unified(name, _content(snapshots, before), _content(snapshots, after))


def _is_secret(snapshots: Snapshots, name: str, delta: Delta) -> bool:
    settings = (_content(snapshots, side) for side in delta.sides if os.path.basename(name) == "config.toml")
    has_address = any(holds_notify_address(text.decode(errors="replace")) for text in settings if text)
    return has_address or is_secret_file(snapshots.workspace / name)


def _content(snapshots: Snapshots, entry: Entry) -> bytes | None:
    if entry.kind == Kind.LINK:
        return os.fsencode(f"symbolic link to {entry.ref}\n")
    return snapshots.objects.get(entry.ref) if entry.kind == Kind.FILE else None
