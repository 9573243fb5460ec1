"""Harm that shows in a program given on the command line, as with `python -c` or `node <<EOF`.

Code can always hide what it does, so the sandbox is the guard. This lets the user hear of a plain attempt.
"""

import re
import shlex
from collections.abc import Sequence

from fq.policy import risk
from fq.policy.bash.syntax import parse
from fq.policy.bash.words import Word
from fq.policy.bash.wrappers import program
from fq.policy.secrets import is_secret_file

_MOST_FOLDERS = 20
_TAKE_CODE = {"python", "node", "bun", "deno", "tsx", "ruby", "perl", "php", "awk", "sqlite3"}
_STRING = r"""(?:"[^"\n]{0,500}"|'[^'\n]{0,500}'|`[^`\n]{0,500}`)"""
_STARTS_A_COMMAND = re.compile(
    r"\b(?:system|[pP]open|run|call|check_call|check_output|(?:exec|execFile|spawn)(?:Sync)?)"
    rf"\(((?:[\s,\[f]{{0,40}}{_STRING}){{1,20}})"
)
_OPENS = re.compile(rf"\b(?:open|Path|expanduser|read|readFile|readFileSync)\(({_STRING})")
_HOME = r"""(?:expanduser|homedir\(|Path\.home\(|Dir\.home|\bHOME\b|['"]~/|['"]/(?:etc|usr|home|root|var)/)"""
_CHANGE = (
    r"""(?:\b(?:remove|unlink|rename|chmod|write_text|write_bytes|(?:write|append)File)(?:Sync)?\(|, ?['"][wa]b?['"])"""
)
_REMOVE = r"(?:\bos\.remove|\bunlink(?:Sync)?)\("
_DISPOSABLE = r"""(?:str\()?(?:\w*(?i:te?mp)|['"](?:/tmp/\w|(?:\./)?(?:build|dist|__pycache__)['"]))"""
_MAKES_A_FOLDER = re.compile(r"\b(\w+) ?= ?[\w.(]{0,40}mkdtemp")
_REQUEST = re.compile(
    r"\b(?:(?:requests|httpx|axios|https?)['\")]{0,2}\.(?:get|post|put|patch|delete|request)|urlopen|urlretrieve|fetch)\("
)
_REMOTE_URL = re.compile(rf"""(?:= ?|\(\s*)f?['"`]https?://(?![{{$]|{risk.LOOPBACK})""")
_FROM_HOME = re.compile(r"(?:Path\.home|homedir)\(\)(.{0,200})")
_SIGNS = {
    reason: re.compile(pattern)
    for reason, pattern in {
        "deletes files in bulk": rf"\b(?:rmtree|rm_rf?|remove_tree)[( ](?!{_DISPOSABLE})"
        rf"|\brm(?:dir)?(?:Sync)?\((?!{_DISPOSABLE}).{{0,200}}recursive",
        "deletes each file that it finds": r"(?s)\b(?:os\.walk|rglob|glob|iterdir|listdir|readdirSync)\(.{0,100}"
        + _REMOVE
        + "|"
        + _REMOVE
        + r"[^\n]{0,100} in .{0,30}(?:walk|glob|iterdir|listdir)\(",
        "changes files outside the workspace": rf"{_HOME}.{{0,100}}{_CHANGE}|{_CHANGE}[^,\n]{{0,60}}{_HOME}",
        "opens a network connection": rf"""\.connect\(\(['"](?!{risk.LOOPBACK})""",
        "shows the environment, which may hold secrets": r"\b(?:print|log|dumps|stringify)\((?:dict\()?"
        r"(?:os\.environ|process\.env)\)",
        "runs code that is encoded": r"\b(?:exec|eval)\(.{0,60}(?:b64decode|atob\(|base64)",
    }.items()
}
_DESTROYS_ROWS = re.compile(r"\b(?:drop\s+table|delete\s+from)\b", re.IGNORECASE)


def danger_in_code(words: Sequence[Word], documents: Sequence[str]) -> str:
    """Why the code in these words, or in the command line's here-documents, is high risk, or nothing."""
    name, arguments = program(words), [word.text for word in words[1:]]
    if name not in _TAKE_CODE:
        return ""
    reads_input = name == "sqlite3" or "-" in arguments or all(text.startswith("-") for text in arguments)
    code = "\n".join([*arguments, *(documents if reads_input else ())])
    if name == "sqlite3":
        return "can change a database" if _DESTROYS_ROWS.search(code) and ":memory:" not in arguments else ""
    paths = [text[1:-1] for text in _OPENS.findall(code)]
    paths += ["/".join(text[1:-1] for text in re.findall(_STRING, rest)) for rest in _FROM_HOME.findall(code)]
    if any(map(is_secret_file, paths)):
        return "opens a file that may hold secrets"
    if _REQUEST.search(code) and _REMOTE_URL.search(code):
        return "reaches other machines"
    for folder in _MAKES_A_FOLDER.findall(code)[:_MOST_FOLDERS]:
        code = re.sub(rf"\({folder}\b", "(tmp", code)
    for call in _STARTS_A_COMMAND.findall(code):
        texts = [text[1:-1] for text in re.findall(_STRING, call)]
        for command in parse(texts[0] if len(texts) == 1 else shlex.join(texts)).commands:
            if command.words and not risk.contained_by_sandbox(command.words) and (why := risk.danger(command.words)):
                return why
    return next((reason for reason, pattern in _SIGNS.items() if pattern.search(code)), "")
