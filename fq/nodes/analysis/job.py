"""What the steps of an analysis share. Their results are in the store, since they outgrow a checkpoint."""

from pathlib import Path
from typing import Any, TypeVar

from fq.core.runs import Run
from fq.data import evidence
from fq.data.child import run_job
from fq.data.findings import Profile, from_json, to_json
from fq.data.prompts import Brief
from fq.data.windows import Room
from fq.nodes.calling import ModelCall, endpoint_of, window_of
from fq.protocol.events import StageEvent
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.tables import SCRATCH

T = TypeVar("T")


class Job:
    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.given = context.request.payload
        self.share_rows = context.settings.send_raw_rows
        self.scratch = SCRATCH.of(context.run.id)

    @property
    def database(self) -> Path:
        self.context.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.context.folder / "data.duckdb"

    def has(self, name: str) -> bool:
        return self.context.leased.store.get(self.scratch.bucket, name) is not None

    def get(self, name: str, kind: type[T]) -> T:
        return from_json(kind, (self.scratch.get(self.context.leased.store, name) or {"value": []})["value"])

    def put(self, call: ModelCall | None = None, /, **values: object) -> None:
        """Store results, together with the bill for the call that gave them."""

        def change(tx: Transaction, run: Run) -> None:
            for name, value in values.items():
                self.scratch.put(tx, name, {"value": to_json(value)})
            if call:
                call.bill(run)

        self.context.leased.write(change)

    def stage(self, text: str) -> None:
        self.context.leased.emit(StageEvent(text=text))

    def in_duckdb(self, job: str, returns: type[T], **arguments: Any) -> T:
        return run_job(job, returns, self.database, self.context.stop, self.context.redactor.json, **arguments)

    def brief(self) -> Brief:
        room = Room.within(window_of(self.context, endpoint_of(self.context)))
        schema = evidence.schema(self.get("profiles", list[Profile]))
        return Brief(self.given["question"], schema, room, tuple(self.get("perspectives", list[str])))
