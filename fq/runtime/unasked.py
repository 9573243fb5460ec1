"""Whether fq may read a file on the model's behalf, outside any call that the gate has judged."""

import os

from fq.core.entries.hooks import matching_hooks, tool_names
from fq.policy.action import Action
from fq.policy.decide import decide
from fq.policy.rules import Rules
from fq.runtime.context import RunContext


def reads_unasked(context: RunContext, tool: str, name: str) -> bool:
    """True if a call of `tool` on this path would pass with no question. Never for a secret file, even under `auto`."""
    if matching_hooks(context.environment.hooks, "PreToolUse", tool_names(tool)):
        return False  # the hook may refuse it
    settings = context.settings
    policy = "ask" if context.run.parent else context.run.turn.policy_now(settings.approval_policy)
    rules = Rules(tuple(settings.allow), tuple(settings.ask), tuple(settings.deny))
    decision = decide(Action(tool, "none", reads=(name,)), context.place, policy, rules, sandbox="off")
    path = context.path(name)
    return decision.verdict == "allow" and all(map(context.may_read, {os.path.abspath(path), os.path.realpath(path)}))
