"""What comes with a prompt: piped input, images, files named with @, and the shell's last commands."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fq.core.encoding import text_of
from fq.core.errors import FqError, UsageError
from fq.core.messages import Image
from fq.core.paths import home_dir, state_dir
from fq.core.runs import Request
from fq.core.text import cut_middle
from fq.policy import secrets
from fq.store import artefacts
from fq.store.records import Transaction
from fq.workers.call import Caller
from fq.workspace import images, reading

MAX_ATTACHED = 20
SHELL_CHARS = 8000
# A path as people type it or terminals drop it: quoted, or with its spaces escaped.
_PATH = re.compile(r"""(?<!\S)(@?)(?:'([^'\n]{1,500})'|"([^"\n]{1,500})"|((?:\\.|[^\s\\]){1,500}))""")
_SCANNED_CHARS = 100_000


@dataclass
class Pictures:
    read: list[tuple[Image, bytes]]

    def remove_pasted(self, state_dir: Path) -> None:
        for image, _ in self.read:
            (state_dir / "pasted" / image.name).unlink(missing_ok=True)

    def keep(self, tx: Transaction, session: str) -> None:
        for image, data in self.read:
            artefacts.keep(tx, session, image.name, image.media_type, data)


def attach(request: Request, caller: Caller, piped: bytes, image_names: Sequence[str]) -> Pictures:
    if (text := text_of(piped)) is None and not images.media_type_of(piped):
        raise UsageError("The piped input is binary. Pipe text or an image; for a data file, use `fq analyze`.")
    shell = caller.env.get("_FQ_SHELL_CONTEXT", "")
    files, pictures = _mentioned(request.prompt, caller)
    pictures = list(dict.fromkeys([*(Path(caller.cwd, name) for name in image_names), *pictures]))
    if len(files) + len(pictures) > MAX_ATTACHED:
        raise UsageError(f"A prompt can have {MAX_ATTACHED} files and images. Name their folder instead.")
    try:
        request.files = {name: reading.read_window(path).text for name, path in files.items()}
        read = [(path.name, *images.read_image(path)) for path in pictures]
    except FqError as error:
        raise UsageError(str(error)) from None
    if media_type := images.media_type_of(piped):
        text, read = "", [*read, ("stdin", media_type, piped)]
    if text or shell or files:
        redact = secrets.redactor_for(
            [caller.env, caller.environment.for_models], [caller.workspace, caller.cwd], Path(state_dir(caller.env))
        )
        request.piped = redact(text or "")
        for name, content in request.files.items():
            request.files[name] = secrets.reading(redact, [files[name]])(content)
        request.shell_context = cut_middle(replace(redact, typed=True)(shell), SHELL_CHARS)
    kept = [(Image(kind, artefacts.digest_of(data), name), data) for name, kind, data in read]
    request.images = [image for image, _ in kept]
    return Pictures(kept)


def _mentioned(prompt: str, caller: Caller) -> tuple[dict[str, Path], list[Path]]:
    """Files named with @, and images that were also just dropped, which gives an absolute path."""
    files, pictures = {}, []
    for marked, single, double, bare in _PATH.findall(prompt[:_SCANNED_CHARS]):
        name = single or double or re.sub(r"\\(.)", r"\1", bare)
        if not marked and not name.startswith(("/", "~/")):
            continue
        for candidate in (name, name.rstrip(".,;:?!)")):
            path = (
                Path(home_dir(caller.env), candidate[2:]) if candidate.startswith("~/") else Path(caller.cwd, candidate)
            )
            if os.path.isfile(path):
                if path.suffix.lower() in images.SUFFIXES:
                    pictures.append(path)
                elif marked:
                    files[candidate] = path
                break
    return files, pictures
