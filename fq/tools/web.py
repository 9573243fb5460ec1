"""Reading a web page or a PDF. A run keeps what it fetched, so that later parts need no request and no approval."""

import hashlib
import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fq.core.encoding import is_pdf
from fq.core.paths import write_private
from fq.core.text import one_line
from fq.policy.hosts import parse_url
from fq.runtime.context import RunContext
from fq.store.tables import Json
from fq.tools.base import ToolInvocation, ToolResult, tool, with_files
from fq.workspace.files.images import media_type_of
from fq.workspace.files.pdf import MAX_IMAGES, read_pages
from fq.workspace.web.pages import fetch

PART_CHARS = 24_000
PDF_PAGES = 20
ERROR_CHARS = 2000
MAX_HEADINGS = 40
_HEADING_OR_CODE = re.compile(r"^(`{3,}).*?(?:^\1|\Z)|^(#{1,6}) ([^\n]+)", re.MULTILINE | re.DOTALL)


def reads_on(context: RunContext, args: Json) -> bool:
    """Whether the call only asks for more of what this run has fetched."""
    return bool(args["offset"]) and _copy(context, args["url"]).exists()


@tool("none", url="url", deferred=True)
def fetch_url(
    invocation: ToolInvocation, url: str, offset: Annotated[int, "To read on, as the last part said", Field(ge=0)] = 0
) -> ToolResult:
    """Fetch a web page as Markdown, or the text of a PDF, from an http or https URL on the internet."""
    context, copy = invocation.context, _copy(invocation.context, url)
    if offset and copy.exists():
        return _part(copy.read_bytes(), offset)
    page = fetch(url, context.environment.variables, context.stop)
    if page.moved_to:
        return ToolResult(page.moved_to, note="It redirects to this other site. To follow, call fetch_url with it.")
    content, anchor = page.content, 0
    if media_type := media_type_of(content):
        result = ToolResult("", failed=page.status >= 300, note="Here is the image.")
        return with_files(result, [(url.rpartition("/")[2][:80], media_type, content)])
    if not is_pdf(content):
        # Before it is cut, since half of a secret is not recognised.
        text = context.redact(original := content.decode())
        content, anchor = (
            text.encode(),
            page.anchor if text == original else len(context.redact(original[: page.anchor])),
        )
    if page.status >= 300:
        said = content.decode(errors="replace")[:ERROR_CHARS]
        return ToolResult(said, failed=True, note=f"The server answered with status {page.status}.")
    write_private(copy, content)
    if offset or anchor < PART_CHARS // 2:
        return _part(content, offset)
    result = _part(content, anchor)
    result.note = f"This starts where the URL's fragment points, at offset {anchor}. {result.note}"
    return result


def _part(content: bytes, offset: int) -> ToolResult:
    if is_pdf(content):
        pages = read_pages(content, offset or 1, PDF_PAGES, PART_CHARS, MAX_IMAGES)
        return with_files(ToolResult(pages.text), pages.images)
    text = content.decode()
    if not text.strip():
        return ToolResult("", note="The page has no text. It may need JavaScript, which is not run.")
    if offset >= len(text):
        return ToolResult("", failed=True, note=f"The page ends at offset {len(text)}.")
    end = offset + PART_CHARS
    if end >= len(text):
        return ToolResult(text[offset:], note="That is the end of the page." if offset else "")
    end = text.rfind("\n", end - PART_CHARS // 4, end) + 1 or end
    part = text[offset:end] + ("" if offset else _outline(text, end))
    return ToolResult(part, note=f"It has {len(text):,} characters. Read on with offset={end}.")


def _outline(text: str, start: int) -> str:
    """The highest headings after `start`, so that the model need not read a long page through."""
    headings = [found for found in _HEADING_OR_CODE.finditer(text) if found[2] and found.start() >= start]
    depth = max((n for n in range(1, 7) if sum(len(found[2]) <= n for found in headings) <= MAX_HEADINGS), default=1)
    shown = [found for found in headings if len(found[2]) <= depth] or headings
    step = -(-len(shown) // MAX_HEADINGS) or 1
    rows = [f"offset={found.start()} {one_line(found[3], 80)}" for found in shown[::step]]
    return "\n".join(["\n[Some later headings]", *rows]) if rows else ""


def _copy(context: RunContext, url: str) -> Path:
    return context.folder / "pages" / hashlib.sha256(parse_url(url).url.encode()).hexdigest()
