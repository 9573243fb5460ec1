"""The files that a prompt names come with it, which saves the model a call to read each."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from fq.core.encoding import text_of
from fq.core.errors import FqError
from fq.core.text import fence
from fq.runtime.context import RunContext
from fq.runtime.unasked import reads_unasked
from fq.tools import registry
from fq.tools.data.sql_files import LOADABLE, TABULAR
from fq.tools.data.tables import about_file
from fq.workspace.files.opening import digest, open_regular

MAX_FILES = 5
FILE_BYTES = 8000
TOTAL_BYTES = 16_000
# Loading more would hold up a prompt that may need no query.
LOADED_BYTES = 5 << 20
SCANNED_CHARS = 4000
_QUOTED = re.compile(r"""(?<!\w)(["'`])([^\n]{1,300}?)\1(?!\w)""")
_WORD = re.compile(r"""(?:\\ |[^\s"'`()<>,;:?!=])+""")
# A request to do this to a file is not about its content, and a model that sees the content tends to edit it.
_HANDLED = re.compile(
    r"""\s*(?:please )?(?:copy|delete|execute|move|remove|rename|run) (?:the )?(?:file )?["'`]?""", re.I
)


@dataclass
class NamedFiles:
    texts: list[str] = field(default_factory=list)
    seen: dict[str, str] = field(default_factory=dict)  # real path: the digest of what the model is shown


def named_files(context: RunContext) -> NamedFiles:
    tools, found, room = registry.available(context), NamedFiles(), TOTAL_BYTES
    found.texts += [_given_table(context, Path(path)) for path in context.request.tables]
    for name, path in _mentioned(context):
        suffix = path.suffix.lower()
        try:
            if "query_data" in tools and suffix in (TABULAR if "read_file" in tools else LOADABLE):
                found.texts += _columns(context, name, path)
            elif "read_file" in tools and _may_attach(context, name, suffix):
                with open_regular(path) as file:
                    content = file.read(FILE_BYTES + 1)
                if len(content) <= min(FILE_BYTES, room) and (text := text_of(content)) is not None:
                    room -= len(content)
                    found.texts.append(attached(name, context.redact(text).rstrip("\n")))
                    found.seen[str(path.resolve())] = digest(content)
        except (FqError, OSError):
            continue  # if the model needs the file, its own call meets the error
    return found


def attached(name: str, text: str) -> str:
    return fence(text, "attached_file").replace(">", f" path={json.dumps(name, ensure_ascii=False)}>", 1)


def _may_attach(context: RunContext, name: str, suffix: str) -> bool:
    return (context.settings.send_raw_rows or suffix not in LOADABLE) and reads_unasked(context, "read_file", name)


def _columns(context: RunContext, name: str, path: Path) -> list[str]:
    if path.stat().st_size > LOADED_BYTES or not reads_unasked(context, "load_data", name):
        return []
    return [_loaded(context, name, path)]


def _given_table(context: RunContext, path: Path) -> str:
    """The user attached it, so it needs no approval, and a failure is not passed over."""
    try:
        if "query_data" not in registry.available(context):
            raise FqError(f"{context.run.mode} mode cannot query data. Ask in auto or data mode.")
        return _loaded(context, path.name, path)
    except FqError as error:
        context.notice(fault := f"{path.name} was not loaded: {error}")
        return fault


def _loaded(context: RunContext, name: str, path: Path) -> str:
    about = fence(context.redact(about_file(context, path)), "attached_file")
    return f"The columns of {name}. To see its rows, call query_data with SQL.\n{about}"


def _mentioned(context: RunContext) -> list[tuple[str, Path]]:
    """Each existing file once, less those that were attached with @."""
    prompt = context.request.prompt[:SCANNED_CHARS]
    words = [word.replace("\\ ", " ").rstrip(".") for word in _WORD.findall(prompt)]
    found: dict[str, tuple[str, Path]] = {}
    handled = prompt[verb.end() :] if (verb := _HANDLED.match(prompt)) else ""
    for name in dict.fromkeys([*(quoted for _, quoted in _QUOTED.findall(prompt)), *words]):
        if name in context.request.files or handled.startswith(name):
            continue
        if os.path.isfile(path := context.path(name)):
            found.setdefault(os.path.realpath(path), (name, path))
    return list(found.values())[:MAX_FILES]
