"""Noticing a model that says it cannot act, before it has tried any of its tools."""

import re

from fq.models.chat import ModelRequest
from fq.models.unsupported_options import unsupported_at
from fq.nodes.calling import endpoint_of
from fq.runtime.context import RunContext
from fq.tools import registry

OPENING_CHARS = 200
# A claim about its means. A model that declines a request ("I can't help with that") is left alone.
_UNABLE = re.compile(
    r"\bI(?:['’]m| am) (?:not |un)able to (?:access|run|execute|read|inspect|look|retrieve|create|modify|edit|delete)"
    r"|\bI (?:don['’]t|do not) have (?:direct )?(?:access|the (?:ability|capability|tools?)|a tool)",
)


def reminder(context: RunContext) -> str:
    """What to answer such a first reply with. Empty for any other, and where the claim is true."""
    if context.run.turn.steps != 1 or context.run.turn.closed:
        return ""
    if not _UNABLE.search(context.transcript.messages[-1].text[:OPENING_CHARS]):
        return ""
    if "run_shell" not in registry.available(context) or context.settings.approval_policy == "never":
        return ""
    request = ModelRequest("", [], registry.offered(context))
    if not unsupported_at(endpoint_of(context, context.mode.model)).trim_request(request).tools:
        return ""
    return "You do have access: run_shell runs any command on this computer. Try again, and use it if you need to."
