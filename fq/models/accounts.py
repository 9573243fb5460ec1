"""Setting providers up: which have a key, logging in and out, and trying a model.

`env` is always a run's variables for models. Nothing that is returned holds a key.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from fq.core.errors import FqError, UsageError
from fq.core.messages import Message, ToolSpec
from fq.models import logins
from fq.models.choice import LOGIN, configured_endpoints, endpoint_for, list_models, provider_named
from fq.models.errors import ModelError
from fq.models.providers import PROVIDERS, Endpoint

PROBE_SECONDS = 120.0
_AS_IN_A_SCRIPT = re.compile(r"""\A(?:(?:export )?[A-Z_]+_(?:KEY|TOKEN)=)?(["']?)(\S+?)\1\Z""")
_PROBE_TOOL = ToolSpec(
    "report_status",
    "Report a status.",
    {"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]},
)


@dataclass(frozen=True)
class Account:
    provider: str
    address: str
    needs_key: bool
    key_source: str  # empty if there is no key
    logged_in: bool


def list_accounts(env: Mapping[str, str]) -> list[Account]:
    saved, accounts = logins.read_logins(env), []
    for provider in PROVIDERS.values():
        endpoint = endpoint_for(provider, env)
        needs_key = not provider.local
        accounts.append(
            Account(provider.name, endpoint.address, needs_key, endpoint.key_source, provider.name in saved)
        )
    return accounts


def log_in(env: Mapping[str, str], name: str, key: str, url: str = "") -> list[str]:
    """Try the key and keep it, with its address. Gives what to tell the user."""
    provider, key = provider_named(name), _AS_IN_A_SCRIPT.sub(r"\2", key.strip())
    if len(key.split()) > 1:
        raise UsageError("That is more than a key: it holds a space or a line break. Give the key alone.")
    url = url.strip() or env.get(provider.url_variable, "").strip()
    alone = {variable: value for variable, value in env.items() if not variable.startswith(f"{name.upper()}_")}
    alone |= logins.variables_of(provider.name, key, url)
    endpoint = endpoint_for(provider, alone)
    if not key and not (url or provider.local):
        raise UsageError(f"No key was given. Get one at {provider.key_page}, then type it or pipe it in.")
    said = [f"Saved {provider.name} at {endpoint.address}, in {logins.login_file(env)}."]
    try:
        list_models(provider.name, alone)
    except ModelError as error:
        # A key may be allowed to chat and not to list (403).
        if error.kind == "auth" and error.status in (400, 401):
            raise FqError(f"{str(error).splitlines()[0]}\nNothing was saved.") from None
        if error.status == 404 and url and provider.protocol == "openai" and not urlsplit(url).path.strip("/"):
            with suppress(ModelError):  # most servers have their API there
                list_models(
                    provider.name, alone | logins.variables_of(provider.name, key, below := f"{url.rstrip('/')}/v1")
                )
                return log_in(env, name, key, below)
        said.append(f"It could not be tried. {str(error).splitlines()[0]}")
    # The provider's own address is not saved, so that a later version can change it.
    logins.save_login(env, provider.name, key, url and endpoint.base_url)
    return said + _why_unused({**env, **logins.login_variables(env)}, endpoint)


def _why_unused(env: Mapping[str, str], saved: Endpoint) -> list[str]:
    provider = PROVIDERS[saved.provider]
    used = endpoint_for(provider, env)
    if (used.key, used.base_url) != (saved.key, saved.base_url):
        return [f"Here, {used.key_source or provider.url_variable} outranks it."]
    first = next(iter(configured_endpoints(env)), saved)
    if first.provider != saved.provider:
        return [f"{first.provider} is set up too, and comes first. To switch: fq model set {saved.provider}"]
    return []


def log_out(env: Mapping[str, str], name: str = "") -> list[str]:
    """Forget one provider's login, or all. Gives what to tell the user."""
    removed = logins.remove_logins(env, name and provider_named(name).name)
    said = [f"Forgot the login for {', '.join(removed)}." if removed else "There was no such login."]
    left = [account for account in list_accounts(env) if account.key_source not in ("", LOGIN)]
    return said + [
        f"{a.provider} still has a key, from {a.key_source}." for a in left if a.provider in (name, *removed)
    ]


def try_tool_call(endpoint: Endpoint, env: Mapping[str, str]) -> str:
    """Ask the model for one call. Gives what fell short, or nothing. Raises `ModelError` if it does not answer."""
    from fq.models.chat import ModelRequest, complete

    prompt = Message("user", f'Call the tool {_PROBE_TOOL.name} with the status "ok".')
    request = ModelRequest("You use tools.", [prompt], [_PROBE_TOOL], "off", max_tokens=2048, timeout=PROBE_SECONDS)
    reply = complete(endpoint, request, env, retries=0)
    if any(call.name == _PROBE_TOOL.name and not call.fault for call in reply.message.calls):
        return ""
    if lacking := [notice for notice in reply.notices if "tool" in notice]:
        return lacking[0]
    return "It answers, but made no tool call when asked to, so it may not read or change files. Try another model."
