"""Allow, ask and deny rules: `run_shell(git push)`, `write_file(src/**)`, `fetch_url(example.com)`, `server__*`."""

import fnmatch
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from fq.core.errors import UsageError
from fq.policy.bash.words import Word
from fq.policy.bash.wrappers import program
from fq.policy.hosts import HOST_RULE
from fq.policy.paths import Site
from fq.policy.readonly.git import split_git

SHELL_TOOL = "run_shell"
READ_TOOLS = ("read_file", "list_files", "search")
WRITE_TOOLS = ("write_file", "patch_file")

_RULE = re.compile(r"(?P<tool>[\w.*-]+)(?:\((?P<argument>.*)\))?", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_EXAMPLES = "Write it like run_shell(git push), write_file(src/**), read_file(docs/**) or server__tool."


@dataclass(frozen=True)
class Rules:
    allow: Sequence[str] = ()
    ask: Sequence[str] = ()
    deny: Sequence[str] = ()


@dataclass(frozen=True)
class Rule:
    """With no `words`, `pattern` or `host`, it applies to every call of the tool."""

    text: str
    tool: str
    words: tuple[str, ...] = ()
    pattern: str = ""
    host: str = ""

    def names_tool(self, tool: str) -> bool:
        return fnmatch.fnmatchcase(tool, self.tool) or (self.tool == "write_file" and tool == "patch_file")

    def is_about_paths(self, tool: str, *, writes: bool) -> bool:
        """A rule for read_file or write_file holds for whichever tool reads or writes the path."""
        general = "write_file" if writes else "read_file"
        return bool(self.pattern) and (self.tool == general or self.tool == tool)

    def starts(self, words: Sequence[Word]) -> bool:
        """The exact match that an allow rule needs."""
        return tuple(word.text for word in words[: len(self.words)]) == self.words

    def catches(self, words: Sequence[Word]) -> bool | None:
        """The loose match of an ask or deny rule. None if it depends on what a word expands to."""
        name = program([Word(self.words[0])])
        if program(words) != name:
            return False
        wanted, given = list(self.words[1:]), list(words[1:])
        if name == "git" and wanted and not wanted[0].startswith("-"):
            given = given[split_git([word.text for word in given]) :]
            if given and given[0].known and not given[0].pattern and given[0].text != wanted[0]:
                return False
        if _contains([word.text for word in given], wanted):
            return True
        return False if all(word.known for word in given) and not _may_glob_to(given, wanted) else None

    def anchor(self, site: Site) -> tuple[str, str]:
        """The pattern as the real path before its first wildcard, and the rest."""
        parts = site.expand_home(self.pattern).split("/")
        fixed = next((index for index, part in enumerate(parts) if "*" in part or "?" in part), len(parts))
        folder = "/".join(parts[:fixed]) or ("/" if self.pattern.startswith("/") else "")
        return os.path.realpath(os.path.join(site.workspace, folder)), "/".join(parts[fixed:]).rstrip("/")

    def paths(self, site: Site, *, loosely: bool) -> re.Pattern[str]:
        """Matches absolute paths. Loosely, case is ignored and a bare name counts at any depth."""
        folder, rest = self.anchor(site)
        pattern = re.escape(folder.rstrip("/")) + _translate(rest)
        if loosely and "/" not in self.pattern.rstrip("/"):
            pattern += f"|{re.escape(site.workspace.rstrip('/'))}(?:/.*)?{_translate(self.pattern.rstrip('/'))}"
        # What holds for a folder holds for its contents; `*` alone stays within one level.
        below = "(?:/.*)?" if loosely or not rest else ""
        return re.compile(f"(?:{pattern}){below}", re.DOTALL | (re.IGNORECASE if loosely else 0))


def _translate(glob: str) -> str:
    if glob == "**" or glob.endswith("/**"):
        return _translate(glob[:-3]) + "(?:/.*)?"
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", glob)
    return "/" + "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces) if glob else ""


def _contains(given: list[str], wanted: list[str]) -> bool:
    """Whether the wanted words appear in order, and the wanted options anywhere, however clustered."""
    letters = {letter for text in given if re.fullmatch(r"-[a-zA-Z]+", text) for letter in text[1:]}
    options = {text.partition("=")[0] for text in given} | set(given)
    remaining = (os.path.normpath(text) for text in given)
    return all(
        (text in options or (text[1:].isalpha() and set(text[1:]) <= letters))
        if text.startswith("-")
        else os.path.normpath(text) in remaining
        for text in wanted
    )


def _may_glob_to(given: Sequence[Word], wanted: list[str]) -> bool:
    patterns = [word.pattern for word in given if word.pattern]
    expanded = [text for text in wanted if any(fnmatch.fnmatchcase(text, pattern) for pattern in patterns)]
    return bool(expanded) and _contains([word.text for word in given], [t for t in wanted if t not in expanded])


def check_rule(text: str) -> None:
    """Raise UsageError unless the text is a rule."""
    parse_rule(text)


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> Rule:
    match = _RULE.fullmatch(text.strip())
    if match is None:
        raise UsageError(f"{text!r} is not a rule. {_EXAMPLES}")
    tool, argument = match["tool"], match["argument"]
    if argument is None:
        return Rule(text, tool)
    if not argument.strip():
        raise UsageError(f"The rule {text!r} has empty brackets. For every call, write {tool} alone.")
    if tool == SHELL_TOOL:
        return Rule(text, tool, words=_command_words(text, argument))
    if tool == "fetch_url":
        if not HOST_RULE.fullmatch(host := argument.strip().lower()):
            raise UsageError(f"The rule {text!r} must name a host, like fetch_url(example.com) or *.example.com.")
        return Rule(text, tool, host=host)
    if tool not in READ_TOOLS + WRITE_TOOLS:
        raise UsageError(f"In the rule {text!r}, {tool} takes no command or path. {_EXAMPLES}")
    if re.search(r"\{.*,.*\}|^!", argument):
        raise UsageError(f"The rule {text!r} can use only *, ** and ? as wildcards. Write one rule a path.")
    return Rule(text, tool, pattern=argument.strip())


def _command_words(text: str, argument: str) -> tuple[str, ...]:
    try:
        words = shlex.split(argument)
    except ValueError as error:
        raise UsageError(f"The rule {text!r} has an unclosed quote or a trailing backslash.") from error
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"|\\.", "", argument)
    if re.search(r"[*;&|<>`$\n]", unquoted):
        raise UsageError(
            f"The rule {text!r} must be the first words of one command, with no wildcard or operator. "
            "For example, run_shell(git push) covers git push with any arguments."
        )
    return tuple(words)
