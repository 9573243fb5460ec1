"""Secrets that their shape gives away: services' tokens, and credentials in a URL or a header."""

import re
from collections.abc import Iterator

from fq.policy.secrets import notify_addresses
from fq.policy.secrets.values import Span, is_stand_in, looks_random

# Each shape starts with fixed text, which the regular expression engine finds quickly.
_SHAPES = tuple(
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("api-key", r"sk-(?<![\w-]sk-)(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Z]|[a-z0-9-]{0,8}\w{32})[\w-]{24,}"),
        ("api-key", r"gsk_(?<!\wgsk_)[A-Za-z0-9]{40,}"),
        ("api-key", r"xai-(?<!\wxai-)[A-Za-z0-9]{40,}"),
        ("aws-key", r"A(?:KI|SI)A(?<!\w....)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b"),
        ("github-token", r"gh[pousr]_(?<!\w....)[A-Za-z0-9]{36,}"),
        ("github-token", r"github_pat_\d\w{40,}"),
        ("gitlab-token", r"glpat-[\w-]{20,}"),
        ("google-key", r"AIza(?<![\w+/]....)[\w-]{35}(?![\w-])"),
        ("google-token", r"ya29\.[\w-]{30,}"),
        ("hugging-face-token", r"hf_(?<!\whf_)[A-Za-z0-9]{34,}"),
        ("npm-token", r"npm_(?<!\wnpm_)[A-Za-z0-9]{36,}"),
        ("pypi-token", r"pypi-AgE[\w-]{50,}"),
        ("sendgrid-key", r"SG\.[\w-]{22}\.[\w-]{40,}"),
        ("slack-token", r"xox[abeprs]-\d[A-Za-z0-9-]{20,}"),
        ("stripe-key", r"k_(?:live|test)_(?<=[sr]k_...._)(?P<secret>[A-Za-z0-9]{20,})"),
        ("stripe-key", r"whsec_(?P<secret>[A-Za-z0-9+/]{24,})"),
        ("vault-token", r"hvs\.[\w-]{24,}"),
        ("webhook", r"hooks\.slack\.com/services/\w{1,20}/\w{1,20}/(?P<secret>\w{20,})"),
        ("webhook", r"/api/webhooks/\d{1,30}/(?P<secret>[\w-]{40,})"),
        ("private-key", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
        ("jwt", r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}"),
    )
)
_BEARER = re.compile(r"Bearer +([\w.~+/=|-]{16,})")
# The password runs to the last @, since people leave that character unescaped.
_URL = re.compile(r"://(?P<user>[^\s:/@'\"]{0,200}+)(?::(?P<password>[^\s/'\"]{1,200}))?@(?=[\w\[${])")
_GO_DSN = re.compile(r"@(?:tcp|unix)\(")


def find(text: str) -> Iterator[Span]:
    for kind, shape in _SHAPES:
        for match in shape.finditer(text):
            start, end = match.span(match.lastgroup or 0)
            if len(set(text[end - 16 : end])) > 1:  # not an example such as ghp_xxxxxxxx
                yield Span(start, end, kind)
    for match in _BEARER.finditer(text):
        if looks_random(match[1], 16) and not is_stand_in(match[1]):
            yield Span(*match.span(1), "token")
    yield from in_urls(text)
    yield from notify_addresses.find(text)
    for match in _GO_DSN.finditer(text):
        end = match.start()
        login = re.search(r"\w:([^\s:'\"]+)\Z", text[max(0, end - 100) : end])
        if login and not is_stand_in(login[1]):
            yield Span(end - len(login[1]), end, "password")


def in_urls(text: str) -> Iterator[Span]:
    for match in _URL.finditer(text):
        if looks_random(match["user"], 20) and not is_stand_in(match["user"]):
            yield Span(*match.span("user"), "token")
        if (password := match["password"]) and len(password) > 3 and not is_stand_in(password):
            yield Span(*match.span("password"), "password")
