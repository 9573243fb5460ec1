"""The providers that fq knows. A new preset is one row of the table, and its quirks are fields of the row."""

import ipaddress
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import urlsplit

Protocol = Literal["openai", "anthropic", "langchain"]
# For each level of the `thinking` setting, the fields that a Chat Completions request gets.
Thinking = Mapping[str, Mapping[str, Any]]

_EFFORTS = {"off": "none", "low": "low", "medium": "medium", "high": "high"}
_BY_EFFORT: Thinking = {level: {"reasoning_effort": effort} for level, effort in _EFFORTS.items()}


@dataclass(frozen=True)
class Provider:
    name: str
    protocol: Protocol
    base_url: str
    # Empty for a local server, whose own list names the model.
    default_model: str = ""
    key_page: str = ""
    other_key_variables: tuple[str, ...] = ()
    # Further variables that its SDK reads.
    sdk_variables: tuple[str, ...] = ()
    # What its model variable may hold in place of a model's name.
    model_aliases: Mapping[str, str] = field(default_factory=dict)
    thinking: Thinking = field(default_factory=lambda: _BY_EFFORT)
    # The host at which it is spoken to through the Responses API.
    responses_host: str = ""
    # What asks it to count tokens in a stream.
    usage_options: Mapping[str, Any] = field(default_factory=lambda: {"stream_options": {"include_usage": True}})
    # Sent whenever tools are.
    tool_options: Mapping[str, Any] = field(default_factory=dict)
    # Whether it can be told of tools and forbidden to call them.
    forbids_tools: bool = True
    call_id_pattern: str = r".{1,40}"
    # Whether the assistant must speak between a tool's result and the user.
    strict_turns: bool = False
    # The models whose turns must all carry `reasoning_content`, as a pattern.
    reasoning_required: str = r"^deepseek-v"
    # What it wants on a call that it did not sign itself.
    unsigned_call: Mapping[str, Any] = field(default_factory=dict)
    # The models that cache only up to a `cache_control` marker, as a pattern.
    cache_markers: str = r"(?!)"
    # Whether its model list gives each window, and what it puts before each name there.
    lists_windows: bool = False
    listed_prefix: str = ""

    @property
    def local(self) -> bool:
        return not self.default_model and self.protocol != "langchain"

    @property
    def key_variables(self) -> tuple[str, ...]:
        return (f"{self.name.upper()}_API_KEY", *self.other_key_variables)

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"

    @property
    def model_variable(self) -> str:
        return f"{self.name.upper()}_MODEL"

    @property
    def headers_variable(self) -> str:
        return f"{self.name.upper()}_CUSTOM_HEADERS"


_SONNET, _OPUS = "claude-sonnet-5-6", "claude-opus-5-6"

# With no model named, the first that is configured is used.
_TABLE = (
    Provider(
        "anthropic",
        "anthropic",
        "https://api.anthropic.com",
        _SONNET,
        "https://platform.claude.com/settings/keys",
        other_key_variables=("ANTHROPIC_AUTH_TOKEN",),
        model_aliases={
            **dict.fromkeys(("default", "sonnet", "opusplan"), _SONNET),
            **dict.fromkeys(("opus", "best"), _OPUS),
            "haiku": "claude-haiku-5-5",
            "fable": "claude-fable-5-2",
        },
        call_id_pattern=r"[a-zA-Z0-9_-]+",
    ),
    Provider(
        "openai",
        "openai",
        "https://api.openai.com/v1",
        "gpt-6.2-sol",
        "https://platform.openai.com/api-keys",
        sdk_variables=("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
        responses_host="api.openai.com",
    ),
    Provider(
        "mistral",
        "openai",
        "https://api.mistral.ai/v1",
        "mistral-medium-latest",
        "https://console.mistral.ai/api-keys",
        thinking={level: {"reasoning_effort": "none" if level == "off" else "high"} for level in _EFFORTS},
        usage_options={},
        call_id_pattern=r"[a-zA-Z0-9]{9}",
        strict_turns=True,
        lists_windows=True,
    ),
    Provider(
        "zai",
        "openai",
        "https://api.z.ai/api/paas/v4",
        "glm-5.3",
        "https://z.ai/manage-apikey/apikey-list",
        # GLM knows low, high and max, and takes max unless told. Newer models cannot stop thinking.
        thinking={
            "": {"reasoning_effort": "high"},
            "off": {"thinking": {"type": "disabled"}, "reasoning_effort": "low"},
            "low": {"thinking": {"type": "enabled"}, "reasoning_effort": "low"},
            "medium": {"thinking": {"type": "enabled"}, "reasoning_effort": "high"},
            "high": {"thinking": {"type": "enabled"}, "reasoning_effort": "high"},
        },
        usage_options={},
        tool_options={"tool_stream": True},  # or a long call would arrive only at its end
        forbids_tools=False,
    ),
    Provider(
        "deepseek",
        "openai",
        "https://api.deepseek.com",
        "deepseek-v4-pro",
        "https://platform.deepseek.com/api_keys",
        thinking={level: {"thinking": {"type": "disabled" if level == "off" else "enabled"}} for level in _EFFORTS},
        reasoning_required="",
    ),
    Provider(
        "gemini",
        "openai",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "gemini-3.8-flash",
        "https://aistudio.google.com/apikey",
        other_key_variables=("GOOGLE_API_KEY",),
        unsigned_call={"google": {"thought_signature": "skip_thought_signature_validator"}},
        listed_prefix="models/",
    ),
    Provider(
        "openrouter",
        "openai",
        "https://openrouter.ai/api/v1",
        "openrouter/auto",
        "https://openrouter.ai/keys",
        thinking={level: {"reasoning": {"effort": effort}} for level, effort in _EFFORTS.items()},
        cache_markers=r"anthropic/|^openrouter/auto",
        lists_windows=True,
    ),
    Provider("ollama", "openai", "http://127.0.0.1:11434/v1", forbids_tools=False),
    Provider("lmstudio", "openai", "http://127.0.0.1:1234/v1"),
    Provider(
        "llamacpp",
        "openai",
        "http://127.0.0.1:8080/v1",
        thinking={level: {"chat_template_kwargs": {"enable_thinking": level != "off"}} for level in _EFFORTS},
    ),
)
PROVIDERS = {provider.name: provider for provider in _TABLE}
# What commands do not inherit. Custom headers often hold a gateway's token; the last two are for `langchain:`.
KEY_VARIABLES = (
    *(variable for provider in _TABLE for variable in (*provider.key_variables, provider.headers_variable)),
    "AZURE_OPENAI_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
)
# `langchain:PROVIDER:NAME`. The installed class finds its own key and address.
LANGCHAIN = Provider("langchain", "langchain", "", call_id_pattern=r"[a-zA-Z0-9_-]{1,64}")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    protocol: Protocol
    base_url: str = field(repr=False)  # it may hold a password
    key: str = field(default="", repr=False)
    # Where the key came from, such as its variable's name.
    key_source: str = ""
    # On this machine or a private network.
    local: bool = False
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def preset(self) -> Provider:
        return PROVIDERS.get(self.provider, LANGCHAIN)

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
        return self.base_url and f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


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
