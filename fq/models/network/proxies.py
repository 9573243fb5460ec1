"""The proxies and certificates that a run's variables name."""

import ssl
from collections.abc import Mapping

import httpx2

from fq.models.providers import is_loopback

PROXY_VARIABLES = tuple(
    name for kind in ("http", "https", "all", "no") for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY")
)
NETWORK_VARIABLES = (*PROXY_VARIABLES, "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")


def variables_for(host: str, variables: Mapping[str, str]) -> dict[str, str]:
    shown = dict(variables)
    if is_loopback(host):
        shown["no_proxy"] = "*"
    if bundle := variables.get("REQUESTS_CA_BUNDLE"):
        shown.setdefault("SSL_CERT_FILE", bundle)
    return shown


def tls_context(variables: Mapping[str, str]) -> ssl.SSLContext:
    context = httpx2.create_ssl_context()
    # From Python 3.13, this flag refuses many company authorities that curl and browsers take.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if folder := variables.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=folder)
    elif not (variables.get("SSL_CERT_FILE") or variables.get("REQUESTS_CA_BUNDLE")):
        import certifi

        context.load_verify_locations(certifi.where())  # a small container may have no authorities of its own
    return context
