"""Reading, finding and changing files."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.core.text import cut_middle
from fq.policy.secrets import has_redaction_marker
from fq.store.records import Transaction
from fq.store.tables import SEEN
from fq.tools.base import Result, Use, tool, with_files
from fq.tools.context import RunContext
from fq.workspace import atomic, edits, images, reading
from fq.workspace import search as finding
from fq.workspace.edits import Change

SHOWN_DIFF_CHARS = 8000


class Replacement(BaseModel):
    old: str
    new: str


@tool("none", reads="path")
def read_file(
    use: Use,
    path: str,
    offset: Annotated[int, "First line, from 1"] = 1,
    limit: Annotated[int | None, "Number of lines", Field(gt=0)] = None,
) -> Result:
    """Read a text file, with line numbers, or look at an image."""
    file = use.context.path(path)
    if file.suffix.lower() in images.SUFFIXES:
        media_type, data = images.read_image(file)
        return with_files(Result("", note="Here is the image."), [(file.name, media_type, data)])
    window = reading.read_window(file, max(offset, 1), limit)
    return Result(window.text, also=_mark_seen(file, window.fingerprint))


@tool("none", reads="path")
def list_files(use: Use, path: str = ".", glob: Annotated[str, "Such as *.py"] = "") -> str:
    """List the files under a folder, less those that git ignores."""
    return finding.list_files(use.context.path(path), glob or None, use.context.command_env)


@tool("none", reads="path")
def search(use: Use, pattern: Annotated[str, "A regular expression"], path: str = ".", glob: str = "") -> str:
    """Search the contents of files."""
    context = use.context
    root, env = context.path(path), context.command_env
    return finding.search(pattern, root, env, glob=glob or None, stop=context.stop, readable=context.may_read)


def _plan_write(context: RunContext, path: str, content: str) -> Change:
    return _checked(context, edits.plan_write(context.path(path), content), content)


@tool("workspace", writes="path", plan=_plan_write, recovers=True)
def write_file(use: Use, path: str, content: str) -> Result:
    """Create a file, or replace all of it."""
    return _apply(use, _plan_write, path, content)


def _plan_patch(
    context: RunContext, path: str, old: str, new: str, more: list[Replacement] | None, every: bool
) -> Change:
    replacements = [(old, new), *((other.old, other.new) for other in more or [])]
    change = edits.plan_patch(context.path(path), replacements, every=every)
    return _checked(context, change, "\n".join(text for _, text in replacements))


@tool("workspace", writes="path", plan=_plan_patch, recovers=True)
def patch_file(
    use: Use,
    path: str,
    old: Annotated[str, "Exact text that occurs once, without line numbers"],
    new: str,
    more: Annotated[list[Replacement] | None, "Further replacements; all are made or none"] = None,
    every: Annotated[bool, "Replace every occurrence"] = False,
) -> Result:
    """Replace text in a file."""
    return _apply(use, _plan_patch, path, old, new, more, every)


def _checked(context: RunContext, change: Change, new_text: str) -> Change:
    if has_redaction_marker(new_text):
        raise FqError(
            "The new text holds a redaction marker, which would overwrite a real secret. "
            "Use patch_file on the lines around it."
        )
    seen = SEEN.of(context.run.transcript).get(context.leased.store, str(change.path))
    if seen and change.before is not None and seen != change.before_digest:
        raise FqError(f"{change.path} has changed since you read it. Read it again, then make the edit.")
    return change


def _apply(use: Use, plan: Callable[..., Change], path: str, *args: Any) -> Result:
    context, target = use.context, use.context.path(path).resolve()
    tag = f"{context.run.id}-{use.slot}-"
    if use.repeated:
        # A frozen worker may wake later; with its staged file gone, it has nothing to rename.
        atomic.discard_staged(target, tag)
        if (written := use.journal.get("written")) == reading.fingerprint(target):
            return Result("", note=f"Wrote {path}.", also=_mark_seen(target, written))
    expected = use.journal.get("replaces", use.approval and use.approval.fingerprint)
    if expected is not None and expected != reading.fingerprint(target):
        raise FqError(f"{path} changed while this edit waited, so it was not made. Read the file again.")
    change = plan(context, path, *args)
    staged = atomic.stage(change, tag + context.leased.lease[-8:], context.environment.umask)
    try:
        use.record(replaces=change.before_digest, written=change.after_digest)
        atomic.commit(change, staged)
    finally:
        staged.unlink(missing_ok=True)
    shown = {"diff": cut_middle(context.redact(change.diff(path)), SHOWN_DIFF_CHARS)}
    return Result("", note=f"Wrote {path}.", shown=shown, also=_mark_seen(target, change.after_digest))


def _mark_seen(path: Path, fingerprint: str) -> Callable[[Transaction, Run], None]:
    return lambda tx, run: SEEN.of(run.transcript).put(tx, str(path.resolve()), fingerprint)
