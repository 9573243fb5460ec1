"""Split a masked message into words and values, and tell what kind of word each is."""

import re
from functools import lru_cache
from typing import NamedTuple

VARIABLE = "<*>"
# A URL, a Windows path, or a run of anything but spaces and the punctuation that separates values.
_TOKEN = re.compile(
    r"""((?:[a-z]{2,12}://|[A-Za-z]:\\)(?:<\*>|[^\s"'<>()\[\],;])*"""
    r"""|(?:[^\s"'`<>()\[\]{},;:=|#!?]+|<\*>|::)+)"""
)
_VALUE = re.compile(
    r"""<\*>
    | ^[~.]*[/\\] | ^[^/\\]*[/\\].*[/\\.]\w | :[/\\]   # paths and URLs
    | \w@\w                                            # addresses
    | ^\.?[a-z][a-z_-]*(?:\.[a-z_-]{2,})+\.?$          # host, file and package names
    | ^(?:[a-f]{6,}|[A-F]{6,})$
    | ^(?i:true|false|null|nil|none|n/a|nan)\.?$
    | ^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)$""",
    re.VERBOSE,
)
# After a value, these are part of it: units, time zones, pairs of hexadecimal digits.
_UNIT = re.compile(
    r"(?:(?i:[kmgt]i?b(?:/s)?|b|bytes?|[nuµm]?s|m?secs?|seconds?|mins?|minutes?|hours?|[ap]m|utc|gmt)"
    r"|[A-Z]{1,2}[SDE]T|[a-f]{2}|[A-F]{2})\.?"
)
_ALARM = re.compile(
    r"(?i)error|exception|fail|fatal|panic|corrupt|denied|abort|crash|timeout|invalid|missing|critical"
    r"|unavailable|unreachable|unhealthy|overflow|deadlock|^(?:down|full|lost|dead|not)\.?$"
)
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that say what happened. Two messages that differ in one of these are different events.
_EVENT_WORDS = _listed("""
    accept acquire active add added after alive allocate allow already apply attach bad before begin bind broken
    build built busy can cancel cannot check clean clear close commit complete connect copy create delete deny
    detach disable disconnect done drop empty enable end enter execute exit fetch find finish flush found free
    from get got head healthy hide high hit idle in inactive inbound init initialize insert install is join
    large leave load lock login logout low max min miss mount move new no off offline ok old on online open out
    outbound parse patch pause post pull push put read ready receive refresh register release reload remove
    rename request reset resolve response restart restore resume retry rollback run save scan select send sent
    set show shutdown skip sleep slow small stale start stop stuck success successful suspend sync to unable
    unlock unmount unregister up update upload download valid verify wait wake was write written wrote
""")
# Words after which a name is to be expected.
_CUES = _listed("""
    user username account host hostname server node client peer tenant customer owner group role name named
    queue topic table database bucket volume device service package region zone project by as
""")


class Slot(NamedTuple):
    """A word, or a run of values, with the punctuation before it."""

    lead: str
    text: str
    word: str  # VARIABLE for a run of values


def slots_of(mask: str) -> tuple[list[Slot], str]:
    """The mask's slots, and the punctuation that ends it."""
    pieces = _TOKEN.split(mask)
    slots: list[Slot] = []
    after_value = False
    for lead, token in zip(pieces[::2], pieces[1::2], strict=False):
        is_value, continues_value = _looks(token)
        if after_value and continues_value:
            slots[-1] = Slot(slots[-1].lead, slots[-1].text + lead + token, VARIABLE)
        else:
            slots.append(Slot(lead, token, VARIABLE if is_value else token))
            after_value = is_value
    return slots, pieces[-1]


@lru_cache(maxsize=1 << 14)
def _looks(token: str) -> tuple[bool, bool]:
    """Whether the token is a value by its looks alone, and whether it is one when it follows another."""
    is_value = bool(_VALUE.search(token))
    return is_value, is_value or bool(_UNIT.fullmatch(token)) or not any(map(str.isalpha, token))


def blanked(run: str) -> str:
    """A slot's text with only its punctuation left."""
    return _TOKEN.sub(VARIABLE, run)


def expects_value(slots: list[Slot], position: int) -> bool:
    """Whether what comes before this slot announces a value: `key=`, a quote, a bracket, `user`."""
    if slots[position].lead.rstrip().endswith("=") or slots[position].lead.endswith(tuple("\"'`[(<")):
        return not is_key(slots, position)
    return position > 0 and slots[position - 1].word.lower() in _CUES


def is_key(slots: list[Slot], position: int) -> bool:
    return position + 1 < len(slots) and slots[position + 1].lead.lstrip().startswith("=")


def is_alarm(word: str) -> bool:
    return bool(_ALARM.search(word))


def is_verb(word: str, ending: str) -> bool:
    return len(word) > 5 and word.lower().rstrip(".").endswith(ending)


def is_event_word(word: str) -> bool:
    return word.lower().rstrip(".") in _EVENT_WORDS or is_verb(word, "ed") or is_verb(word, "ing")


@lru_cache(maxsize=1 << 14)
def tells_event(word: str) -> bool:
    """Whether the word, or either end of a name such as `onScreenOff`, says what happened."""
    parts = _NAME_PART.findall(word)
    return is_alarm(word) or any(map(is_event_word, parts[:1] + parts[-1:]))
