"""Secrets in a syntax that `assignments` does not know.

There, any literal counts once the syntax is certain. Here the syntax can be any, so the literal itself must look like
a secret, and stand soon after a word such as `password`.
"""

import re
from collections.abc import Iterator

from fq.policy.secrets.assignments import GUTTER
from fq.policy.secrets.passwords import looks_like_password
from fq.policy.secrets.values import Span, kind_of_name, looks_random, words

_REACH = 120
_MOST_WORDS = 4
_MOST_PIECES = 16

# Searched in lower case.
_CUE = re.compile(rb"(?:pass(?:w|ph|\b|_)|pw(?:d|\b)|secret|token|api[_-]?key|kennwort|contrase|community)[\w-]*+")
_PIECE = re.compile(
    r"""(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote))[^\n]){0,200}+)(?P=quote)(?P<key>[ ]?(?::(?!:)|=>))?
      | (?P<word>[^\W_][\w-]*+)(?P<named>[ ]?(?:=(?!=)|:(?!:)))? | (?P<sign>\S)""",
    re.VERBOSE,
)
_CLOSING = re.compile(r"""\]?['"`]""")  # the name's own quote, or that of a selector such as [name=password]
_BARE = re.compile(r"[^\s'\"`<>,;()\[\]{}=\\]++")
_NEXT_LINE = re.compile(rf"[ \t]*[:=]?[ \t]*[(\[]?\r?\n{GUTTER}[ \t]*(?:- |(?=[\"']))")
# What follows these is about a password, and is not one.
_ABOUT = words(
    """
    for from of by at on in to with and or not if else user username account email id name names file path dir url uri
    field label length min max policy reset changed change expired expires expiry hash hasher hashers algorithm
    method format pattern regex prompt error failed attempt attempts ref arn version count limit header endpoint env var
    """
)
_GIVES_VALUE = words("value default defaultvalue string text str serializeas")
_TIME = re.compile(r"\d\d:\d\d|\d{4}-\d\d-\d\d")


def find(text: str, plain: bytes) -> Iterator[Span]:
    """`plain` is the text with one byte for each character."""
    for cue in _CUE.finditer(plain.lower()):
        if span := _after_cue(text, cue.start(), cue.end()):
            yield span


def _after_cue(text: str, start: int, end: int) -> Span | None:
    head = re.search(r"[\w-]*\Z", text[max(0, start - 40) : start])
    name = (head[0] if head else "") + text[start:end][:100]
    is_token = re.match(r"(?i)token|api", text[start:end]) is not None
    if not _names_a_secret(name, text[start:end][:100], is_token):
        return None
    position = end + len(closing[0] if (closing := _CLOSING.match(text, end)) else "")
    if text.startswith(".", end):  # a method's or a member's name follows
        return None
    if below := _NEXT_LINE.match(text, position):
        position = below.end()
    line = text[position : position + _REACH].partition("\n")[0]
    # In a log line, the last word is usually an id.
    in_log = _TIME.search(text[max(0, start - _REACH) : start].rpartition("\n")[2]) and not line.startswith(" is ")
    for first, last in _literals(line, takes_bare=(position == end or bool(below)) and not in_log):
        value = line[first:last]
        if looks_like_password(value) and (not is_token or looks_random(value, 20)):
            return Span(position + first, position + last, "token" if is_token else "password")
    return None


def _names_a_secret(name: str, tail: str, is_token: bool) -> bool:
    if kind_of_name(name) or kind_of_name(name.removesuffix("s")):
        return name.lower() != "pass"
    later = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", tail)[1:]
    # PASSWORD_ADMIN, or a word of another language.
    is_plain = not kind_of_name(tail) and not re.match(r"(?i)pass_|pw|secret[a-z]", tail)
    return is_plain and not is_token and not any(word.lower() in _ABOUT for word in later)


def _literals(line: str, *, takes_bare: bool) -> Iterator[tuple[int, int]]:
    """Those that may be the value of the name before the line, up to where something else is spoken of."""
    words_seen = 0
    for _, piece in zip(range(_MOST_PIECES), _PIECE.finditer(line), strict=False):
        text = (piece["word"] or piece["quoted"] or "").lower()
        if piece["named"] or piece["key"]:
            if text not in _GIVES_VALUE and "," in line[: piece.start()]:
                return
            if (
                text in _ABOUT
                or text == "type"
                or (text not in _GIVES_VALUE and piece["named"] and piece[0][-2] != " ")
            ):
                return
            takes_bare = False
        elif piece["quote"]:
            yield piece.span("quoted")
        elif piece["word"]:
            bare = _BARE.match(line, piece.start())
            is_element = line[: piece.start()].lower().endswith("<value>")
            if bare and (is_element or (takes_bare and _stands_alone(line, *bare.span()))):
                yield bare.span()
            words_seen += 1
            if (text in _ABOUT and not line.startswith("(", piece.end())) or words_seen > _MOST_WORDS:
                return
        elif piece["sign"] in ";#" or line.startswith(("==", "!="), piece.start()):
            return
        elif piece["sign"] in ",()[].=<>":  # in code, a bare word is a variable
            takes_bare = takes_bare and piece["sign"] == "=" and line.startswith("=") and line[1:2] != " "


def _stands_alone(line: str, start: int, end: int) -> bool:
    """Right after the name, or last on its line."""
    before, rest = line[:start], line[end:]
    if before[-1:] not in ("", " ", "\t", "=") or rest[:1] not in ("", " ", "\r", ";"):
        return False
    return before.strip() in ("", "is") or not rest.strip(" ;\r")
