"""One model call for any graph: the choice of model, the fallback, rate limits and the bill."""

import time
from dataclasses import dataclass, replace

from fq.core.messages import Message, Usage
from fq.core.runs import Run, Wait, Waits
from fq.core.settings import Settings
from fq.models import catalog
from fq.models.chat import LONGEST_WAIT_SECONDS, Listener, ModelRequest, Reply, complete
from fq.models.choice import MissingKeyError, choose_endpoint
from fq.models.errors import ModelError, RefusalError
from fq.models.providers import Endpoint
from fq.nodes.priority import turn_at
from fq.runtime.context import RunContext
from fq.runtime.redaction import redacted
from fq.store.notes import RATE_LIMIT, RateLimitWaits
from fq.store.records import Transaction

DEFAULT_WINDOW = 128_000
# A longer wait is most likely a spent quota, which the user should hear of as a failure.
MAX_PARKED_SECONDS = 6 * 3600
# So is a limit that holds after this many waits in a row.
MAX_WAITS = 8
# Added to a limit of fq's own that thinking has used up.
THINKING_ROOM_TOKENS = 16_000


@dataclass
class ModelCall:
    reply: Reply
    model: str
    cost: float | None

    def bill(self, run: Run) -> None:
        """Add it to the run, in the transaction that stores what came of it."""
        run.spending.usage += self.reply.usage
        run.spending.cost = None if run.spending.cost is None or self.cost is None else run.spending.cost + self.cost


def endpoint_of(context: RunContext, model: str = "") -> Endpoint:
    """`model` is PROVIDER:NAME, `small`, or empty for the run's own."""
    if model == "small":
        model = context.settings.small_model
    try:
        return choose_endpoint(model or context.run.model, context.environment.for_models)
    except MissingKeyError:
        if not context.settings.fallback_model:
            raise
        return choose_endpoint(context.settings.fallback_model, context.environment.for_models)


def window_of(context: RunContext, endpoint: Endpoint) -> int:
    known = context.settings.context_window or catalog.context_window(endpoint, context.environment.for_models)
    return known or DEFAULT_WINDOW


def cost_of(settings: Settings, endpoint: Endpoint, usage: Usage) -> float | None:
    if settings.input_price or settings.output_price:
        return settings.price_of(usage)
    return catalog.cost(endpoint, usage)


def call_model(
    context: RunContext,
    request: ModelRequest,
    model: str = "",
    listener: Listener | None = None,
    retries: int | None = None,
) -> ModelCall:
    """Raises `Waits` at a long rate limit, and `ModelError` once retries and the fallback have failed."""
    request = redacted(request, context.redact_cached)
    endpoint, fallback = endpoint_of(context, model), context.settings.fallback_model
    retries = context.settings.model_retries if retries is None else retries
    try:
        return _call(context, endpoint, request, listener, retries)
    except ModelError as error:
        if (error.transient or error.kind == "quota") and fallback and fallback != endpoint.name:
            reason = f"{error} {fallback} takes over."
            listener.restart(reason) if listener else context.notice(reason)
            call = _call(context, endpoint_of(context, fallback), request, listener, retries)
            if endpoint.name == context.run.model:
                context.leased.write(lambda tx, run: setattr(run, "model", fallback))
            return call
        if error.retry_after and LONGEST_WAIT_SECONDS < error.retry_after <= MAX_PARKED_SECONDS and _may_wait(context):
            context.notice(f"{endpoint.name} asks to wait {error.retry_after:.0f} s. The run goes on then.")
            raise Waits(Wait(until=time.time() + error.retry_after)) from None
        raise


def _may_wait(context: RunContext) -> bool:
    def count(tx: Transaction, run: Run) -> bool:
        progress, last = f"{run.id} {run.spending.usage}", RATE_LIMIT.get(tx, run.transcript)
        waits = last.waits + 1 if last.progress == progress else 1
        RATE_LIMIT.put(tx, run.transcript, RateLimitWaits(progress, waits if waits <= MAX_WAITS else 0))
        return waits <= MAX_WAITS

    return context.leased.write(count)


def _call(
    context: RunContext, endpoint: Endpoint, request: ModelRequest, listener: Listener | None, retries: int
) -> ModelCall:
    settings = context.settings

    def ask(max_tokens: int) -> Reply:
        limited = replace(request, timeout=settings.model_timeout, max_tokens=max_tokens or None)
        return complete(endpoint, limited, context.environment.for_models, listener, context.stop, retries)

    def billed(reply: Reply) -> ModelCall:
        return ModelCall(reply, endpoint.name, cost_of(settings, endpoint, reply.usage))

    def bill_now(reply: Reply) -> None:
        context.leased.write(lambda tx, run: billed(reply).bill(run))

    with turn_at(endpoint, context.stop, interactive=not context.run.background):
        try:
            reply = ask(request.max_tokens or settings.max_output_tokens)
            if request.max_tokens and _spent_on_thinking(reply, request.max_tokens):
                bill_now(reply)
                reply = ask(request.max_tokens + THINKING_ROOM_TOKENS)
        except RefusalError as error:
            bill_now(Reply(Message("assistant"), error.usage))
            raise
    told = context.memo.setdefault("model_notices", set())
    # With no listener the call is fq's own, and its settings are not the user's.
    for notice in reply.notices if listener else ():
        if notice not in told:
            told.add(notice)
            context.notice(notice)
    return billed(reply)


def _spent_on_thinking(reply: Reply, limit: int) -> bool:
    """Thinking counts against the limit, and many providers do not show it."""
    return reply.cut_off and (bool(reply.message.thinking) or catalog.estimate_tokens(reply.message.text) < limit // 2)
