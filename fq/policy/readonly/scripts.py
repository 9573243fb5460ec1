"""The read-only subsets of sed, awk and jq, whose little languages can also write files and run programs."""

import re
from collections.abc import Sequence

from fq.policy.readonly.options import Accesses, NotReadOnly, Options

_SED = Options("-nErsuz -e= --quiet --silent --regexp-extended --expression=")
_AWK = Options("-Fv=")
_JQ = Options(
    "-acCejMnrRsS --raw-output --compact-output --sort-keys --slurp --null-input --exit-status --tab "
    "--indent= --arg --argjson"
)


def _sed_regex(end: str) -> str:
    # Versions of sed disagree on whether a delimiter inside brackets ends the expression, so none may be.
    brackets = rf"\[\^?+(?:\[:[a-z]+:\]|[^\[\]\\\n{end}])++\]"
    return rf"(?:[^\[\\\n{end}]|\\[^\nc]|{brackets})*+"


_ADDRESS = rf"(?:\d++(?:~\d++)?|\$|/{_sed_regex('/')}/I?)"
_RANGE = rf"(?:{_ADDRESS}(?:,(?:{_ADDRESS}|\+\d++))?)? *+!? *+"
_SUBSTITUTE = "|".join(
    rf"s{end}{_sed_regex(end)}{end}(?:[^\\\n{end}]|\\[^\n])*+{end}[gIip\d]*+" for end in ("/", r"\|", "#", ",")
)
_SED_COMMAND = re.compile(rf"[ ;{{}}]*+{_RANGE}(?:\{{|(?:[pdqnl=]|{_SUBSTITUTE}) *+(?:[;}}][ ;}}]*+|\Z))")
_AWK_ESCAPES = re.compile(r"system|getline|ENVIRON|ARG[CV]|SYMTAB|PROCINFO|extension|@|\\\n")
_JQ_ESCAPES = re.compile(r"(?<![.\w])(?:env|ENV|import|include|modulemeta)\b|\.\.env|\d\.env")


def read_sed(arguments: Sequence[str]) -> Accesses:
    found = _SED.read(arguments)
    given = found.values("-e", "--expression")
    if given and found.late:
        raise NotReadOnly("with options after a file")
    for script in given or found.operands[:1]:
        position = 0
        while position < len(script):
            command = _SED_COMMAND.match(script, position)
            if command is None:
                raise NotReadOnly("with a script that does more than print")
            position = command.end()
    return Accesses(files=found.operands[0 if given else 1 :] + found.late)


def read_awk(arguments: Sequence[str]) -> Accesses:
    found = _AWK.read(arguments)
    if not found.operands or found.late:
        raise NotReadOnly("with these arguments")
    script, *files = found.operands
    # Only a print statement can redirect, so a `>` before the first one is a comparison.
    redirects = ">" in script.partition("print")[2] or "|" in script.replace("||", "")
    if redirects or _AWK_ESCAPES.search(" ".join([script, *found.values("-v")])) or "=" in "".join(files):
        raise NotReadOnly("with a script that may do more than print")
    return Accesses(files=files)


def read_jq(arguments: Sequence[str]) -> Accesses:
    found = _JQ.read(arguments)
    if any(map(_JQ_ESCAPES.search, found.operands)):
        raise NotReadOnly("with a filter that reads the environment or a module")
    return Accesses(files=found.operands[1:])
