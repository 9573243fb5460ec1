"""What a command's result proves about the code."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fq.policy.bash.syntax import Redirect, SimpleCommand, parse
from fq.policy.bash.words import Word
from fq.policy.bash.wrappers import SHELLS, inline_script, program, wrapped
from fq.policy.summaries import OutputSummary, summary_of

Rank = Literal["check", "tests", "smoke", "behaviour"]
RANKS: tuple[Rank, ...] = ("check", "tests", "smoke", "behaviour")

_CODE = re.compile(
    r"\.(?:py[ix]?|ipynb|[cm]?[jt]sx?|vue|svelte|astro|go|rs|[ch](?:pp|xx)?|cc|hh|cu|mm?|java|kts?|scala|groovy"
    r"|gradle|cs|fs|swift|rb|php|p[lm]|lua|r|jl|dart|exs?|erl|hs|mli?|clj[sc]?|zig|nim|sol"
    r"|(?:ba|z)?sh|fish|ps1|sql|proto|tf|nix|cmake|mk)$"
    r"|(?:^|/)(?:makefile|justfile|dockerfile|gemfile|rakefile|cmakelists\.txt|pyproject\.toml|cargo\.toml"
    r"|package\.json|tsconfig\.json|go\.mod|pom\.xml|setup\.cfg)$"
)
_TASK = r"(?:npm|pnpm|yarn|bun|deno|make|just|task|rake|composer|mvnw?|gradlew?) (?:\S+ ){0,4}?:?"
_BUILDER = r"(?:cargo|go|dotnet|swift|mix|zig|dart|flutter|bazel|stack|cabal|sbt|meson) (?:\+\S+ )?"
# Matched at the start of a command's words, each followed by a space. The first match counts.
_KINDS: tuple[tuple[Rank, re.Pattern[str]], ...] = (
    ("behaviour", re.compile(rf"(?:playwright test|cypress run|behave|cucumber) |{_TASK}(?:test[:-])?e2e ")),
    (
        "tests",
        re.compile(
            r"(?:pytest|py\.test|unittest|doctest|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|ctest|bats) "
            rf"|{_TASK}(?:tests?|t|spec|verify)(?:[:_-]\S+)? |{_BUILDER}(?:test|nextest) |node --test "
            r"|(?:python )?(?:manage\.py|rails) test "
            r"|(?:(?:python|node|ruby|bash|sh) )?(?:\S*/)?(?:(?:run[_-]?)?tests?(?:_\w+)?|\w+[_.]test)\.\w+ "
        ),
    ),
    (
        "check",
        re.compile(
            r"(?:mypy|pyright|pylint|flake8|pyflakes|py_compile|compileall|tsc|eslint|shellcheck|rubocop|javac"
            r"|rustc|gcc|g\+\+|cc|clang|clang\+\+|ninja|golangci-lint|phpstan|lint-imports) "
            r"|(?:ruff|ty|biome|deno) (?:check|lint) |(?:bash|sh|zsh) -n |node (?:--check|-c) |ruby -c |php -l "
            rf"|{_BUILDER}(?:build|check|clippy|vet|compile|analyze) |cmake --build |terraform validate "
            rf"|{_TASK}(?:build|lint|check|type-?check|compile|package|all)(?:[:_-]\S+)? "
            r"|make (?:-j\S* )?\Z"
        ),
    ),
    (
        "smoke",
        re.compile(
            r"(?:python|node|ruby|perl|php|lua|rscript|tsx|ts-node|java|bash|sh|zsh) (?:-[uB] )?[^-]"
            rf"|{_BUILDER}run |(?:bun|deno) run |{_TASK}(?:start|smoke) |curl .*(?:localhost|127\.0\.0\.1)"
        ),
    ),
)
_RUNS_NOTHING = re.compile(
    r" (?:--version|--help|-h|--collect-only|--co|--fixtures|--markers|--setup-plan|--?list"
    r"|--listTests|--no-run|--dry-run|--init|--exit-zero|--if-present|-DskipTests) |^(?:make|just) (?:\S+ )*?-[niq] "
    r"|^\S+ (?:run )?(?:install|add|remove|i) "
)
_NOT_THE_PROJECT = {"pip", "venv", "ensurepip", "black", "isort", "ruff", "json.tool", "http.server", "site"}
_FILTERS = {"tail", "tee", "cat"}
_QUIET = {"cd", "set", "export", "source", "."}
# Edits, and the greps around them, print no bare line of a file, so a summary in the output cannot be theirs.
_SILENT_EDIT = re.compile(
    r"cat $|(?:mv|cp|rm|mkdir|touch|chmod|ln|patch|git (?:apply|mv|rm|add|restore)) "
    r"|(?:(?:xargs|find) (?:\S+ )*?)?(?:sed|perl) (?:\S+ )*?(?:-[a-zA-Z0-9]*i|--in-place)|grep -[a-zA-Z]*[lncq]"
)
_ONLY_LOOKS = re.compile(r"(?:tail|head|grep|wc|diff|cmp|ls|true|exit|git (?:status|diff|log|add|commit))(?: |$)")


@dataclass(frozen=True)
class Evidence:
    rank: Rank
    passed: bool


def is_code(path: str | os.PathLike[str]) -> bool:
    """Whether a change to this file calls for a check."""
    return _CODE.search(os.fspath(path).lower()) is not None


def judge(command: str, exit_code: int | None, output: str, *, edited: bool = False) -> Evidence | None:
    """The strongest thing that the command showed, or None if it proves nothing.

    If it also `edited` code, a check counts only where it must have come after the edit.
    """
    commands = _commands(command)
    ranked = [(index, rank) for index in range(len(commands)) if (rank := _rank(commands, index))]
    if not ranked or exit_code == 127:  # no such program, which says nothing of the code
        return None
    said = summary_of(output)
    outcomes = [
        Evidence(rank, passed)
        for index, rank in ranked
        if (passed := _outcome(commands, index, rank, exit_code, said)) is not None
        and not (passed and edited and not _follows_the_edit(command, commands, index, rank))
    ]
    return max(outcomes, key=lambda found: (not found.passed, RANKS.index(found.rank)), default=None)


def _follows_the_edit(source: str, commands: Sequence[SimpleCommand], index: int, rank: Rank) -> bool:
    if rank == "smoke" and all(program(command.words) in _QUIET for command in commands[:index]):
        return False  # the script that it ran is what made the edit
    if " --fix " in _spelled(commands[index].words) and any(_rank_of_words(c.words) for c in commands[:index]):
        return False  # the earlier check saw the code before this fixed it
    steps = parse(source).steps
    after = steps[steps.index(commands[index]) + 1 :] if commands[index] in steps else []
    if any(isinstance(step, Redirect) and step.writes and is_code(step.target.text) for step in after):
        return False
    return all(
        program(later.words) in (*_QUIET, *_FILTERS, "echo")
        or _ONLY_LOOKS.match(_spelled(later.words))
        or (_rank_of_words(later.words) in ("check", "tests") and " --fix " not in _spelled(later.words))
        for later in commands[index + 1 :]
    )


def _spelled(words: Sequence[Word]) -> str:
    return "".join(f"{text} " for text in [program(words), *(word.text for word in words[1:])])


def _commands(source: str) -> list[SimpleCommand]:
    script = parse(source)
    commands = [] if script.opaque else [command for command in script.commands if command.words]
    if len(commands) == 1 and program(commands[0].words) in SHELLS and not commands[0].nested:
        inner = inline_script(commands[0].words)
        if inner and inner.known and not commands[0].then:
            return _commands(inner.text)
    return commands


def _rank(commands: Sequence[SimpleCommand], index: int) -> Rank | None:
    rank = _rank_of_words(commands[index].words)
    rest = commands[index + 1 : index + 2]
    compared = rest and commands[index].then == ["|"] and program(rest[0].words) in ("grep", "diff", "cmp")
    if rank == "smoke" and compared and not any(re.fullmatch(r"-\w*v\w*", w.text) for w in rest[0].words):
        return "behaviour"
    return rank


def _rank_of_words(words: Sequence[Word]) -> Rank | None:
    as_module = False
    for _ in range(8):
        if not (inner := wrapped(words)):
            break
        as_module, words = program(words) == "python", inner[0]
    name = program(words)
    spelled = _spelled(words)
    if _RUNS_NOTHING.search(spelled):
        return None
    for rank, pattern in _KINDS:
        if pattern.match(spelled):
            return rank
    if code := re.match(r"(?:python|node|ruby) -[ce] (.*)", spelled, re.DOTALL):
        if not re.search(r"\b(?:import|require)\b", code[1]):
            return None
        return "behaviour" if re.search(r"\bassert\b", code[1]) else "smoke"
    is_local = "/" in words[0].text and not re.match(r"[/~]|.*(?:venv|node_modules)/", words[0].text)
    return "smoke" if is_local or (as_module and name not in _NOT_THE_PROJECT) else None


def _outcome(
    commands: Sequence[SimpleCommand], index: int, rank: Rank, code: int | None, said: OutputSummary
) -> bool | None:
    if rank in ("check", "tests") and said.failed and (code != 0 or not _decides(commands, index)):
        return False
    if rank == "tests" and said.ran_no_tests:
        return False if code and _decides(commands, index) else None
    if _decides(commands, index + _is_compared(commands, index, rank)):
        if rank == "behaviour" and said.has_traceback:
            return False
        return code == 0
    says_passed = said.tests_passed if rank == "tests" else rank == "check" and said.check_passed
    return True if says_passed and code == 0 and _shows_its_end(commands, index) else None


def _is_compared(commands: Sequence[SimpleCommand], index: int, rank: Rank) -> bool:
    return rank == "behaviour" and _rank_of_words(commands[index].words) == "smoke"


def _decides(commands: Sequence[SimpleCommand], index: int) -> bool:
    """Whether the whole line can succeed only if this command ran and succeeded."""
    settings = " ".join(w.text for c in commands[:index] if program(c.words) == "set" for w in c.words[1:])
    carriers = [["&&"], ["|"], ["|&"]] if re.search(r"-\w*o pipefail", settings) else [["&&"]]
    if re.search(r"(?:^| )-[a-z]*e", settings) and commands[index].then in ([], [";"]):
        following: Sequence[SimpleCommand] = []
    else:
        following = commands[index:-1]
    skippable = any("||" in c.then or program(c.words) in ("exit", "exec") for c in commands[:index])
    ends = commands[-1].then in ([], [";"])
    return not (commands[index].nested or skippable) and ends and all(c.then in carriers for c in following)


def _shows_its_end(commands: Sequence[SimpleCommand], index: int) -> bool:
    """Whether a summary in the output must be this command's own, with no failure filtered out."""
    if commands[index].nested or any({"||", "&"} & set(command.then) for command in commands):
        return False
    for position, command in enumerate(commands):
        name, texts = program(command.words), " ".join(word.text for word in command.words[1:])
        piped = position > 0 and commands[position - 1].then in (["|"], ["|&"])
        remark = name == "echo" and not re.search(r"(?i)pass|\bok\b|success|errors,", texts)
        quiet = name in _QUIET or _SILENT_EDIT.match(_spelled(command.words))
        if not (quiet or remark or (piped and name in _FILTERS) or _rank_of_words(command.words)):
            return False
    return True
