"""Secrets in a syntax that `assignments` does not know.

There, any literal counts once the syntax is certain. Here the syntax can be any, so the literal itself must look like
a secret, and stand soon after a word such as `password`, among the arguments of a login, or after a user's option.
"""

import re
from collections.abc import Iterator

from fq.policy.secrets.assignments import GUTTER
from fq.policy.secrets.values import Span, is_stand_in, kind_of_name, looks_random, words

_REACH = 120
_MOST_WORDS = 4
_MOST_PIECES = 16

# Searched in lower case.
_CUE = re.compile(rb"(?:pass(?:w|ph|\b|_)|pw(?:d|\b)|secret|token|api[_-]?key|kennwort|contrase|community)[\w-]*+")
_LOGIN = re.compile(
    rb"(?:connect|login|credential|auth|pdo)\w{0,20}+\((?:[^()\n]{1,120}?, ?)?[\"'][^\"'\n]{1,80}[\"'], ?"
    rb"[\"']([^\"'\s]{6,128})[\"']"
)
_WORD = r"""(?:'([^'\s]{6,128})'|"([^"\s]{6,128})"|([^\s'"]{6,128}))"""
_AFTER_USER = re.compile(rf" -[uUD] \S{{1,100}} (?:[^|;&\n]{{0,100}}? )?-[pPw] ?{_WORD}")
# Here nothing but a password can stand, so a plain word counts too.
_CERTAIN = tuple(
    re.compile(pattern)
    for pattern in (
        r"IDENTIFIED BY (?!PASSWORD|RANDOM|VALUES)(?:'|\")?([^\s'\";]{6,128})",
        r"PASSWORD FOR \S{1,100} ?= ?(?:PASSWORD\()?'([^'\n]{6,128})'",
        rf" -(?:store|key)pass {_WORD}",
        rf"add_user \S{{1,80}} {_WORD}",
        rf"htpasswd -\w*b\w* \S{{1,200}} \S{{1,80}} {_WORD}",
        r"""echo ["']?(?:\w{1,40}:)?([^\s'"]{6,128})["']? ?\|[^|\n]{0,100}(?:chpasswd|password-stdin|sudo -S)""",
        r"sqlplus \w{1,40}/([^\s@]{6,128})",
        r"[a-z]\]:\d{2,5}[ \t]{1,20}[\w.@+-]{1,80}:(\S{6,128})",  # Postfix's relay map
        rf"value: {_WORD}\r?\n{GUTTER} *name: \w{{0,40}}(?:PASSWORD|SECRET|TOKEN|KEY)\b",
    )
)
_PIECE = re.compile(
    r"""(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote))[^\n]){0,200}+)(?P=quote)(?P<key>[ ]?(?::(?!:)|=>))?
      | (?P<word>[^\W_][\w-]*+)(?P<named>[ ]?(?:=(?!=)|:(?!:)))? | (?P<sign>\S)""",
    re.VERBOSE,
)
_BARE = re.compile(r"[^\s'\"`<>,;()\[\]{}=\\]++")
_NEXT_LINE = re.compile(rf"[ \t]*[:=]?[ \t]*[(\[]?\r?\n{GUTTER}[ \t]*(?:- |(?=[\"']))")
# What follows these is about a password, and is not one.
_ABOUT = words(
    """
    for from of by at on in to with and or not if else user username account email id name names file path dir url uri
    field label type length min max policy reset changed change expired expires expiry hash hasher hashers algorithm
    method format pattern regex prompt error failed attempt attempts ref arn version count limit header endpoint env var
    """
)
_GIVES_VALUE = words("value default defaultvalue string text str serializeas")
_TECHNICAL = re.compile(
    r"(?i)sha-?\d|md5|utf-?\d|base\d\d|pbkdf|argon|aes-?\d|rsa|25519|x509|pkcs|oauth|int\d|ipv\d|http|tls|[hre]s\d{3}"
    r"|latin|python|\[.*\]|\{.*\}|(?-i:^[a-z]{1,8}[_-]?\d$|^[A-Z]+-\d+$)"
    r"|pass|secret|token|\\|^[\d.:TZ+-]+[a-z]{0,3}$|^v?\d+\.\d|^[\da-f]{8}-[\da-f]{4}-|^[\w.+-]+@[\w-]+\.[a-z]{2,}|^[-/]"
)
_TIME = re.compile(r"\d\d:\d\d|\d{4}-\d\d-\d\d")
_SNAKE_CASE = re.compile(r"[a-z][a-z\d]*(?:[_.:/-]+[a-z][a-z\d]*)+")


def find(text: str, plain: bytes) -> Iterator[Span]:
    """`plain` is the text with one byte for each character."""
    lower = plain.lower()
    for cue in _CUE.finditer(lower):
        if span := _after_cue(text, cue.start(), cue.end()):
            yield span
    logins = [login.span(1) for login in _LOGIN.finditer(lower)]
    for start, end in logins + [option.span(option.lastindex or 0) for option in _AFTER_USER.finditer(text)]:
        if _looks_like_password(text[start:end]):
            yield Span(start, end, "password")
    for found in (found for pattern in _CERTAIN for found in pattern.finditer(text)):
        if not is_stand_in(found[found.lastindex or 0]):
            yield Span(*found.span(found.lastindex or 0), "password")


def _looks_like_password(value: str) -> bool:
    """Letters with digits or signs, which make no name, address or version."""
    if not 6 <= len(value) <= 128 or not value.isascii() or " " in value or sum(map(str.isalpha, value)) < 2:
        return False
    if looks_random(value, 16) and value.isalnum():
        return True
    if is_stand_in(value) or _TECHNICAL.search(value) or _SNAKE_CASE.fullmatch(value):
        return False
    return re.search(r"\d|\w[!@#$%&*]", value) is not None


def _after_cue(text: str, start: int, end: int) -> Span | None:
    head = re.search(r"[\w-]*\Z", text[max(0, start - 40) : start])
    name = (head[0] if head else "") + text[start:end][:100]
    is_token = re.match(r"(?i)token|api", text[start:end]) is not None
    if not _names_a_secret(name, text[start:end][:100], is_token):
        return None
    position = end + (text[end : end + 1] in ("'", '"', "`"))  # the name's own closing quote
    if text.startswith(".", end):  # a method's or a member's name follows
        return None
    if below := _NEXT_LINE.match(text, position):
        position = below.end()
    line = text[position : position + _REACH].partition("\n")[0]
    # In a log line, the last word is usually an id.
    in_log = _TIME.search(text[max(0, start - _REACH) : start].rpartition("\n")[2]) and not line.startswith(" is ")
    for first, last in _literals(line, takes_bare=(position == end or bool(below)) and not in_log):
        value = line[first:last]
        if _looks_like_password(value) and (not is_token or looks_random(value, 20)):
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
            if text in _ABOUT or (text not in _GIVES_VALUE and piece["named"] and piece[0][-2] != " "):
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
