"""Asking a model for a structured reply, and reading one window that way."""

from collections.abc import Callable
from typing import TypeVar

from fq.core.errors import FqError
from fq.core.messages import Message
from fq.data.claims import Unreadable, read_findings
from fq.data.findings import to_json
from fq.data.prompts import Prompt
from fq.models.chat import ModelRequest
from fq.models.errors import ModelError
from fq.nodes.calling import call_model
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext

T = TypeVar("T")
# Whatever the cause, so that a job's number of calls has a known bound.
TRIES = 2
RETRY_SECONDS = 1.0


def read_window(state: WaitingState, context: RunContext) -> WaitingState:
    given = context.request.payload
    result = ask(context, Prompt(given["system"], given["user"]), given["reply_tokens"], read_findings)
    return {"result": {"claims": to_json(result[0]), "notes": result[1]}}


def ask(context: RunContext, prompt: Prompt, reply_tokens: int, read: Callable[[str], T]) -> T:
    """Raises `FqError` once the second try has failed too."""
    text = prompt.user
    for tries_left in reversed(range(TRIES)):
        try:
            request = ModelRequest(prompt.system, [Message("user", text)], max_tokens=reply_tokens)
            call = call_model(context, request, retries=0)
            context.leased.write(lambda tx, run: call.bill(run))  # noqa: B023
            return read(call.reply.message.text)
        except Unreadable as fault:
            text = f"{prompt.user}\n\nYour last reply could not be used: {fault}."
            reason = f"the model's reply could not be read ({fault})"
        except ModelError as error:
            if not (error.transient and tries_left):
                raise
            context.stop.sleep(error.retry_after or RETRY_SECONDS)
    raise FqError(reason)
