"""Opening the port, and naming the origins that lead to it."""

import errno
import ipaddress
import socket
import ssl
from dataclasses import dataclass
from urllib.parse import urlsplit

from fq.core.errors import FqError, UsageError
from fq.core.web_address import DEFAULT_PORT
from fq.web.access.guard import AllowedOrigins, origin_of
from fq.web.access.peers import tells_users_apart


@dataclass(frozen=True)
class Listening:
    socket: socket.socket
    site: AllowedOrigins
    is_private: bool  # only this machine can connect


def listen(host: str, port: int | None, url: str, certificate: str | None, key: str | None) -> Listening:
    """With no `port`, the usual one if it is free. `url` is the address of a tunnel or proxy."""
    public = [_public_origin(url)] if url else []
    _check_certificate(certificate, key)
    listener, scheme = _bind(host, port), "https" if certificate else "http"
    bound, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(bound)
    names = [socket.gethostname(), "localhost", "127.0.0.1"] if address.is_unspecified else [host, bound]
    names += ["localhost"] if bound in ("127.0.0.1", "::1") else []
    origins = tuple(dict.fromkeys([*public, *(origin_of(scheme, name, port) for name in names)]))
    site = AllowedOrigins(origins, scheme, address.is_unspecified, tells_users_apart(listener))
    return Listening(listener, site, address.is_loopback)


def _bind(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", 0) != errno.EADDRINUSE:
            reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise FqError(f"Cannot listen on {host}: {reason}. Give --host an address of this machine.") from None
        if port is not None:
            raise FqError(f"Port {port} is in use. Choose another with --port.") from None
        return _bind(host, 0)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def _public_origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.path in ("", "/"):
            return origin_of(parts.scheme, parts.hostname, parts.port)
    except ValueError:
        pass
    raise UsageError(f"--url takes an address with no path, such as https://fq.example.net, and not {url!r}.")


def _check_certificate(certificate: str | None, key: str | None) -> None:
    if key and not certificate:
        raise UsageError("--key needs --cert.")
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError:
        raise UsageError("--cert and --key must be PEM files of a certificate and its key, with no password.") from None
