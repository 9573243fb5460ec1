"""Telling a model at once that its edit left a file that does not parse."""

import importlib
import json
import re
import subprocess
import sys
import tomllib
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.parsers import expat

from fq.core.text import one_line

MAX_BYTES = 1 << 20
_JSON_WITH_COMMENTS = re.compile(r"(?:[tj]sconfig[^/]*|devcontainer|\.eslintrc|\.vscode/[^/]*)\.json$")


def new_fault(path: Path, before: bytes | None, after: bytes) -> str:
    """Where `after` does not parse. Empty if `before` did not either: it may be a template or a newer dialect."""
    check = _CHECKS.get(path.suffix.lower())
    if not check or not after.strip() or max(len(after), len(before or b"")) > MAX_BYTES:
        return ""
    if _JSON_WITH_COMMENTS.search(str(path)) or (check is _yaml and not before and re.search(rb"(?<!\$)\{[{%]", after)):
        return ""  # another language under the same suffix
    try:
        fault = check(after)
        return "" if not fault or (before and check(before)) else one_line(fault, 300)
    except (RecursionError, MemoryError, OSError, subprocess.TimeoutExpired):
        return ""


def _python(data: bytes) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(data, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg} (in Python 3.{sys.version_info.minor})"
    except ValueError as error:
        return str(error)
    return ""


def _loaded_by(load: Callable[[bytes], object], data: bytes) -> str:
    try:
        load(data)
    except (ValueError, expat.ExpatError) as error:
        return str(error)
    return ""


def _yaml(data: bytes) -> str:
    import yaml

    try:
        # Events only, so that unknown tags pass and aliases are not expanded.
        for _ in yaml.parse(data, yaml.SafeLoader):
            pass
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        return f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error)
    return ""


def _shell(data: bytes) -> str:
    if b"zsh" in data.partition(b"\n")[0]:
        return ""
    done = subprocess.run(["/bin/bash", "-O", "extglob", "-n"], input=data, capture_output=True, env={}, timeout=5)
    return done.stderr.decode(errors="replace").replace("/bin/bash: ", "") if done.returncode else ""


def _tree_sitter(package: str, grammar: str, data: bytes) -> str:
    from tree_sitter import Language, Parser

    language = Language(getattr(importlib.import_module(f"tree_sitter_{package}"), grammar)())
    node = Parser(language).parse(data).root_node
    if not node.has_error:
        return ""
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    line = data.count(b"\n", 0, node.start_byte) + 1
    return f"line {line}: missing {node.type}" if node.is_missing else f"at or after line {line}"


_CHECKS: dict[str, Callable[[bytes], str]] = {
    ".py": _python,
    **dict.fromkeys((".json", ".ipynb"), partial(_loaded_by, json.loads)),
    ".toml": partial(_loaded_by, lambda data: tomllib.loads(data.decode())),
    **dict.fromkeys((".xml", ".svg"), partial(_loaded_by, lambda data: expat.ParserCreate().Parse(data, True))),
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    **dict.fromkeys((".sh", ".bash"), _shell),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), partial(_tree_sitter, "javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), partial(_tree_sitter, "typescript", "language_typescript")),
    ".tsx": partial(_tree_sitter, "typescript", "language_tsx"),
    ".go": partial(_tree_sitter, "go", "language"),
    ".rs": partial(_tree_sitter, "rust", "language"),
    ".java": partial(_tree_sitter, "java", "language"),
}
