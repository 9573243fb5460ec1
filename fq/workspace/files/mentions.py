"""The files, line ranges, folders and images that a prompt names with @, or that were dropped into it."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from fq.core.errors import FqError
from fq.core.paths import home_dir
from fq.core.text import one_line
from fq.workspace.files import images, near_misses, reading
from fq.workspace.files.search import Finder

SCANNED_CHARS = 1_000_000
MAX_MENTIONS = 500
_DROPPED_CHARS = 100_000  # later paths are in pasted text
_MAX_MATCHES = 21  # enough to know that a glob names too many
_MAX_REPORTED = 5
_MAX_WORDS = 8
_RANGE = r"(?::L?|\#L)(\d{1,9})(?:[-–]L?(\d{1,9})|:\d+)?"
# Quoted, or bare with its spaces escaped. Only ASCII space ends it: a screenshot's name holds U+202F.
_NAME = rf"""(?:(?P<quote>['"`])(?P<quoted>[^\n]{{1,500}}?)(?P=quote)|[“‘](?P<curly>[^\n”’]{{1,500}})[”’])
    (?P<range>{_RANGE})? | (?P<bare>(?:\\.|[^ \t\r\n\\]){{1,500}})"""
# After a letter or digit, an @ is part of an address or a version. Chinese and Japanese put no space before it.
_MARKED = re.compile(rf"(?<![A-Za-z0-9_/@\\%+])@(?!@)(?:{_NAME})", re.VERBOSE)
_DROPPED = re.compile(rf"""(?<!\S)(?=['"]?(?:/|~/|file://))(?:{_NAME})""", re.VERBOSE)
_WITH_RANGE = re.compile(rf"(.+?){_RANGE}")
# Where a name may end and the sentence go on.
_BREAK = re.compile(r"""[.,;:?!)\]}>'"`*_’”…—–]|[^\x00-\x7f]| |\Z""")
_CODE_BLOCK = re.compile(r"^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Mention:
    path: Path
    first: int = 0  # a range of lines; 0 for all
    last: int = 0


@dataclass
class Mentions:
    files: dict[str, Mention] = field(default_factory=dict)  # folders too, by the name to show
    images: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def read(self, cwd: Path, env: Mapping[str, str]) -> dict[str, str]:
        """What the model is given for each file and folder."""
        texts = {}
        for name, mention in self.files.items():
            texts[name], is_part = _text_for(mention, cwd, env)
            if is_part:
                self.notices.append(f"Only the start of {name} is attached, as it is long. The model can read on.")
        return texts


def find(prompt: str, cwd: Path, env: Mapping[str, str]) -> Mentions:
    """A mention that names nothing gets a notice, not an error: it may be a decorator, a person or a file to make."""
    found, unknown = Mentions(), dict[str, Path]()
    text, home = prompt[:SCANNED_CHARS], Path(home_dir(env))
    code = [block.span() for block in _CODE_BLOCK.finditer(text)]
    starts = itertools.chain(
        (_MARKED.match(text, at.start()) for at in re.finditer("@", text)),
        (match for match in _DROPPED.finditer(text, 0, _DROPPED_CHARS) if any(map(_is_image, _readings(match, text)))),
    )
    matches = list(itertools.islice(filter(None, starts), MAX_MENTIONS + 1))
    read_to = -1
    for match in matches[:MAX_MENTIONS]:
        marked = match.re is _MARKED
        if marked and match.start() < read_to:
            continue  # an @ inside a name that was found
        readings = list(_readings(match, text))
        name, named = next(((name, some) for name in readings if (some := _resolve(name, cwd, home))), ("", {}))
        read_to = match.start() + len(name)
        for label, mention in named.items():
            if _is_image(mention.path.name) and mention.path.is_file():
                found.images.append(mention.path)
            elif marked:
                found.files[label] = mention
        typed = _as_typed(match)
        if not named and typed and (marked or _is_image(typed)) and not any(a <= match.start() < b for a, b in code):
            unknown["@" * marked + typed] = _absolute(typed, cwd, home)
    found.notices = _notices(unknown, cwd)
    if len(matches) > MAX_MENTIONS or "@" in prompt[SCANNED_CHARS:]:
        found.notices.append("The prompt is so long that its last @ mentions were not looked up. Put them first.")
    return found


def _text_for(mention: Mention, cwd: Path, env: Mapping[str, str]) -> tuple[str, bool]:
    """What the model is given, and whether that is less than was named."""
    if mention.path.is_dir():
        return Finder(mention.path, cwd, env).list_files(), False
    count = mention.last - mention.first + 1 if mention.first else None
    try:
        window = reading.read_window(mention.path, mention.first or 1, count)
    except reading.PastTheEnd as error:
        raise FqError(f"{mention.path} ends at line {error.lines}, before line {mention.first}.") from None
    return window.text, 0 < window.next_line <= (mention.last or window.next_line)


def _is_image(name: str) -> bool:
    return name.lower().endswith(images.SUFFIXES)


def _unescaped(text: str) -> str:
    name = re.sub(r"\\(.)", r"\1", text)
    return unquote(name.removeprefix("file://")) if name.startswith("file://") else name


def _as_typed(match: re.Match[str]) -> str:
    """The name, less the punctuation and the range that follow it."""
    name = match["quoted"] or match["curly"] or _unescaped(match["bare"]).partition("(")[0].rstrip(".,;:?!)]}>'\"`*")
    return re.sub(rf"{_RANGE}\Z", "", name)


def _readings(match: re.Match[str], text: str) -> Iterator[str]:
    """What the name may be, the likeliest first."""
    if not match["bare"]:
        yield (match["quoted"] or match["curly"]) + (match["range"] or "")
        return
    word = _unescaped(match["bare"])
    # A dot before more letters starts an extension: @app.route does not name the folder app.
    ends = [at.start() for at in _BREAK.finditer(word, 1) if not re.match(r"[._*]\w", word[at.start() :], re.ASCII)]
    line = word + text[match.end() : match.end() + 200].partition("\n")[0]
    # A name with spaces and no quotes is known by its extension.
    longer = [at.end() for at in re.finditer(r"\.\w+", line) if len(word) < at.end()]
    yield from (line[:end] for end in longer[:6] if line.count(" ", len(word), end) < _MAX_WORDS)
    yield from (word[:end] for end in reversed(ends[:20] + ends[20:][-1:]) if word[:end].strip(".") or end == len(word))


def _absolute(name: str, cwd: Path, home: Path) -> Path:
    return home / name[2:] if name == "~" or name.startswith("~/") else cwd / name


def _resolve(name: str, cwd: Path, home: Path) -> dict[str, Mention]:
    if "\0" in name:
        return {}
    if path := _existing(_absolute(name, cwd, home)):
        return {name: Mention(path)}
    if (ranged := _WITH_RANGE.fullmatch(name)) and (path := _existing(_absolute(ranged[1], cwd, home))):
        first, last = sorted(max(int(number or ranged[2]), 1) for number in ranged.groups()[1:])
        # One line alone says little, so it comes with those around it.
        return {name: Mention(path, first, last) if ranged[3] else Mention(path, max(first - 20, 1), first + 20)}
    if re.fullmatch(r"[^* ]*\*[^* ]*\.\w+", name):
        pattern = glob.escape(str(_absolute(name, cwd, home))).replace("[*]", "*")
        paths = map(Path, itertools.islice(glob.iglob(pattern), _MAX_MATCHES))
        return {near_misses.relative(path, cwd): Mention(path) for path in sorted(paths)}
    return {}


def _existing(path: Path) -> Path | None:
    return path if os.path.exists(path) else near_misses.look_alike(path)


def _notices(unknown: dict[str, Path], cwd: Path) -> list[str]:
    # Those that look like paths go first, since only the first few are looked for elsewhere.
    names = sorted(unknown, key=lambda name: not re.search(r"[./]", name))
    notices, plain = [], []
    for index, name in enumerate(names):
        looked_up = index < _MAX_REPORTED and "\0" not in name
        if looked_up and (advice := near_misses.did_you_mean(unknown[name], cwd, walks=index < 2 and "." in name)):
            notices.append(f"{name} was not attached: there is no such file. {advice}")
        else:
            plain.append(one_line(name, 200))
    if plain:
        more = f" and {len(plain) - _MAX_REPORTED} more" if len(plain) > _MAX_REPORTED else ""
        notices.append(f"No such file, so sent as plain text: {', '.join(plain[:_MAX_REPORTED])}{more}")
    return notices
