"""Saved prompts: `/NAME WORDS` stands for a file in `commands/`, or for a skill."""

import difflib
import glob
import os
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from fq.core.errors import FqError, UsageError
from fq.core.front_matter import read_front_matter
from fq.core.text import one_line
from fq.tools.extensions import SetupFolders
from fq.tools.skills import read_skills, with_commands_to_run

_CALL = re.compile(r"\s*/(\w[\w:.-]{0,100})(?:\s+(.*))?", re.DOTALL)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d{1,2})\]|\$ARGUMENTS\b|\$(\d)(?![.,]?\d)")
_INIT = (
    "Write an AGENTS.md at the top of this project, for a coding agent that has never seen it. First read the README, "
    "the build and CI files, any CLAUDE.md or other agents' rules, and a few source and test files. Then give, in "
    "under 60 lines: what the project is; the exact commands to set up, build, lint, test, and run one test; where "
    "things are; and the conventions and traps that the code does not make obvious. State only what you found, and no "
    "general advice. If there is an AGENTS.md already, improve it and keep its rules."
)


@dataclass(frozen=True)
class SavedPrompt:
    about: str
    body: str
    hint: str = ""

    def filled(self, arguments: str) -> str:
        try:
            words = shlex.split(arguments)
        except ValueError:  # an apostrophe
            words = arguments.split()
        # Agents differ on whether $1 is the first word. A prompt that counts from 0 shows it.
        first = 0 if any(found[2] == "0" for found in _PLACEHOLDER.finditer(self.body)) else 1
        used = set[int]()

        def value(found: re.Match[str]) -> str:
            if not (found[1] or found[2]):
                used.update(range(len(words)))
                return arguments
            if (index := int(found[1]) if found[1] else int(found[2]) - first) >= len(words):
                return found[0]
            used.add(index)
            return words[index]

        text = _PLACEHOLDER.sub(value, self.body)
        return text if len(used) == len(words) else f"{text}\n\nArguments: {arguments}"


@dataclass
class SavedPrompts:
    by_name: dict[str, SavedPrompt] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)  # name: its fault


def read_prompts(folders: SetupFolders) -> SavedPrompts:
    found = SavedPrompts({"init": SavedPrompt("Draft an AGENTS.md for this project.", _INIT)})
    for name, skill in read_skills(folders.skills)[0].items():
        if skill.for_user:
            found.by_name[name] = SavedPrompt(skill.description, skill.instructions, skill.hint)
    for folder in folders.commands:
        for file in sorted(glob.iglob("**/*.md", root_dir=folder, recursive=True)):  # unlike Path, it follows links
            name = file.removesuffix(".md").replace("/", ":").replace(" ", "-")
            try:
                found.by_name[name] = _read(folder / file)
                found.broken.pop(name, None)
            except FqError as fault:
                found.broken[name] = str(fault)
    return found


def expand(prompt: str, folders: SetupFolders) -> tuple[str, list[str]]:
    """The prompt to send, and remarks for the user. `/health gives 500` names no saved prompt, and goes as it is."""
    if not (call := _CALL.fullmatch(prompt)):
        return prompt, []
    name, arguments, saved = call[1], (call[2] or "").strip(), read_prompts(folders)
    if name in saved.broken:
        raise UsageError(saved.broken[name])
    if found := _named(name, saved):
        return found.filled(arguments), []
    if not folders.trusted and _has_file(name, replace(folders, trusted=True)):
        raise UsageError(f"/{name} is this project's own, and its set-up files are not trusted.", "untrusted")
    if arguments and os.path.exists(f"/{name}"):
        return prompt, []
    near = difflib.get_close_matches(name, saved.by_name, 1, 0.75)
    if near or not arguments:
        hint = f"Did you mean /{near[0]}?" if near else f"Write commands/{name}.md to make one."
        raise UsageError(f"There is no saved prompt /{name}. {hint}", "unknown_prompt")
    return prompt, [f"There is no saved prompt /{name}, so this was sent as you typed it."]


def _named(name: str, saved: SavedPrompts) -> SavedPrompt | None:
    """One in a subfolder, `/git:commit`, also goes by its last part if no other does."""
    endings = [prompt for whole, prompt in saved.by_name.items() if whole.endswith(f":{name}")]
    return saved.by_name.get(name) or (endings[0] if len(endings) == 1 else None)


def _has_file(name: str, folders: SetupFolders) -> bool:
    """By name alone: an untrusted file is not parsed."""
    last = name.rpartition(":")[2]
    commands = (path for folder in folders.commands for path in folder.rglob(f"{last}.md"))
    return any(commands) or any(os.path.exists(folder / name / "SKILL.md") for folder in folders.skills)


def _read(path: Path) -> SavedPrompt:
    header, body = read_front_matter(path, optional=True)
    if not body:
        raise FqError(f"{path} holds no prompt. Write one in it.")
    about = str(header.get("description") or body.partition("\n")[0].lstrip("# "))
    return SavedPrompt(one_line(about, 200), with_commands_to_run(body), str(header.get("argument-hint") or ""))
