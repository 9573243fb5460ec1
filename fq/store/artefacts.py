"""Images, reports and the files that tools leave: each stored once by content, and removed with its last session."""

import hashlib
import time

from fq.core.errors import FqError
from fq.store.backends.base import Store
from fq.store.records import Transaction
from fq.store.tables import ARTEFACTS, OWNERS, Artefact

_CONTENT = "content"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def keep(tx: Transaction, session: str, name: str, media_type: str, data: bytes) -> str:
    digest = digest_of(data)
    owners = OWNERS.get(tx, digest) or []
    if not owners:
        tx.batch.writes[_CONTENT, digest] = data
    OWNERS.put(tx, digest, sorted({*owners, session}))
    ARTEFACTS.of(session).put(tx, digest, Artefact(digest, name, media_type, len(data), time.time()))
    return digest


def listed(store: Store, session: str) -> list[Artefact]:
    return sorted(ARTEFACTS.of(session).values(store), key=lambda artefact: artefact.at)


def content(store: Store, digest: str) -> bytes:
    if (data := store.get(_CONTENT, digest)) is None:
        raise FqError("It was removed with its session, or has expired.")
    return data


def disown(tx: Transaction, session: str) -> None:
    for digest, _ in ARTEFACTS.of(session).items(tx.store):
        if owners := [owner for owner in OWNERS.get(tx, digest) or [] if owner != session]:
            OWNERS.put(tx, digest, owners)
        else:
            OWNERS.delete(tx, digest)
            tx.batch.writes[_CONTENT, digest] = None
