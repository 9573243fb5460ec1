"""Noticing a model that repeats a call and learns nothing."""

import hashlib
import json

from fq.core.messages import ToolCall

WARN_AT = 3
STOP_AT = 5
REMEMBERED = 8
WARNING = "You have made this exact call {} times with the same result. Try something else, or stop and say why."


def count_repeat(repeats: dict[str, int], call: ToolCall, result: str) -> int:
    """Count the call in `repeats`, which keeps only the latest few, and return its count."""
    key = hashlib.sha1(json.dumps([call.name, call.args, result], sort_keys=True).encode()).hexdigest()[:10]
    repeats[key] = repeats.pop(key, 0) + 1
    if len(repeats) > REMEMBERED:
        del repeats[next(iter(repeats))]
    return repeats[key]
