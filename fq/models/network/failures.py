"""The errors for a call that got no proper reply."""

import ssl

import httpx2

from fq.models.errors import ModelError
from fq.models.network.error_replies import quoted, url_advice
from fq.models.providers import Endpoint


def not_a_model(endpoint: Endpoint, data: bytes) -> ModelError:
    said = quoted(endpoint, data[:2000].decode(errors="replace"))
    return ModelError(f"The reply is not a model server's: {said}\nCheck {url_advice(endpoint)}.", "request")


def stalled(endpoint: Endpoint, timeout: float) -> ModelError:
    advice = "Try again, or give a slow model more time (model_timeout)."
    return ModelError(f"{endpoint.name} timed out: no progress for {timeout:g} s. {advice}", "timeout")


def broke_off(endpoint: Endpoint) -> ModelError:
    where = endpoint.address or endpoint.name
    return ModelError(f"The connection to {where} broke off mid-reply. Try again.", "unreachable")


def network_error(endpoint: Endpoint, error: BaseException, timeout: float) -> ModelError:
    chain = causes(error)
    if any(isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout) for cause in chain):
        return stalled(endpoint, timeout)
    if isinstance(error, httpx2.RemoteProtocolError | httpx2.ReadError):
        return broke_off(endpoint)
    if untrusted := next((cause for cause in chain if isinstance(cause, ssl.SSLCertVerificationError)), None):
        said = f"The certificate of {endpoint.address or endpoint.name} is not trusted: {untrusted.verify_message}"
        return ModelError(f"{said}\nSet SSL_CERT_FILE to the file of its authority.", "request")
    reason = quoted(endpoint, getattr(chain[-1], "strerror", None) or str(chain[-1]) or "no answer")
    check = "that the server is running" if endpoint.local else "the network and any proxy"
    name = endpoint.provider if endpoint.base_url else endpoint.name
    message = f"Cannot reach {name}: {reason}\nCheck {check}, and {url_advice(endpoint)}."
    return ModelError(message, "unreachable")


def causes(error: BaseException) -> list[BaseException]:
    """The error, then what led to it."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain
