"""Script tools: executables whose header comments say what they take."""

import json
import mimetypes
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from fq.core.errors import FqError
from fq.core.messages import ToolSpec
from fq.core.paths import write_private
from fq.core.trust import is_trusted
from fq.policy.evidence import RANKS, Rank
from fq.store.tables import Json
from fq.tools.base import Tool, ToolInvocation, ToolResult, with_files
from fq.tools.schemas import checker
from fq.tools.shell import run_once
from fq.workspace.files.images import media_type_of

HEADER_BYTES = 16_384
MAX_ARTEFACTS = 20
MAX_ARTEFACT_BYTES = 20 << 20
_TAG = re.compile(r"(?:#|//|--)\s*@(\w+)(:?)\s*(.*)")
_PARAM = re.compile(r'(\w+)(\??)\s+(\w+)(?:\s+"(.*)")?')
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_TYPES |= {name: name for name in (*_TYPES.values(), "array", "object")}
_CATEGORIES = ("read", "write", "execute")
_EVIDENCE: dict[str, Rank | None] = {**{rank: rank for rank in RANKS}, "true": "tests", "false": None}


def read_script(path: Path) -> Tool | None:
    """None for a file that does not claim to be a tool. Raises `FqError`, with the line, for a broken header."""
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES)
    lines = start.decode("utf-8-sig", "replace").splitlines()
    tags = [
        (number, match[1], match[2], match[3]) for number, line in enumerate(lines, 1) if (match := _TAG.match(line))
    ]
    if not any(tag in ("tool", "param", "category") for _, tag, _, _ in tags):
        return None
    header: dict[str, str] = {}
    schema: Json = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    for number, tag, colon, value in tags:
        if fault := _read_tag(tag, value.strip(), header, schema) if colon else f"Write a colon after @{tag}.":
            raise FqError(f"{path}:{number}: {fault}")
    if missing := next((tag for tag in ("tool", "description") if not header.get(tag)), ""):
        raise FqError(f"{path}:{tags[0][0]}: The header has no `# @{missing}:` line. Add one.")
    if not os.access(path, os.X_OK):
        raise FqError(f"{path}:1: It is not executable. Run `chmod +x` on it.")
    if re.match(rb"\xef\xbb\xbf#!|#![^\n]*\r", start):
        raise FqError(
            f"{path}:1: The system cannot read its #! line. Save it with LF line ends and no byte order mark."
        )
    spec = ToolSpec(header["tool"], header["description"], schema)
    reads = header.get("category") == "read"
    run, check, evidence = partial(_run, path), checker(spec.name, schema), _EVIDENCE.get(header.get("evidence", ""))
    return Tool(spec, "none" if reads else "external", run, check, recovers=True, evidence=evidence)


def _read_tag(tag: str, value: str, header: dict[str, str], schema: Json) -> str:
    """Gives what is wrong with it, if anything."""
    if tag == "param":
        if not (match := _PARAM.fullmatch(value)) or match[3].lower() not in _TYPES:
            return (
                f'Write it as `@param: NAME TYPE "description"`, with one of: {", ".join(sorted({*_TYPES.values()}))}.'
            )
        name, optional, kind, description = match.groups()
        items: Json = {"items": {}} if kind.lower() == "array" else {}
        schema["properties"][name] = {"type": _TYPES[kind.lower()], "description": description or "", **items}
        schema["required"] += [] if optional else [name]
    elif tag not in ("tool", "description", "category", "evidence"):
        return f"@{tag} is not known. Use @tool, @description, @param, @category or @evidence."
    elif tag == "evidence" and value not in _EVIDENCE:
        return f"The evidence must be one of: {', '.join(RANKS)}."
    elif tag == "tool" and (not re.fullmatch(r"[A-Za-z][\w-]{0,63}", value, re.ASCII) or "__" in value):
        return "A name is up to 64 letters, digits, - and single _."
    elif tag == "category" and value not in _CATEGORIES:
        return f"The category must be one of: {', '.join(_CATEGORIES)}."
    else:
        header[tag] = f"{header[tag]} {value}" if tag == "description" and tag in header else value
    return ""


def _run(path: Path, invocation: ToolInvocation, /, **args: Any) -> ToolResult:
    context, scratch = invocation.context, invocation.folder / "scratch"
    workspace = Path(context.request.project_folder)
    if path.is_relative_to(workspace / ".fq") and not is_trusted(workspace, context.environment.variables):
        raise FqError("The project's set-up has changed, so its tools do nothing until the user trusts it again.")
    if not invocation.repeated or invocation.folder.exists():
        scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(invocation.folder / "input", json.dumps(args).encode())
    argv = ["/bin/sh", "-c", 'exec "$0" <"$1"', str(path), str(invocation.folder / "input")]
    result = run_once(invocation, argv, str(path), context.settings.command_timeout, FQ_SCRATCH=str(scratch))
    left = sorted(file for file in scratch.rglob("*") if file.is_file() and not file.is_symlink())
    kept = [file for file in left if file.stat().st_size <= MAX_ARTEFACT_BYTES][:MAX_ARTEFACTS]
    if left:
        result.note += f" Kept as artefacts, {len(kept)} of {len(left)}: {', '.join(map(str, kept))}"
    return with_files(result, [_artefact(file, scratch) for file in kept])


def _artefact(file: Path, scratch: Path) -> tuple[str, str, bytes]:
    data, guess = file.read_bytes(), mimetypes.guess_type(file)[0] or "image/"
    kind = media_type_of(data) or ("application/octet-stream" if guess.startswith("image/") else guess)
    return str(file.relative_to(scratch)), kind, data
