"""Reading a provider's error reply. Each words its errors in its own way."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from fq.core.text import harmless, one_line
from fq.models.errors import Kind, ModelError
from fq.models.providers import Endpoint

_OVERFLOW = re.compile(
    r"context[_ ](length|window|size|limit)|prompt (is )?too long|input is too long|prompt exceeds max"
    r"|maximum (model|prompt) length|input token count.*exceeds|request_too_large",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"\"n_ctx\": ?(\d+)|> (\d+) maximum|(\d+) maximum context length|tokens allowed \(?(\d+)|\d \+ \d+ > (\d+)"
    r"|TPM\): Limit (\d+)"
    r"|(?:context|model|prompt) (?:length|size|window|limit)(?: is| of)?(?: only)? \(?(\d+)",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|balance|credits)|credit balance", re.IGNORECASE)
# These come as rate limits, often with a short delay, but no short wait helps.
_DAILY = re.compile(r"per[ _-]?day|\bdaily\b|\"quotaId\": ?\"[^\"]*Daily", re.IGNORECASE)
_TOO_LARGE = re.compile(r"Request too large.*(?:tokens per min|TPM)", re.IGNORECASE)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|valid API key|authentication_error")
_WAIT = re.compile(r"(?:\"retryDelay\": ?\"|try again in )(\d+(?:\.\d+)?)s")
# An error in the middle of a stream has no HTTP status of its own.
_STATUS_OF_NAME = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}


def error_from_reply(endpoint: Endpoint, status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    """The error for an HTTP reply. `headers` has lower-case names."""
    wait = _retry_after(headers, body)
    # OpenRouter's 402 with a Retry-After means too much spending in flight, not an empty account.
    kind, cause, advice = _diagnose(endpoint, 429 if status == 402 and wait else status, body)
    if kind == "quota" and "retry-after" in headers and (wait or 0) > 60:
        kind = "rate_limit"  # a rolling day, and the server knows when there is room again
    wait = None if kind in ("quota", "overflow") else wait
    detail = f"It redirects to {headers.get('location')}" if 300 <= status < 400 else _detail(body)
    said = quoted(endpoint, detail)
    message = f"{endpoint.name.rstrip(':')} {cause} (HTTP {status}){': ' if said else '.'}{said}\n{advice}"
    window = _WINDOW.search(body) if kind == "overflow" else None
    return ModelError(message, kind, wait, int(window[window.lastindex or 0]) if window else None, said, status)


def error_from_event(endpoint: Endpoint, error: Any) -> ModelError:
    """The error for an `error` object in a reply that began as a success."""
    fields = error if isinstance(error, dict) else {}
    body = json.dumps({"error": error})
    code = fields.get("code")
    if not (isinstance(code, int) and 400 <= code < 600):
        code = _STATUS_OF_NAME.get(str(code)) or _STATUS_OF_NAME.get(str(fields.get("type")), 500)
    return error_from_reply(endpoint, code, body, {})


def quoted(endpoint: Endpoint, text: str) -> str:
    """A server's words, made fit for a message. Some servers repeat the key in them."""
    # Placeholder keys such as "x" would blot out ordinary words.
    hidden = text.replace(endpoint.key, "[key]") if len(endpoint.key) > 4 else text
    return harmless(one_line(hidden, 400))


def url_advice(endpoint: Endpoint) -> str:
    if not endpoint.base_url:
        return "the variables that its package reads"
    return f"{endpoint.preset.url_variable} (now {endpoint.address})"


def _diagnose(endpoint: Endpoint, status: int, body: str) -> tuple[Kind, str, str]:
    if status == 402 or _NO_CREDIT.search(body):
        return "auth", "has no credit left", "Add credit to the account, or choose another model."
    if status in (401, 403) or _BAD_KEY.search(body):
        if not endpoint.base_url:
            return "auth", "refused access", "Check the credentials that its package reads."
        if endpoint.key:
            cause = "refused access" if status == 403 else "refused the API key"
            return "auth", cause, f"Check {endpoint.key_source}."
        return (
            "auth",
            "needs an API key",
            f"Log in to {endpoint.provider} with one, or set {endpoint.preset.key_variables[0]}.",
        )
    if _TOO_LARGE.search(body):
        return "overflow", "cannot take this much input within its rate limit", "Send less, or raise the limit."
    if status == 429 and _DAILY.search(body):
        return "quota", "has used up its daily quota", "Try again tomorrow, raise the quota, or choose another model."
    if status == 429:
        return "rate_limit", "is rate limited", "Try again later, or choose another model."
    if status == 413 or _OVERFLOW.search(body):
        return "overflow", "cannot take this much input", "Send less, or use a model with a larger window."
    if status >= 500 or status in (408, 409):
        return "server", "failed", "Try again later, or choose another model."
    if status < 400 or status in (404, 405):
        return "request", "was not found", f"Check the model's name and {url_advice(endpoint)}."
    return "request", "refused the request", "Check the model's name and settings, or choose another model."


def _detail(body: str) -> str:
    try:
        value = json.loads(body)
    except ValueError:
        return re.sub(r"<[^<>]*>", " ", body)  # a proxy's HTML page
    while value and isinstance(value, dict | list):
        if isinstance(value, list):
            value = value[0]
        else:
            # OpenRouter keeps the words of the provider behind it in `metadata.raw`.
            names = ("error", "raw", "message", "detail")
            fields = {**value, **value["metadata"]} if isinstance(value.get("metadata"), dict) else value
            value = next((fields[name] for name in names if fields.get(name)), None) or json.dumps(value)
    return str(value or "")


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    named = _WAIT.search(body)
    value = headers.get("retry-after") or (named[1] if named else "")
    if date := parsedate_tz(value):
        return max(0.0, mktime_tz(date) - time.time())
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        return None
    return max(0.0, seconds) if math.isfinite(seconds) else None
