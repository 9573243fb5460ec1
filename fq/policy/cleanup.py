"""Deletions that lose nothing: of caches, of what a build makes again, and of the sandbox's temporary files."""

import os
import re
from collections.abc import Sequence

from fq.policy import scratch
from fq.policy.bash.variables import OWN_TEMP
from fq.policy.bash.words import Word, expand
from fq.policy.bash.wrappers import program
from fq.policy.paths import Site, within
from fq.policy.readonly.options import NotReadOnly
from fq.policy.readonly.repository import tracked_files
from fq.policy.risk import joined

_CACHE = (
    r"__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|\.coverage(?:\.[^/]+)?|htmlcov|\.eslintcache|\.parcel-cache"
    r"|coverage\.(?:xml|out)|\.[tn]ox|\.nyc_output|\.turbo|\.vite|CMakeFiles|CMakeCache\.txt|\.DS_Store"
    r"|[^/]*\.(?:py[co]|o|class|gc(?:da|no)|egg-info|tsbuildinfo|snap\.new)"
)
_BUILD_FOLDER = (
    r"_?build|builddir|build[-_](?:debug|release|[at]san)|cmake-build-\w+|dist|target|coverage"
    r"|\.(?:next|nuxt|svelte-kit)"
)
_IS_CACHE = re.compile(rf"(?:.*/)?(?:{_CACHE}|node_modules/\.cache)")
_IN_A_BUILD = re.compile(rf"((?:[^/]+/)*?)(?:{_BUILD_FOLDER})(?:/.*)?")
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.py|package\.json|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(?:\.kts)?|CMakeLists\.txt"
    r"|Makefile|meson\.build|mix\.exs"
)
_NAME = rf"-name (?:{_CACHE}) "
_NARROWS = r"(?:-type [df] |-m(?:ax|in)depth \d+ |(?:-not|!) -path \S+ |-prune |-print0? )*"
# Only a choice among cache names may use -o, and only in brackets, where it cannot widen the search.
_FINDS_CACHES = rf"find (?:(?![-~/]|\S*\.\.)[\w./*-]+ )+{_NARROWS}(?:{_NAME}|\( {_NAME}(?:-o {_NAME})*\) ){_NARROWS}"
_DELETES_FOUND = re.compile(rf"{_FINDS_CACHES}(?:-delete |-exec rm (?:-[rfv]+ )?\{{\}} [+;] )")
_DELETES_INPUT = re.compile(r"xargs (?:-[0r]+ )*rm (?:-[rfv]+ )*")


def only_cleans_up(words: Sequence[Word], piped: Sequence[Word], folders: Sequence[str], site: Site) -> bool:
    """`piped` is the command whose output this one reads, and `folders` are where it may run."""
    if not all(word.known for word in (*words, *piped)):
        return False
    if program(words) == "rm":
        operands = [word for word in words[1:] if not re.fullmatch(r"-[rRfv]+|--", word.text)]
        return bool(operands) and all(_is_disposable(word, cwd, site) for word in operands for cwd in folders)
    if not all(within(cwd, site.workspace) for cwd in folders):
        return False
    if _DELETES_INPUT.fullmatch(_spelled(words)):
        return re.fullmatch(_FINDS_CACHES, _spelled(piped)) is not None
    return _DELETES_FOUND.fullmatch(_spelled(words)) is not None


def _spelled(words: Sequence[Word]) -> str:
    return joined([word.text for word in words])


def _is_disposable(word: Word, cwd: str, site: Site) -> bool:
    paths = expand(word, cwd, site.home)
    if paths is None or word.text.startswith("-") or ".." in word.text:
        return False
    return all(_loses_nothing(*site.names(path, cwd), site, is_pattern=bool(word.pattern)) for path in paths)


def _loses_nothing(spelled: str, real: str, site: Site, *, is_pattern: bool) -> bool:
    if within(spelled, OWN_TEMP):
        # Had mktemp failed, `$dir/*` would be `/*`.
        rest = spelled.removeprefix(f"{OWN_TEMP}/tmp")
        return not is_pattern and not (rest and within(site.workspace, rest))
    if within(spelled, site.workspace):
        return bool(_IS_CACHE.fullmatch(site.relative(spelled))) or (spelled == real and _is_built(real, site))
    folder = scratch.folder_of(real, site.temp)
    return real != folder and scratch.is_scratch_folder(folder) and not within(site.workspace, folder)


def _is_built(path: str, site: Site) -> bool:
    """A name is not enough: the folder must lie beside a build's manifest, and hold nothing of git's."""
    match = _IN_A_BUILD.fullmatch(site.relative(path))
    if not match or not os.path.lexists(path):
        return match is not None
    if not any(map(_MANIFEST.fullmatch, os.listdir(os.path.join(site.workspace, match[1])))):
        return False
    try:
        root, tracked = tracked_files(path, site.workspace)
    except NotReadOnly:
        return False
    if not root or within(root, path):
        return False
    inside = os.path.relpath(path, root)
    return not any(within(name, inside) for name in tracked.files)
