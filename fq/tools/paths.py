"""Paths as models write them. They often write one as for a shell, and no shell reads it."""

import os
import re
from urllib.parse import unquote

from fq.core.errors import FqError
from fq.policy.action import Action
from fq.runtime.context import RunContext

_KNOWN_VARIABLE = re.compile(r"\$(?:(HOME|PWD)|\{(HOME|PWD)\})(?=/|\Z)")
_FILE_URL = re.compile(r"file://(?:localhost)?(/.*)")
# A lower-case name after a dollar is a route's parameter in several web frameworks, as in $id.tsx.
_MISSPELLINGS = {
    r"\A(?:\$[A-Z_][A-Z_\d]*(?:/|\Z)|\$[{(]|%\w+%|~[\w.-]+/)": "variables and ~NAME are not expanded. Write it out",
    r"\Ahttps?://": "it is a URL. Read it with fetch_url",
    r"\A[A-Za-z]:\\|\A\.{1,2}\\": "it is a Windows path. Write it with / between folders",
    r"\A(['\"`]).*\1\Z|\\ ": "no shell reads it. Leave out the quotes and backslashes",
    r"\A\s|\s\Z": "it starts or ends with white space. Leave that out",
}


def plain_path(given: str) -> str:
    """With `$HOME`, `$PWD` and `file://` rewritten, before the policy or a hook sees it."""
    if url := _FILE_URL.fullmatch(given):
        return unquote(url[1])
    if variable := _KNOWN_VARIABLE.match(given):
        return ("~" if "HOME" in variable[0] else ".") + given[variable.end() :]
    return given


def check_paths(context: RunContext, action: Action) -> None:
    """Refuse a path that cannot be meant, unless there really is such a file."""
    for given in (*action.reads, *action.writes):
        try:
            path = context.path(given)
            path.resolve()
        except (ValueError, RuntimeError) as error:  # a NUL, or a loop of links
            raise FqError(f"{given!r} cannot be used as a path: {error}") from None
        for pattern, fault in _MISSPELLINGS.items():
            if re.search(pattern, given) and not os.path.lexists(path):
                raise FqError(f"{given!r} cannot be used as a path: {fault}.")
