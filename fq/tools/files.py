"""Reading, finding and changing files."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fq.core.errors import FqError
from fq.core.text import cut_middle
from fq.runtime import seen
from fq.runtime.context import RunContext
from fq.runtime.hidden_values import HiddenValues, shown_diff
from fq.tools.base import ToolInvocation, ToolResult, tool, with_files
from fq.workspace.files import atomic, edits, images, near_misses, pdf, reading, syntax_check
from fq.workspace.files.edits import FileEdit
from fq.workspace.files.ripgrep import Pattern
from fq.workspace.files.search import Finder

SHOWN_DIFF_CHARS = 8000
MAX_CONTEXT_LINES = 100


class Replacement(BaseModel):
    old: str
    new: str


@tool("none", reads="path")
def read_file(
    invocation: ToolInvocation,
    path: str,
    offset: Annotated[int, "First line, from 1"] = 1,
    limit: Annotated[int | None, "Number of lines", Field(gt=0)] = None,
) -> ToolResult:
    """Read a text file, with line numbers, or an image or a PDF."""
    context = invocation.context
    file, note = _existing(context, path)
    if file.suffix.lower() in images.SUFFIXES:
        media_type, data = images.read_image(file)
        return with_files(ToolResult("", note=f"{note}Here is the image."), [(file.name, media_type, data)])
    first = max(offset if offset >= 0 else reading.line_count(file) + 1 + offset, 1)  # -10: the last ten lines
    window = reading.read_window(file, first, limit, pdf.MAX_IMAGES)
    return with_files(ToolResult(window.text, note=note, also=seen.mark_read(file, window, first)), window.images)


def _existing(context: RunContext, path: str) -> tuple[Path, str]:
    """The file, or the one beside it whose name looks the same, with a remark on that."""
    file = context.path(path)
    if file.exists():
        return file, ""
    alike = near_misses.look_alike(file)
    if not alike or alike.is_symlink() or not context.may_read(str(alike.resolve())):
        raise near_misses.missing(file, context.place.cwd)
    return alike, f"The real name differs: {near_misses.difference(alike.name, file.name)}. "


@tool("none", reads="path")
def list_files(invocation: ToolInvocation, path: str = ".", glob: Annotated[str, "Such as *.py"] = "") -> str:
    """List the files under a folder."""
    return _finder(invocation.context, path, glob).list_files()


@tool("none", reads="path")
def search(
    invocation: ToolInvocation,
    pattern: Annotated[str, "A regular expression"],
    path: str = ".",
    glob: str = "",
    context: Annotated[int, "Lines around each match"] = 0,
    ignore_case: bool = False,
    files_only: bool = False,
) -> str:
    """Find text in files, like grep."""
    around = min(max(context, 0), MAX_CONTEXT_LINES)
    return _finder(invocation.context, path, glob).search(Pattern(pattern, ignore_case, around, files_only))


def _finder(context: RunContext, path: str, glob: str) -> Finder:
    return Finder(context.path(path), context.place.cwd, context.command_env, glob, context.stop, context.may_read)


def _plan_write(context: RunContext, path: str, content: str) -> FileEdit:
    if path.endswith("/"):
        raise FqError(f"{path} names a folder. Give a file's name after it; its folders are made for you.")
    hidden = HiddenValues(context, path)
    change = hidden.checked(edits.plan_write(context.path(path), hidden.restore(content)))
    seen.check_unchanged(context, change)
    seen.check_whole(context, change, path)
    return change


@tool("workspace", writes="path", plan=_plan_write, recovers=True)
def write_file(invocation: ToolInvocation, path: str, content: str) -> ToolResult:
    """Create a file, or save a whole new version of it with lines added or removed."""
    return _apply(invocation, _plan_write, path, content, whole=True)


def _plan_patch(
    context: RunContext, path: str, old: str, new: str, more: list[Replacement] | None, every: bool
) -> FileEdit:
    replacements = [(old, new), *((other.old, other.new) for other in more or [])]
    if not context.path(path).exists():
        if not old:
            raise FqError(f"{path} does not exist. Create it with write_file.")
        raise near_misses.missing(context.path(path), context.place.cwd)
    hidden = HiddenValues(context, path)
    replacements = [(hidden.restore(before), hidden.restore(after)) for before, after in replacements]
    change = hidden.checked(edits.plan_patch(context.path(path), replacements, every=every))
    seen.check_unchanged(context, change)
    return change


@tool("workspace", writes="path", plan=_plan_patch, recovers=True)
def patch_file(
    invocation: ToolInvocation,
    path: str,
    old: Annotated[str, "The wrong text, as it is in the file now. Empty to append"],
    new: Annotated[str, "The corrected or added text"],
    more: Annotated[list[Replacement] | None, "Further replacements; all are made or none"] = None,
    every: Annotated[bool, "Replace every occurrence"] = False,
) -> ToolResult:
    """Change a word, line or block in a file, or append a line."""
    return _apply(invocation, _plan_patch, path, old, new, more, every)


def _apply(
    invocation: ToolInvocation, plan: Callable[..., FileEdit], path: str, *args: Any, whole: bool = False
) -> ToolResult:
    context, target = invocation.context, invocation.context.path(path).resolve()
    tag = f"{context.run.id}-{invocation.slot}-"
    if invocation.repeated:
        # A frozen worker may wake later; with its staged file gone, it has nothing to rename.
        atomic.discard_staged(target, tag)
        atomic.finish_overwrite(target)
        if (written := invocation.journal.get("written")) == reading.fingerprint(target):
            return ToolResult("", note=f"Wrote {path}.", also=seen.mark_written(target, written, whole))
    expected = invocation.journal.get("replaces", invocation.approval and invocation.approval.fingerprint)
    if expected is not None and expected != reading.fingerprint(target):
        raise FqError(f"{path} changed while this edit waited, so it was not made. Read the file again.")
    change = plan(context, path, *args)
    staged = atomic.stage(change, tag + context.leased.lease[-8:], context.environment.umask)
    try:
        invocation.record(replaces=change.before_digest, written=change.after_digest)
        atomic.commit(change, staged)
    finally:
        staged.unlink(missing_ok=True)
    shown = {"diff": cut_middle(shown_diff(context, change, path), SHOWN_DIFF_CHARS)}
    note = f"Wrote {path}." if change.after != change.before else f"{path} already had exactly this content."
    if (links := target.stat().st_nlink) > 1:
        note += f" It has {links} hard links, and all show the change."
    if fault := syntax_check.new_fault(target, change.before, change.after):
        note += " It now seems to have this syntax error. Check it, and fix it with patch_file."
    return ToolResult(fault, note=note, shown=shown, also=seen.mark_written(target, change.after_digest, whole))
