"""Taking a shell command apart."""

import os
import re
from collections.abc import Iterable, Sequence

from fq.policy import danger, programs
from fq.policy.git import read_git, split_git
from fq.policy.options import NotReadOnly, Reading, Search
from fq.policy.parts import IsGuarded, Part, path_part, shown
from fq.policy.paths import DEVICES, Hazard, Site, within
from fq.policy.repository import tracked_files
from fq.policy.secrets import is_secret_file
from fq.policy.syntax import Command, Redirect, Script, parse
from fq.policy.walk import searched_files
from fq.policy.words import Word, expand, read_word
from fq.policy.wrappers import inline_script, program, wrapped

_DEEPEST_NESTING = 8
_MOST_FOLDERS = 8
_INERT_VARIABLES = re.compile(r"LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|COLUMNS|CI|RUST_BACKTRACE|RUST_LOG")
_PUBLIC_VARIABLES = re.compile(r"\$(?:\?|(?:HOME|PATH|PWD|SHELL|USER|LANG|TERM|VIRTUAL_ENV)\b)")
_STARTS_WITH_CD = re.compile(r"\s*cd[ \t][^;&|<>()\n]+(?:&&|;|\n|\Z)")
_ONLY_LIMITS = re.compile(r"timeout \d+[sm]? (?!-)|nice (?:-n \d+ )?(?!-)|time (?!-)")


def command_parts(command: str, site: Site, is_guarded: IsGuarded) -> list[Part]:
    """`is_guarded` tells which files a rule keeps from being read unasked."""
    inspection = _Inspection(site, is_guarded)
    inspection.add_script(command, _DEEPEST_NESTING)
    return inspection.parts


class _Inspection:
    def __init__(self, site: Site, is_guarded: IsGuarded) -> None:
        self.site = site
        self.is_guarded = is_guarded
        self.parts: list[Part] = []
        # A `cd` may be skipped or undone, so what follows is checked from every folder it could run in.
        self.folders = [site.cwd]

    def add_script(self, source: str, depth: int) -> None:
        script = parse(source)
        if script.unclear:
            self.doubt(f"uses {script.unclear}", opaque=script.opaque)
        moves_first = depth == _DEEPEST_NESTING and _moves_first(source, script)
        for index, step in enumerate(script.steps):
            if isinstance(step, Redirect):
                self.add_redirect(step)
            elif step.words and step.words[0].text == "cd":
                self.change_folder(step, certainly=moves_first and index == 0)
            elif step.words:
                self.add_command(step, script, depth)

    def doubt(self, reason: str, *, opaque: bool = False) -> None:
        part = Part("opaque", "high", reason) if opaque else Part("unclear", "low", reason, focused=True)
        self.parts.append(part)

    def arguments(self, words: Sequence[Word], cwd: str) -> list[str]:
        """What the words expand to. Those that cannot be told are left out, and noted."""
        found = []
        for word in words:
            texts = expand(word, cwd, self.site.home)
            if texts is None:
                self.doubt(f"uses {shown(word.text)}, whose value is not known")
                texts = expand(
                    read_word(re.sub(r"\$HOME\b|\$\{HOME\}", "~", word.text.strip('"'))), cwd, self.site.home
                )
            found += texts or []
        return found

    def add_paths(
        self, paths: Iterable[str], cwd: str, *, writes: bool = False, contents: bool = True
    ) -> None:
        for path in dict.fromkeys(paths):
            if path not in DEVICES:
                self.parts.append(path_part(self.site, path, cwd, writes=writes, contents=contents))

    def add_redirect(self, redirect: Redirect) -> None:
        if redirect.target.text.startswith(("/dev/tcp/", "/dev/udp/")):
            self.parts.append(Part("unclear", "high", "opens a network connection"))
        elif not redirect.target.known and redirect.writes:
            self.parts.append(
                Part("unclear", "high", f"writes to {shown(redirect.target.text)}", focused=True)
            )
        for cwd in self.folders:
            self.add_paths(self.arguments([redirect.target], cwd), cwd, writes=redirect.writes)

    def change_folder(self, command: Command, *, certainly: bool) -> None:
        self.parts.append(Part("command", "read-only", "changes folder", focused=True, words=command.words))
        reached = []
        for cwd in self.folders:
            targets = self.arguments(command.words[1:], cwd) if command.words[1:] else [self.site.home]
            if len(targets) != 1 or targets[0].startswith("-") or command.assigned:
                self.doubt("changes to a folder that is not known")
                continue
            self.add_paths(targets, cwd, contents=False)
            spelled, real = self.site.names(targets[0], cwd)
            if spelled != real and os.path.realpath(spelled) != real or self._via_link(spelled, real):
                self.doubt("changes folder through a link")
            reached.append(real)
        if certainly and reached and os.path.isdir(reached[0]) and os.access(reached[0], os.X_OK):
            self.folders = []
        self.folders = list(dict.fromkeys(self.folders + reached))
        if len(self.folders) > _MOST_FOLDERS:
            self.doubt("changes folder too often to follow", opaque=True)
            del self.folders[_MOST_FOLDERS:]

    def _via_link(self, spelled: str, real: str) -> bool:
        """After such a move, bash's `cd ..` and a program's `..` lead to different folders."""
        return spelled != real and within(spelled, self.site.workspace)

    def add_command(self, command: Command, script: Script, depth: int) -> None:
        words = _without_limits(command.words)
        for name in command.assigned:
            if not _INERT_VARIABLES.fullmatch(name):
                self.doubt(f"sets {shown(name)}")
        if words[0].text == "echo":
            words = [
                word if word.known else read_word(_PUBLIC_VARIABLES.sub("x", word.text)) for word in words
            ]
        inner = [command.words] if len(words) < len(command.words) else []
        try:
            for cwd in self.folders:
                self.add_reads(words, cwd)
        except NotReadOnly as why:
            inner += self.follow(words, script, depth)
            self.parts.append(_changing_part(words, inner, str(why)))
        else:
            self.parts.append(Part("command", "read-only", "only reads", True, words=words, inner=inner))

    def add_reads(self, words: Sequence[Word], cwd: str) -> None:
        name, arguments = words[0].text, self.arguments(words[1:], cwd)
        if not all(word.known for word in words):
            raise NotReadOnly("")
        if name == "git" and arguments != ["--version"]:
            self.add_git_reads(arguments, cwd)
        else:
            self.add_reading(programs.reading(name, arguments), cwd)

    def add_reading(self, reading: Reading, cwd: str) -> None:
        self.add_paths(reading.files, cwd)
        self.add_paths(reading.listed, cwd, contents=False)
        if reading.search:
            for root in reading.search.roots:
                self.add_search(os.path.realpath(os.path.join(cwd, root)), reading.search)

    def add_search(self, root: str, search: Search) -> None:
        self.add_paths([root], root)
        if not os.path.isdir(root):
            return
        if not within(root, self.site.workspace):
            self.parts.append(
                Part("unclear", "high", f"searches all of {shown(root)}, outside the workspace")
            )
            return
        self.add_sensitive(searched_files(root, search, self.site.workspace))

    def add_sensitive(self, files: Iterable[str]) -> None:
        """Of many files in the workspace, add those that cannot be read unasked."""
        site, start = self.site, len(self.site.workspace.rstrip("/"))
        private = tuple(folder + "/" for folder in site.private if within(folder, site.workspace))
        added = 0
        for path in files:
            inside = path[start:]
            hidden = (site.broad and "/." in inside) or path.startswith(private)
            if hidden or is_secret_file(inside) or self.is_guarded(path):
                self.add_paths([path], site.cwd)
                if (added := added + 1) == 100:
                    self.doubt("reads many files that are guarded", opaque=True)
                    return

    def add_git_reads(self, arguments: Sequence[str], cwd: str) -> None:
        git = read_git(arguments)
        folder = os.path.realpath(os.path.join(cwd, git.folder))
        self.add_paths([folder], cwd, contents=False)
        self.add_paths(git.names, folder)
        root, tracked = tracked_files(folder, self.site.workspace)
        if git.contents:
            plain = git.limited_to and not re.search(r"[*?\[:\\]", "".join(git.limited_to))
            limits = (
                [os.path.normpath(os.path.join(folder, path)) for path in git.limited_to] if plain else []
            )
            files = (f"{root}/{path}" for path in tracked)
            self.add_sensitive(f for f in files if not limits or any(within(f, limit) for limit in limits))

    def follow(self, words: Sequence[Word], script: Script, depth: int) -> list[list[Word]]:
        """Note the paths of a command that is not read-only. Returns the commands that it runs in turn."""
        if not words[0].known or words[0].pattern or not depth:
            self.doubt(f"runs {shown(words[0].text)}, which could be any program", opaque=True)
            return []
        for cwd in self.folders:
            self.add_named_paths(program(words), self.arguments(words[1:], cwd), cwd)
        if program(words) in ("pushd", "popd"):
            self.doubt("changes to a folder that is not known")
        if source := inline_script(words):
            if not source.known:
                self.doubt(f"gives {program(words)} commands that are not known", opaque=True)
            for text in [source.text] if source.known else script.documents:
                self.add_script(text, depth - 1)
        inner = wrapped(words)
        return inner + [deeper for command in inner for deeper in self.follow(command, script, depth - 1)]

    def add_named_paths(self, name: str, arguments: Sequence[str], cwd: str) -> None:
        written = danger.written_paths(name, arguments)
        self.add_paths(written, cwd, writes=True)
        for text in set(arguments).difference(written, DEVICES):
            path = text.rpartition("=")[2].lstrip("@")
            if os.path.lexists(os.path.join(cwd, path)):
                part = path_part(self.site, path, cwd, writes=False)
                # Any program may read outside the workspace; naming such a path is no worse.
                if part.hazard is not Hazard.OUTSIDE or name in programs.READERS or name == "cp":
                    self.parts.append(part)
                elif self.is_guarded(part.names[1]):
                    self.parts.append(part)


def _moves_first(source: str, script: Script) -> bool:
    """Whether the line starts with a `cd` that holds for all the rest."""
    return bool(_STARTS_WITH_CD.match(source)) and not any("&" in step.then for step in script.commands)


def _without_limits(words: list[Word]) -> list[Word]:
    """`timeout 60 pytest` is judged as `pytest`."""
    limit = _ONLY_LIMITS.match(" ".join(word.text.replace(" ", "_") for word in words[:4]))
    return words[limit[0].count(" ") :] if limit else words


def _changing_part(words: Sequence[Word], inner: list[list[Word]], why: str) -> Part:
    for command in [words, *inner]:
        if reason := danger.danger(command):
            return Part("command", "high", f"{_title(command)} {reason}", words=words, inner=inner)
    prefix = danger.prefix_for_always(words)
    always = f"run_shell({prefix})" if prefix else ""
    for command in [words, *inner]:
        if reason := danger.outgrows_sandbox(command):
            return Part("command", "low", f"{_title(command)} {reason}", False, always, words, inner)
    reason = f"runs {_title(words)} {shown(why)}".strip()
    return Part("command", "low", reason, True, always, words, inner)


def _title(words: Sequence[Word]) -> str:
    texts = [word.text for word in words]
    subcommand = texts[1:][split_git(texts[1:]) :][:1] if program(words) == "git" else []
    return shown(" ".join([texts[0], *subcommand]))
