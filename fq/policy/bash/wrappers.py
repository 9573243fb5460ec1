"""Finding the commands that another command runs: `sudo X`, `sh -c 'X'`, `find -exec X`, `uv run X`."""

import re
from collections.abc import Sequence

from fq.policy.bash.words import Word

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}
# Each wrapper, with its options that take a separate value.
_WRAPPERS = {
    name: set(valued.split())
    for names, valued in {
        "builtin busybox caffeinate chronic command coproc nohup setsid unbuffer": "",
        "sudo doas pkexec": "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir",
        "env": "-u -C -a --unset --chdir",
        "exec": "-a",
        "time": "-f -o --format --output",
        "nice ionice": "-n -c --adjustment --class",
        "stdbuf": "-i -o -e",
        "timeout": "-k -s --kill-after --signal",
        "flock": "-w -E --timeout",
        "taskset chrt chroot": "",
        "strace ltrace": "-e -o -s -p",
        "watch": "-n --interval",
        "xargs parallel": "-a -d -E -I -L -n -P -s -j --max-args --max-procs --delimiter --arg-file",
        "npx bunx uvx": "-p --package --from --with --python",
        "uv-run poetry-run pipenv-run pdm-run hatch-run pixi-run conda-run pipx-run": (
            "-p -n -e --with --python --project --directory --extra --group --package --env-file --name"
        ),
        "bundle-exec npm-exec pnpm-exec yarn-exec pnpm-dlx coverage-run": "",
    }.items()
    for name in names.split()
}
_TAKE_AN_OPERAND = {"timeout", "flock", "taskset", "chrt", "chroot"}
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_FROM_INPUT = Word("{}", known=False)


def program(words: Sequence[Word]) -> str:
    """The program's name without its folder, and with one name for every Python."""
    name = words[0].text.rpartition("/")[2].lower() if words else ""
    return "python" if _PYTHON.fullmatch(name) else name


def is_wrapper(words: Sequence[Word]) -> bool:
    return program(words) in _WRAPPERS or _launcher(words) in _WRAPPERS


def _launcher(words: Sequence[Word]) -> str:
    return f"{program(words)}-{words[1].text}" if len(words) > 1 else ""


def wrapped(words: Sequence[Word]) -> list[list[Word]]:
    """The commands that these words run directly."""
    name = program(words)
    if name in ("find", "fd", "fdfind"):
        return _executed_for_each_file(words)
    if name == "python" and "-m" in (texts := [word.text for word in words[:4]]):
        inner = list(words[texts.index("-m") + 1 :])
    elif name == "command" and len(words) > 1 and words[1].text in ("-v", "-V"):
        inner = []
    elif name in _WRAPPERS:
        inner = _after_options(words[1:], _WRAPPERS[name])[name in _TAKE_AN_OPERAND :]
    elif _launcher(words) in _WRAPPERS:
        inner = _after_options(words[2:], _WRAPPERS[_launcher(words)])
    else:
        inner = []
    if inner and name in ("xargs", "parallel"):
        inner = [*_with_input(inner), _FROM_INPUT]
    return [inner] if inner else []


def _after_options(words: Sequence[Word], valued: set[str]) -> list[Word]:
    index = 0
    while index < len(words) and (words[index].text.startswith("-") or _ASSIGNMENT.match(words[index].text)):
        text = words[index].text
        ends_a_cluster = text[0] == "-" and text[1:].isalpha() and f"-{text[-1]}" in valued
        index += 2 if text in valued or ends_a_cluster else 1
    return list(words[index:])


def _with_input(words: Sequence[Word]) -> list[Word]:
    return [_FROM_INPUT if word.text == "{}" else word for word in words]


def _executed_for_each_file(words: Sequence[Word]) -> list[list[Word]]:
    found: list[list[Word]] = []
    inside = False
    for word in _with_input(words):
        if inside and word.text not in (";", "+"):
            found[-1].append(word)
        elif inside := word.text in ("-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec"):
            found.append([])
    return [command for command in found if command]


def inline_script(words: Sequence[Word]) -> Word | None:
    """Shell source that these words run. It is unknown when a shell reads it from its input."""
    name, arguments = program(words), words[1:]
    if name in ("eval", "trap", "watch"):
        parts = arguments[:1] if name == "trap" else _after_options(arguments, _WRAPPERS["watch"])
        return Word(" ".join(word.text for word in parts), all(word.known for word in parts))
    if name == "env":
        return _split_string(arguments)
    if name not in SHELLS and name not in ("su", "flock", "script"):
        return None
    for index, word in enumerate(arguments):
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", word.text):
            return next(iter(_after_options(arguments[index + 1 :], {"-o"})), None)
    texts = {word.text for word in arguments}
    operands = _after_options(arguments, {"-o"})
    from_input = not operands or not operands[0].known or texts & {"-s", "/dev/stdin"}
    return _FROM_INPUT if name in SHELLS and from_input and "--version" not in texts else None


def _split_string(arguments: Sequence[Word]) -> Word | None:
    for index, word in enumerate(arguments):
        if option := re.match(r"-[iv]*S|--split-string=?", word.text):
            rest = [word.text[option.end() :], *(later.text for later in arguments[index + 1 :])]
            return Word(" ".join(rest), all(later.known for later in arguments[index:]))
    return None
