"""Which host a URL leads to, and what is at stake in fetching from it. Nothing here makes a connection."""

import ipaddress
import re
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from fq.core.errors import FqError
from fq.core.text import one_line

LONGEST_URL = 4000
HOST_RULE = re.compile(r"(?:(?:\*\.)?[a-z\d_-]+(?:\.[a-z\d_-]+)*|\[[\da-f:.]+\])(?::\d{1,5})?")

Scope = Literal["public", "network", "machine", "link"]

# Stricter than any URL parser, so that none of them can find another host in it than the user was shown.
_URL = re.compile(
    r"(?:(?P<scheme>(?i:https?))://)?(?P<name>[^\s/\\?#@:%\[\]]+|\[[\da-fA-F:.]+\])(?::(?P<port>[0-9]{1,5}))?"
    r"(?P<rest>[/?#][^\x00-\x1f\x7f]*)?"
)
_DEFAULT_PORTS = {"http": 80, "https": 443}
_METADATA = ("metadata.google.internal", "100.100.100.200", "fd00:ec2::254")


class Address(NamedTuple):
    url: str
    name: str  # in lower case and ASCII, so that a look-alike shows as one
    host: str  # the name, with the port unless that is the scheme's own


def parse_url(text: str) -> Address:
    """Raises `FqError` unless it is a web address."""
    if len(text) > LONGEST_URL:
        raise FqError(f"The URL is longer than {LONGEST_URL:,} characters.")
    match = _URL.fullmatch(text.strip())
    try:
        name = match["name"].encode("idna").decode().lower().removesuffix(".") if match else ""
    except UnicodeError:
        name = ""
    if not match or "*" in name or not HOST_RULE.fullmatch(name) or int(match["port"] or 0) > 65535:
        raise FqError(f"{one_line(text, 100)!r} is not an http or https URL without a user name or password.")
    scheme = (match["scheme"] or ("http" if scope_of(name) == "machine" else "https")).lower()
    port = int(match["port"] or _DEFAULT_PORTS[scheme])
    host = name if port == _DEFAULT_PORTS[scheme] else f"{name}:{port}"
    return Address(f"{scheme}://{host}{(match['rest'] or '').partition('#')[0] or '/'}", name, host)


def scope_of(name: str) -> Scope:
    """How near a name or an IP address is. Clouds hand out credentials at `link` addresses."""
    name = name.strip("[]")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        if name == "localhost" or name.endswith(".localhost"):
            return "machine"
        is_near = "." not in name or name.endswith((".local", ".internal", ".lan", ".home.arpa"))
        return "link" if name in _METADATA else "network" if is_near else "public"
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_link_local or str(address) in _METADATA:
        return "link"
    if address.is_loopback or address.is_unspecified:
        return "machine"
    return "public" if address.is_global else "network"


def matches(rule: str, host: str, *, any_port: bool) -> bool:
    """`*.example.com` is every name below example.com."""
    pattern = rule.replace("[", "[[]")
    return fnmatchcase(host, pattern) or (any_port and fnmatchcase(host, f"{pattern}:*"))
