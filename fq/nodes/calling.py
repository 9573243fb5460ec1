"""One model call for any graph: the choice of model, the fallback, rate limits and the bill."""

import time
from dataclasses import dataclass, replace

from fq.core.messages import Usage
from fq.core.runs import Run, Wait, Waits
from fq.core.settings import Settings
from fq.models import catalog
from fq.models.chat import LONGEST_WAIT_SECONDS, Listener, Reply, Request, complete
from fq.models.choice import MissingKeyError, choose_endpoint
from fq.models.errors import ModelError
from fq.models.providers import Endpoint
from fq.nodes.priority import turn_at
from fq.tools.context import RunContext
from fq.tools.redaction import redacted

DEFAULT_WINDOW = 128_000
# A longer wait is most likely a spent quota, which the user should hear of as a failure.
MAX_PARKED_SECONDS = 6 * 3600


@dataclass
class Call:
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
    request: Request,
    model: str = "",
    listener: Listener | None = None,
    retries: int | None = None,
) -> Call:
    """Raises `Waits` at a long rate limit, and `ModelError` once retries and the fallback have failed."""
    request = redacted(request, context.redact_cached)
    endpoint, fallback = endpoint_of(context, model), context.settings.fallback_model
    retries = context.settings.model_retries if retries is None else retries
    try:
        return _call(context, endpoint, request, listener, retries)
    except ModelError as error:
        if error.transient and fallback and fallback != endpoint.name:
            reason = f"{error} {fallback} takes over."
            listener.restart(reason) if listener else context.notice(reason)
            call = _call(context, endpoint_of(context, fallback), request, listener, retries)
            if endpoint.name == context.run.model:
                context.leased.write(lambda tx, run: setattr(run, "model", fallback))
            return call
        if error.retry_after and LONGEST_WAIT_SECONDS < error.retry_after <= MAX_PARKED_SECONDS:
            context.notice(f"{endpoint.name} asks to wait {error.retry_after:.0f} s. The run goes on then.")
            raise Waits(Wait(until=time.time() + error.retry_after)) from None
        raise


def _call(context: RunContext, endpoint: Endpoint, request: Request, listener: Listener | None, retries: int) -> Call:
    settings = context.settings
    max_tokens = request.max_tokens or settings.max_output_tokens or None
    request = replace(request, timeout=settings.model_timeout, max_tokens=max_tokens)
    with turn_at(endpoint, context.stop, interactive=not context.run.background):
        env = context.environment.for_models
        reply = complete(endpoint, request, env, listener, context.stop, retries)
    return Call(reply, endpoint.name, cost_of(settings, endpoint, reply.usage))
