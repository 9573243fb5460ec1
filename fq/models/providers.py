"""The providers that fq knows. A new preset is one row of the table."""

import ipaddress
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

Protocol = Literal["openai", "anthropic"]


@dataclass(frozen=True)
class Provider:
    name: str
    protocol: Protocol
    base_url: str
    # Empty for a local server, whose own list names the model.
    default_model: str = ""
    other_key_variables: tuple[str, ...] = ()

    @property
    def local(self) -> bool:
        return not self.default_model

    @property
    def key_variables(self) -> tuple[str, ...]:
        return (f"{self.name.upper()}_API_KEY", *self.other_key_variables)

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"

    @property
    def model_variable(self) -> str:
        return f"{self.name.upper()}_MODEL"


_ANTHROPIC_URL = "https://api.anthropic.com"
_GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/openai"

# With no model named, the first that is configured is used.
_TABLE = (
    Provider("anthropic", "anthropic", _ANTHROPIC_URL, "claude-sonnet-5-6", ("ANTHROPIC_AUTH_TOKEN",)),
    Provider("openai", "openai", "https://api.openai.com/v1", "gpt-6.2-sol"),
    Provider("mistral", "openai", "https://api.mistral.ai/v1", "mistral-medium-latest"),
    Provider("zai", "openai", "https://api.z.ai/api/paas/v4", "glm-5.3"),
    Provider("deepseek", "openai", "https://api.deepseek.com", "deepseek-v4-pro"),
    Provider("gemini", "openai", _GEMINI_URL, "gemini-3.8-flash", ("GOOGLE_API_KEY",)),
    Provider("openrouter", "openai", "https://openrouter.ai/api/v1", "openrouter/auto"),
    Provider("ollama", "openai", "http://127.0.0.1:11434/v1"),
    Provider("lmstudio", "openai", "http://127.0.0.1:1234/v1"),
    Provider("llamacpp", "openai", "http://127.0.0.1:8080/v1"),
)
PROVIDERS = {provider.name: provider for provider in _TABLE}
KEY_VARIABLES = tuple(variable for provider in _TABLE for variable in provider.key_variables)


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    protocol: Protocol
    base_url: str = field(repr=False)  # it may hold a password
    key: str = field(default="", repr=False)
    # Where the key came from, starting with its variable's name.
    key_source: str = ""
    # On this machine or a private network.
    local: bool = False

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def address(self) -> str:
        """The base URL without any password or query, to show to people."""
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    address = _ip_address(host)
    if address:
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


@lru_cache(maxsize=64)
def is_private(host: str) -> bool:
    address = _ip_address(host)
    if address:
        return not address.is_global
    return "." not in host or host.endswith((".localhost", ".local", ".lan", ".internal", ".home.arpa"))


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def model_queue(endpoint: Endpoint, host: str) -> str:
    """The queue shared by the workers that are set up for this endpoint. Loopback is one for each host."""
    place = f"{host} {endpoint.address}" if is_loopback(endpoint.host) else endpoint.address
    return f"model:{endpoint.provider}:{zlib.crc32(place.encode()):08x}"


def is_model_queue(queue: str) -> bool:
    return queue.startswith("model:")
