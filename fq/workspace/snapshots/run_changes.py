"""What a run's steps changed, path by path. Use within a session of the objects."""

from collections.abc import Iterable, Mapping

from fq.core.encoding import printable
from fq.store.tables import Step
from fq.workspace.snapshots.entries import Entry
from fq.workspace.snapshots.history import Delta, Snapshots, Steps


def changes_by_path(snapshots: Snapshots, steps: Steps) -> dict[str, list[Delta]]:
    """Each path's changes in order, without others'. Like changes with nothing between them are joined."""
    histories: dict[str, list[Delta]] = {}
    seen_until: dict[str, int] = {}
    for step in steps:
        found = dict(snapshots.deltas(step))
        own = set(found) if step.own is None else _among(found, step.own)
        others = _among(found, step.others)
        others |= _claimed_since(snapshots, step, {name: found[name] for name in found.keys() - own - others})
        for name, (before, after, _) in found.items():
            deltas, until = histories.setdefault(name, []), seen_until.get(name, 0)
            if name in others or step.ended < until:  # else an overlapping step has already seen this change
                continue
            seen_until[name] = step.ended
            certain = name in own
            if deltas and (step.began < until or (deltas[-1].after, deltas[-1].certain) == (before, certain)):
                before, _, was_certain = deltas.pop()
                certain &= was_certain
            if before != after:
                deltas.append(Delta(before, after, certain))
    return {name: deltas for name, deltas in histories.items() if deltas}


def _claimed_since(snapshots: Snapshots, step: Step, uncertain: Mapping[str, Delta]) -> set[str]:
    """The step's uncertain changes that are the work of a step which was still running when it ended."""
    edits = snapshots.objects.edits_during(f"{snapshots.workspace}/", step.began, step.ended) if uncertain else {}
    return {name for name in uncertain.keys() & edits.keys() if accounts_for(edits[name], uncertain[name])}


def _among(names: Iterable[str], stored: Iterable[str]) -> set[str]:
    """The names that are in a step's list, which holds each in its printable form."""
    listed = set(stored)
    return {name for name in names if name in listed or printable(name) in listed}


def accounts_for(edits: Iterable[tuple[Entry, Entry]], delta: Delta) -> bool:
    """Whether these edits, in order, make all of the change."""
    reached = delta.before
    for before, after in edits:
        if before == reached:
            reached = after
        if reached == delta.after:
            return True
    return False
