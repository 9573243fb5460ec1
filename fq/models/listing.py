"""Asking a server which models it has."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from fq.models.network.failures import not_a_model
from fq.models.network.sdk import fetch_json
from fq.models.providers import Endpoint


def model_entries(endpoint: Endpoint, env: Mapping[str, str], timeout: float) -> list[dict[str, Any]]:
    """Every entry of every page. Each has an `id`."""
    anthropic = endpoint.protocol == "anthropic"
    path, cursor_name = ("/v1/models", "after_id") if anthropic else ("/models", "after")
    entries: dict[str, dict[str, Any]] = {}
    query = ""
    while True:
        page = fetch_json(endpoint, env, path + query, timeout)
        page = {"data": page} if isinstance(page, list) else page
        if not isinstance(page, dict) or "data" not in page:
            raise not_a_model(endpoint, str(page).encode())
        found = [entry for entry in page["data"] or [] if isinstance(entry, dict) and entry.get("id")]
        new = {str(entry["id"]): entry for entry in found if str(entry["id"]) not in entries}
        entries |= new
        if not (new and page.get("has_more")):
            return list(entries.values())
        query = f"?{cursor_name}={quote(str(page.get('last_id') or found[-1]['id']), safe='')}"
