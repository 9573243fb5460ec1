"""What comes with a prompt: piped input, images, files named with @, and the shell's last commands."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fq.core.encoding import is_pdf, text_of
from fq.core.errors import FqError, UsageError
from fq.core.messages import Image
from fq.core.paths import state_dir, write_private
from fq.core.runs import RunInput
from fq.core.text import cut_middle
from fq.policy import secrets
from fq.protocol.runs import Ask
from fq.runtime.context import session_folder
from fq.service.caller import Caller
from fq.store import artefacts
from fq.store.records import Transaction
from fq.tools.data.sql_files import TABULAR
from fq.workspace.files import images, mentions

MAX_ATTACHED = 20
SHELL_CHARS = 8000


@dataclass
class Attached:
    read: list[tuple[Image, bytes]]
    notices: list[str]  # on what the prompt named and did not get

    def remove_pasted(self, state_dir: Path) -> None:
        for image, _ in self.read:
            (state_dir / "pasted" / image.name).unlink(missing_ok=True)

    def keep(self, tx: Transaction, session: str) -> None:
        for image, data in self.read:
            artefacts.keep(tx, session, image.name, image.media_type, data)


def attach(request: RunInput, caller: Caller, asked: Ask, session: str) -> Attached:
    piped = asked.piped
    if is_pdf(piped):
        raise UsageError("The piped input is a PDF. Name it in the prompt instead, as @FILE.")
    if (text := text_of(piped)) is None and not images.media_type_of(piped):
        raise UsageError("The piped input is binary. Pipe text or an image.", "binary_input")
    shell = caller.env.get("_FQ_SHELL_CONTEXT", "")
    named = mentions.find(request.prompt, Path(caller.cwd), caller.env)
    files = named.files
    pictures = list(dict.fromkeys([*(Path(caller.cwd, name) for name in asked.images), *named.images]))
    if len(files) + len(pictures) + len(asked.attachments) > MAX_ATTACHED:
        raise UsageError(f"A prompt can have {MAX_ATTACHED} files and images. Name their folder instead.")
    given = {name: data for name, data in asked.attachments.items() if not images.media_type_of(data)}
    for path in save_uploads(given, session_folder(Path(state_dir(caller.env)), session) / "uploads"):
        if path.suffix.lower() in TABULAR:
            request.tables.append(str(path))
        else:
            files[path.name] = mentions.Mention(path)
    try:
        request.files = named.read(Path(caller.cwd), caller.env)
        read = [(path.name, *images.read_image(path)) for path in pictures]
    except FqError as error:
        raise UsageError(str(error)) from None
    read += [(name, *images.check_image(name, data)) for name, data in asked.attachments.items() if name not in given]
    if media_type := images.media_type_of(piped):
        text, read = "", [*read, ("stdin", media_type, piped)]
    if text or shell or files:
        redact = secrets.redactor_for(
            [caller.env, caller.environment.for_models], [caller.workspace, caller.cwd], Path(state_dir(caller.env))
        )
        request.piped = redact(text or "")
        for name, content in request.files.items():
            request.files[name] = secrets.reading(redact, [files[name].path])(content)
        request.shell_context = cut_middle(replace(redact, typed=True)(shell), SHELL_CHARS)
    kept = [(Image(kind, artefacts.digest_of(data), name), data) for name, kind, data in read]
    request.images = [image for image, _ in kept]
    return Attached(kept, named.notices)


def save_uploads(files: Mapping[str, bytes], folder: Path) -> Iterator[Path]:
    for name, data in files.items():
        if not (plain := Path(name.replace("\0", "")).name.strip()) or plain == "..":
            raise UsageError(f"{name!r} cannot be an attachment's name. Give a file name, such as notes.txt.")
        write_private(folder / plain, data)
        yield folder / plain
