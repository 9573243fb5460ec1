"""A provider's SDK client, set up from a run's variables. It brings the pool, proxies, TLS and headers.

Redirects are never followed, so a key reaches only the address that it was configured with.
"""

import importlib
import json
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2

from fq import __version__
from fq.core.stop import Stop
from fq.models.errors import ModelError
from fq.models.network import receiver
from fq.models.network.environ import environ_of
from fq.models.network.error_replies import error_from_reply
from fq.models.network.failures import network_error, not_a_model, stalled
from fq.models.network.fast_reads import speed_up_reads
from fq.models.network.proxies import NETWORK_VARIABLES, PROXY_VARIABLES, tls_context, variables_for
from fq.models.providers import Endpoint

CONNECT_SECONDS = 10
# A router may forget a quiet connection without telling either end.
IDLE_SECONDS = 50
ERROR_CHARS = 64 * 1024

# Two threads that import one SDK at once can deadlock in its circular imports.
importing = threading.RLock()

speed_up_reads()


class SdkClient:
    def __init__(self, endpoint: Endpoint, variables: Mapping[str, str]) -> None:
        with importing:
            self._sdk = importlib.import_module(endpoint.protocol)
        url = urlsplit(endpoint.base_url)
        with environ_of(variables_for(endpoint.host, variables)):
            self.client = (self._sdk.Anthropic if endpoint.protocol == "anthropic" else self._sdk.OpenAI)(
                api_key=endpoint.key or "unused",  # with none, the SDK would look for one of its own
                base_url=url._replace(query="").geturl(),
                default_query=dict(parse_qsl(url.query, keep_blank_values=True)),
                default_headers={"User-Agent": f"fq/{__version__}", **dict(endpoint.headers)},
                http_client=_http_client(self._sdk, endpoint, variables),
                max_retries=0,
            )
        self._headers: dict[str, Any] = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if not endpoint.key and not any(name.lower() == "authorization" for name, _ in endpoint.headers):
            self._headers["Authorization"] = self._sdk.Omit()

    def body(self, endpoint: Endpoint, path: str, content: bytes | None, timeout: float) -> Iterator[bytes]:
        """The source for a `Receiver`. `endpoint` names the model in errors."""
        try:
            response = self._send_with_either_header(endpoint, path, content, timeout)
            try:
                # Each layer of decoding costs as much as parsing a chunk, so it is skipped where there is none to do.
                yield from response.iter_bytes() if "content-encoding" in response.headers else response.stream
            finally:
                response.close()
        except self._sdk.APIStatusError as error:
            reply = error.response
            raise error_from_reply(endpoint, reply.status_code, reply.text[:ERROR_CHARS], reply.headers) from None
        except (self._sdk.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise network_error(endpoint, error, timeout) from None

    def _send_with_either_header(self, endpoint: Endpoint, path: str, content: bytes | None, timeout: float) -> Any:
        """The SDK sends a key as a bearer token. Some compatible servers know only x-api-key, and some refuse both."""
        try:
            return self._send(path, content, timeout, self._headers)
        except self._sdk.AuthenticationError as refused:
            compatible = endpoint.protocol == "anthropic" and endpoint.base_url != endpoint.preset.base_url
            if not (compatible and endpoint.key) or "x-api-key" in self._headers:
                raise
            older = {**self._headers, "Authorization": self._sdk.Omit(), "x-api-key": endpoint.key}
            try:
                response = self._send(path, content, timeout, older)
            except (self._sdk.AuthenticationError, self._sdk.BadRequestError):
                raise refused from None
            self._headers = older
            return response

    def _send(self, path: str, content: bytes | None, timeout: float, headers: Mapping[str, Any]) -> Any:
        options = {"headers": headers, "timeout": httpx2.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS))}
        method = self.client.get if content is None else partial(self.client.post, content=content)
        send = partial(method, path, cast_to=httpx2.Response, options=options, stream=True)
        try:
            return send()
        except self._sdk.APIConnectionError as error:
            # The server may close a kept connection just as it is used again.
            closed = isinstance(error.__cause__, httpx2.RemoteProtocolError | httpx2.ReadError)
            if not closed or receiver.current().connected or receiver.current().abandoned:
                raise
            return send()


def sdk_client(endpoint: Endpoint, env: Mapping[str, str]) -> SdkClient:
    names = (*NETWORK_VARIABLES, *endpoint.preset.sdk_variables)
    return _shared_client(replace(endpoint, model=""), tuple((name, env[name]) for name in names if env.get(name)))


@lru_cache(maxsize=32)
def _shared_client(endpoint: Endpoint, variables: tuple[tuple[str, str], ...]) -> SdkClient:
    return SdkClient(endpoint, dict(variables))


def fetch_json(
    endpoint: Endpoint, env: Mapping[str, str], path: str, timeout: float, body: Mapping[str, Any] | None = None
) -> Any:
    content = json.dumps(body).encode() if body else None
    source = partial(sdk_client(endpoint, env).body, endpoint, path, content, timeout)
    data, deadline = bytearray(), time.monotonic() + timeout + CONNECT_SECONDS
    try:
        with receiver.Receiver(source, Stop()) as arriving:
            while batch := arriving.take(deadline):
                data += b"".join(batch)
        return json.loads(data)
    except TimeoutError:
        raise stalled(endpoint, timeout) from None
    except ValueError:
        raise not_a_model(endpoint, bytes(data)) from None


def _http_client(sdk: ModuleType, endpoint: Endpoint, variables: Mapping[str, str]) -> Any:
    limits = httpx2.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS)
    try:
        # Loading certificates is slow, so plain HTTP gets a context that trusts nothing.
        tls = (
            tls_context(variables)
            if endpoint.base_url.startswith("https:")
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
    except OSError as error:
        raise ModelError(f"Cannot read the certificates: {error}. Check SSL_CERT_FILE.") from None
    try:
        return sdk.DefaultHttpxClient(verify=tls, limits=limits, follow_redirects=False, event_hooks=_HOOKS)
    except (ValueError, httpx2.InvalidURL):
        named = ", ".join(name for name in PROXY_VARIABLES if name in variables)
        raise ModelError(f"A proxy's address is not valid. Check {named}: write it like http://host:3128.") from None


_HOOKS = {"request": [lambda request: request.extensions.update(trace=receiver.trace)]}
