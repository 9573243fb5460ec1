"""The text of a PDF, some pages at a time. A process of its own reads it, since a PDF can take any time or memory."""

import io
import logging
import subprocess
import sys

from fq.core.errors import FqError
from fq.core.memory_limit import limit_memory

MAX_SECONDS = 60
MAX_MEMORY = 1 << 30
_NO_TEXT = "[No text on this page: it may be a scan. Turn it into an image, as with pdftoppm, and read that.]"


def read_pages(data: bytes, first: int, count: int, max_chars: int) -> str:
    """Up to `count` pages from page `first`, and how to read on."""
    command = [sys.executable, "-I", "-m", "fq.workspace.files.pdf", str(first), str(count), str(max_chars)]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS, cwd="/")
    except subprocess.TimeoutExpired:
        raise FqError(f"The PDF was not read within {MAX_SECONDS} s. Ask for fewer pages with limit.") from None
    if done.returncode:
        raise FqError(done.stderr.decode(errors="replace").strip()[-300:] or "The PDF takes too much memory to read.")
    return done.stdout.decode()


def _pages(data: bytes, first: int, count: int, max_chars: int) -> str:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        sys.exit("The PDF needs a password. Ask the user for a copy without one.")
    total = len(reader.pages)
    if first > total:
        sys.exit(f"The PDF ends at page {total}. For a PDF, offset and limit count pages.")
    parts: list[str] = []
    room = max_chars
    for number in range(first, min(first + count, total + 1)):
        text = reader.pages[number - 1].extract_text().strip() or _NO_TEXT
        room -= len(text) + 30
        if parts and room < 0:
            break
        cut = "\n[... the rest of this page is cut]" if len(text) > max_chars else ""
        parts.append(f"[Page {number} of {total}]\n{text[:max_chars]}{cut}")
    if (following := first + len(parts)) <= total:
        parts.append(f"[Pages {first}-{following - 1} shown. Read on with offset={following}.]")
    return "\n".join(parts)


def main() -> None:
    limit_memory(MAX_MEMORY)
    logging.disable()  # pypdf logs each flaw that it reads past
    try:
        text = _pages(sys.stdin.buffer.read(), *map(int, sys.argv[1:]))
    except Exception as error:  # a damaged file can raise any kind
        sys.exit(f"The PDF is damaged and cannot be read: {str(error) or type(error).__name__}.")
    sys.stdout.buffer.write(text.encode(errors="replace"))


if __name__ == "__main__":
    main()
