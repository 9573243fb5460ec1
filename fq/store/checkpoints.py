"""LangGraph's checkpointer, on either store."""

import base64
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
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

from fq.core.runs import Run
from fq.store.leased import LeasedRun
from fq.store.records import Records, Transaction
from fq.store.tables import CHECKPOINTS, Json

# By default the serializer imports whatever a stored value names.
_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)


class StoreSaver(BaseCheckpointSaver[int]):
    """A thread's bucket holds each checkpoint under `namespace id`, and its writes under keys that add to it."""

    def __init__(self, records: Records) -> None:
        super().__init__(serde=_SERIALIZER)
        self._records = records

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
        found = [
            saved
            for saved in self._load(place["thread_id"])
            for at in [saved.config["configurable"]]
            if place.get("checkpoint_ns") in (None, at["checkpoint_ns"])
            and place.get("checkpoint_id") in (None, at["checkpoint_id"])
            and (not newer or at["checkpoint_id"] < newer)
            and all(saved.metadata.get(name) == value for name, value in (filter or {}).items())
        ]
        return iter(sorted(found, key=lambda saved: saved.checkpoint["id"], reverse=True)[:limit])

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace, parent = _place(config)
        entry = self._pack([checkpoint, get_checkpoint_metadata(config, metadata), parent])
        self._save(thread, f"{namespace} {checkpoint['id']}", entry, metadata)
        return _config(thread, namespace, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        thread, namespace, checkpoint_id = _place(config)
        table = CHECKPOINTS.of(thread)

        def change(tx: Transaction) -> None:
            for position, (channel, value) in enumerate(writes):
                index = WRITES_IDX_MAP.get(channel, position)
                key = f"{namespace} {checkpoint_id} {task_path}/{task_id}/{index:06d}"
                # An ordinary write keeps its first value; an error or an interrupt takes the latest.
                if index < 0 or table.get(tx, key) is None:
                    table.put(tx, key, self._pack([task_id, channel, value]))

        self._commit(change)

    def delete_thread(self, thread_id: str) -> None:
        self._commit(CHECKPOINTS.of(thread_id).drop)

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

    def _commit(self, change: Callable[[Transaction], None]) -> None:
        self._records.transact(change)

    def _save(self, thread: str, key: str, entry: Json, metadata: CheckpointMetadata) -> None:
        self._commit(lambda tx: CHECKPOINTS.of(thread).put(tx, key, entry))

    def _load(self, thread: str) -> Iterator[CheckpointTuple]:
        writes: dict[tuple[str, str], Any] = {}
        # In reverse, a checkpoint's writes come before it.
        for key, entry in CHECKPOINTS.of(thread).items(self._records.store, reverse=True):
            namespace, checkpoint_id, *write = key.split(" ", 2)
            value = self.serde.loads_typed((entry["type"], base64.b64decode(entry["data"])))
            pending = writes.setdefault((namespace, checkpoint_id), [])
            if write:
                pending.insert(0, tuple(value))
                continue
            checkpoint, metadata, parent = value
            config = _config(thread, namespace, checkpoint_id)
            parent_config = _config(thread, namespace, parent) if parent else None
            yield CheckpointTuple(config, checkpoint, metadata, parent_config, pending)

    def _pack(self, value: object) -> Json:
        kind, data = self.serde.dumps_typed(value)
        return {"type": kind, "data": base64.b64encode(data).decode()}


class RunSaver(StoreSaver):
    """Saves under the run's lease, and keeps only what a resume needs: the last checkpoint and its interrupt."""

    def __init__(self, leased: LeasedRun, after_step: Callable[[], None]) -> None:
        super().__init__(leased.records)
        self._leased = leased
        self._after_step = after_step

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        # Nodes run one at a time and can be repeated, so their output need only reach the next checkpoint.
        if any(channel == "__interrupt__" for channel, _ in writes):
            super().put_writes(config, writes, task_id, task_path)

    def _commit(self, change: Callable[[Transaction], None]) -> None:
        self._leased.write(lambda tx, run: change(tx))

    def _save(self, thread: str, key: str, entry: Json, metadata: CheckpointMetadata) -> None:
        if metadata.get("step", 0) <= 0:  # no node has run, so the run can just as well start again
            return

        def replace(tx: Transaction, run: Run) -> None:
            CHECKPOINTS.of(thread).drop(tx)
            CHECKPOINTS.of(thread).put(tx, key, entry)
            run.execution.deaths = 0

        self._leased.write(replace)
        self._after_step()


def _place(config: RunnableConfig) -> tuple[str, str, str | None]:
    place = config["configurable"]
    return place["thread_id"], place.get("checkpoint_ns", ""), place.get("checkpoint_id")


def _config(thread: str, namespace: str, checkpoint_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}
