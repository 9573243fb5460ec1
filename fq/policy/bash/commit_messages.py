"""A commit message in a quoted here-document is plain text. Without it, a rule can cover the command."""

import re

from fq.policy.bash.syntax import parse

_DOCUMENT = r"""<< ?(?P<quote>['"])(?P<end>\w+)(?P=quote)"""
_AS_INPUT = re.compile(
    rf"(?P<head>[^\n<#\\]+) {_DOCUMENT}(?P<tail>(?: [^\n<#\\]*)?)\n(?P<body>.*)\n(?P=end)\n?", re.DOTALL
)
# bash 3.2 reads through the document for the substitution's end, so nothing there or after it may quote or expand.
_AS_ARGUMENT = re.compile(
    rf"""(?P<head>[^\n<#\\]+ -a?m) "\$\(cat {_DOCUMENT}\n(?P<body>[^"`$\\]*)\n(?P=end)\n *\)\""""
    r"(?P<tail>(?: [\w &|;>./=-]*)?)\n?"
)


def without_commit_message(command: str) -> str:
    for pattern, stand_in in ((_AS_INPUT, ""), (_AS_ARGUMENT, " message")):
        match = pattern.fullmatch(command)
        if match and match["end"] not in match["body"] and _ends_in_a_commit(match["head"]):
            return match["head"] + stand_in + match["tail"]
    return command


def _ends_in_a_commit(source: str) -> bool:
    script = parse(source)
    if script.unclear or not script.commands:
        return False
    last = script.commands[-1]
    return [word.text for word in last.words[:2]] == ["git", "commit"] and not last.then
