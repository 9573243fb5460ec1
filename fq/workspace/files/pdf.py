"""Reading a PDF, some pages at a time. A process of its own does it, since a PDF can take any time or memory."""

import base64
import json
import subprocess
import sys
from dataclasses import dataclass

from fq.core.errors import FqError

MAX_SECONDS = 60
MAX_IMAGES = 4  # in one result


@dataclass(frozen=True)
class PdfPages:
    text: str  # it says how to read on
    images: list[tuple[str, str, bytes]]  # of the pages that have no text: a name, a media type and the content


def read_pages(data: bytes, first: int, count: int, max_chars: int, max_images: int = 0) -> PdfPages:
    """Up to `count` pages from page `first`."""
    limits = map(str, (first, count, max_chars, max_images))
    command = [sys.executable, "-I", "-m", "fq.workspace.files.pdf_reader", *limits]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS, cwd="/")
    except subprocess.TimeoutExpired:
        raise FqError(f"The PDF was not read within {MAX_SECONDS} s. Ask for fewer pages with limit.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise FqError(said or "The PDF is damaged, or takes too much memory to read.")
    text, images = json.loads(done.stdout)
    return PdfPages(text, [(f"page-{page}.jpg", "image/jpeg", base64.b64decode(images[page])) for page in images])
