"""What a model can take in, and what it costs."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from fq.core.messages import Usage
from fq.models.local_servers import served_window
from fq.models.providers import Endpoint

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


def context_window(endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    """None if it is unknown."""
    if endpoint.preset.local:
        # A local server's window is a setting, often far below what the model could take.
        return served_window(endpoint, env)
    listed = _listed(endpoint)
    window = listed[1].context_window if listed else None
    if endpoint.local or (window is None and endpoint.preset.lists_windows):
        return served_window(endpoint, env) or window
    return window


def cost(endpoint: Endpoint, usage: Usage) -> float | None:
    """In US dollars, at list prices. None if the price is unknown."""
    if endpoint.preset.local:
        return 0.0
    if not (listed := _listed(endpoint)):
        return None
    from genai_prices import Usage as PricedUsage

    provider, model = listed
    priced = PricedUsage(
        input_tokens=max(usage.input_tokens, usage.cached_tokens + usage.cache_write_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    return float(model.calc_price(priced, provider).total_price)


def estimate_tokens(text: str) -> int:
    """A little high for prose and code. Each byte that UTF-8 adds counts for more, which covers CJK."""
    extra_bytes = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return (len(text) * 3 + extra_bytes * 5 + 9) // 10


@lru_cache(maxsize=64)
def _listed(endpoint: Endpoint) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    # By address first, since `openai:` reaches many providers; by the model's name alone last.
    provider, model = (
        endpoint.model.split(":", 1) if endpoint.protocol == "langchain" else (endpoint.provider, endpoint.model)
    )
    for provider_id, url in ((None, endpoint.address or None), (provider, None), (None, None)):
        try:
            return get_snapshot().find_provider_model(model, None, provider_id, url)
        except LookupError:
            continue
    return None
