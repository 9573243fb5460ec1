"""The process that `pages.fetch` starts. It reads a URL, and writes a line of JSON and then the content."""

import json
import os
import signal
import ssl
import sys
import warnings
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import httpx2
import webencodings

from fq import __version__
from fq.core.encoding import SHOW_BYTES, is_pdf, text_of
from fq.core.errors import FqError
from fq.core.memory_limit import limit_memory
from fq.policy.hosts import Address, parse_url, scope_of
from fq.workspace.files.images import media_type_of
from fq.workspace.web.pages import Page

MAX_BYTES = 5 << 20
MAX_PDF_BYTES = 30 << 20
MAX_MEMORY = 1 << 30
MAX_REDIRECTS = 10
_HEADERS = {"User-Agent": f"fq/{__version__}", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}


def download(url: str) -> Page:
    """Redirects are followed only within the host that was approved, and never from https to http."""
    address, fragment = parse_url(url), url.partition("#")[2]
    with _client(address) as client:
        for _ in range(MAX_REDIRECTS + 1):
            with client.stream("GET", address.url, extensions={"trace": _peer_check(address)}) as response:
                redirect = response.next_request
                page = Page(moved_to=str(redirect.url)) if redirect else _page(response, fragment)
            if not page.moved_to:
                return page
            target, fragment = parse_url(page.moved_to), page.moved_to.partition("#")[2] or fragment
            if target.host != address.host or (address.url.startswith("https:") and target.url.startswith("http:")):
                return Page(moved_to=f"{target.url}#{fragment}".removesuffix("#"))
            address = target
    raise FqError(f"It redirects more than {MAX_REDIRECTS} times.")


def _client(address: Address) -> httpx2.Client:
    try:
        tls = httpx2.create_ssl_context()
    except OSError as error:
        raise FqError(f"Cannot read the certificates: {error}. Check SSL_CERT_FILE.") from None
    # From Python 3.13, this flag refuses many company authorities that curl and browsers take.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        timeout = httpx2.Timeout(None, connect=15)
        return httpx2.Client(
            verify=tls, headers=_HEADERS, timeout=timeout, trust_env=scope_of(address.name) != "machine"
        )
    except (ValueError, httpx2.InvalidURL):
        raise FqError("A proxy's address is not valid. Write it like HTTPS_PROXY=http://host:3128.") from None


def _peer_check(address: Address) -> Callable[[str, dict[str, Any]], None]:
    """Whoever owns a name can point it at this machine. That is found out before anything is sent."""
    is_direct = False

    def trace(event: str, details: dict[str, Any]) -> None:
        nonlocal is_direct
        if event.endswith("connect_tcp.started"):
            is_direct = details["host"] == address.name
        elif event.endswith("connect_tcp.complete") and is_direct:
            peer = details["return_value"].get_extra_info("server_addr")[0]
            if scope_of(peer) in ("machine", "link") and scope_of(peer) != scope_of(address.name):
                raise FqError(f"{address.name} leads to the local address {peer}. If that is meant, use it in the URL.")

    return trace


def _page(response: httpx2.Response, fragment: str) -> Page:
    body, status = _body(response), response.status_code
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if is_pdf(body) or media_type_of(body):
        return Page(body, status)
    is_html = kind in ("text/html", "application/xhtml+xml") or (not kind and b"<html" in body[:1000].lower())
    if (text := _decoded(body, response.charset_encoding, is_html)) is None:
        raise FqError(f"It is {kind or 'binary'}, not text, an image or a PDF. Download it with a command.")
    if not is_html:
        return Page(text.encode(errors="replace"), status)
    from fq.workspace.web.markdown import to_markdown

    article = to_markdown(text, str(response.url), unquote(fragment))
    return Page(article.text.encode(errors="replace"), status, article.moved_to, article.anchor)


def _decoded(body: bytes, label: str | None, is_html: bool) -> str | None:
    """As in browsers, iso-8859-1 means windows-1252, and utf-16 means UTF-8 if the page spells it in ASCII."""
    from bs4.dammit import EncodingDetector

    declared = (EncodingDetector.find_declared_encoding(body, is_html) or "").replace("utf-16", "utf-8")
    if not (encoding := webencodings.lookup(label or declared)):
        return text_of(body)
    text: str = webencodings.decode(body, encoding, SHOW_BYTES)[0]
    return None if "\0" in text[:1000] else text


def _body(response: httpx2.Response) -> bytes:
    data, announced = bytearray(), int(response.headers.get("content-length", 0))
    for chunk in response.iter_bytes():
        data += chunk
        if max(len(data), announced) > (limit := MAX_PDF_BYTES if is_pdf(data) or len(data) < 100 else MAX_BYTES):
            raise FqError(f"It is larger than {limit >> 20} MB. Download it with a command, and read that file.")
    return bytes(data)


def main() -> None:
    signal.alarm(int(float(sys.argv[1])) + 5)  # in case the worker is lost
    limit_memory(MAX_MEMORY)
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)  # tags that are never closed nest deeply
    # Beautiful Soup does without its CSS selectors, which are unused here and take most of its time to import.
    sys.modules["soupsieve"] = None  # type: ignore[assignment]
    url = sys.stdin.read()
    try:
        page = download(url)
    except FqError as error:
        sys.exit(str(error))
    except Exception as error:  # the network, or a damaged reply
        sys.exit(f"Cannot read from {parse_url(url).host}: {str(error) or type(error).__name__}")
    head = {"status": page.status, "anchor": page.anchor, "moved_to": page.moved_to}
    sys.stdout.buffer.write(json.dumps(head).encode() + b"\n" + page.content)
    sys.stdout.flush()
    os._exit(0)  # the caller need not wait while the modules and the page's tree are freed


if __name__ == "__main__":
    main()
