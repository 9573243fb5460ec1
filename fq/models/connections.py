"""Kept-alive HTTP connections, with proxies and certificates from the run's environment."""

import base64
import select
import ssl
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import certifi

from fq.core.stop import Stop
from fq.models.errors import ModelError
from fq.models.providers import is_loopback

# A router may forget a quiet connection without telling either end.
IDLE_SECONDS = 50


@dataclass(frozen=True)
class Route:
    """Requests with the same route may share a connection."""

    secure: bool
    host: str
    port: int
    proxy: SplitResult | None = field(repr=False)
    ca_file: str
    ca_folder: str


_idle: dict[Route, list[tuple[HTTPConnection, float]]] = {}
_lock = threading.Lock()


def route_to(url: SplitResult, env: Mapping[str, str]) -> Route:
    secure = url.scheme == "https"
    host, port = url.hostname or "", url.port or (443 if secure else 80)
    ca_file = env.get("SSL_CERT_FILE") or env.get("REQUESTS_CA_BUNDLE") or ""
    return Route(secure, host, port, _proxy(url.scheme, host, port, env), ca_file, env.get("SSL_CERT_DIR", ""))


def take_idle(route: Route) -> HTTPConnection | None:
    with _lock:
        while _idle.get(route):
            connection, since = _idle[route].pop()
            hung_up = select.poll()
            hung_up.register(connection.sock, select.POLLIN)
            if time.monotonic() - since < IDLE_SECONDS and not hung_up.poll(0):
                return connection
            connection.close()
    return None


def keep_idle(route: Route, connection: HTTPConnection) -> None:
    with _lock:
        _idle.setdefault(route, []).append((connection, time.monotonic()))


def connect(route: Route, timeout: float, stop: Stop) -> HTTPConnection:
    """A name lookup or a handshake cannot be interrupted, so a stop leaves it behind in its thread."""
    connection = _new_connection(route, timeout)
    done = threading.Event()
    failures: list[Exception] = []

    def attempt() -> None:
        try:
            connection.connect()
        except Exception as error:
            connection.close()
            failures.append(ConnectionError("no answer") if isinstance(error, TimeoutError) else error)
        done.set()
        if stop.is_set():
            connection.close()

    with stop.on_stop(done.set):
        threading.Thread(target=attempt, name="connect", daemon=True).start()
        done.wait()
    stop.check()
    if failures:
        raise failures[0]
    return connection


def _new_connection(route: Route, timeout: float) -> HTTPConnection:
    host, port = (route.proxy.hostname or "", route.proxy.port or 80) if route.proxy else (route.host, route.port)
    if not route.secure:
        return HTTPConnection(host, port, timeout=timeout)
    connection = HTTPSConnection(host, port, timeout=timeout, context=_tls(route.ca_file, route.ca_folder))
    if route.proxy:
        connection.set_tunnel(route.host, route.port, basic_auth("Proxy-Authorization", route.proxy))
    return connection


def basic_auth(header: str, url: SplitResult) -> dict[str, str]:
    if not url.username:
        return {}
    pair = f"{unquote(url.username)}:{unquote(url.password or '')}"
    return {header: f"Basic {base64.b64encode(pair.encode()).decode()}"}


def _proxy(scheme: str, host: str, port: int, env: Mapping[str, str]) -> SplitResult | None:
    if is_loopback(host):
        return None
    names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    name = next((name for name in names if env.get(name)), None)
    exempt = {"no": env.get("no_proxy") or env.get("NO_PROXY") or ""}
    if name is None or proxy_bypass_environment(f"{host}:{port}", exempt):
        return None
    proxy = urlsplit(env[name] if "://" in env[name] else f"http://{env[name]}")
    if proxy.scheme != "http":
        advice = f"Name an http:// proxy, or add {host} to NO_PROXY."
        raise ModelError(f"fq cannot use the {proxy.scheme}:// proxy in {name}. {advice}", "request")
    return proxy


@lru_cache(maxsize=8)
def _tls(ca_file: str, ca_folder: str) -> ssl.SSLContext:
    if not (ca_file or ca_folder):
        ca_file, ca_folder = certifi.where(), ssl.get_default_verify_paths().openssl_capath
    try:
        return ssl.create_default_context(cafile=ca_file or None, capath=ca_folder or None)
    except OSError as error:
        message = f"Cannot read the certificates in {ca_file}: {error}. Check SSL_CERT_FILE."
        raise ModelError(message, "request") from None
