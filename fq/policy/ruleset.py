"""Applying a list of rules to the parts of a call."""

import re
from collections.abc import Sequence

from fq.policy import hosts
from fq.policy.bash.words import Word
from fq.policy.parts import Part
from fq.policy.paths import Hazard, Site
from fq.policy.risk import danger
from fq.policy.rules import SHELL_TOOL, Rule, parse_rule
from fq.policy.secrets import is_secret_file


class RuleSet:
    """One list of rules, as it applies to a call of one tool."""

    def __init__(self, texts: Sequence[str], tool: str, site: Site) -> None:
        rules = [parse_rule(text) for text in texts]
        self.site = site
        self.whole = [rule for rule in rules if not (rule.words or rule.pattern or rule.host) and rule.names_tool(tool)]
        self.commands = [rule for rule in rules if rule.words]
        self.hosts = [rule for rule in rules if rule.host]
        self.paths = {
            "read": [rule for rule in rules if rule.is_about_paths(tool, writes=False)],
            "write": [rule for rule in rules if rule.is_about_paths(tool, writes=True)],
        }
        self._loose: dict[Rule, re.Pattern[str]] = {}

    def _loosely_matches(self, rule: Rule, path: str) -> bool:
        if rule not in self._loose:
            self._loose[rule] = rule.paths(self.site, loosely=True)
        return self._loose[rule].fullmatch(path) is not None

    def guards(self, path: str) -> bool:
        return any(self._loosely_matches(rule, path) for rule in self.paths["read"])

    def catching(self, parts: Sequence[Part], *, possibly: bool = False) -> Rule | None:
        """The first ask or deny rule that applies, or with `possibly`, that cannot be ruled out."""
        if self.whole:
            return self.whole[0]
        for part in parts:
            for rule in self.hosts if part.kind == "fetch" else ():
                if hosts.matches(rule.host, part.names[0], any_port=True):
                    return rule
            for rule in self.paths.get(part.kind, ()):
                if any(self._loosely_matches(rule, name) for name in part.names):
                    return rule
            if possibly and part.kind == "unread" and self.paths["read"]:
                return self.paths["read"][0]
            for rule in self.commands:
                outcomes = [rule.catches(words) for words in (part.words, *part.inner)]
                if True in outcomes or (possibly and (None in outcomes or part.kind == "opaque")):
                    return rule
        return None

    def covers(self, part: Part) -> bool:
        """Whether an allow rule lets the part pass. What is high risk takes a rule that names that risk."""
        if part.kind in ("unclear", "opaque", "unread"):
            return False
        if self.whole and part.risk == "low" and (part.hazard is None or self.whole[0].tool != SHELL_TOOL):
            return True
        if part.kind == "fetch":
            return any(hosts.matches(rule.host, part.names[0], any_port=False) for rule in self.hosts)
        if part.kind == "command":
            return any(rule.starts(part.words) and self._names_danger(rule, part) for rule in self.commands)
        return any(
            rule.paths(self.site, loosely=False).fullmatch(part.names[1]) and self._names_hazard(rule, part)
            for rule in self.paths.get(part.kind, ())
        )

    def _names_danger(self, rule: Rule, part: Part) -> bool:
        if part.risk != "high" or len(rule.words) == len(part.words):
            return True
        named = [Word(text) for text in rule.words]
        return danger(named) == danger(part.words) and not any(map(danger, part.inner))

    def _names_hazard(self, rule: Rule, part: Part) -> bool:
        if part.hazard is None or (part.hazard is Hazard.SECRET and is_secret_file(rule.pattern)):
            return True
        folder, _ = rule.anchor(self.site)
        return self.site.hazard(folder, folder, writes=part.kind == "write") is part.hazard
