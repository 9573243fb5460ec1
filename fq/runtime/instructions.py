"""Instruction files: AGENTS.md and its like, with their @PATH imports. The user is told of any that is left out."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fq.core.encoding import text_of
from fq.core.errors import FqError
from fq.core.paths import config_dir
from fq.core.runs import Run
from fq.core.text import cut_middle
from fq.policy.action import Action
from fq.policy.decide import decide
from fq.policy.rules import Rules
from fq.policy.secrets import is_secret_file
from fq.protocol.events import NoticeEvent
from fq.runtime.context import RunContext
from fq.runtime.rule_files import RuleFile, rule_files
from fq.store.notes import Topic
from fq.store.records import Transaction

# A folder's first one counts. The others are usually the same rules, for another agent.
NAMES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
LOCAL_NAME = "CLAUDE.local.md"
# In the home directory. The first stands in for the user's own file, if they have none for fq.
OTHER_AGENTS = (".claude/CLAUDE.md", ".codex/AGENTS.md")
FILE_CHARS = 24_000
TOTAL_CHARS = 100_000
MAX_DEPTH = 5
MAX_PATHS = 50
# Other people's code, whose instructions are not for this project.
_DEPENDENCIES = {"node_modules", "site-packages", "vendor", ".venv", ".git"}
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s#)*]){1,500})")
_DOCUMENT = re.compile(r"\.(?:md|mdc|txt|rst)$|^[.~]{1,2}/", re.IGNORECASE)
HELD_BACK = "Not written yet: there are instructions for this file. If the edit follows them, make it again."
TOLD = Topic("instruction_notices", list[str])


@dataclass
class Instructions:
    context: RunContext
    seen: set[Path] = field(default_factory=set)
    parts: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    rules: list[RuleFile] = field(default_factory=list)  # the workspace's

    def add_folder(self, folder: Path) -> None:
        found = [path for name in NAMES if os.path.lexists(path := folder / name)]
        if folder == self.context.place.home:  # there, .claude/CLAUDE.md is no project's
            found = [path for path in found if path.parent == folder]
        first = next((path for path in found if self.add(path)), None)
        for other in found[found.index(first) + 1 :] if first else []:
            if first and _real(other) not in self.seen and _says_more(other, first):
                name = other.relative_to(folder)
                self.notices.append(f"{other} is left out, since there is {first.name}. Put @{name} in it for both.")
        if os.path.lexists(folder / LOCAL_NAME):
            self.add(folder / LOCAL_NAME)

    def add(self, path: Path, depth: int = 0, *, own: bool = False) -> bool:
        """Whether the model has it now. `own`: the user's file, or one that it imports, which may be anywhere."""
        if (real := _real(path)) in self.seen:
            return True
        try:
            text = self._read(path, depth, own)
        except (OSError, ValueError) as error:
            reason = (error.strerror or "") if isinstance(error, OSError) else str(error)
            self.notices.append(f"The instructions in {path} are left out: {reason[:1].lower()}{reason[1:]}.")
            return False
        self.seen.add(real)
        if len(text) > FILE_CHARS:
            self.notices.append(
                f"{path} is over {FILE_CHARS:,} characters, so the model sees only its start and its end. "
                "Move parts to other files, and import them with @PATH."
            )
        if text:
            self.parts.append(f"Instructions from {real}:\n{self.context.redact(cut_middle(text, FILE_CHARS))}")
        for imported in self._imports(text, real.parent):
            self.add(imported, depth + 1, own=own)
        return bool(text)

    def tell(self, tx: Transaction, run: Run) -> None:
        """Each notice once in a session."""
        told = TOLD.get(tx, run.transcript) if self.notices else []
        if new := [notice for notice in dict.fromkeys(self.notices) if notice not in told]:
            TOLD.put(tx, run.transcript, [*told, *new])
        for notice in new:
            tx.emit(run, NoticeEvent(text=notice))

    def _read(self, path: Path, depth: int, own: bool) -> str:
        if depth > MAX_DEPTH:
            raise ValueError(f"imports go at most {MAX_DEPTH} deep")
        if sum(map(len, self.parts)) > TOTAL_CHARS:
            raise ValueError(f"the files before it already hold over {TOTAL_CHARS:,} characters")
        if reason := self._why_closed(path, own) if depth or not own else "":
            raise ValueError(reason)
        if path.exists() and not path.is_file():
            raise ValueError("it is not a file")
        if (text := _text_in(path)) is None:
            raise ValueError("it is not text")
        return text

    def _why_closed(self, path: Path, own: bool) -> str:
        """Judged under one policy, whatever the run's is, so that the system prompt stays the same."""
        if is_secret_file(path) or is_secret_file(_real(path)):
            return "it may hold secrets"
        settings, action = self.context.settings, Action("read_file", "none", reads=(str(path),))
        rules = Rules(tuple(settings.allow), (), (*settings.ask, *settings.deny))
        decision = decide(action, self.context.place, "auto" if own else "ask", rules, sandbox="off")
        if decision.verdict == "ask":
            return f"it {decision.reason}. The rule read_file({_real(path)}) in `allow` lets it in"
        return "a rule guards it" if decision.verdict == "deny" else ""

    def _imports(self, text: str, folder: Path) -> Iterator[Path]:
        """An @ that names no file may be a person, a package or a decorator, unless it looks like a document."""
        names = (name.replace("\\ ", " ").rstrip(".,;:!?") for name in _IMPORT.findall(_CODE.sub("", text)))
        for name in list(dict.fromkeys(names))[:MAX_PATHS]:
            path = self.context.place.home / name[2:] if name.startswith("~/") else folder / name
            if os.path.isfile(path) or (_DOCUMENT.search(name) and not os.path.isdir(path)):
                yield Path(os.path.normpath(path))


def standing_instructions(context: RunContext) -> Instructions:
    """For the system prompt: the user's own, then those of each folder from the workspace to the working directory."""
    if "instructions" not in context.memo:
        found = context.memo["instructions"] = Instructions(context)
        for_fq = Path(config_dir(context.environment.variables), "AGENTS.md")
        if own := next(filter(os.path.lexists, [for_fq, *(context.place.home / name for name in OTHER_AGENTS)]), None):
            found.add(own, own=True)
        for folder in _down_to(context, context.place.cwd):
            found.add_folder(folder)
        found.rules = rule_files(context.place.workspace)
        for rule in found.rules:
            if not rule.globs:
                found.add(rule.path)
    standing: Instructions = context.memo["instructions"]
    return standing


def instructions_near(context: RunContext, paths: Iterable[str]) -> Instructions:
    """The rules for these paths and the instructions of their folders, unless the request has them already."""
    folders, paths = dict[Path, None](), list(dict.fromkeys(paths))[:MAX_PATHS]
    for given in paths:
        # Most are a command's other words, or files beside the working directory, whose instructions came first.
        plain = os.path.join(context.request.cwd, given)
        if "/" in given or os.path.isdir(plain) or os.path.islink(plain):
            real = _real(context.path(given))
            folders |= dict.fromkeys(_down_to(context, real if os.path.isdir(real) else real.parent))
    standing = standing_instructions(context)
    found = Instructions(context, set(standing.seen))
    for folder in folders:
        is_foreign = _DEPENDENCIES & {*folder.relative_to(context.place.workspace).parts}
        if not is_foreign and not context.place.cwd.is_relative_to(folder):
            found.add_folder(folder)
    names = [os.path.relpath(context.path(given), context.place.workspace) for given in paths if standing.rules]
    for rule in standing.rules:
        if any(matches(name) for matches in rule.globs for name in names):
            found.add(rule.path)
    if found.parts:
        whole = context.transcript.messages[max(0, context.history.trimmed - context.transcript.first) :]
        found.parts = [part for part in found.parts if not any(part in m.text or part in m.context for m in whole)]
    return found


def check_instructed(context: RunContext, paths: Iterable[str]) -> None:
    """Hold an edit back if the model has never had the instructions for it. They come with the refusal."""
    headings = [part.partition("\n")[0] for part in instructions_near(context, paths).parts]
    if not all(
        any(heading in m.text or heading in m.context for m in context.transcript.messages) for heading in headings
    ):
        raise FqError(HELD_BACK)


def paths_in(action: Action) -> list[str]:
    """The paths of a call, and the words of a command that may be some."""
    return [*action.reads, *action.writes, *re.findall(r"[\w.@+][\w.@+/-]*|/[\w.@+/-]+", action.command[:2000])]


def _down_to(context: RunContext, folder: Path) -> list[Path]:
    return [step for step in reversed([folder, *folder.parents]) if step.is_relative_to(context.place.workspace)]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _text_in(path: Path) -> str | None:
    with path.open("rb") as file:
        text = text_of(file.read(FILE_CHARS * 40))
    return text and text.replace("\r\n", "\n").strip()


def _says_more(other: Path, first: Path) -> bool:
    """False for a copy, and for a file that only points to the other."""
    try:
        text = _text_in(other) if other.is_file() else ""
        return bool(text and text != _text_in(first) and not (first.name in text and "\n" not in text))
    except OSError:
        return True
