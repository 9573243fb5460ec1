"""A long conversation in three tiers: hot (verbatim), warm (summaries) and cold (merged summaries).

The goal, the user's rules, and decisions and notes are kept word for word beside them, so that no summary can lose one.
"""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from fq.core.messages import Message
from fq.core.text import cut_middle, one_line
from fq.store.notes import Topic

MAX_FILES = 30
RULE_CHARS = 400
_SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_RULE = re.compile(
    r"\b(?:always|never|must|do not|don['’]t|from now on|going forward|rule|remember|avoid|make sure|only use|use only"
    r"|every (?:time|answer|reply)|nunca|siempre|jamais|toujours|niemals|immer|никогда|всегда)\b"
    r"|必ず|絶対|しないで|禁止|不要|必须|始终|总是|永远|记住",
    re.IGNORECASE,
)
_DECISION = re.compile(
    r"^\W*(?:decision|decided|note(?: to self| for later)?|important|remember|gotcha|caveat|root cause|conclusion)\W*:"
    r"|\b(?:decided|agreed|settled on|opted|ruled out|(?:I|we) (?:chose|picked)|go(?:ing)? with|stick(?:ing)? with"
    r"|let['’]s (?:use|keep|call|name)|we(?:['’]ll| will) (?:use|keep)|note that|keep in mind|for the record)\b",
    re.IGNORECASE,
)
# fq's own words, after a result's fence.
_VERDICT = re.compile(r"The user (?:answers:|denied this call\.) (\S.*)", re.DOTALL)


@dataclass
class Summary:
    since: float
    until: float
    text: str

    def __str__(self) -> str:
        since, until = (time.strftime("%Y-%m-%d %H:%M", time.localtime(at)) for at in (self.since, self.until))
        return f"[{since} to {until}] {self.text}"


@dataclass
class History:
    first: int = 0  # where the hot tier starts in the transcript
    trimmed: int = 0  # tool output and attachments before this position are no longer sent
    warm: list[Summary] = field(default_factory=list)
    cold: Summary | None = None
    goal: str = ""  # the session's first prompt
    rules: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)  # and notes, oldest first
    hook_context: str = ""  # what SessionStart hooks gave after the last summary
    task: str = ""  # the last prompt before the hot tier
    files: list[str] = field(default_factory=list)
    # What the provider's own counts and errors have shown, by model.
    windows: dict[str, int] = field(default_factory=dict)
    scales: dict[str, float] = field(default_factory=dict)

    def absorb(self, messages: list[Message], summary: str, room: int) -> None:
        """Move the oldest hot messages to the warm tier. `room` is the characters for each verbatim part."""
        for message in messages:
            if message.role == "user" and message.text:
                self.task = cut_middle(message.text, room)
                self.goal = self.goal or self.task
                found = (one_line(part, RULE_CHARS) for part in _SENTENCE.split(message.text) if _RULE.search(part))
                self.rules += [
                    rule for rule in dict.fromkeys(found) if rule not in self.goal and rule not in self.rules
                ]
        decided = (one_line(text, RULE_CHARS) for text in _decisions(messages, summary))
        new = [text for text in dict.fromkeys(decided) if text.partition(": ")[2] not in (*self.rules, self.goal)]
        self.decisions = [*(text for text in self.decisions if text not in new), *new]
        _thin(self.rules, room)
        _thin(self.decisions, room)
        self.warm.append(Summary(messages[0].at, messages[-1].at, summary))
        self.first += len(messages)

    def note_file(self, path: str, *, edited: bool) -> None:
        entry = f"{one_line(path, 120)} ({'edited' if edited else 'read'})"
        self.files = [*(other for other in self.files if other != entry), entry][-MAX_FILES:]

    def memo(self, todos: list[str], *, mid_task: bool, search_tool: str) -> str:
        """What stands in for all that came before the hot tier."""
        parts = {
            "The user's first request": self.goal,
            "The user's rules, which still hold": "\n".join(f"- {rule}" for rule in self.rules),
            "Decisions and notes, oldest first": "\n".join(f"- {text}" for text in self.decisions),
            "From a hook": self.hook_context,
            "What happened since": "\n".join(map(str, filter(None, (self.cold, *self.warm)))),
            "Files": ", ".join(self.files),
            "To-do list": "\n".join(todos),
            "The request in hand": self.task if mid_task and self.task != self.goal else "",
        }
        body = "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)
        return f"The earlier conversation was summarised; {search_tool} finds its exact words.\n\n{body}"


def _decisions(messages: list[Message], summary: str) -> Iterator[str]:
    """Only what the user or the model said, each under its speaker. A tool's output decides nothing."""
    calls = {call.id: call for message in messages for call in message.calls}
    for message in messages:
        if message.role != "tool":
            yield from (f"{message.role}: {part}" for part in _SENTENCE.split(message.text) if _DECISION.search(part))
        elif (call := calls.get(message.call_id)) and (verdict := _VERDICT.match(message.text)):
            about = call.args.get("question") or f"denying {call.name}"
            yield f"user, on {one_line(str(about), 150)}: {verdict[1]}"
    marked = re.findall(r"^\W*((?:Decision|Note)\W*:.+)", summary, re.MULTILINE)
    yield from (f"summary: {line}" for line in marked)


def _thin(texts: list[str], room: int) -> None:
    """The earliest and the latest matter most."""
    size = sum(map(len, texts))
    while size > room and len(texts) > 2:
        size -= len(texts.pop(len(texts) // 2))


HISTORY = Topic("history", History)
