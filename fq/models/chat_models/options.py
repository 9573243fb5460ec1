"""The fields that each API takes beside the messages: tools, thinking and limits."""

import re
from collections.abc import Mapping
from typing import Any

from fq.models.chat_models.messages import Json
from fq.models.chat_models.tool_schemas import plain_object
from fq.models.providers import Endpoint
from fq.models.request import ModelRequest

# Messages demands a limit on output. This one leaves room to write a large file.
MAX_OUTPUT_TOKENS = 32_000
THINKING_BUDGETS = {"low": 2_000, "medium": 8_000, "high": 16_000}
LEAST_THINKING_BUDGET = 1024
# From generation 5, Claude thinks by default, and sends nothing meanwhile unless it is asked for summaries.
_THINKS_UNASKED = re.compile(r"claude-[a-z]+-([5-9]|\d\d)(?!\d)")
_SUMMARISED = {"type": "adaptive", "display": "summarized"}


def functions(request: ModelRequest) -> list[Json]:
    return [{**vars(tool), "parameters": plain_object(tool.parameters)} for tool in request.tools]


def completions_options(endpoint: Endpoint, request: ModelRequest) -> Json:
    preset = endpoint.preset
    options = {**preset.thinking.get(request.thinking, {}), **preset.usage_options}
    if request.max_tokens:
        options["max_tokens"] = request.max_tokens  # many servers know only this older name
    if request.tools and (preset.forbids_tools or not request.forbid_tools):
        options |= preset.tool_options
        options["tools"] = [{"type": "function", "function": function} for function in functions(request)]
        if request.forbid_tools:
            options["tool_choice"] = "none"
    return options


def responses_options(request: ModelRequest) -> Json:
    options: Json = {"include": ["reasoning.encrypted_content"]}
    if request.thinking == "off":
        options["reasoning"] = {"effort": "none"}
    elif request.thinking:
        options["reasoning"] = {"effort": request.thinking, "summary": "auto"}
    if request.max_tokens:
        options["max_output_tokens"] = request.max_tokens
    if request.tools:
        # Left unset, `strict` makes every optional parameter a required one.
        options["tools"] = [{"type": "function", **function, "strict": False} for function in functions(request)]
        if request.forbid_tools:
            options["tool_choice"] = "none"
    return options


def messages_options(endpoint: Endpoint, request: ModelRequest, profile: Mapping[str, Any]) -> Json:
    limit = min(request.max_tokens or MAX_OUTPUT_TOKENS, profile.get("max_output_tokens") or MAX_OUTPUT_TOKENS)
    options: Json = {"max_tokens": limit, **_claude_thinking(endpoint.model, profile, request.thinking, limit)}
    if request.tools:
        # Without eager streaming, a large call is silent until its end.
        options["tools"] = [
            {"input_schema": function.pop("parameters"), **function, "eager_input_streaming": True}
            for function in functions(request)
        ]
        if request.forbid_tools:
            options["tool_choice"] = {"type": "none"}
    return options


def _claude_thinking(model: str, profile: Mapping[str, Any], level: str, limit: int) -> Json:
    unasked = bool(_THINKS_UNASKED.search(model))
    # These models take an effort and refuse a budget, and some cannot stop thinking.
    if unasked or "xhigh" in (profile.get("reasoning_effort_levels") or ()):
        effort = {"output_config": {"effort": "low" if level == "off" else level}} if level else {}
        return {**effort, "thinking": _SUMMARISED} if unasked or level in THINKING_BUDGETS else effort
    budget = min(THINKING_BUDGETS.get(level, 0), limit // 2)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= LEAST_THINKING_BUDGET else {}
