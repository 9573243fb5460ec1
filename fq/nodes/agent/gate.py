"""Deciding which of the model's calls run next, and asking the user where the policy says so."""

import re
from dataclasses import replace
from itertools import takewhile

from fq.core.errors import FqError
from fq.core.messages import ToolCall
from fq.core.runs import Approval, Wait, Waits
from fq.nodes.edit_groups import call_approval, edit_approval, following_edits
from fq.nodes.hooks import tool_events
from fq.nodes.hooks.verdicts import amended
from fq.nodes.state import AgentState, Clearance
from fq.policy.action import Action
from fq.policy.decide import Decision, Verdict, decide
from fq.policy.rules import Rules
from fq.runtime.context import RunContext
from fq.runtime.instructions import check_instructed
from fq.store import approvals
from fq.store.tables import GRANTS, HookReply, Json
from fq.tools import registry, web
from fq.tools.base import Tool
from fq.tools.paths import check_paths
from fq.workspace.processes import sandbox

_VOID = "Not run: the user denied an earlier call of this reply, and said why."
_HALTED = "Not run: a hook has stopped the run."
_TAGGED_MARKER = re.compile(r"\[fq-redacted:[a-z-]+:[0-9a-f]+\]")


def gate(state: AgentState, context: RunContext) -> AgentState:
    """The batch is one call that must run alone, or as many of the next calls as have no effect."""
    batch: list[Clearance] = []
    void = _is_void(context, _failed_slots(context))
    for slot, call in enumerate(context.transcript.open_calls(), context.transcript.end):
        if batch and batch[0]["alone"]:
            break  # the next call's hooks must see what this one does
        cleared = _refusal(slot, _VOID) if void else _clear(context, registry.unwrap(call), slot)
        if batch and (isinstance(cleared, Approval) or cleared["alone"]):
            break
        if isinstance(cleared, Approval):
            _ask(context, cleared)
        else:
            batch.append(cleared)
            void = void or (cleared["verdict"] == "refused" and _is_void(context, [slot]))
    return {"batch": batch}


def _failed_slots(context: RunContext) -> list[int]:
    """Of the last reply's calls."""
    results = takewhile(lambda message: message.role == "tool", reversed(context.transcript.messages))
    return [context.transcript.end - back for back, result in enumerate(results, 1) if result.failed]


def _is_void(context: RunContext, slots: list[int]) -> bool:
    """A denial with a reason voids the rest of the reply, which was written before the model knew the reason."""
    asked = (approvals.find(context.leased.store, f"{context.run.id}-{slot}") for slot in slots)
    return any(a and a.kind == "tool" and a.answer and not a.answer.approved and a.answer.text for a in asked)


def approval_of(context: RunContext, call: ToolCall, slot: int) -> Approval | None:
    """The approval that was shown for exactly this call."""
    approval = approvals.find(context.leased.store, f"{context.run.id}-{slot}")
    if approval and (approval.tool, approval.args) != (call.name, call.args):
        raise FqError("This call is not the one that the user was asked about, so it was not run. Make it again.")
    return approval


def arguments(tool: Tool, call: ToolCall, approval: Approval | None) -> Json:
    edited = approval and approval.answer and approval.answer.command
    return tool.check({**call.args, tool.command: edited} if edited else call.args)


def _ask(context: RunContext, approval: Approval) -> None:
    context.leased.write(lambda tx, run: approvals.ask(tx, run, approval))
    tool_events.on_waiting(context, approval)
    raise Waits(Wait(approval=approval.id))


def _clear(context: RunContext, call: ToolCall, slot: int) -> Clearance | Approval:
    try:
        if call.fault:
            raise FqError(call.fault)
        tool = registry.find(context, call.name)
        reply, as_made = _ask_hooks(context, tool, call, slot)
        call = tool_events.as_rewritten(context, call, slot)
        approval = approval_of(context, call, slot)
        args = arguments(tool, call, approval)
        action = tool.action(args)
        if action.url and web.reads_on(context, args):
            action = replace(action, url="")
        check_paths(context, action)
        _check_markers(tool, args)
        decision = _decide(context, action, outside=args.get("outside_sandbox", False))
        decision = amended(context, decision, reply, *as_made, action)
        if not approval and decision.verdict == "ask":
            decision = amended(context, decision, tool_events.on_permission(context, call, slot), *as_made, action)
        if context.run.turn.halted:
            raise FqError(_HALTED)
        if decision.verdict == "deny":
            return _refusal(slot, f"Denied by policy: {decision.reason}", decision.risk)
        check_instructed(context, action.writes if tool.plan and not approval else ())
        if not approval and decision.verdict == "ask":
            return _new_approval(context, tool, call, args, slot, decision)
    except FqError as error:
        return _refusal(slot, str(error))
    if approval and not approval.answer:
        return approval
    if approval and approval.answer and not approval.answer.approved:
        return _refusal(slot, f"The user denied this call. {approval.answer.text}".strip(), decision.risk)
    if approval and approvals.is_edited(approval):
        _save_edited(context, approval, decision)
    elif approval and decision.verdict == "ask" and decision.risk == "high" != approval.risk:
        return _refusal(
            slot, f"It now {decision.reason}, unlike when the user approved it. Make the call again.", "high"
        )
    harmless = decision.risk == "read-only" or tool.effect == "none"
    return Clearance(
        slot=slot,
        verdict="approved" if approval else "allow",
        risk=decision.risk,
        reason=decision.reason,
        confined=decision.confined and not approval,
        alone=not harmless or tool.name == "ask_user" or bool(args.get("background")),
    )


def _ask_hooks(context: RunContext, tool: Tool, call: ToolCall, slot: int) -> tuple[HookReply, list[Action]]:
    """Their reply, and the action that they were asked about. A call that the policy denies never reaches them."""
    if not context.environment.hooks:
        return HookReply(), []
    if context.run.turn.halted:
        raise FqError(_HALTED)
    action = tool.action(tool.check(call.args))
    check_paths(context, action)
    if _decide(context, action).verdict == "deny":
        return HookReply(), []
    return tool_events.before_call(context, call, slot), [action]


def _save_edited(context: RunContext, approval: Approval, decision: Decision) -> None:
    """The answer "always" is for the command as the user edited it, and not for the one that it replaced."""
    if not approval.answer or approval.answer.scope != "always" or decision.verdict != "ask":
        return
    if decision.always:
        context.leased.write(lambda tx, run: approvals.grant(tx, run, decision.always))
    else:
        context.notice("The edited command is too risky or too broad to allow for good, so it is allowed once.")


def _check_markers(tool: Tool, args: Json) -> None:
    if tool.effect != "none" and not tool.plan and _TAGGED_MARKER.search(str(args)):
        raise FqError(
            "This call holds a redaction marker, which would be taken as plain text and could overwrite a secret. "
            "Only write_file and patch_file put the real value back."
        )


def _refusal(slot: int, reason: str, risk: str = "") -> Clearance:
    return Clearance(slot=slot, verdict="refused", risk=risk, reason=reason, confined=False, alone=False)


def _decide(context: RunContext, action: Action, *, outside: bool = False) -> Decision:
    settings, run, store = context.settings, context.run, context.leased.store
    turn = context.leased.records.run(run.root).turn
    policy = turn.policy_now(settings.approval_policy)
    granted = GRANTS.get(store, context.project) or []
    rules = Rules((*settings.allow, *granted), tuple(settings.ask), tuple(settings.deny))
    # Finding out costs a process, so it is left until a command needs it.
    state = "missing" if settings.sandbox == "on" and action.command and not sandbox.available() else settings.sandbox
    decision = decide(action, context.place, policy, rules, sandbox=state, all_for_run=turn.trust == "all")
    if not (outside and decision.confined):
        return decision
    verdict: Verdict = "allow" if policy == "auto" else "deny" if policy == "never" else "ask"
    return replace(
        decision,
        verdict=verdict,
        risk="high",
        reason="it would run outside the sandbox",
        confined=False,
        always=(),
    )


def _new_approval(
    context: RunContext, tool: Tool, call: ToolCall, args: Json, slot: int, decision: Decision
) -> Approval:
    if tool.plan:
        try:
            change = tool.plan(context, **args)
        except FqError:
            # An edit that cannot work needs no answer. But its error quotes the file, which must be free to read.
            if _decide(context, Action("read_file", "none", reads=(args[tool.writes],))).verdict == "allow":
                raise
        else:
            approval = edit_approval(context, call, slot, decision, change, args[tool.writes])
            if decision.risk != "high":
                approval.following = following_edits(context, change, slot, lambda action: _decide(context, action))
            return approval
    return call_approval(context, call, slot, decision)
