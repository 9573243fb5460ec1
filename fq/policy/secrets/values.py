"""What a name says of its value, and whether a value looks like a secret or a stand-in for one."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

# A password can be any word. A token looks random. A `key` is seldom secret, so it must look very random.
NameKind = Literal["password", "token", "key", ""]


class Span(NamedTuple):
    """Where a secret stands in a text."""

    start: int
    end: int
    kind: str


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


MARKER = re.compile(r"\[fq-redacted:[a-z-]+(?::[0-9a-f]+)?\]")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SUFFIXES = words("prod production dev development staging test live old new b base value plain hash ro rw raw")
_PASSWORD = re.compile(
    r"(?:password|passwd|passphrase|secret|secret_?key|_pwd|_pw|psk|masterauth)$"
    r"|(?<!by|om|ub|ne|gh|ow|nd|ur|es|ti)pass$|(?:^|db|user|admin|root|bind)pwd?$|bindpass$"
)
_TOKEN = re.compile(
    r"(?:token|(?:^|_)(?:auth|authorization|credentials?|creds|salt|pepper|cookie|pat|sig|j?sessionid|sessid)"
    r"|(?:api|access|account|admin|app|application|auth|client|consumer|encryption|hmac|jwt|licen[cs]e|master|private"
    r"|service|session|shared|signing|storage|subscription|write)_?key(?:_data)?)$"
)
_NOT_SECRET = re.compile(
    r"(?:^|_)(?:public|pub|publishable|site|cache|primary|foreign|sort|partition|idempotency|routing|object|gpg|host"
    r"|page|next|continuation|sync|cancel|cancellation|[ebs]os|pad|unk|sep|cls|mask)_?(?:key|token)$"
    r"|(?:^|_)(?:existing|image_pull|tls)_secret$|(?:^|_)(?:first|second|next|last|render|single|compiler)_pass$"
    r"|^(?:is|has|use|show|hide|no|ask|allow|need|needs|forgot|reset|change|confirm|invalid|wrong|enter)_pass\w*$"
)
_SECRET_VARIABLE = re.compile(
    r"(?:^|[_-])(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|(?:AUTH)?TOKEN|SECRET|\w{0,5}PASSWORD|PASSWD|PASSPHRASE"
    r"|PASS|PAT|CREDENTIALS?|MYSQL_PWD|SECRET_KEY_BASE)(?:_?\d+)?$",
    re.IGNORECASE,
)
_STAND_INS = words(
    """
    none null nil true false yes no on off undefined empty blank string str bytes text optional required default
    password passwd pass pwd secret token key admin root user username guest test testing example sample demo dummy
    fake foo bar baz foobar postgres mysql redis changeme changeit placeholder redacted hidden masked filtered todo
    tiger sekrit unknown value auto prompt always never enabled disabled unset missing invalid incorrect wrong expired
    """
)
# A template, a variable, a format field, a masked value, or an instruction to fill one in.
_TEMPLATE = re.compile(
    r"\$\{\w|\$\([A-Za-z]\w*[ )]|^\$\(|^\$(?:[A-Z_][A-Z\d_]*|[a-z_][a-zA-Z_]*|\d)$|^\$env:"
    r"|\{\{.*\}\}|^\{[{%]|^<%|#\{\w+\}|^%\(?\w*\)?[sdrv%]$|\{(?:[a-z_][\w.!:\[\]]*|[A-Z_]+|\d?)\}"
    r"|^<.*>$|^\[.*\]$|^@.*@$|^__\w+__$|\*\*\*|\.\.\.|…|^ENC[\[(]|^(?:vault|op|env|file|arn|ref\+\w+):"
    r"|(?i:xxxx|^(?:your|my|some|the|a)[ _-]?(?:[a-z]+[ _-])*(?:pass(?:word)?|secret|token|key)$|^your[ _-]"
    r"|[_-]here$|example|change[_-]?(?:me|this)|replace[_-]?(?:me|with)|placeholder)"
)
_VARIABLE_NAME = re.compile(r"_*[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")
_PATH = re.compile(r"(?:~|\.\.?)?(?:/[\w.-]+)*/[\w-]*\.[\w.-]+|(?:~|\.\.?)?(?:/[a-z\d_.-]+){2,}/?|\w+://.*")
_ESCAPES = re.compile(r"(?:\\(?:x|u|U)[\dA-Fa-f]{2,8}){1,2}")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> NameKind:
    parts = [word.lower() for word in _WORD.findall(name)]
    while len(parts) > 1 and parts[-1] in _SUFFIXES:
        parts.pop()
    plain = "_".join(parts)
    if _NOT_SECRET.search(plain):
        return ""
    if _PASSWORD.search(plain):
        return "password"
    if _TOKEN.search(plain):
        return "token"
    return "key" if parts[-1:] == ["key"] else ""


def is_secret_variable(name: str) -> bool:
    return _SECRET_VARIABLE.search(name) is not None


def is_stand_in(value: str) -> bool:
    """Whether the value only stands for a secret, or says where one is."""
    return bool(
        value.lower().removesuffix("?") in _STAND_INS
        or len(set(value)) < 3
        or _ESCAPES.fullmatch(value)
        or "[fq-redacted" in value
        or _TEMPLATE.search(value[:200])
        or (len(value) < 200 and (_VARIABLE_NAME.fullmatch(value) or _PATH.fullmatch(value)))
    )


def looks_random(value: str, shortest: int) -> bool:
    """Words and names are made of long runs of one kind of character, and generated text of short ones."""
    if len(value) < shortest or " " in value:
        return False
    runs = _RUN.findall(value[:200])
    return len(runs) >= 4 and sum(map(len, runs)) / len(runs) < 3.4


def is_secret_value(kind: NameKind, value: str) -> bool:
    """Whether a literal under a name of this kind is a secret."""
    if not kind or len(value) < 4 or is_stand_in(value):
        return False
    if kind == "password":
        return True
    if kind == "key":
        return (
            looks_random(value, 24)
            and value.count("_") < 4
            and re.fullmatch(r"(?:base64:)?[\w+/=-]+", value) is not None
        )
    if re.search(r"\[.*\]", value[:200]):  # a regular expression
        return False
    mixed = len(value) >= 12 and re.search(r"\d\d", value) and re.search("[a-zA-Z]{2}", value) and " " not in value
    return bool(mixed) or looks_random(value, 10)
