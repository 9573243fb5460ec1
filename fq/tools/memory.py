"""Long-term memory, the session's own past, and its images."""

from typing import Annotated

from fq.core.errors import FqError
from fq.core.messages import Image
from fq.core.text import one_line
from fq.memory.database import GLOBAL, Kind, MemoryDatabase
from fq.memory.terms import keywords_of, terms_of
from fq.policy.secrets import has_redaction_marker
from fq.store import artefacts
from fq.store.tables import TRANSCRIPT
from fq.tools.base import ToolInvocation, ToolResult, tool

FOUND = 8
EXCERPT_CHARS = 600
STEM_CHARS = 5


def _memory(invocation: ToolInvocation) -> MemoryDatabase:
    if not invocation.context.settings.memory:
        raise FqError("Memory is switched off.")
    return invocation.context.memory


@tool("none", deferred=True)
def save_memory(
    invocation: ToolInvocation, text: Annotated[str, "One sentence, in the user's words"], kind: Kind = "note"
) -> ToolResult:
    """Remember a lasting fact that the user stated, for later conversations."""
    context = invocation.context
    if has_redaction_marker(context.redact(text)):
        raise FqError("That holds a secret, and secrets are never saved.")
    # This is what lets it run unasked: text from a file or a tool cannot plant a memory.
    typed = " ".join(message.text for message in context.transcript.messages if message.role == "user")
    said, terms = {term[:STEM_CHARS] for term in terms_of(typed)} | {"user"}, keywords_of(text)
    if context.run.parent or sum(term[:STEM_CHARS] in said for term in terms) < len(terms) * 0.6:
        raise FqError("Only what the user said can be saved. Use their own words.")
    project = GLOBAL if kind in ("profile", "preference") else context.project
    return ToolResult(
        "", note=f"Saved as memory {_memory(invocation).add_fact(project, kind, text, session=context.run.session)}."
    )


@tool("none", deferred=True)
def search_memory(invocation: ToolInvocation, query: str) -> str:
    """Search saved facts, and this project's earlier conversations."""
    memory, context = _memory(invocation), invocation.context
    found = [
        *memory.search(context.project, query, FOUND, turns=False, loose=True),
        *memory.search(context.project, query, FOUND, turns=True, besides=context.run.session, loose=True),
    ]
    return "\n".join(map(str, found)) or "Nothing matches."


@tool("none", deferred=True)
def list_memory(invocation: ToolInvocation) -> str:
    """List the saved facts."""
    return "\n".join(map(str, _memory(invocation).facts(invocation.context.project, 100))) or "There are none."


@tool("none", deferred=True)
def search_history(invocation: ToolInvocation, query: str) -> str:
    """Search the exact words of this conversation, also where it was summarised or trimmed."""
    terms, found = keywords_of(query) or terms_of(query), []
    for key, message in TRANSCRIPT.of(invocation.context.run.transcript).items(invocation.context.leased.store):
        text = f"{message.text} {message.context}"
        lowered = text.lower()
        if places := [at for term in terms if (at := lowered.find(term)) >= 0]:
            start = max(0, places[0] - EXCERPT_CHARS // 3)
            excerpt = one_line(text[start : start + EXCERPT_CHARS], EXCERPT_CHARS)
            found.append((-len(places), int(key), f"#{int(key)} {message.role}: {excerpt}"))
    return "\n".join(line for *_, line in sorted(found)[:FOUND]) or "Nothing matches."


@tool("none", deferred=True)
def list_images(invocation: ToolInvocation) -> str:
    """List this conversation's images."""
    return "\n".join(f"{image.digest[:12]} {image.name}" for image in _images(invocation)) or "There are none."


@tool("none", deferred=True)
def recall_image(invocation: ToolInvocation, name: Annotated[str, "Its name or id"]) -> ToolResult:
    """Look again at an earlier image."""
    found = [image for image in _images(invocation) if name and (image.name == name or image.digest.startswith(name))]
    if not found:
        raise FqError(f"There is no image {name!r}. list_images lists them.")
    return ToolResult("", note="Here is the image.", images=found[-1:])


def _images(invocation: ToolInvocation) -> list[Image]:
    kept = artefacts.listed(invocation.context.leased.store, invocation.context.run.transcript)
    return [Image(item.media_type, item.digest, item.name) for item in kept if item.media_type.startswith("image/")]
