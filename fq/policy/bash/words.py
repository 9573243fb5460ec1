"""What bash makes of one word: quotes removed, `~` and wildcards expanded, or else unknown."""

import fnmatch
import glob
import itertools
import re
from dataclasses import dataclass

MOST_MATCHES = 5000
_MOST_WILD_LEVELS = 4

_PIECE = re.compile(
    r"""'(?P<single>[^']*)'
      | "(?P<double>(?:[^"\\$`]|\\.|\$(?=["\s|)/]))*+)"
      | \\(?P<escaped>[^\n])
      | (?P<bare>(?:[^ \t\n'"\\$`;&|<>()]|\$\Z)++)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r'\\([$`"\\])|\\\n')
# A comment, ~user, or a tilde after = or :
_EXPANDS = re.compile(r"^#|^~[^/]|[=:]~")
_SIMPLE_BRACKETS = re.compile(r"\[[\w.][\w.-]*\]", re.ASCII)


@dataclass(frozen=True, slots=True)
class Word:
    """`text` is the value if `known`, else the source. `pattern` is set if wildcards apply."""

    text: str
    known: bool = True
    pattern: str = ""
    from_home: bool = False


def read_word(source: str) -> Word:
    text = pattern = unquoted = ""
    position = 0
    while position < len(source):
        piece = _PIECE.match(source, position)
        if piece is None or piece.lastgroup is None:
            return Word(source, known=False)
        value, bare = piece[piece.lastgroup], piece.lastgroup == "bare"
        if piece.lastgroup == "double":
            value = _ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", value)
        text += value
        pattern += value if bare else glob.escape(value)
        unquoted += value if bare else "\0"
        position = piece.end()
    if _expands_unpredictably(unquoted):
        return Word(source, known=False)
    wild = "*" in unquoted or "?" in unquoted or ("[" in unquoted and "]" in unquoted)
    return Word(text, pattern=pattern if wild else "", from_home=unquoted.startswith("~"))


def _expands_unpredictably(unquoted: str) -> bool:
    braced = unquoted.partition("{")[2].rpartition("}")[0]
    odd_brackets = "]" in unquoted and "[" in _SIMPLE_BRACKETS.sub("", unquoted)
    return "," in braced or ".." in braced or odd_brackets or _EXPANDS.search(unquoted) is not None


def expand(word: Word, cwd: str, home: str) -> list[str] | None:
    """The arguments that the word becomes, or None if that cannot be told."""
    if not word.known:
        return None
    text = home + word.text[1:] if word.from_home else word.text
    if not word.pattern:
        return [text]
    pattern = glob.escape(home) + word.pattern[1:] if word.from_home else word.pattern
    # Before version 5.2, bash lets `.*` match the parent directory.
    if any(part != ".." and part[:1] == "." and fnmatch.fnmatch("..", part) for part in pattern.split("/")):
        return None
    if sum(map(glob.has_magic, pattern.split("/"))) > _MOST_WILD_LEVELS:
        return None
    matches = list(itertools.islice(glob.iglob(pattern, root_dir=cwd), MOST_MATCHES + 1))
    return None if len(matches) > MOST_MATCHES else sorted(matches) or [text]
