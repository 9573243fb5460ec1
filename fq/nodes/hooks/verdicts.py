"""How a hook's decision on a call combines with the policy's. A hook can stand in for the user, never for a rule."""

from dataclasses import replace

from fq.core.text import one_line
from fq.policy.action import Action
from fq.policy.decide import Decision, decide
from fq.policy.rules import Rules
from fq.runtime.context import RunContext
from fq.store.tables import HookReply


def amended(context: RunContext, decision: Decision, reply: HookReply, *actions: Action) -> Decision:
    """`actions` are the call as the model made it and as it will run, so that no rewriting gets round a rule."""
    if decision.verdict == "deny" or not (reply.decision or reply.updated_input):
        return decision
    turn = context.leased.records.run(context.run.root).turn
    policy, reason = turn.policy_now(context.settings.approval_policy), one_line(reply.reason, 300)
    if reply.decision == "deny":
        return replace(decision, verdict="deny", reason=f"a hook refuses it. {reply.reason}".strip())
    ruled = policy != "auto" and any(_is_ruled(context, action) for action in actions)
    if reply.decision == "ask" or (ruled and decision.verdict == "allow"):
        reason = f"a hook asks first. {reason}".strip() if reply.decision == "ask" else "a rule asks first"
        return replace(decision, verdict="deny" if policy == "never" else "ask", reason=reason, always=())
    if reply.decision == "allow" and decision.verdict == "ask" and not (ruled or turn.trust == "strict"):
        return replace(decision, verdict="allow", reason=f"a hook allows it. {reason}".strip())
    return decision


def _is_ruled(context: RunContext, action: Action) -> bool:
    """Whether an `ask` or `deny` rule applies, or may."""
    rules = Rules((), (), (*context.settings.ask, *context.settings.deny))
    return decide(action, context.place, "auto", rules, sandbox="off").verdict == "deny"
