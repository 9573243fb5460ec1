"""Stack traces of Java, Python, Go, Node, .NET, Ruby and PHP: their lines, and the exception at their root."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Literal

MESSAGE_CHARS = 1000
# A name that ends as exceptions' do, or any class within a package.
_TYPE = (
    r"(?:(?:[\w$]+(?:\.|::|\+))*(?:[A-Z][\w$]*)?(?:Exception|Error|Throwable|Timeout|Interrupt|Exit|Fault)[\w$]*"
    r"|(?:\w+(?:\.|::))+[A-Z][a-z][\w$]*)"
)
_PYTHON_FRAME = r'File "[^"]*", line \d+'
_FRAME = (
    rf"{_PYTHON_FRAME}|at (?:async |new )?[^ (]+(?: \[as [^\]]+\])? ?\(.*\)(?: in .*| ~?\[.*| \{{)? *$"
    r"|at (?:async )?[^ ]+:\d+:\d+(?: \{)? *$|[^ ]+\.(?:go|s):\d+(?: \+0x[0-9a-f]+.*)? *$"
    r"|(?:from )?[^ ]+:\d+:in [`'].*' *$|#\d+ (?:[^ ]+\(\d+\): |\[internal function\]: |\{main\})"
)
_LINK = (
    r"Caused by: |Suppressed: |Wrapped by: |\.\.\. \d+ (?:more|common frames|lines)|---> |--- End of |\[cause\]: "
    r"|During handling of the above|The above exception was|goroutine \d+ .*\]: *$|created by [^ ]+\.|\[signal SIG"
    r"|exit status \d+ *$|\[stacktrace\] *$|Stack trace: *$"
)
_TRACEBACK = r"Traceback \(most recent call last\):"
_CRASH = r"panic: |fatal error: |Exception in thread |Unhandled [eE]xception[.:] "
_HEAD = rf"(?:Uncaught )?{_TYPE}(?: *$|:| \[\w+\]:| \()"
# Rails repeats a request's id before every line.
_INDENT = r"(?:\[[0-9a-f-]{8,}\])?[ \t]*"
# These read the same in Python and in DuckDB.
TRACE_LINE = rf"^{_INDENT}(?:{_FRAME}|{_LINK}|{_TRACEBACK}|{_CRASH}|{_HEAD})"
FRAME_LINE = rf"^{_INDENT}(?:{_FRAME})"

Kind = Literal["python", "frame", "link", "traceback", "crash", "head", "blank", "other"]
_KINDS: dict[Kind, str] = {
    "python": _PYTHON_FRAME,
    "frame": _FRAME,
    "link": _LINK,
    "traceback": _TRACEBACK,
    "crash": _CRASH,
    "head": _HEAD,
    "blank": "$",
}
_KIND = re.compile(f"{_INDENT}(?:{'|'.join(f'({pattern})' for pattern in _KINDS.values())})")
_NAMED = r"(?P<type>[A-Za-z_][\w$]*(?:(?:\.|::|\+)[\w$]+)*)(?: \[\w+\]| \(0x\w+\)| \(\d+\))?(?:: *(?P<text>.*)|$)"
_CAUSE = re.compile(rf"(?:^(?P<indent>[ \t]*)Caused by: |---> (?:\(Inner Exception #\d+\) )?|\[cause\]: \[?){_NAMED}")
_FIRST = re.compile(
    rf"(?<![\w./$-])(?P<type>{_TYPE})(?: \[\w+\]| \(0x\w+\))?(?:: *(?P<text>.*)| \((?P<ruby>.*)\):?$|$)"
)
_PANIC = re.compile(r"\b(?P<type>panic|fatal error)(?: serving \S+| recovered)?:\s*(?P<text>.*)")


@lru_cache(maxsize=1 << 14)
def kind_of(line: str) -> Kind:
    match = _KIND.match(line)
    return list(_KINDS)[match.lastindex - 1] if match and match.lastindex else "other"


def is_continuation(line: str) -> bool:
    """Whether a line is, by its looks alone, the rest of an entry above it."""
    return bool(re.match(r"\t| {2,}[^\d\s{]", line)) or kind_of(line[:MESSAGE_CHARS]) not in ("other", "crash")


@lru_cache(maxsize=1 << 10)
def root_exception(trace: str) -> tuple[str, str] | None:
    """The type and message of the exception that the others wrap, if the text holds a trace."""
    lines = [line[:MESSAGE_CHARS].rstrip() for line in trace.splitlines()]
    kinds = list(map(kind_of, lines))
    if "python" in kinds:
        return _python_root(lines[kinds.index("python") :])
    if "frame" not in kinds:
        return None
    if any(".go:" in line for line in lines):
        found = next(filter(None, map(_PANIC.search, lines)), None)
    else:
        found = _last_cause(lines) or next(filter(None, map(_FIRST.search, lines[kinds.index("frame") :: -1])), None)
    return (found["type"], found["text"] or found.groupdict().get("ruby") or "") if found else None


def _python_root(lines: list[str]) -> tuple[str, str] | None:
    """Python prints the root first. An envelope may have cost the lines of code their indent."""
    if not lines[0][0].isspace():
        first = takewhile(lambda line: kind_of(line) != "link", lines)
        lines = [line for line in first if line][-1:]
    found = next(filter(None, map(re.compile(_NAMED).match, lines)), None)
    return (found["type"], found["text"] or "") if found else None


def _last_cause(lines: list[str]) -> re.Match[str] | None:
    """The others print it last. What caused a suppressed exception is indented further, and does not count."""
    # Older .NET puts the whole chain on one line.
    causes = [found for line in lines if (found := _CAUSE.search(line, max(line.rfind("---> "), 0)))]
    suppressed = [len(line) - len(line.lstrip()) for line in lines if line.lstrip().startswith("Suppressed: ")]
    outermost = min(suppressed, default=0) or MESSAGE_CHARS
    return next((cause for cause in reversed(causes) if len(cause["indent"] or "") < outermost), None)
