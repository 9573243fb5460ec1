"""What a server answered, as a tool's result."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import mcp_types

from fq.core.encoding import text_of
from fq.tools.base import ToolResult, with_files
from fq.workspace.files.images import media_type_of


def call_result(name: str, reply: mcp_types.CallToolResult) -> ToolResult:
    parts = [getattr(block, "resource", block) for block in reply.content]
    return result_of(name, parts, reply.structured_content, failed=bool(reply.is_error))


def result_of(name: str, parts: Sequence[Any], structured: Any = None, *, failed: bool = False) -> ToolResult:
    """`parts` are content blocks, or the contents of resources."""
    texts, images = list[str](), list[tuple[str, str, bytes]]()
    for part in parts:
        data = base64.b64decode(getattr(part, "data", "") or getattr(part, "blob", ""))
        if media_type := media_type_of(data):
            images.append((f"{name}-{len(images) + 1}", media_type, data))
        else:
            texts.append(_text_of(part, data))
    if structured is not None and not repeats(texts, structured):
        texts.append(json.dumps(structured, ensure_ascii=False))
    return with_files(ToolResult("\n".join(texts), failed=failed), images)


def repeats(texts: list[str], structured: Any) -> bool:
    """Whether the text blocks hold just this value.

    Structured content had to be an object, so servers wrap any other value in one key, such as `result` or `content`.
    A list then has a text block for each item.
    """
    value = next(iter(structured.values())) if isinstance(structured, dict) and len(structured) == 1 else structured

    def is_shown(item: Any, text: str) -> bool:
        with suppress(ValueError, RecursionError):
            return bool(item == text or item == json.loads(text))
        return False

    if any(is_shown(structured, text) or is_shown(value, text) for text in texts):
        return True
    return isinstance(value, list) and 0 < len(value) == len(texts) and all(map(is_shown, value, texts))


def resource_line(resource: Any) -> str:
    """Of a link to a resource, a listed one or a template."""
    address = getattr(resource, "uri", "") or resource.uri_template
    return f"[Resource {address}] {resource.name}. {resource.description or ''}".rstrip()


def _text_of(part: Any, data: bytes) -> str:
    if isinstance(part, mcp_types.ResourceLink):
        return resource_line(part)
    if (text := getattr(part, "text", None)) is not None:
        return str(text)
    kind = part.mime_type or "binary data"
    return (kind.startswith("text/") and text_of(data)) or f"[{len(data):,} bytes of {kind}, which cannot be shown]"
