"""Letting a run into its tools. If too many are there already, it waits without a thread, and says so."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fq.core.capacity import ToolsBusy
from fq.core.runs import Wait, Waits
from fq.nodes.state import Clearance
from fq.runtime.context import RunContext
from fq.store import journal
from fq.store.backends.base import numbered
from fq.store.tables import EVENTS

RETRY_SECONDS = 2


@contextmanager
def admitted(context: RunContext, batch: list[Clearance]) -> Iterator[None]:
    """Calls that only read never wait, nor do those that an earlier worker began."""
    store, run = context.leased.store, context.run
    changes = [call for call in batch if call["verdict"] != "refused" and call["risk"] != "read-only"]
    can_wait = any(journal.find(store, run.id, call["slot"]) is None for call in changes)
    with ExitStack() as stack:
        try:
            stack.enter_context(context.capacity.in_tools(can_wait=can_wait))
        except ToolsBusy:
            reason = (
                f"Waiting for one of the {context.capacity.most_in_tools} commands that this worker is running "
                "to end. The setting `threads` lets it run more."
            )
            if (EVENTS.of(run.id).get(store, numbered(run.events)) or {}).get("text") != reason:
                context.notice(reason)
            raise Waits(Wait(until=time.time() + RETRY_SECONDS)) from None
        yield
