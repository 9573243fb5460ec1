"""Reading a web page or a PDF. A run keeps what it fetched, so that later parts need no request and no approval."""

import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fq.core.encoding import PDF_START
from fq.core.paths import write_private
from fq.policy.hosts import parse_url
from fq.runtime.context import RunContext
from fq.store.tables import Json
from fq.tools.base import ToolInvocation, ToolResult, tool
from fq.workspace.files.pdf import read_pages
from fq.workspace.web.pages import fetch

PART_CHARS = 24_000
PDF_PAGES = 20
ERROR_CHARS = 2000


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
    page = fetch(parse_url(url).url, context.environment.variables, context.stop)
    if page.moved_to:
        return ToolResult(page.moved_to, note="It redirects to this other site. To follow, call fetch_url with it.")
    content = page.content
    if not content.startswith(PDF_START):
        # Before it is cut, since half of a secret is not recognised.
        content = context.redact(content.decode()).encode()
    if page.status >= 300:
        text = content.decode(errors="replace")[:ERROR_CHARS]
        return ToolResult(text, failed=True, note=f"The server answered with status {page.status}.")
    write_private(copy, content)
    return _part(content, offset)


def _part(content: bytes, offset: int) -> ToolResult:
    if content.startswith(PDF_START):
        return ToolResult(read_pages(content, offset or 1, PDF_PAGES, PART_CHARS))
    text = content.decode()
    if not text.strip():
        return ToolResult("", note="The page has no text. It may need JavaScript, which is not run.")
    if offset >= len(text):
        return ToolResult("", failed=True, note=f"The page ends at offset {len(text)}.")
    end = offset + PART_CHARS
    if end >= len(text):
        return ToolResult(text[offset:], note="That is the end of the page." if offset else "")
    end = text.rfind("\n", end - PART_CHARS // 4, end) + 1 or end
    return ToolResult(text[offset:end], note=f"It has {len(text):,} characters. Read on with offset={end}.")


def _copy(context: RunContext, url: str) -> Path:
    return context.folder / "pages" / hashlib.sha256(parse_url(url).url.encode()).hexdigest()
