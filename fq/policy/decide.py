"""Whether a call runs, asks or is refused. The strictest part of the call decides."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from fq.policy import scratch
from fq.policy.action import Action, Place, Risk
from fq.policy.bash.variables import readings
from fq.policy.commands import command_parts
from fq.policy.parts import Part, PathTest, path_part, url_part
from fq.policy.paths import Hazard, Site
from fq.policy.rules import SHELL_TOOL, Rules
from fq.policy.ruleset import RuleSet

Policy = Literal["ask", "focused", "auto", "never"]
Sandbox = Literal["on", "off", "missing"]
Verdict = Literal["allow", "ask", "deny"]

_RISKS: tuple[Risk, ...] = ("read-only", "low", "high")


@dataclass(frozen=True)
class Decision:
    """`always` holds the allow rules that would let this call pass from now on, if any are safe."""

    verdict: Verdict
    risk: Risk
    reason: str
    confined: bool = False
    always: tuple[str, ...] = ()


def decide(
    action: Action, place: Place, policy: Policy, rules: Rules, *, sandbox: Sandbox, all_for_run: bool = False
) -> Decision:
    site = Site(place)
    allow, ask, deny = (RuleSet(texts, action.tool, site) for texts in (rules.allow, rules.ask, rules.deny))
    guarded = RuleSet([*rules.ask, *rules.deny], action.tool, site)
    is_guarded = guarded.guards if guarded.paths["read"] else None
    parts = _parts(action, site, is_guarded)
    risk = _worst(parts).risk
    if rule := deny.catching(parts):
        return Decision("deny", risk, f"the rule {rule.text} denies it")
    if rule := deny.catching(parts, possibly=True):
        reason = f"{_worst(parts).reason}, so the rule {rule.text} may apply; spell the command out"
        return Decision("deny" if policy in ("auto", "never") else "ask", "high", reason)
    if policy == "auto":
        return Decision("allow", risk, _worst(parts).reason)
    if rule := ask.catching(parts) or ask.catching(parts, possibly=True):
        return Decision("deny" if policy == "never" else "ask", risk, f"the rule {rule.text} asks first")
    is_command = bool(action.command)
    if risk == "read-only":
        return Decision("allow", risk, "only reads", confined=is_command and sandbox == "on")

    needed = [part for part in parts if part.risk != "read-only"]
    if policy == "never" and (changes := [part for part in needed if part.kind not in ("read", "fetch")]):
        return Decision("deny", risk, f"{_worst(changes).reason}, and the policy `never` allows no change")
    needed = [part for part in needed if not allow.covers(part)]
    if not needed:
        return Decision("allow", risk, "a rule allows it")
    decision = _by_policy(needed, policy, sandbox if is_command else None, site, all_for_run)
    may_be_confined = policy == "focused" and sandbox == "on" and (decision.confined or decision.verdict == "ask")
    if not may_be_confined or not (plain := readings(action.command, site.home)):
        return decision
    parts = [part for text in plain for part in _parts(replace(action, command=text), site, is_guarded)]
    if rule := guarded.catching(parts):
        return Decision("ask", "high", f"the rule {rule.text} may apply")
    needed = [part for part in parts if part.risk != "read-only" and not allow.covers(part)]
    return replace(_by_policy(needed or parts[-1:], policy, sandbox, site, all_for_run=False), always=())


def may_read(place: Place, rules: Rules) -> PathTest:
    """For tools that read whole folders: a test of each absolute path, false for those to leave out."""
    site = Site(place)
    guarded = RuleSet([*rules.ask, *rules.deny], "search", site)

    def test(path: str) -> bool:
        return site.hazard(path, path, writes=False) in (None, Hazard.OUTSIDE) and not guarded.guards(path)

    return test


def secret_paths(action: Action, place: Place) -> list[str]:
    """The secret files that a call is seen to touch."""
    return [name for part in _parts(action, Site(place), None) if part.hazard is Hazard.SECRET for name in part.names]


def with_scratch_files(place: Place, command: str) -> Place:
    """The place in which to confine a command. The scratch files that it writes are made."""
    if place.temp.name not in command:
        return place
    site = Site(place)
    texts = readings(command, site.home) or [command]
    parts = (part for text in texts for part in _parts(Action(SHELL_TOOL, "external", text), site, None))
    paths = dict.fromkeys(part.scratch for part in parts if part.scratch)
    return replace(place, scratch=tuple(map(Path, filter(scratch.create, paths))))


def _by_policy(needed: list[Part], policy: Policy, sandbox: Sandbox | None, site: Site, all_for_run: bool) -> Decision:
    """The verdict on what no rule settled. `sandbox` is None for a call that is not a command."""
    worst = _worst(needed)
    reason = worst.reason
    if policy == "never":
        return Decision("deny", worst.risk, f"{reason}, and the policy `never` does not ask")
    if all_for_run and worst.risk != "high":
        return Decision("allow", worst.risk, reason)
    if policy == "focused" and not site.broad and all(part.focused for part in needed):
        understood = not any(part.kind == "unclear" or part.needs_sandbox for part in needed)
        if sandbox in (None, "on") or (sandbox == "off" and understood):
            return Decision("allow", "low", reason, confined=sandbox == "on")
        reason += ", and there is no sandbox to run it in"
    always = tuple(dict.fromkeys(part.always for part in needed))
    return Decision("ask", worst.risk, reason, always=always if all(always) else ())


def _worst(parts: Sequence[Part]) -> Part:
    return max(parts, key=lambda part: (_RISKS.index(part.risk), not part.focused, part.kind == "command"))


def _parts(action: Action, site: Site, is_guarded: PathTest | None) -> list[Part]:
    try:
        parts = command_parts(action.command, site, is_guarded) if action.command else []
        for paths, writes in ((action.reads, False), (action.writes, True)):
            parts += [path_part(site, site.expand_home(path), site.cwd, writes=writes) for path in paths]
    except (OSError, ValueError, RecursionError):
        return [Part("opaque", "high", "names a path that cannot be checked")]
    if action.url:
        parts.append(url_part(action.url))
    if action.effect == "none" or action.command or (action.effect == "workspace" and action.writes):
        return [*parts, Part("tool", "read-only", "only reads", focused=True)]
    inside = action.effect == "workspace"
    reason = f"calls {action.tool}, which can " + ("change files" if inside else "act outside the workspace")
    always = action.tool if re.fullmatch(r"[\w.-]+", action.tool) and action.tool != SHELL_TOOL else ""
    return [*parts, Part("tool", "low", reason, focused=inside, always=always)]
