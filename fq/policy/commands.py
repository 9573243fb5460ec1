"""Taking a shell command apart."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fq.policy import risk, scratch
from fq.policy.bash.commit_messages import without_commit_message
from fq.policy.bash.syntax import Redirect, Script, SimpleCommand, parse
from fq.policy.bash.variables import OWN_TEMP
from fq.policy.bash.words import Word, expand, read_word
from fq.policy.bash.wrappers import SHELLS, inline_script, program, wrapped
from fq.policy.cleanup import only_cleans_up
from fq.policy.inline_code import danger_in_code
from fq.policy.parts import Part, PathTest, output_part, path_part, shown
from fq.policy.paths import DEVICES, Hazard, Site, within
from fq.policy.readonly.git import split_git
from fq.policy.readonly.options import NotReadOnly
from fq.policy.readonly.programs import READERS
from fq.policy.readonly.reads import Reads
from fq.policy.secrets import is_secret_file

_DEEPEST_NESTING = 8
_MOST_FOLDERS = 8
_INERT_VARIABLES = re.compile(r"LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|COLUMNS|CI|RUST_BACKTRACE|RUST_LOG")
_PUBLIC_VARIABLES = re.compile(r"\$(?:\?|(?:HOME|PATH|PWD|SHELL|USER|LANG|TERM|VIRTUAL_ENV)\b)")
_STARTS_WITH_CD = re.compile(r"\s*cd[ \t][^;&|<>()\n]+(?:&&|;|\n|\Z)")
_FORK_BOMB = re.compile(r"(?<![\w:])([\w:]+) ?\(\) ?\{\s*\1 ?[|&] ?\1")
_ONLY_LIMITS = re.compile(r"timeout \d+[sm]? (?!-)|nice (?:-n \d+ )?(?!-)|time (?!-)")


def command_parts(command: str, site: Site, is_guarded: PathTest | None) -> list[Part]:
    inspection = _Inspection(Reads(site, is_guarded))
    inspection.add_script(without_commit_message(command), _DEEPEST_NESTING)
    return [inspection.in_temporary_folder(part) or part for part in inspection.parts]


class _Inspection:
    def __init__(self, reads: Reads) -> None:
        self.reads = reads
        self.site = reads.site
        self.parts: list[Part] = []
        # A `cd` may be skipped or undone, so what follows is checked from every folder it could run in.
        self.folders = [self.site.cwd]
        self.new_folders: set[str] = set()  # the scratch folders that it makes
        self.outputs: set[str] = set()  # the names of the files that it redirects to
        self.piped: Sequence[Word] = ()  # the command whose output the next one reads

    def in_temporary_folder(self, part: Part) -> Part | None:
        """A path in the sandbox's $TMPDIR or in a new scratch folder is the command's own."""
        if part.hazard is not Hazard.OUTSIDE:
            return None
        folder = scratch.folder_of(part.names[1], self.site.temp)
        if folder in self.new_folders:
            return replace(part, focused=True, needs_sandbox=True, scratch=f"{folder}/")
        return replace(part, focused=True, needs_sandbox=True) if within(part.names[1], OWN_TEMP) else None

    def add_script(self, source: str, depth: int) -> None:
        script = parse(source)
        if script.unclear:
            self.doubt(f"uses {script.unclear}", opaque=script.opaque)
        if _FORK_BOMB.search(source):
            self.parts.append(Part("unclear", "high", "starts processes without end"))
        moves_first = depth == _DEEPEST_NESTING and _moves_first(source, script)
        for index, step in enumerate(script.steps):
            if isinstance(step, Redirect):
                self.add_redirect(step)
            elif step.words and step.words[0].text == "cd":
                self.change_folder(step, certainly=moves_first and index == 0)
            elif step.words:
                self.add_command(step, script, depth)
            if isinstance(step, SimpleCommand):
                self.piped = step.words if step.then == ["|"] else ()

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
                guess = read_word(re.sub(r"^\$(?:HOME\b|\{HOME\})", "~", word.text.replace('"', "")))
                texts = expand(guess, cwd, self.site.home)
            found += texts or []
        return found

    def add_writes(self, paths: Sequence[str], cwd: str, *, is_output: bool) -> None:
        judge = output_part if is_output else partial(path_part, writes=True)
        self.parts += [judge(self.site, path, cwd) for path in paths if path not in DEVICES]

    def add_redirect(self, redirect: Redirect) -> None:
        if redirect.target.text.startswith(("/dev/tcp/", "/dev/udp/")):
            self.parts.append(Part("unclear", "high", "opens a network connection"))
        for cwd in self.folders:
            paths = self.arguments([redirect.target], cwd)
            if redirect.writes:
                self.add_writes(paths, cwd, is_output=True)
                self.outputs.update(map(os.path.basename, paths))
            else:
                self.parts += self.reads.of_paths(paths, cwd)

    def change_folder(self, command: SimpleCommand, *, certainly: bool) -> None:
        self.parts.append(Part("command", "read-only", "changes folder", focused=True, words=command.words))
        reached = []
        for cwd in self.folders:
            targets = self.arguments(command.words[1:], cwd) if command.words[1:] else [self.site.home]
            if len(targets) != 1 or targets[0].startswith("-") or command.assigned:
                self.doubt("changes to a folder that is not known")
                continue
            self.parts += self.reads.of_paths(targets, cwd, contents=False)
            spelled, real = self.site.names(targets[0], cwd)
            # Past a link, bash's `cd ..` and a program's `..` lead to different folders.
            if spelled != real and (within(spelled, self.site.workspace) or ".." in targets[0]):
                self.doubt("changes folder through a link")
            reached.append(real)
        if certainly and reached and os.path.isdir(reached[0]) and os.access(reached[0], os.X_OK):
            self.folders = []
        self.folders = list(dict.fromkeys(self.folders + reached))
        if len(self.folders) > _MOST_FOLDERS:
            self.doubt("changes folder too often to follow", opaque=True)
            del self.folders[_MOST_FOLDERS:]

    def add_command(self, command: SimpleCommand, script: Script, depth: int) -> None:
        words = _without_limits(command.words)
        for name in command.assigned:
            if not _INERT_VARIABLES.fullmatch(name):
                self.doubt(f"sets {shown(name)}")
        if words[0].text == "echo":
            words = [word if word.known else read_word(_PUBLIC_VARIABLES.sub("x", word.text)) for word in words]
        inner = [command.words] if len(words) < len(command.words) else []
        try:
            for cwd in self.folders:
                self.add_reads(words, cwd)
        except NotReadOnly as why:
            inner += self.follow(words, script, depth)
            if only_cleans_up(words, self.piped, self.folders, self.site):
                self.parts.append(Part("command", "low", "removes generated files", True, words=words, inner=inner))
            else:
                self.parts.append(_changing_part(words, inner, str(why)))
        else:
            self.parts.append(Part("command", "read-only", "only reads", True, words=words, inner=inner))

    def add_reads(self, words: Sequence[Word], cwd: str) -> None:
        arguments = self.arguments(words[1:], cwd)
        if not all(word.known for word in words):
            raise NotReadOnly("")
        self.parts += self.reads.of_command(words[0].text, arguments, cwd)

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
        elif self.runs_a_new_script(words):
            for text in [*script.documents, *_printed(script)]:
                if program(words) in SHELLS or re.match(r"#!.*\b(?:ba|z)?sh\b", text) or ".sh" in words[0].text:
                    self.add_script(text, depth - 1)
        is_new = any(os.path.basename(word.text) in self.outputs for word in words[1:2])
        if reason := danger_in_code([*words, Word("-")] if is_new else words, script.documents):
            self.parts.append(Part("unclear", "high", f"gives {program(words)} code that {reason}"))
        inner = wrapped(words)
        return inner + [deeper for command in inner for deeper in self.follow(command, script, depth - 1)]

    def runs_a_new_script(self, words: Sequence[Word]) -> bool:
        """As in `cat > a.sh <<EOF ... EOF; bash a.sh`."""
        named = words[1:3] if program(words) in SHELLS else words[:1]
        return any(os.path.basename(word.text) in self.outputs for word in named)

    def add_named_paths(self, name: str, arguments: Sequence[str], cwd: str) -> None:
        written = risk.written_paths(name, arguments)
        # The folder is made before the command starts, so a mkdir without -p would fail.
        if name == "mkdir" and "-p" in arguments:
            folders = (scratch.folder_of(self.site.names(path, cwd)[1], self.site.temp) for path in written)
            self.new_folders.update(folder for folder in folders if scratch.is_scratch_folder(folder, or_new=True))
        is_plain_copy = name == "cp" and not any(text.startswith("-") for text in arguments)
        self.add_writes(written, cwd, is_output=name == "tee" or is_plain_copy)
        self.add_writes(risk.output_paths(name, arguments), cwd, is_output=True)
        if name == "rm" and any(
            path.endswith("/") and os.path.islink(os.path.join(cwd, path.rstrip("/"))) for path in written
        ):
            self.parts.append(Part("unclear", "high", "deletes what a link leads to"))
        if name == "git":
            self.parts += self.reads.of_other_git(arguments, cwd)
        named = (text.rpartition("=")[2].lstrip("@") for text in arguments if text not in written)
        # A secret file that is not there yet may be by the time that this part runs.
        existing = (
            path
            for path in named
            if (path and os.path.lexists(os.path.join(cwd, path)))
            or ((name == "cp" or within(path, self.site.home)) and is_secret_file(path))
        )
        is_guarded = self.reads.is_guarded
        for part in self.reads.of_paths(existing, cwd):
            # Any program may read outside the workspace, so it counts only for those whose job that is.
            counts = part.hazard is not Hazard.OUTSIDE or name in READERS or name in ("cp", "rsync")
            if counts or (is_guarded and is_guarded(part.names[1])):
                self.parts.append(part)


def _printed(script: Script) -> list[str]:
    """What its `echo` and `printf` commands may write to a file."""
    printers = (step.words for step in script.commands if program(step.words) in ("echo", "printf"))
    return [
        word.text.replace("\\n", "\n") for words in printers for word in words[1:] if word.known and " " in word.text
    ]


def _moves_first(source: str, script: Script) -> bool:
    """Whether the line starts with a `cd` that holds for all the rest."""
    return bool(_STARTS_WITH_CD.match(source)) and not any("&" in step.then for step in script.commands)


def _without_limits(words: list[Word]) -> list[Word]:
    """`timeout 60 pytest` is judged as `pytest`."""
    limit = _ONLY_LIMITS.match(" ".join(word.text.replace(" ", "_") for word in words[:4]))
    return words[limit[0].count(" ") :] if limit else words


def _changing_part(words: Sequence[Word], inner: list[list[Word]], why: str) -> Part:
    if reason := risk.contained_by_sandbox(words):
        return Part(
            "command", "high", f"{_title(words)} {reason}", focused=True, words=words, inner=inner, needs_sandbox=True
        )
    for command in [words, *inner]:
        if reason := risk.danger(command):
            return Part("command", "high", f"{_title(command)} {reason}", words=words, inner=inner)
    prefix = risk.prefix_for_always(words)
    always = f"run_shell({prefix})" if prefix else ""
    for command in [words, *inner]:
        if reason := risk.outgrows_sandbox(command):
            return Part("command", "low", f"{_title(command)} {reason}", False, always, words, inner)
    reason = f"runs {_title(words)} {shown(why)}".strip()
    return Part("command", "low", reason, True, always, words, inner)


def _title(words: Sequence[Word]) -> str:
    texts = [word.text for word in words]
    subcommand = texts[1:][split_git(texts[1:]) :][:1] if program(words) == "git" else []
    return shown(" ".join([texts[0], *subcommand]))
