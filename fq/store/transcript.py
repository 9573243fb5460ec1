"""A conversation's messages, each stored once under its position."""

import time
from collections.abc import Callable

from fq.core.messages import Message, ToolCall
from fq.core.runs import Run
from fq.store.backends.base import numbered
from fq.store.leased import LeasedRun
from fq.store.records import Transaction
from fq.store.tables import TRANSCRIPT

_INTERRUPTED = "The run ended before this call had a result. It may have run in part, or not at all."


class Transcript:
    """The messages from position `first` on. Only a session's earliest unfinished run writes them."""

    def __init__(self, leased: LeasedRun, first: int = 0) -> None:
        self._leased = leased
        self._table = TRANSCRIPT.of(leased.run.transcript)
        self.first = first
        self.messages = self._table.values(leased.store, after=numbered(first - 1) if first else "")

    @property
    def end(self) -> int:
        """The position of the next message."""
        return self.first + len(self.messages)

    def append(self, *messages: Message, also: Callable[[Transaction, Run], object] | None = None) -> None:
        """Add messages, in one commit with whatever `also` changes."""

        def change(tx: Transaction, run: Run) -> None:
            for position, message in enumerate(messages, self.end):
                message.run, message.at = run.id, round(time.time(), 3)
                self._table.put(tx, numbered(position), message)
            if also:
                also(tx, run)

        self._leased.write(change)
        self.messages += messages

    def start_at(self, first: int) -> None:
        del self.messages[: first - self.first]
        self.first = first

    def close_open_calls(self, printed: Callable[[int], str]) -> None:
        """Providers refuse a history in which a call has no result. `printed` gives the output so far, by position."""
        results = [
            Message("tool", f"{_INTERRUPTED} {printed(position)}".rstrip(), call_id=call.id, failed=True)
            for position, call in enumerate(self.open_calls(), self.end)
        ]
        if results:
            self.append(*results)

    def open_calls(self) -> list[ToolCall]:
        """The calls of the last reply that have no result yet. Results are stored in the calls' order."""
        for answered, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                return message.calls[answered:]
        return []
