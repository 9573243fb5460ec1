"""The files that a shell command says it will change, read from its text before it runs."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from fq.policy.bash.syntax import Redirect, parse
from fq.policy.bash.words import Word, expand, read_word
from fq.policy.bash.wrappers import SHELLS, inline_script, program, wrapped


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WRITE_NOTHING = _names(
    ": [ basename cat cmp cut date df diff dirname du echo exit false grep head id jq kill ls md5sum nl printf pwd "
    "read realpath seq set sha256sum sleep stat tac tail test tr true type uname wait wc which"
)
# These rewrite the files that they are given, if they have one of these options. "" stands for always.
_REWRITERS = {
    **dict.fromkeys(_names("black dos2unix isort patch rustfmt unix2dos"), ""),
    **dict.fromkeys(_names("sed perl ruby clang-format yq"), r"-[a-zA-Z]*i.*|--in-?place.*"),
    **dict.fromkeys(_names("gofmt goimports prettier shfmt"), "-w|--write"),
    **dict.fromkeys(_names("ruff eslint"), "format|--fix"),
}
_FORMATTERS = _names("black clang-format gofmt prettier rustfmt shfmt")
_PACKERS = {
    "gzip": ".gz",
    "bzip2": ".bz2",
    "xz": ".xz",
    "zstd": ".zst",
    "gunzip": ".gz",
    "bunzip2": ".bz2",
    "unxz": ".xz",
}
_MANIFESTS = {
    "npm": "package.json package-lock.json",
    "pnpm": "package.json pnpm-lock.yaml",
    "yarn": "package.json yarn.lock",
    "uv": "pyproject.toml uv.lock",
    "poetry": "pyproject.toml poetry.lock",
    "cargo": "Cargo.toml Cargo.lock",
    "go": "go.mod go.sum",
    "bundle": "Gemfile Gemfile.lock",
}
_MANIFEST_VERBS = _names("add get i init install lock mod remove uninstall update")
_GIT_REWRITES = _names("checkout cherry-pick clean merge pull rebase reset restore revert stash switch")
_GIT_RECORDS = _names("add branch config mv remote reset restore rm stash tag update-index update-ref worktree")
_INTERPRETERS = _names("python node ruby perl")
_WRITES_IN_SOURCE = re.compile(r"""write|dump|save|to_csv|, *["'][wax]b?\+?["']""", re.IGNORECASE)
_QUOTED_PATH = re.compile(r"""["']([\w./-]{1,200})["']""")
_PATCHED_PATH = re.compile(r"^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)", re.MULTILINE)
_REPLACEMENT = re.compile(r"(?:^|;\s*)s([/|#,@])(.+?)\1(.*?)\1")
_ESCAPE = re.compile(r"\\[b<>]|\\(?=\W)")
_OUTPUT_OPTION = re.compile(r"(?:--out(?:put|file)?|of)=(.+)")
_BINDING = re.compile(r"\bfor (\w+) in ([^;\n]+)|(?:^|[\s;(])(\w+)=([^\s;]+)")
_BRACES = re.compile(r"(?<!\$)\{([^{}]*,[^{}]*)\}")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_MAX_DEPTH = 4
_MAX_SCRIPT_BYTES = 50_000
_MAX_VALUES = 500


@dataclass
class Targets:
    """Absolute paths. If `complete`, the command can change nothing else."""

    replaced: set[str] = field(default_factory=set)  # written from the start
    edited: set[str] = field(default_factory=set)  # keep some of what they held
    created: set[str] = field(default_factory=set)  # as an empty file or folder
    removed: set[str] = field(default_factory=set)  # with all that they hold
    moded: set[str] = field(default_factory=set)  # given other mode bits, with all that they hold
    copies: dict[str, str] = field(default_factory=dict)  # destination: source, for moves too
    read: set[str] = field(default_factory=set)
    replacements: list[tuple[str, str]] = field(default_factory=list)  # plain texts that it swaps in place, anywhere
    formats: bool = False  # it runs a formatter, perhaps on whole folders
    runs_git: bool = False
    git_records: bool = False  # git may change its index, branches or settings, which no snapshot shows
    git_rewrites: bool = False  # git may put its own versions of any files in place
    complete: bool = True

    @property
    def written(self) -> set[str]:
        return self.replaced | self.edited

    @property
    def named(self) -> set[str]:
        return self.written | self.created | self.removed | self.moded | self.copies.keys()


def targets_of(command: str, cwd: str, home: str) -> Targets:
    """With no command, as for an MCP tool, nothing is known."""
    reader = _TargetReader(cwd, home)
    reader.script(command, 0)
    reader.found.complete &= bool(command)
    return reader.found


class _TargetReader:
    def __init__(self, cwd: str, home: str) -> None:
        self.found = Targets()
        self._folders = [cwd]  # a `cd` may be skipped or end with its subshell, so every one stays possible
        self._home = home
        self._substitutions = 0
        self._bindings: dict[str, list[str]] = {}  # the words that a variable is set to, or loops over

    def script(self, source: str, depth: int) -> None:
        script = parse(source)
        self.found.complete &= not script.opaque
        for looped, words, assigned, word in _BINDING.findall(source):
            self._bindings.setdefault(looped or assigned, []).extend((words or word).split())
        for step in script.steps:
            if not isinstance(step, Redirect):
                self._command(step.words, script.documents, depth)
            elif not step.writes:
                self.found.read |= self._paths([step.target])
            else:
                appends = re.search(rf""">>\s*["']?{re.escape(step.target.text)}""", source)
                (self.found.edited if appends else self.found.replaced).update(self._written([step.target]))

    def _command(self, words: list[Word], documents: list[str], depth: int) -> None:
        name, found = program(words), self.found
        end = next((index for index, word in enumerate(words) if word.text == "--"), len(words))
        options = [word.text for word in words[1:end] if word.text.startswith("-")]
        operands = [word for word in words[1:end] if not word.text.startswith("-")] + words[end + 1 :]
        if not words or (name in _WRITE_NOTHING and "/" not in words[0].text):
            found.read |= self._paths(operands) if name not in ("echo", "printf", "ls", "test", "[") else set()
        elif name == "cd" and len(operands) == 1 and len(self._folders) < 16:
            self._folders += self._written(operands)
        elif not self._file_command(name, options, operands):
            found.complete = False
            found.read |= self._paths(operands)
            self._other_program(name, words[1:], documents)
            if depth < _MAX_DEPTH:
                if name in SHELLS or name.endswith(".sh"):
                    self.script(self._source_of(operands[:1] if name in SHELLS else words[:1]), depth + 1)
                for inner in wrapped(words):
                    self._command(inner, documents, depth + 1)
                if (inline := inline_script(words)) and inline.known:
                    self.script(inline.text, depth + 1)

    def _file_command(self, name: str, options: list[str], operands: list[Word]) -> bool:
        """Whether it is a program that changes nothing but its operands."""
        found = self.found
        if name in ("rm", "rmdir", "unlink"):
            found.removed |= self._written(operands, follow=False)
        elif name in ("mkdir", "touch"):
            found.created |= self._written(operands)
        elif name == "chmod":
            found.moded |= self._written(operands)
        elif name in ("tee", "truncate"):
            (found.edited if options else found.replaced).update(self._written(operands))
        elif name in ("cp", "mv", "ln") and len(operands) > 1 and all(map(_is_plain_flag, options)):
            self._copy(name, operands[:-1], operands[-1])
        else:
            return False
        return True

    def _copy(self, name: str, sources: list[Word], last: Word) -> None:
        for folder in self._folders:
            for source in self._written(sources, follow=False, folders=[folder]):
                for target in self._written([last], follow=name == "cp", folders=[folder]):
                    # An earlier part of the command may make the target a folder.
                    for path in (target, f"{target}/{os.path.basename(source)}"):
                        if name == "ln":
                            self.found.replaced.add(path)
                        elif path != target or not os.path.isdir(target):
                            self.found.copies[path] = source
                if name == "mv":
                    self.found.removed.add(source)

    def _other_program(self, name: str, arguments: list[Word], documents: list[str]) -> None:
        found, texts = self.found, [word.text for word in arguments]
        operands = [word for word in arguments if not word.text.startswith("-")]
        verb = operands[0].text if operands else ""
        outputs = [word for option, word in zip(texts, arguments[1:], strict=False) if option in ("-o", "--output")]
        outputs += [Word(match[1]) for match in map(_OUTPUT_OPTION.fullmatch, texts) if match]
        found.replaced |= self._paths(outputs)
        if name in _REWRITERS and any(re.fullmatch(_REWRITERS[name] or ".*", text) for text in texts):
            found.edited |= self._paths(operands)
            found.formats |= name in _FORMATTERS
            for _, *sides in (match for text in texts for match in _REPLACEMENT.findall(text)):
                found.replacements.append((_ESCAPE.sub("", sides[0]), _ESCAPE.sub("", sides[1])))
        found.formats |= verb in ("fmt", "format") and "--check" not in texts
        if name in _PACKERS:
            for path in self._paths(operands):
                packed = path.endswith(_PACKERS[name])
                found.replaced.add(path.removesuffix(_PACKERS[name]) if packed else path + _PACKERS[name])
                found.removed.add(path)
        if name in _MANIFESTS and verb in _MANIFEST_VERBS:
            found.edited |= self._paths(list(map(Word, _MANIFESTS[name].split())))
        if name in _INTERPRETERS:
            for source in filter(_WRITES_IN_SOURCE.search, [*texts, *documents, self._source_of(operands[:1])]):
                found.edited |= self._paths(list(map(Word, _QUOTED_PATH.findall(source))))
        if name == "patch" or (name, verb) == ("git", "apply"):
            found.edited |= self._paths([Word(path) for text in documents for path in _PATCHED_PATH.findall(text)])
        if name == "git":
            found.runs_git = True
            found.git_records |= not _GIT_RECORDS.isdisjoint(texts)
            found.git_rewrites |= not _GIT_REWRITES.isdisjoint(texts)
            if verb in ("mv", "rm"):
                self._file_command(verb, [], operands[1:])

    def _source_of(self, script: list[Word]) -> str:
        for path in self._paths(script):
            with suppress(OSError):
                if os.path.isfile(path) and os.path.getsize(path) <= _MAX_SCRIPT_BYTES:
                    return Path(path).read_text(errors="replace")
        return ""

    def _written(self, words: list[Word], *, follow: bool = True, folders: list[str] | None = None) -> set[str]:
        # An earlier part of the command can make more files match a pattern.
        self.found.complete &= all(word.known and not word.pattern for word in words)
        return self._paths(words, follow=follow, folders=folders)

    def _paths(self, words: list[Word], *, follow: bool = True, folders: list[str] | None = None) -> set[str]:
        paths = set()
        for folder in folders or self._folders:
            for text in (text for word in words for text in self._expanded(word, folder) if text):
                parent, name = os.path.split(os.path.normpath(os.path.join(folder, text)))
                path = os.path.join(os.path.realpath(parent), name)
                paths.add(os.path.realpath(path) if follow and os.path.islink(path) else path)
        return paths

    def _expanded(self, word: Word, folder: str, depth: int = 0) -> list[str]:
        """The arguments that the word becomes, as far as its braces and the script's plain variables tell."""
        if word.known:
            return [] if "\0" in word.text else expand(word, folder, self._home) or []
        found = _BRACES.search(word.text) or _VARIABLE.search(word.text)
        self._substitutions += 1
        if not found or depth >= _MAX_DEPTH or self._substitutions > _MAX_VALUES:
            return []
        if found.re is _BRACES:
            values = found[1].split(",")[:_MAX_VALUES]
        else:
            bound = map(read_word, self._bindings.get(found[1] or found[2], []))
            values = [value for each in bound if each.known for value in self._expanded(each, folder)]
        forms = (word.text[: found.start()] + value + word.text[found.end() :] for value in values)
        texts = (text for form in forms for text in self._expanded(read_word(form), folder, depth + 1))
        return list(islice(texts, _MAX_VALUES))


def _is_plain_flag(option: str) -> bool:
    """Not one that names a folder, makes backups or copies parents."""
    return re.fullmatch(r"-[afinprRsTuv]+", option) is not None
