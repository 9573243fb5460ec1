"""LangGraph's checkpointer, on either store. It saves under a run's lease.

A thread's bucket holds each checkpoint under `namespace id`, and its writes under keys that add to that.
"""

import base64
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from itertools import islice
from threading import Lock
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.serde.types import INTERRUPT

from fq.core.runs import Run
from fq.core.stop import Stopped
from fq.store.leased import LeasedRun
from fq.store.records import Transaction
from fq.store.tables import CHECKPOINTS, Json

# By default the serializer imports whatever a stored value names.
_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)


class RunSaver(BaseCheckpointSaver[int]):
    """At most one commit for each step. What a resume could do without waits in memory for the next commit or read."""

    def __init__(self, leased: LeasedRun, after_step: Callable[[], None], *, defers: bool = False) -> None:
        """`defers`: a checkpoint goes with the next write, in place of the last.

        Each node must then write before it has an effect.
        """
        super().__init__(serde=_SERIALIZER)
        self._leased = leased
        self._after_step, self._defers = after_step, defers
        self._unsaved: dict[tuple[str, str], Any] = {}  # by thread and key
        self._last_deferred: Collection[tuple[str, str]] = ()
        self._lock = Lock()  # LangGraph may save from threads of its own

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        place = {"checkpoint_ns": "", **config["configurable"]}
        return next(self.list({"configurable": place}), None)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        if config is None:
            raise ValueError("Checkpoints are listed by thread.")
        place, newer = config["configurable"], before and get_checkpoint_id(before)
        self._flush()
        found = (
            saved
            for saved in self._load(place["thread_id"])
            for at in [saved.config["configurable"]]
            if place.get("checkpoint_ns") in (None, at["checkpoint_ns"])
            and place.get("checkpoint_id") in (None, at["checkpoint_id"])
            and (not newer or at["checkpoint_id"] < newer)
            and all(saved.metadata.get(name) == value for name, value in (filter or {}).items())
        )
        return islice(found, limit)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace, parent = _place(config)
        saved = [checkpoint, get_checkpoint_metadata(config, metadata), parent]
        with self._lock:
            # The parent's writes are part of this checkpoint.
            for at in [at for at in self._unsaved if at[0] == thread and at[1].startswith(f"{namespace} {parent} ")]:
                del self._unsaved[at]
            self._unsaved[thread, f"{namespace} {checkpoint['id']}"] = saved
        if metadata.get("step", 0) > 0:  # until a node has run, the run can just as well start again
            self._flush(stepped=True)
            try:
                self._after_step()
            except Stopped:
                self._flush()
                raise
        return _config(thread, namespace, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        thread, namespace, checkpoint_id = _place(config)
        for position, (channel, value) in enumerate(writes):
            index = WRITES_IDX_MAP.get(channel, position)
            key = f"{namespace} {checkpoint_id} {task_path}/{task_id}/{index:06d}"
            with self._lock:
                self._unsaved[thread, key] = [task_id, channel, value]
        # Nodes run one at a time and can be repeated, so their output need only reach the next checkpoint.
        if any(channel == INTERRUPT for channel, _ in writes):
            self._flush()

    def delete_thread(self, thread_id: str) -> None:
        self._flush()
        self._leased.write(lambda tx, run: CHECKPOINTS.of(thread_id).drop(tx))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in self.list(config, **options):
            yield saved

    async def aput(self, *args: Any, **options: Any) -> RunnableConfig:
        return self.put(*args, **options)

    async def aput_writes(self, *args: Any, **options: Any) -> None:
        self.put_writes(*args, **options)

    async def adelete_thread(self, thread_id: str) -> None:
        self.delete_thread(thread_id)

    def _flush(self, *, stepped: bool = False) -> None:
        def save(tx: Transaction, run: Run) -> None:
            for (thread, key), entry in entries.items():
                CHECKPOINTS.of(thread).put(tx, key, entry)
            for thread, key in superseded:
                CHECKPOINTS.of(thread).delete(tx, key)
            if stepped:
                run.execution.deaths = 0

        with self._lock:
            entries = {address: self._pack(value) for address, value in self._unsaved.items()}
            self._unsaved = {}
            superseded: Collection[tuple[str, str]] = ()
            if stepped and self._defers:
                superseded, self._last_deferred = self._last_deferred, entries.keys()
                self._leased.defer(save)
            elif entries or self._leased.deferred:
                self._leased.write(save)

    def _load(self, thread: str) -> Iterator[CheckpointTuple]:
        """Newest first. Each is decoded only when it is reached."""
        table, entries = CHECKPOINTS.of(thread), dict[tuple[str, str], Any]()
        for key, data in self._leased.store.scan(table.bucket):
            namespace, checkpoint_id, *write = key.split(" ", 2)
            if not write or (checkpoint_id, namespace) in entries:  # a checkpoint comes before its writes
                entries.setdefault((checkpoint_id, namespace), []).append(data)
        for (checkpoint_id, namespace), stored in sorted(entries.items(), reverse=True):
            (checkpoint, metadata, parent), *writes = (self._unpack(table.decode(data)) for data in stored)
            config = _config(thread, namespace, checkpoint_id)
            parent_config = _config(thread, namespace, parent) if parent else None
            yield CheckpointTuple(config, checkpoint, metadata, parent_config, [*map(tuple, writes)])

    def _pack(self, value: object) -> Json:
        kind, data = self.serde.dumps_typed(value)
        return {"type": kind, "data": base64.b64encode(data).decode()}

    def _unpack(self, entry: Json) -> Any:
        return self.serde.loads_typed((entry["type"], base64.b64decode(entry["data"])))


def _place(config: RunnableConfig) -> tuple[str, str, str | None]:
    place = config["configurable"]
    return place["thread_id"], place.get("checkpoint_ns", ""), place.get("checkpoint_id")


def _config(thread: str, namespace: str, checkpoint_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}
