"""Whether a literal looks like a password, for places where it could as well be a name or a word."""

import re

from fq.policy.secrets.values import is_stand_in, looks_random

_TECHNICAL = re.compile(
    r"(?i)sha-?\d|md5|utf-?\d|base\d\d|pbkdf|argon|aes-?\d|rsa|25519|x509|pkcs|oauth|int\d|ipv\d|http|tls|[hre]s\d{3}"
    r"|latin|python|\[.*\]|\{.*\}|(?-i:^[a-z]{1,8}[_-]?\d$|^[A-Z]+-\d+$)"
    r"|pass|secret|token|\\|^[\d.:TZ+-]+[a-z]{0,3}$|^v?\d+\.\d|^[\da-f]{8}-[\da-f]{4}-|^[\w.+-]+@[\w-]+\.[a-z]{2,}|^[-/]"
)
_SNAKE_CASE = re.compile(r"[a-z][a-z\d]*(?:[_.:/-]+[a-z][a-z\d]*)+")
_RUN_TOGETHER = re.compile(r"[A-Za-z][a-z]{3,}(?:[A-Z][a-z]{2,}){0,3}(?:[._-][a-z]{3,}\d{1,4})?")
# A long word of English nearly always has one of these ends, and a name in code one of these parts.
_ORDINARY = re.compile(
    r"(?i)(?:ing|ed|ions?|ly|ments?|it(?:y|ies)|[ae]n(?:ces?|cy)|ents?|[ai]ble|[ai]tors?|als?|ives?|[ai]tes?|ous|ic|ness"
    r"|ures?|i[sz]e|ary|ory|less|wise|[ai]ge)$"
    r"|user|name|auth|crypt|cred|login|(?<!on)key|host|path|file|type|field|data|config|value|text|hash|error|input|server"
    r"|client|manage|provide|handle|check|account|base|mail|code|list|string|length|phrase|polic|request|store|reset"
    r"|valid|verif|call|back|form|load|time|http|over|under|some|every|there|else|algo|access|address|param|attr"
    r"|pass|secret|token|charact|construct|strength|guide|practice|requir|from|number|command|script|work|down"
)


def looks_like_password(value: str) -> bool:
    """Letters with digits or signs that make no name, address or version, or words run together."""
    if not 6 <= len(value) <= 128 or not value.isascii() or " " in value or sum(map(str.isalpha, value)) < 2:
        return False
    if looks_random(value, 16) and value.isalnum():
        return True
    if is_stand_in(value) or _TECHNICAL.search(value):
        return False
    return is_words_run_together(value) or bool(
        not _SNAKE_CASE.fullmatch(value) and re.search(r"\d|[\w+][!@#$%^&*]", value)
    )


def is_words_run_together(value: str) -> bool:
    """As in `correcthorse`: too long for most single words, and unlike the rest."""
    return len(value) >= 10 and _RUN_TOGETHER.fullmatch(value) is not None and not _ORDINARY.search(value)
