"""Reading a repository's state and history, and looking for secrets in it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fq.core.encoding import text_of
from fq.core.errors import FqError
from fq.policy.secrets import scan
from fq.tools.base import ToolInvocation, tool
from fq.workspace.files.ignoring import user_ignore_file, walk
from fq.workspace.files.linediff import unified
from fq.workspace.files.near_misses import missing, relative
from fq.workspace.files.opening import size_text
from fq.workspace.git import STATUS, read_git

MAX_DIFF_FILES = 200
MAX_SCANNED_BYTES = 1 << 20
MAX_NEW_FILE_BYTES = 200_000
MAX_SECRETS = 200
# It cannot be an option, nor name a file's content as REVISION:PATH does.
Revision = Annotated[str, "Such as HEAD~1 or main..topic", Field(pattern=r"^([\w@][\w./@^~-]*)?$")]
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-renames")


def _git(invocation: ToolInvocation, *arguments: str) -> str:
    return read_git(
        invocation.context.place.workspace, invocation.context.command_env, "--literal-pathspecs", *arguments
    )


@tool("none", deferred=True)
def git_status(invocation: ToolInvocation) -> str:
    """Show the branch and the changed files."""
    place = invocation.context.place
    status = read_git(place.workspace, invocation.context.command_env, *STATUS, cwd=place.cwd)
    return status if status.count("\n") > 1 else f"{status}No changes."


@tool("none", deferred=True, reads="path")
def git_diff(invocation: ToolInvocation, revision: Revision = "HEAD", path: str = ".") -> str:
    """Show the changes since a revision, new files included; by default, all that are not committed."""
    revision = revision or "HEAD"
    if revision == "HEAD" and not _git(invocation, "rev-list", "--max-count=1", "--ignore-missing", "HEAD"):
        revision = _git(invocation, "hash-object", "-t", "tree", "/dev/null").strip()  # no commit yet: all is new
    new = [] if ".." in revision else _names(invocation, ["ls-files", "--others", "--exclude-standard"], path)
    patch = _patch(invocation, ["diff", *_PLAIN, revision], path, new)
    if not (patch or invocation.context.path(path).exists()):
        raise missing(invocation.context.path(path), invocation.context.place.cwd)
    return patch or (
        "No changes."
        if path == "." and not _below_top(invocation)
        else f"No changes in {invocation.context.path(path)}."
    )


@tool("none", deferred=True, reads="path")
def git_log(
    invocation: ToolInvocation,
    revision: Revision = "HEAD",
    path: str = ".",
    count: Annotated[int, Field(ge=1, le=200)] = 20,
) -> str:
    """List commits, newest first."""
    options = (f"--max-count={count}", "--format=%h %as %an: %s", "--no-show-signature")
    target = invocation.context.path(path)
    log = _git(invocation, "log", *options, revision or "HEAD", "--", str(target))
    if not (log or target.exists()):
        raise missing(target, invocation.context.place.cwd)
    return log or f"No commit there changes {target}."


@tool("none", deferred=True, reads="path")
def git_show(invocation: ToolInvocation, revision: Revision = "HEAD", path: str = ".") -> str:
    """Show a commit's message and changes."""
    commit = _git(invocation, "rev-parse", "--revs-only", f"{revision or 'HEAD'}^{{commit}}").strip()
    if not commit.isalnum():
        raise FqError(
            f"{revision or 'HEAD'} does not name one commit. Use git_log to find it, or git_diff for a range."
        )
    show = ["show", "--no-show-signature", *_PLAIN, commit]
    return _git(invocation, *show, "--no-patch") + _patch(invocation, [*show, "--format="], path)


@tool("none", deferred=True, reads="path")
def scan_secrets(invocation: ToolInvocation, path: str = ".") -> str:
    """Find keys, tokens and passwords in the files that git does not ignore. It shows no values."""
    context, root = invocation.context, invocation.context.path(path).resolve()
    if not root.exists():
        raise missing(context.path(path), context.place.cwd)
    names = walk(root, user_ignore_file(context.command_env)) if root.is_dir() else [root.name]
    found: list[str] = []
    for name in names:
        context.stop.check()
        file = root / name if root.is_dir() else root
        name = relative(file, context.place.cwd)
        if file != root and not context.may_read(str(file)):
            found.append(f"{name}: a secret or guarded file, which was not read")
        else:
            found += [f"{name}:{line}: {kind}" for line, kind in scan(_head(file))]
            if file.is_file() and file.stat().st_size > MAX_SCANNED_BYTES:
                found.append(f"{name}: not scanned past its first {size_text(MAX_SCANNED_BYTES)}")
        if len(found) > MAX_SECRETS:
            return "\n".join([*found[:MAX_SECRETS], "[... cut. Narrow the path.]"])
    return "\n".join(found) or "No secrets found."


def _names(invocation: ToolInvocation, command: list[str], path: str) -> list[str]:
    return _git(invocation, *command, "-z", "--", str(invocation.context.path(path))).split("\0")[:-1]


def _below_top(invocation: ToolInvocation) -> bool:
    return invocation.context.place.cwd != invocation.context.place.workspace


def _patch(invocation: ToolInvocation, command: list[str], path: str, new: Sequence[str] = ()) -> str:
    """The diff of the files that may be read. A secret file's old content is as secret as its new."""
    context, workspace = invocation.context, invocation.context.place.workspace
    changed = _names(invocation, [*command, "--name-only"], path)
    shown = [name for name in changed if context.may_read(str(workspace / name))][:MAX_DIFF_FILES]
    parts = [_git(invocation, *command, "--", *shown)] if shown else []
    for name in new[:MAX_DIFF_FILES]:
        file = workspace / name
        if context.may_read(str(file)) and _is_regular(file) and file.stat().st_size <= MAX_NEW_FILE_BYTES:
            parts.append(f"New, untracked file: {name}\n{unified(name, None, file.read_bytes())}")
            shown.append(name)
    if left_out := sorted({*changed, *new} - {*shown}):
        more = f" and {len(left_out) - 50:,} more" if len(left_out) > 50 else ""
        parts.append(f"[Also changed, and not shown: {', '.join(left_out[:50])}{more}]\n")
    if parts and _below_top(invocation):
        parts.insert(0, f"[These paths start at {workspace}, not at the working directory.]\n")
    return "".join(parts)


def _is_regular(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and os.access(file, os.R_OK)


def _head(file: Path) -> str:
    if not _is_regular(file):
        return ""
    with file.open("rb") as stream:
        data = stream.read(MAX_SCANNED_BYTES)
    return text_of(data) or ""
