"""Infer the header that a log's lines share, field by field, from a sample.

Some fields show what they are: a time, a level, `[brackets]`, a `tag:`, a dash. They are anchors. A bare
word could as well begin the message, so it is a field only if an anchor follows it on nearly every line,
or if statistics show that it has nothing to do with the message.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fq.data.logs import levels
from fq.data.logs.layout import GROUP_NAME, REST_OF_LINE, LineLayout, LogField, first_of, integer, text, unnamed
from fq.data.logs.time_reading import Calendar
from fq.data.logs.timestamps import ANY_TIME, Spelling, commonest_spelling, first_time

MAX_STEPS = 16
JUDGED_LINES = 400
NEARLY_ALL = 0.93
MOST = 0.75

GAP = r"[ \t|,;:]*"
BRACKETS = r"\[(?P<field>(?:[^\[\]]|\[[^\[\]]*\])*)\]"
WORD = r"(?P<field>(?:\[[^\[\]]*\]|[^\s|])+)[ \t|]+"
NUMBER = r"(?P<field>[#-]?\d[\d.:#/]*|0x[0-9a-fA-F]+)[ \t|,;\]]+"
DASH = r"(?:-{1,3}|[=-]?>+|::|[*#~])[ \t][ \t:]*"
PHRASE_AND_DASH = r"(?P<field>(?:\S*[^\s:] ){0,2}?\S+) +(?:--?|\||::|[=-]?>) +"
# `sshd[12]: `, `Mail Agent[12] (imap): `, `server.go:12] `, `Activity( 12): `, `app.db : `
TAG = (
    r"(?:(?P<component>[^\s:\[\]]+(?: [^\s:\[\]]+){0,3}?)\[(?P<pid>\d+)\](?: \([^()]*\))?:"
    r"|/?(?P<tag>(?:[^\s(]|\([^()]*\))+?) *[:\]])(?: +|$)"
)
# A tag may hold spaces, but where nearly all do, the first word is the host.
HOST_AND_PROGRAM = r"[^\s:\[\]]+ [^\s:\[\]]+\[\d+\]"
# Whatever else stands in capitals in the level's place is a level too.
OTHER_LEVEL = "|[A-Z]{3,}"


def _level(spelling: str) -> str:
    return rf"(?:\[[\w .#-]+[:/]|[\[(<] *|\w+[.=])?(?P<level>{spelling})\d?\b *[\])>]?{GAP}"


def _time(pattern: str) -> str:
    return rf"(?:\w+=)?[\[(<\"']?{pattern}(?: [A-Z]{{1,4}}T\b)?[\])>\"']?{GAP}"


@dataclass(frozen=True)
class Anchor:
    kind: str
    pattern: str
    share: float  # of the lines that must have it, when no bare word comes before it
    reach: int = 0  # how many bare words may come before it


def infer_header(sample: Sequence[str], dates: Calendar) -> LineLayout | None:
    """The layout of the commonest kind of line, or None if the lines have no time or level."""
    spelling, timed = commonest_spelling(sample)
    if spelling and (steps := _steps(timed, spelling)):
        return _layout(steps, timed, spelling, dates)
    if steps := _steps([line for line in sample if re.search(rf"\b{levels.WORD}\b", line[:40])], None):
        return _layout(steps, sample, None, dates)
    if spelling and len(timed) > len(sample) / 8:
        return _time_anywhere(timed, spelling, dates)
    return None


def _steps(lines: Sequence[str], spelling: Spelling | None) -> list[tuple[str, str]]:
    """The header's fields as (kind, pattern), or none if the time (without one, the level) is not among them."""
    # Each kind of line votes once, or the words of one frequent message would pass for a header.
    rests = list({re.sub(r"\d+", "", line): line.lstrip() for line in lines}.values())
    rests = rests[:: len(rests) // JUDGED_LINES + 1]
    steps: list[tuple[str, str]] = []
    while rests and len(steps) < MAX_STEPS and (step := _next_step(rests, steps, spelling)):
        steps.append(step)
        field = re.compile(unnamed(step[1]), re.ASCII)
        rests = [rest[match.end() :] if (match := field.match(rest)) else rest for rest in rests]
    return steps if ("time" if spelling else "level") in dict(steps) else []


def _next_step(rests: list[str], steps: list[tuple[str, str]], spelling: Spelling | None) -> tuple[str, str] | None:
    anchors = list(_anchors([kind for kind, _ in steps], spelling))
    if not any(map(first_time, rests[:: len(rests) // 20 + 1])):  # its pattern is slow to compile
        anchors = [anchor for anchor in anchors if anchor.kind != "time again"]
    for words in range(max(anchor.reach for anchor in anchors) + 1):
        for anchor in anchors:
            pattern = WORD * words + anchor.pattern
            if words <= anchor.reach and _holds(pattern, rests, max(anchor.share, 0.85 if words else 0)):
                if anchor.kind == "level" and _holds(pattern, rests, 0.8):
                    pattern = pattern.replace(levels.WORD, levels.WORD + OTHER_LEVEL)
                if anchor.pattern == TAG and not words and _holds(HOST_AND_PROGRAM, rests, MOST):
                    continue
                if anchor.kind in ("time", "level") or not _is_prose(pattern, rests, steps):
                    return anchor.kind, pattern
        if words == 0 and (cell := _cell(rests)):
            return "cell", cell
    return ("word", WORD) if "tag" not in dict(steps) and _is_label(rests) else None


def _anchors(kinds: list[str], spelling: Spelling | None) -> Iterator[Anchor]:
    """What may come next, likeliest first. A tag or a late dash ends the header, but for what is unmistakable."""
    reach = 0 if "tag" in kinds or "phrase" in kinds else 1
    if not kinds:
        yield Anchor("priority", r"<(?P<priority>\d{1,3})>", 0.2)
    if spelling and "time" not in kinds:
        yield Anchor("time", _time(spelling.pattern), MOST, 7)
        if not kinds:
            yield Anchor("time", rf"(?P<level>[IWEF]){spelling.pattern} +", MOST)
    else:
        yield Anchor("time again", _time(ANY_TIME), NEARLY_ALL, 3 * reach)
    if "level" not in kinds:
        # Postgres names the user only on some lines.
        if kinds and "user" not in kinds:
            yield Anchor("user", r"(?P<field>[\w\[\]-]+@[\w\[\]-]+) +", 0.05)
        yield Anchor("level", _level("|".join([levels.WORD, *levels.SUPPLEMENTS])), 0.6, 4 * reach)
        yield Anchor("level", rf"[\[<]?(?P<level>{levels.LETTER})(?:[\]>][ \t]*|[ \t|,/:]+)", NEARLY_ALL, 3 * reach)
    if kinds:  # at the start of a line, a dash stands for a field that other lines fill
        yield Anchor("dash", DASH, NEARLY_ALL)
    yield Anchor("brackets", BRACKETS + GAP, MOST if reach else NEARLY_ALL, 2 * reach)
    if reach:
        yield Anchor("brackets", rf"[(<{{](?P<field>[^()<>{{}}]*)[)>}}]{GAP}", NEARLY_ALL, reach)
        yield Anchor("number", NUMBER, 0.98)
        yield Anchor("tag", TAG, MOST, 2)
        yield Anchor("phrase", PHRASE_AND_DASH, NEARLY_ALL)
        if kinds == ["level"]:
            yield Anchor("tag", r"(?P<field>[\w.]+):", 0.98)


def _holds(pattern: str, rests: list[str], share: float) -> bool:
    """Whether this share of the lines go on with the pattern, and then with something more."""
    field = re.compile(unnamed(pattern), re.ASCII)
    misses = 0
    for rest in rests:
        match = field.match(rest)
        misses += not match or match.end() == len(rest) or '{"' in match[0]
        if misses > len(rests) * (1 - share):
            return False
    return True


def _is_prose(pattern: str, rests: list[str], steps: list[tuple[str, str]]) -> bool:
    """Whether bare words before an anchor are the start of the log's only message, as in `sent to: ...`."""
    words = pattern.count(WORD)
    after_level = "level" in dict(steps)
    starts = {tuple(rest.split()[:words]) for rest in rests}
    return words > (not after_level) and len(starts) == 1 and all(word.isalpha() for word in starts.pop())


def _cell(rests: list[str]) -> str | None:
    """A field that ends at a separator. Commas and semicolons count only with no space after them."""
    cells = (r"(?P<field>[^|]{0,80}?) *\| *", r"(?P<field>[^\t]{0,80})\t+", r"(?P<field>[^\s,;]{0,80})[,;]\b")
    # A sentence before a tab and a JSON object is the message, with its fields.
    if _holds(r'[^\t]* [^\t]*\t(?=\{")', rests, 0.5):
        return None
    return next((cell for cell in cells if _holds(cell, rests, NEARLY_ALL)), None)


def _is_label(rests: list[str]) -> bool:
    """Whether the next word, with no anchor after it, still stands apart from the message."""
    if _holds(r"\S+  +", rests, NEARLY_ALL) or _holds(r"\S*(?:\w[._/:@-]\w|\d)\S* ", rests, 0.97):
        return True
    # A host or a thread comes with any message, and any message with several of them.
    labels: defaultdict[str, set[str]] = defaultdict(set)
    for rest in rests:
        label, _, message = rest.partition(" ")
        labels[" ".join(re.findall(r"\b[A-Za-z]+\b", message)[:2])].add(label)
    seen = Counter(label for each in labels.values() for label in each)
    shared = [each for each in labels.values() if len(each) > 1]
    roaming = sum(seen[rest.partition(" ")[0]] > 2 for rest in rests)
    return len(shared) >= max(4, len(labels) * 0.4) and roaming >= len(rests) * NEARLY_ALL


def _layout(
    steps: list[tuple[str, str]], lines: Sequence[str], spelling: Spelling | None, dates: Calendar
) -> LineLayout:
    # A line must have the header up to its time. Past that it may lack a field, whose words stay in its message.
    required = [kind for kind, _ in steps].index("time" if spelling else "level")
    pattern = " *" + "".join(
        step if index <= required and kind != "priority" else f"(?:{step})?" for index, (kind, step) in enumerate(steps)
    )
    names = iter(_field_names(steps))
    pattern = re.sub(r"\(\?P<field>", lambda _: f"(?P<{next(names)}>", pattern)
    groups = GROUP_NAME.findall(pattern)
    layout = LineLayout(pattern, columns={"message": REST_OF_LINE})
    if spelling:
        layout.time = dates.read(spelling, [match for line in lines if (match := re.match(pattern, line, re.ASCII))])
    written = {"priority": levels.priority_sql(integer("priority")), "level": levels.normal_sql("part.level")}
    if found := [sql for group, sql in written.items() if group in groups]:
        layout.columns["level"] = first_of(found)
    fields = {name: text(name) for name in groups if name.startswith(("field_", "host", "component"))}
    if "tag" in groups:
        fields["component"] = f"coalesce({text('component')}, {text('tag')})"
        if any(re.search(r"\[\d+\]", line) for line in lines):
            fields["pid"] = integer("pid")
    layout.fields = {name: LogField(sql, typed=True) for name, sql in fields.items()}
    return layout


def _field_names(steps: list[tuple[str, str]]) -> list[str]:
    """`host` and `component` where the layout says so; the other fields are numbered."""
    kinds = [kind for kind, step in steps for _ in range(step.count("(?P<field>"))]
    names = [""] * len(kinds)
    if any(step.endswith(TAG) for _, step in steps):
        if kinds.count("tag") == 1 and "level" not in list(dict(steps))[: list(dict(steps)).index("tag")]:
            names[kinds.index("tag")] = "host"
    elif named := [index for index, kind in enumerate(kinds) if kind not in ("number", "time", "cell", "user")]:
        names[named[-1]] = "component"
    numbers = iter(range(1, len(names) + 1))
    return [name or f"field_{next(numbers)}" for name in names]


def _time_anywhere(lines: Sequence[str], spelling: Spelling, dates: Calendar) -> LineLayout:
    pattern = rf"(?:.*?[^\w./-])??{spelling.pattern}"
    time = dates.read(spelling, [match for line in lines if (match := re.match(pattern, line, re.ASCII))])
    return LineLayout(pattern, time=time)
