"""Asking a local server for the context window that it really runs a model with."""

import re
from collections.abc import Mapping
from typing import Any

from fq.models.errors import ModelError
from fq.models.listing import model_entries
from fq.models.providers import Endpoint
from fq.models.transport import fetch_json

ASK_SECONDS = 2.0
# Ollama's smallest default. It cuts a longer prompt without a word, so a guess must be low.
OLLAMA_DEFAULT = 4096

_known: dict[Endpoint, int | None] = {}


def served_window(endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    if endpoint in _known:
        return _known[endpoint]
    return None
