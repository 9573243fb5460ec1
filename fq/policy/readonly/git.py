"""The read-only forms of git."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fq.policy.readonly.options import Arguments, NotReadOnly, Options

_VALUED_GLOBALS = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"}
_DIFFS = """
    -abpRsuwWz -BCMU=? -GS= --patch --no-patch --stat=? --numstat --shortstat --dirstat=? --summary --raw
    --name-only --name-status --compact-summary --check --color=? --no-color --color-words=? --word-diff=?
    --unified=? --diff-filter= --find-renames=? --no-renames --ignore-all-space --ignore-space-change
    --ignore-blank-lines --function-context --minimal --patience --histogram --no-ext-diff --no-textconv
    --no-prefix --relative=? --exit-code --quiet --full-index
"""
_HISTORY = """
    -# -giEF -n= --max-count= --skip= --oneline --graph --all --branches=? --tags=? --remotes=? --decorate=?
    --no-decorate --pretty=? --format=? --date= --abbrev=? --abbrev-commit --author= --committer= --grep=
    --since= --after= --until= --before= --merges --no-merges --first-parent --reverse --follow --left-right
    --topo-order --date-order --cherry-pick --ancestry-path --full-history --parents --count --not
    --regexp-ignore-case --invert-grep --all-match --simplify-by-decoration --relative-date
"""
_REFS = "--list --contains=? --no-contains=? --merged=? --no-merged=? --points-at= --sort= --format= --color=?"
_SUBCOMMANDS = {
    name: Options(listing)
    for names, listing in {
        "status": "-bsvz -u=? --short --branch --long --porcelain=? --untracked-files=? --ignored=?",
        "diff": f"{_DIFFS} --cached --staged --merge-base",
        "diff-tree": f"{_DIFFS} -r --no-commit-id --root",
        "log show rev-list reflog stash": f"{_DIFFS} {_HISTORY}",
        "shortlog": "-ens --summary --numbered --email --all --no-merges --since= --until=",
        "blame": "-beflnpstw -CM=? -L= --porcelain --line-porcelain --date=",
        "grep": "-chiIEFlLnoPpqvwW -ABCe= --cached --count --ignore-case --line-number --name-only --heading",
        "branch": f"-alrv {_REFS} --all --remotes --verbose --show-current --no-color",
        "tag": f"-l -n=? {_REFS}",
        "for-each-ref": f"{_REFS} --count=",
        "remote": "-v --verbose",
        "config": "-l --list --get --get-all --get-regexp --local",
        "worktree": "--porcelain",
        "ls-files": "-cdikmostuz --cached --deleted --modified --others --ignored --stage --exclude-standard "
        "--directory --full-name --error-unmatch --eol",
        "ls-tree": "-dlrtz --name-only --long --full-tree --full-name",
        "cat-file": "-epst",
        "rev-parse": "-q --abbrev-ref=? --short=? --verify --quiet --show-toplevel --show-prefix --git-dir "
        "--is-inside-work-tree --symbolic-full-name",
        "describe": "--tags --always --long --all --abbrev=? --contains --exact-match --match=",
        "merge-base": "-a --all --is-ancestor --fork-point",
        "show-ref": "--heads --tags --head --verify",
        "check-ignore": "-nqv",
        "count-objects": "-vH",
    }.items()
    for name in names.split()
}
# These change things unless their first operand is one of the following ("" for none).
_VERBS = {
    "stash": ("list", "show"),
    "reflog": ("", "show", "HEAD"),
    "remote": ("", "get-url"),
    "worktree": ("list",),
}
_SELECTS_REFS = ("-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at")
_PATCHES = (
    "-p",
    "-u",
    "-U",
    "-W",
    "--patch",
    "--unified",
    "--word-diff",
    "--color-words",
    "--function-context",
)
_SUMMARIES = ("-s", "--no-patch", "--stat", "--numstat", "--shortstat", "--name-only", "--name-status")
_PUBLIC_SETTINGS = re.compile(r"(?:user|core|branch|init|pull|push)\.[\w./-]+|remote\.[\w-]+\.url")


@dataclass(frozen=True)
class GitReading:
    """`names` may be paths or revisions, and `from_root` are the paths of `REVISION:PATH`.

    With `shows_named`, the text of named files is shown. With `shows_tracked`, so is that of every tracked
    file, or of those within `limits`.
    """

    name: str
    arguments: list[str]
    operands: list[str]
    folder: str
    names: list[str]
    from_root: list[str]
    shows_named: bool
    shows_tracked: bool
    limits: list[str]


def split_git(arguments: Sequence[str]) -> int:
    """The index of the subcommand, after git's own options."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in _VALUED_GLOBALS else 1
    return index


def read_git(arguments: Sequence[str]) -> GitReading:
    start = split_git(arguments)
    before = [text for text in arguments[:start] if text not in ("--no-pager", "-P", "--no-optional-locks")]
    if before and (len(before) != 2 or before[0] != "-C" or arguments[arguments.index("-C") + 1] != before[1]):
        raise NotReadOnly(f"with {before[0]}")
    name, *rest = arguments[start:] or [""]
    if name not in _SUBCOMMANDS:
        raise NotReadOnly("")
    found = _SUBCOMMANDS[name].read(rest)
    if _changes_things(name, rest, found):
        raise NotReadOnly("with these arguments")
    if any(re.search(r"%G|%\(\*?signature", text) for text in found.values("--format", "--pretty", "--sort")):
        raise NotReadOnly("with a format that runs gpg")
    operands = found.operands[name == "grep" and not found.has("-e") :]
    in_revisions = [re.sub(r"^.*[:)]", "", text) for text in operands if ":" in text]
    whole_files = name in ("show", "cat-file") and operands and all(re.search(r"\w:\w", t) for t in operands)
    contents = _shows_contents(name, found)
    return GitReading(
        name=name,
        arguments=rest,
        operands=operands,
        folder=before[1] if before else ".",
        names=operands + in_revisions,
        from_root=in_revisions,
        shows_named=contents or name in ("blame", "show", "cat-file"),
        shows_tracked=contents and not whole_files,
        limits=[] if found.has("--follow") else _limits(rest, operands),
    )


def _limits(rest: list[str], operands: list[str]) -> list[str]:
    """The operands that narrow the command if they are paths. Nothing if one is a pattern."""
    if any(re.search(r"[*?\[:\\]", text) for text in operands):
        return []
    return [text for text in rest[rest.index("--") :] if text in operands] if "--" in rest else operands


def _changes_things(name: str, rest: Sequence[str], found: Arguments) -> bool:
    if name in _VERBS:
        verb = found.operands[0] if found.operands else ""
        return verb not in _VERBS[name] or (name == "stash" and rest[0] != verb)
    if name in ("branch", "tag"):
        return bool(found.operands) and not found.has(*_SELECTS_REFS)
    if name == "config":  # the whole listing can hold tokens
        one = len(found.operands) == 1 and not found.has("-l", "--list", "--get-regexp")
        return not (one and _PUBLIC_SETTINGS.fullmatch(found.operands[0]) and not found.late)
    return False


def _shows_contents(name: str, found: Arguments) -> bool:
    if name == "status":
        return found.has("-v")
    if name in ("diff", "show"):
        return found.has(*_PATCHES, "--check") or not found.has(*_SUMMARIES)
    if name in ("log", "reflog", "stash", "diff-tree"):
        return found.has(*_PATCHES, "--check")
    return name == "grep" or (name == "cat-file" and found.has("-p"))
