"""One HTTP exchange with a provider, which another thread can stop.

It uses http.client because httpx hands over a stream one HTTP chunk at a time, at several times the
cost of parsing it, and hides the socket until the reply has begun. Redirects are never followed, so a
key reaches only the address that it was configured with.
"""

import contextlib
import itertools
import json
import socket
import ssl
from collections.abc import Iterable, Iterator, Mapping
from http.client import HTTPConnection, HTTPException, HTTPResponse, IncompleteRead
from typing import Any
from urllib.parse import urlsplit

from fq import __version__
from fq.core.stop import Stop
from fq.models.connections import Route, basic_auth, connect, keep_idle, route_to, take_idle
from fq.models.errors import ModelError
from fq.models.providers import Endpoint
from fq.models.refusals import quoted, refusal, url_advice

CONNECT_SECONDS = 10
# After a stream's last event, how long its end may take before the connection is given up.
LINGER_SECONDS = 0.05
READ_BYTES = 64 * 1024
MAX_BODY_BYTES = 256 * 1024 * 1024


class Exchange:
    """A context manager: `send` once, then read `batches`."""

    def __init__(self, endpoint: Endpoint, env: Mapping[str, str], timeout: float, stop: Stop) -> None:
        self._endpoint, self._env, self._timeout, self._stop = endpoint, env, timeout, stop
        self._cleanup = contextlib.ExitStack()
        self._complete = False

    def __enter__(self) -> "Exchange":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def send(self, path: str, body: bytes | None = None) -> None:
        url = urlsplit(self._endpoint.base_url)
        path, _, query = path.partition("?")
        query = "&".join(filter(None, (url.query, query)))
        target = url.path + path + (f"?{query}" if query else "")
        headers = {**_headers(self._endpoint), **basic_auth("Authorization", url)}
        with self._explained():
            route = route_to(url, self._env)
            if route.proxy and not route.secure:
                target = f"http://{url.netloc.rpartition('@')[2]}{target}"
                headers |= basic_auth("Proxy-Authorization", route.proxy)
            self._response = self._ask(route, target, body, headers)
        if self._response.status >= 300:
            said = self.read()[:READ_BYTES].decode(errors="replace")
            answered = {name.lower(): value for name, value in self._response.getheaders()}
            raise refusal(self._endpoint, self._response.status, said, answered)

    def read(self) -> bytes:
        return b"".join(self.batches())

    def batches(self) -> Iterator[bytes]:
        """The body: each time, all that has arrived."""
        size = 0
        with self._explained():
            for batch in _body(self._response):
                self._stop.check()
                size += len(batch)
                if size > MAX_BODY_BYTES:
                    raise ModelError(f"{self._endpoint.name} sent over 256 MB. Try again.", "request")
                yield batch
        self._stop.check()
        self._complete = True

    def linger(self, rest: Iterable[bytes]) -> None:
        """Read the end of a body that holds nothing more, so that its connection can be used again."""
        with contextlib.suppress(ModelError, OSError):
            self._socket.settimeout(LINGER_SECONDS)
            for _ in itertools.islice(rest, 0 if self._response.will_close else 4):
                pass

    def _ask(self, route: Route, target: str, body: bytes | None, headers: dict[str, str]) -> HTTPResponse:
        self._stop.check()
        if idle := take_idle(route):
            # The server may close a kept connection just as it is used again.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                return self._ask_on(idle, route, target, body, headers)
        connection = connect(route, min(self._timeout, CONNECT_SECONDS), self._stop)
        return self._ask_on(connection, route, target, body, headers)

    def _ask_on(
        self,
        connection: HTTPConnection,
        route: Route,
        target: str,
        body: bytes | None,
        headers: dict[str, str],
    ) -> HTTPResponse:
        self._cleanup.close()
        self._cleanup.callback(self._release, route, connection)
        self._socket: socket.socket = connection.sock
        self._socket.settimeout(self._timeout)
        self._cleanup.enter_context(self._stop.on_stop(self._interrupt))
        # A server may refuse a large body, and say why, without reading all of it.
        with contextlib.suppress(ConnectionError):
            connection.request("GET" if body is None else "POST", target, body, headers)
        return self._cleanup.enter_context(connection.getresponse())

    def _interrupt(self) -> None:
        with contextlib.suppress(OSError):
            # Not SSLSocket.shutdown, which takes the TLS state away from under the reading thread.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _release(self, route: Route, connection: HTTPConnection) -> None:
        if self._complete and connection.sock and not self._stop.is_set():
            keep_idle(route, connection)
        else:
            connection.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPException, ValueError) as error:
            self._stop.check()
            raise _network_error(self._endpoint, error, self._timeout) from None


def fetch_json(
    endpoint: Endpoint,
    env: Mapping[str, str],
    path: str,
    timeout: float,
    body: Mapping[str, Any] | None = None,
) -> Any:
    with Exchange(endpoint, env, timeout, Stop()) as exchange:
        exchange.send(path, json.dumps(body).encode() if body else None)
        data = exchange.read()
    try:
        return json.loads(data)
    except ValueError:
        raise not_a_model(endpoint, data) from None


def not_a_model(endpoint: Endpoint, data: bytes) -> ModelError:
    said = quoted(endpoint, data[:2000].decode(errors="replace"))
    return ModelError(f"The reply is not a model server's: {said}\nCheck {url_advice(endpoint)}.", "request")


def stalled(endpoint: Endpoint, timeout: float) -> ModelError:
    advice = "Try again, or allow a slow model more time."
    return ModelError(f"{endpoint.name} timed out: no progress for {timeout:g} s. {advice}", "timeout")


def broke_off(endpoint: Endpoint) -> ModelError:
    return ModelError(f"The connection to {endpoint.address} broke off mid-reply. Try again.", "unreachable")


def _network_error(endpoint: Endpoint, error: Exception, timeout: float) -> ModelError:
    if isinstance(error, TimeoutError):
        return stalled(endpoint, timeout)
    if isinstance(error, IncompleteRead):
        return broke_off(endpoint)
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"The certificate of {endpoint.address} is not trusted: {error.verify_message}"
        return ModelError(f"{cause}\nSet SSL_CERT_FILE to the file of its authority.", "request")
    reason = quoted(endpoint, getattr(error, "strerror", None) or str(error))
    check = "that the server is running" if endpoint.local else "the network"
    message = f"Cannot reach {endpoint.provider}: {reason}\nCheck {check}, and {url_advice(endpoint)}."
    return ModelError(message, "unreachable")


def _headers(endpoint: Endpoint) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "User-Agent": f"fq/{__version__}"}
    if endpoint.protocol == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    # Anthropic takes an API key in either header; many compatible servers know only this older one.
    if endpoint.key_source.startswith("ANTHROPIC_API_KEY"):
        headers["x-api-key"] = endpoint.key
    return headers


def _body(response: HTTPResponse) -> Iterator[bytes]:
    if response.chunked:
        yield from unchunk(iter(lambda: response.fp.read1(READ_BYTES), b""))
        return
    yield from iter(lambda: response.read1(READ_BYTES), b"")
    if response.length:
        raise IncompleteRead(b"")


def unchunk(reads: Iterable[bytes]) -> Iterator[bytes]:
    """The content of a chunked body, with all the chunks of one read joined."""
    buffer = b""
    for data in reads:
        buffer += data
        parts, at, last = [], 0, False
        while not last and (line_end := buffer.find(b"\r\n", at)) >= 0:
            size = int(buffer[at:line_end].partition(b";")[0], 16)
            if size <= 0:
                last = buffer.endswith(b"\r\n\r\n", line_end)
                break
            end = line_end + 2 + size
            if end + 2 > len(buffer):
                break
            parts.append(buffer[line_end + 2 : end])
            at = end + 2
        buffer = buffer[at:]
        yield b"".join(parts)
        if last:
            return
    raise IncompleteRead(b"")
