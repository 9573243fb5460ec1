"""Passwords that have no name, and are known by their place: after a user's name, or in a certain command."""

import re
from collections.abc import Iterator

from fq.policy.secrets.assignments import GUTTER
from fq.policy.secrets.passwords import looks_like_password
from fq.policy.secrets.values import Span, is_stand_in

_QUOTED = r"""["']([^"'\s]{6,128})["']"""
_WORD = r"""(?:'([^'\s]{6,128})'|"([^"\s]{6,128})"|([^\s'"]{6,128}))"""
# Searched in lower case. Other things can stand here too, so the value must look like a password.
_LIKELY = tuple(
    re.compile(pattern.encode())
    for pattern in (
        rf"""(?:connect|login|credential|auth|pdo|dialer|sequelize|user)[\w.]{{0,20}}+=?\("""
        rf"""(?:[^()\n]{{1,120}}?, ?)?["'][^"'\n]{{1,80}}["'], ?{_QUOTED}(?= ?\)|, ?(?:[^"'\s]|["']\w+["']\)))""",
        rf"""connect\(["'][^"'\n]{{1,80}}["'], ?["']\w{{1,80}}["'], ?{_QUOTED}""",
        r" -u [\w.\\@-]{1,80}[,%]([^\s'\"]{6,128})",
        rf" /user:\S{{1,80}} {_WORD}",
        rf"password for [\w@.-]{{1,60}}(?::| is) {_WORD}",
        r"login=\w{1,80}:([^\s'\"]{6,128})",
        r" / (?:(?<=admin / )|(?<=root / ))([^\s'\"]{6,128})",
    )
)
_AFTER_USER = re.compile(rf" -[uUD] \S{{1,100}} (?:[^|;&\n]{{0,100}}? )?-[pPw] ?{_WORD}")
# Here nothing but a password can stand, so any word counts.
_CERTAIN = tuple(
    re.compile(pattern)
    for pattern in (
        r"IDENTIFIED BY (?!PASSWORD|RANDOM|VALUES)(?:'|\")?([^\s'\";]{6,128})",
        r"PASSWORD FOR \S{1,100} ?= ?(?:PASSWORD\()?'([^'\n]{6,128})'",
        rf" -(?:store|key)pass {_WORD}",
        rf" -pass(?:in|out)? pass:{_WORD}",
        rf"zip (?:-\w+ )?-P {_WORD}",
        rf"add_user \S{{1,80}} {_WORD}",
        rf"htpasswd -\w*b\w* \S{{1,200}} \S{{1,80}} {_WORD}",
        r"""echo ["']?(?:\w{1,40}:)?([^\s'"]{6,128})["']? ?\|[^|\n]{0,100}(?:chpasswd|password-stdin|sudo -S)""",
        rf"chpasswd:\r?\n[^\n]{{0,80}}list: \|\r?\n{GUTTER} *\w{{1,40}}:(\S{{6,128}})",  # cloud-init
        r"""assword:? ?"\s{1,20}\{? ?send (?:-- )?"([^"\s]{6,128})\\[rn]\"""",  # expect
        r"\{noop\}([^\s'\"]{6,128})",  # Spring Security
        r"""mysql\w{0,8}", [^\n]{0,200}?"-p([^\s"]{6,128})\"""",  # a Docker exec form
        r"sqlplus \w{1,40}/([^\s@]{6,128})",
        r"\]:(?<=[a-z]\]:)\d{2,5}[ \t]{1,20}[\w.@+-]{1,80}:(\S{6,128})",  # Postfix's relay map
        rf"value: {_WORD}\r?\n{GUTTER} *name: \w{{0,40}}(?:PASSWORD|SECRET|TOKEN|KEY)\b",
    )
)


def find(text: str, plain: bytes) -> Iterator[Span]:
    """`plain` is the text with one byte for each character."""
    lower = plain.lower()
    likely = [found.span(found.lastindex or 0) for pattern in _LIKELY for found in pattern.finditer(lower)]
    for start, end in likely + [found.span(found.lastindex or 0) for found in _AFTER_USER.finditer(text)]:
        if looks_like_password(text[start:end]):
            yield Span(start, end, "password")
    for found in (found for pattern in _CERTAIN for found in pattern.finditer(text)):
        if not is_stand_in(found[found.lastindex or 0]):
            yield Span(*found.span(found.lastindex or 0), "password")
