"""The read-only forms of the programs that descend into folders: grep, rg, diff and find."""

import re
from collections.abc import Sequence

from fq.policy.readonly.options import Accesses, Arguments, NotReadOnly, Options, Search

_MATCHING = """
    -ABCem= -f=@ --after-context= --before-context= --regexp= --file=@ --max-count= --count --ignore-case
    --fixed-strings --files-with-matches --files-without-match --invert-match --line-number --line-regexp
    --word-regexp --only-matching --no-filename --with-filename --no-messages --quiet --text --null
"""
_GREP = Options(f"""{_MATCHING} -# -abcEFGhHiIlLnoPqrsvwxzZ --recursive --extended-regexp --perl-regexp
    --context=? --color=? --colour=? --include= --exclude= --exclude-dir= --binary-files=""")
_RIPGREP = Options(f"""{_MATCHING} -0.abcFHiIlnNopPqsSuUvwx -dgjMrtT= --context= --color= --glob= --type=
    --type-not= --files --hidden --no-ignore --no-ignore-vcs --heading --no-heading --smart-case --json
    --case-sensitive --multiline --multiline-dotall --pcre2 --max-depth= --max-columns= --max-filesize=
    --sort= --sortr= --stats --column --vimgrep --trim --replace= --count-matches --no-line-number
    --type-list --no-config --passthru""")
_DIFF = Options("""-abBciNpqrstuwy -CUW= --brief --unified=? --color=? --side-by-side --ignore-all-space
    --recursive --suppress-common-lines --strip-trailing-cr""")

_FIND_FLAGS = re.compile(
    r"[!(),]|-(?:a|and|o|or|not|print0?|prune|quit|ls|empty|depth|xdev|true|false|readable|writable|executable)"
)
_FIND_TESTS = re.compile(
    r"-(?:i?name|i?path|i?wholename|i?regex|regextype|x?type|m(?:ax|in)depth|size|[acm](?:time|min)|perm|user"
    r"|group|links|printf|newermt|newer)"
)
_NAME_GLOB = re.compile(r"[\w.*?-]+")
# What some of ripgrep's file types match. With any other type, every file counts as searched.
_TYPES = {
    "py": "*.py *.pyi",
    "python": "*.py *.pyi",
    "rust": "*.rs",
    "go": "*.go",
    "js": "*.js *.jsx *.vue *.cjs *.mjs",
    "ts": "*.ts *.tsx *.cts *.mts",
    "java": "*.java *.jsp *.jspx *.properties",
}


def _paths(found: Arguments) -> list[str]:
    has_pattern = not found.has("-e", "--regexp", "-f", "--file", "--files")
    return found.operands[has_pattern:]


def _name_globs(globs: Sequence[str]) -> list[str]:
    """The globs, if they all speak of a file's name alone. Otherwise one that matches every file."""
    names: list[str] = []
    for glob in globs:
        choice = re.fullmatch(r"(.*)\{([\w,]+)\}", glob := glob.removeprefix("**/"))
        names += [choice[1] + ending for ending in choice[2].split(",")] if choice else [glob]
    return names if all(map(_NAME_GLOB.fullmatch, names)) else ["*"]


def read_grep(arguments: Sequence[str]) -> Accesses:
    found = _GREP.read(arguments)
    paths = _paths(found)
    if not found.has("-r", "--recursive"):
        return Accesses(files=paths + found.files)
    only, skipped = found.values("--include"), found.values("--exclude")
    if only and skipped:  # which of them wins depends on their order
        only = skipped = []
    search = Search(
        paths or ["."],
        only=_name_globs(only),
        skipped_files=list(filter(_NAME_GLOB.fullmatch, skipped)),
        skipped_folders=list(filter(_NAME_GLOB.fullmatch, found.values("--exclude-dir"))),
    )
    return Accesses(files=paths + found.files, search=search)


def read_ripgrep(arguments: Sequence[str]) -> Accesses:
    found = _RIPGREP.read(arguments)
    paths = _paths(found)
    if found.has("--files", "--type-list"):
        return Accesses(files=found.files, listed=paths or ["."])
    globs = found.values("-g", "--glob")
    wanted = [glob for glob in globs if not glob.startswith("!")]
    skipped = [] if wanted else [glob[1:] for glob in globs if _NAME_GLOB.fullmatch(glob[1:])]
    wanted += [glob for name in found.values("-t", "--type") for glob in _TYPES.get(name, "*").split()]
    search = Search(
        paths or ["."],
        only=_name_globs(wanted),
        skipped_files=skipped,
        skipped_folders=skipped,
        hidden=found.has("--hidden", "-.", "-u"),
        ignored=found.has("--no-ignore", "--no-ignore-vcs", "-u"),
    )
    return Accesses(files=paths + found.files, search=search)


def read_diff(arguments: Sequence[str]) -> Accesses:
    found = _DIFF.read(arguments)
    return Accesses(files=found.operands, search=Search(found.operands, follows_links=True))


def read_find(arguments: Sequence[str]) -> Accesses:
    start = next((i for i, text in enumerate(arguments) if text.startswith(("-", "(", "!"))), len(arguments))
    listed = list(arguments[:start]) or ["."]
    expression = iter(arguments[start:])
    for text in expression:
        if _FIND_TESTS.fullmatch(text):
            value = next(expression, "")
            listed += [value] if text == "-newer" else []
        elif not _FIND_FLAGS.fullmatch(text):
            raise NotReadOnly(f"with {text}")
    return Accesses(listed=listed)
