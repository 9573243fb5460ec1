"""The files whose text a git command would show from commits, stashes or the index. Git itself is asked."""

import os
import re
from collections.abc import Sequence

from fq.policy.readonly.git import GitReading
from fq.policy.readonly.repository import run_git
from fq.policy.readonly.walk import Unchecked

_SECONDS = 3
_LIST_NAMES = ("--name-status", "-z", "--format=", "--no-color", "--no-ext-diff", "--no-textconv")
# These clash with a list of names, or change how it is written.
_OTHER_FORMS = re.compile(r"-s|--(?:no-patch|name-only|check|quiet|exit-code|graph|relative(?:=.*)?)")
_STATUS = re.compile(r"[A-Z]+\d*")
_NOTHING_TO_SHOW = re.compile("unknown revision|bad revision|any commits|No stash|does not exist|(?i:invalid object)")


def shown_files(git: GitReading, folder: str) -> list[str]:
    """Named from the root of the repository. Raises Unchecked if they cannot be told."""
    _refuse_bare_blobs(git.operands, folder)
    if not git.shows_tracked:
        return []
    if git.name == "grep":
        return _searched(git, folder)
    if git.name == "status":
        return _changed(["diff", "--cached"], folder)
    revisions = [text for text in git.operands if not os.path.lexists(os.path.join(folder, text))]
    if git.name == "diff" and not revisions and not {"--cached", "--staged"} & {*git.arguments}:
        return []  # all that it can show is in the index
    names = _changed([git.name, *git.arguments], folder)
    return names + [os.path.join(tree, name) for tree in git.from_root for name in names]


def all_files(folder: str) -> list[str]:
    """Every file that any commit has held."""
    return _changed(["log", "--all", "--reflog"], folder)


def _changed(command: list[str], folder: str) -> list[str]:
    end = command.index("--") if "--" in command else len(command)
    options = [text for text in command[:end] if not _OTHER_FORMS.fullmatch(text)]
    fields = (field.lstrip("\n") for field in _listed([*options, *_LIST_NAMES, *command[end:]], folder))
    # A status comes before one name, or two for a rename. A file may be named like a status.
    names, expected = [], 0
    for field in fields:
        if not expected and _STATUS.fullmatch(field):
            expected = 2 if re.fullmatch(r"[RC]\d+", field) else 1
        elif field:
            names.append(field)
            expected = max(0, expected - 1)
    return list(dict.fromkeys(names))


def _searched(git: GitReading, folder: str) -> list[str]:
    paths = git.arguments[git.arguments.index("--") :] if "--" in git.arguments else []
    operands = git.operands[: len(git.operands) - len(paths[1:])]
    if all(os.path.lexists(os.path.join(folder, text)) for text in operands):
        return []  # it searches what is in the index
    found = _listed(["grep", "-l", "-z", "--full-name", "-e", "", *operands, *paths], folder)
    return [name.partition(":")[2].replace(":", "/") or name for name in found]


def _refuse_bare_blobs(operands: Sequence[str], folder: str) -> None:
    for text in operands:
        if re.fullmatch(r"[0-9a-fA-F]{4,}(?:\^\{\w*\})?", text) and _kind(text, folder) in ("blob", "tree"):
            raise Unchecked("shows an object by its hash")


def _kind(name: str, folder: str) -> str:
    return os.fsdecode(run_git("-C", folder, "cat-file", "-t", name).stdout).strip()


def _listed(arguments: list[str], folder: str) -> list[str]:
    done = run_git("-C", folder, "--no-optional-locks", *arguments, seconds=_SECONDS)
    if (
        done.returncode
        and (done.stderr or done.returncode != 1)
        and not _NOTHING_TO_SHOW.search(os.fsdecode(done.stderr))
    ):
        raise Unchecked("shows more of the history than fq can check")
    return os.fsdecode(done.stdout).split("\0")
