"""Reading a repository's state and history, and looking for secrets in it."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from fq.core.errors import FqError
from fq.policy.secrets import scan
from fq.tools.base import Use, tool
from fq.workspace.git import read_git
from fq.workspace.ignoring import user_ignore_file, walk

MAX_DIFF_FILES = 200
MAX_SCANNED_BYTES = 1 << 20
MAX_SECRETS = 200
# It cannot be an option, nor name a file's content as REVISION:PATH does.
Revision = Annotated[str, "Such as HEAD~1 or main..topic", Field(pattern=r"^([\w@][\w./@^~-]*)?$")]
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-renames")


def _git(use: Use, *arguments: str) -> str:
    return read_git(use.context.place.workspace, use.context.command_env, "--literal-pathspecs", *arguments)


@tool("none", deferred=True)
def git_status(use: Use) -> str:
    """Show the branch and the changed files."""
    return _git(use, "status", "--short", "--branch")


@tool("none", deferred=True, reads="path")
def git_diff(use: Use, revision: Revision = "HEAD", path: str = ".") -> str:
    """Show the changes since a revision; by default, all that are not committed."""
    return _patch(use, ["diff", *_PLAIN, revision or "HEAD"], path) or "No changes."


@tool("none", deferred=True, reads="path")
def git_log(
    use: Use, revision: Revision = "HEAD", path: str = ".", count: Annotated[int, Field(ge=1, le=200)] = 20
) -> str:
    """List commits, newest first."""
    options = (f"--max-count={count}", "--format=%h %as %an: %s", "--no-show-signature")
    return _git(use, "log", *options, revision or "HEAD", "--", str(use.context.path(path))) or "No commits."


@tool("none", deferred=True, reads="path")
def git_show(use: Use, revision: Revision = "HEAD", path: str = ".") -> str:
    """Show a commit's message and changes."""
    commit = _git(use, "rev-parse", "--verify", f"{revision or 'HEAD'}^{{commit}}").strip()
    show = ["show", "--no-show-signature", *_PLAIN, commit]
    return _git(use, *show, "--no-patch") + _patch(use, [*show, "--format="], path)


@tool("none", deferred=True, reads="path")
def scan_secrets(use: Use, path: str = ".") -> str:
    """Find keys, tokens and passwords in the files that git does not ignore. It shows no values."""
    context, root = use.context, use.context.path(path).resolve()
    if not root.exists():
        raise FqError(f"There is no {path}.")
    names = walk(root, user_ignore_file(context.command_env)) if root.is_dir() else [root.name]
    found: list[str] = []
    for name in names:
        context.stop.check()
        file = root / name if root.is_dir() else root
        if file != root and not context.may_read(str(file)):
            found.append(f"{name}: a secret or guarded file, which was not read")
        else:
            found += [f"{name}:{line}: {kind}" for line, kind in scan(_head(file))]
        if len(found) > MAX_SECRETS:
            return "\n".join([*found[:MAX_SECRETS], "[... cut. Narrow the path.]"])
    return "\n".join(found) or "No secrets found."


def _patch(use: Use, command: list[str], path: str) -> str:
    """The diff of the files that may be read. A secret file's old content is as secret as its new."""
    context = use.context
    names = _git(use, *command, "--name-only", "-z", "--", str(context.path(path))).split("\0")[:-1]
    shown = [name for name in names if context.may_read(str(context.place.workspace / name))][:MAX_DIFF_FILES]
    left_out = sorted({*names} - {*shown})
    patch = _git(use, *command, "--", *shown) if shown else ""
    return patch + (f"[Also changed, and not shown: {', '.join(left_out[:50])}]" if left_out else "")


def _head(file: Path) -> str:
    if file.is_symlink() or not file.is_file():
        return ""
    with file.open("rb") as stream:
        data = stream.read(MAX_SCANNED_BYTES)
    return "" if b"\0" in data else data.decode(errors="replace")
