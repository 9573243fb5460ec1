"""What an editor sends, in fq's terms: a prompt's blocks, and MCP servers."""

import base64
import os
from typing import Any
from urllib.parse import unquote, urlsplit

from fq.protocol.runs import Ask


def words_of(blocks: list[Any]) -> str:
    return " ".join(filter(None, map(_text_of, blocks)))


def request_of(blocks: list[Any]) -> Ask:
    """Embedded text goes as piped input does. Images and other bytes, such as a PDF's, are attachments."""
    texts, files = [], {}
    for number, block in enumerate(blocks):
        if block.type in ("image", "audio"):
            files[f"{block.type}-{number}"] = base64.b64decode(block.data)
        elif block.type == "resource" and hasattr(block.resource, "text"):
            texts.append(f"{block.resource.uri}:\n{block.resource.text}")
        elif block.type == "resource":
            name = os.path.basename(unquote(urlsplit(block.resource.uri).path))
            files[name if name and name not in files else f"file-{number}{name}"] = base64.b64decode(
                block.resource.blob
            )
    piped = "\n\n".join(texts).encode(errors="replace")
    return Ask(prompt=words_of(blocks), piped=piped, attachments=files, titled=True)


def _text_of(block: Any) -> str:
    if block.type == "resource_link":
        link = urlsplit(block.uri)
        return f'@"{unquote(link.path)}"' if link.scheme == "file" else str(block.uri)
    return str(getattr(block, "text", ""))


def server_of(server: Any) -> dict[str, object]:
    """The editor's values are final, so `$` is doubled to keep it from being expanded."""

    def literal(text: str) -> str:
        return text.replace("$", "$$")

    if hasattr(server, "url"):
        return {
            "name": server.name,
            "url": literal(server.url),
            "headers": {h.name: literal(h.value) for h in server.headers},
        }
    env = {variable.name: literal(variable.value) for variable in server.env}
    return {
        "name": server.name,
        "command": literal(server.command),
        "args": list(map(literal, server.args)),
        "env": env,
    }
