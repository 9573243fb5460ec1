"""Reading a repository's state and history, and looking for secrets in it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fq.core.encoding import text_of
from fq.core.errors import FqError
from fq.policy.secrets import scan
from fq.tools.base import Use, tool
from fq.workspace.files import size_text
from fq.workspace.git import STATUS, read_git
from fq.workspace.ignoring import user_ignore_file, walk
from fq.workspace.linediff import unified
from fq.workspace.near_misses import missing, relative

MAX_DIFF_FILES = 200
MAX_SCANNED_BYTES = 1 << 20
MAX_NEW_FILE_BYTES = 200_000
MAX_SECRETS = 200
# It cannot be an option, nor name a file's content as REVISION:PATH does.
Revision = Annotated[str, "Such as HEAD~1 or main..topic", Field(pattern=r"^([\w@][\w./@^~-]*)?$")]
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-renames")


def _git(use: Use, *arguments: str) -> str:
    return read_git(use.context.place.workspace, use.context.command_env, "--literal-pathspecs", *arguments)


@tool("none", deferred=True)
def git_status(use: Use) -> str:
    """Show the branch and the changed files."""
    place = use.context.place
    status = read_git(place.workspace, use.context.command_env, *STATUS, cwd=place.cwd)
    return status if status.count("\n") > 1 else f"{status}No changes."


@tool("none", deferred=True, reads="path")
def git_diff(use: Use, revision: Revision = "HEAD", path: str = ".") -> str:
    """Show the changes since a revision, new files included; by default, all that are not committed."""
    revision = revision or "HEAD"
    if revision == "HEAD" and not _git(use, "rev-list", "--max-count=1", "--ignore-missing", "HEAD"):
        revision = _git(use, "hash-object", "-t", "tree", "/dev/null").strip()  # no commit yet: all is new
    new = [] if ".." in revision else _names(use, ["ls-files", "--others", "--exclude-standard"], path)
    patch = _patch(use, ["diff", *_PLAIN, revision], path, new)
    if not (patch or use.context.path(path).exists()):
        raise missing(use.context.path(path), use.context.place.cwd)
    return patch or (
        "No changes." if path == "." and not _below_top(use) else f"No changes in {use.context.path(path)}."
    )


@tool("none", deferred=True, reads="path")
def git_log(
    use: Use, revision: Revision = "HEAD", path: str = ".", count: Annotated[int, Field(ge=1, le=200)] = 20
) -> str:
    """List commits, newest first."""
    options = (f"--max-count={count}", "--format=%h %as %an: %s", "--no-show-signature")
    target = use.context.path(path)
    log = _git(use, "log", *options, revision or "HEAD", "--", str(target))
    if not (log or target.exists()):
        raise missing(target, use.context.place.cwd)
    return log or f"No commit there changes {target}."


@tool("none", deferred=True, reads="path")
def git_show(use: Use, revision: Revision = "HEAD", path: str = ".") -> str:
    """Show a commit's message and changes."""
    commit = _git(use, "rev-parse", "--revs-only", f"{revision or 'HEAD'}^{{commit}}").strip()
    if not commit.isalnum():
        raise FqError(
            f"{revision or 'HEAD'} does not name one commit. Use git_log to find it, or git_diff for a range."
        )
    show = ["show", "--no-show-signature", *_PLAIN, commit]
    return _git(use, *show, "--no-patch") + _patch(use, [*show, "--format="], path)


@tool("none", deferred=True, reads="path")
def scan_secrets(use: Use, path: str = ".") -> str:
    """Find keys, tokens and passwords in the files that git does not ignore. It shows no values."""
    context, root = use.context, use.context.path(path).resolve()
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


def _names(use: Use, command: list[str], path: str) -> list[str]:
    return _git(use, *command, "-z", "--", str(use.context.path(path))).split("\0")[:-1]


def _below_top(use: Use) -> bool:
    return use.context.place.cwd != use.context.place.workspace


def _patch(use: Use, command: list[str], path: str, new: Sequence[str] = ()) -> str:
    """The diff of the files that may be read. A secret file's old content is as secret as its new."""
    context, workspace = use.context, use.context.place.workspace
    changed = _names(use, [*command, "--name-only"], path)
    shown = [name for name in changed if context.may_read(str(workspace / name))][:MAX_DIFF_FILES]
    parts = [_git(use, *command, "--", *shown)] if shown else []
    for name in new[:MAX_DIFF_FILES]:
        file = workspace / name
        if context.may_read(str(file)) and _is_regular(file) and file.stat().st_size <= MAX_NEW_FILE_BYTES:
            parts.append(f"New, untracked file: {name}\n{unified(name, None, file.read_bytes())}")
            shown.append(name)
    if left_out := sorted({*changed, *new} - {*shown}):
        more = f" and {len(left_out) - 50:,} more" if len(left_out) > 50 else ""
        parts.append(f"[Also changed, and not shown: {', '.join(left_out[:50])}{more}]\n")
    if parts and _below_top(use):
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
