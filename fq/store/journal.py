"""The record that a call has begun. It is stored before the call's effect, so that no worker repeats the effect.

An entry is keyed by the call's slot: the position of its result in the transcript.
"""

import hashlib
import json

from fq.store.backends.base import numbered
from fq.store.records import Transaction
from fq.store.table import Reader
from fq.store.tables import JOURNAL, Json


def find(reader: Reader, run_id: str, slot: int) -> Json | None:
    return JOURNAL.of(run_id).get(reader, numbered(slot))


def save(tx: Transaction, run_id: str, slot: int, entry: Json, *, has_effect: bool) -> None:
    JOURNAL.of(run_id).put(tx, numbered(slot), entry)
    if has_effect:
        tx.batch.durable = True


def name_folder(entry: Json, slot: int, asked_at: float, tool: str, args: Json) -> None:
    """Tie a new call's folder, which will hold its command's outcome, to when it was made and to what it does.

    A slot alone will not do. A store that is restored from a backup gives it to another call, while the folder stays.
    """
    call = json.dumps([asked_at, tool, args], sort_keys=True, default=repr)
    entry["folder"] = f"{slot}-{hashlib.sha256(call.encode()).hexdigest()[:12]}"


def folder_name(entry: Json, slot: int) -> str:
    """An entry of format 1 names none."""
    return str(entry.get("folder", slot))
