"""Which machine this is. It keeps the name that it had when it first ran fq, whatever its host name becomes.

`host.json` in the state folder holds that name and a random token. A store gives each name to one token, so two
machines that are called the same are not taken for one.
"""

import json
import os
import pwd
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fq.core.errors import FqError
from fq.core.locks import locked
from fq.core.paths import write_private
from fq.store.backends.base import StoreFull
from fq.store.backends.sqlite import SqliteStore
from fq.store.records import Records, Transaction
from fq.store.tables import HOSTS, HostName
from fq.workers import former_names


@dataclass
class Identity:
    token: str
    name: str  # also that of the queue for runs that need this user's files on this machine


def current_name() -> str:
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container's user may have no name
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()}"


def name_in(state_dir: str | Path) -> str:
    """This machine's name, for work that must go on while the store is down."""
    identity = _load(state_dir)
    return identity.name if identity else current_name()


class Host:
    """This machine, as one store knows it."""

    def __init__(self, records: Records, state_dir: Path) -> None:
        self._records, self._state_dir = records, state_dir
        self._last_tried = ""
        self.names: frozenset[str] = frozenset()  # all that it has had, each of which is a queue that it serves
        self._identity = _load(state_dir) or Identity(os.urandom(16).hex(), "")
        with suppress(StoreFull), locked(state_dir / "host.lock"):  # what is stored can still be read
            self._settle()
        self.name = self._identity.name or current_name()

    def answer_to_current_name(self) -> None:
        if (name := current_name()) != self._last_tried:
            self._claim(name)
            self._last_tried = name

    def _settle(self) -> None:
        store = self._records.store
        claims = dict(HOSTS.items(store))
        identity = self._identity = _load(self._state_dir) or _of_neighbour(claims) or self._identity
        self.names = frozenset(name for name, claim in claims.items() if claim.token == identity.token)
        if identity.name not in self.names or not claims[identity.name].gathered:
            found = former_names.find(store, self._state_dir)
            # The name that most runs have is the one that takes least rewriting.
            wanted = [identity.name] if identity.name else [*found.names, current_name()]
            was = identity.name
            identity.name = next(filter(self._claim, [*wanted, f"{current_name()}-{identity.token[:8]}"]))
            # A name is claimed before its runs are moved, so that a crash cannot lose track of it.
            for name in found.names:
                self._claim(name)
            _save(self._state_dir, identity)
            former_names.move_runs(self._records, found, self.names, identity.name)
            with suppress(FqError):  # a damaged memory file is tried again at the next start
                former_names.move_memory(self._state_dir, {was, *found.names, *self.names}, identity.name)
                done = HostName(identity.token, str(self._state_dir), gathered=True)
                self._records.transact(lambda tx: HOSTS.put(tx, identity.name, done))
        elif not _load(self._state_dir):
            _save(self._state_dir, identity)
        self.answer_to_current_name()

    def _claim(self, name: str) -> bool:
        """False if the name is another machine's. All that is in a SQLite store is this one's."""
        token, local = self._identity.token, isinstance(self._records.store, SqliteStore)

        def claim(tx: Transaction) -> bool:
            owner = HOSTS.get(tx, name)
            if owner and (owner.token == token or not local):
                return owner.token == token
            HOSTS.put(tx, name, HostName(token, str(self._state_dir)))
            return True

        if claimed := self._records.transact(claim):
            self.names |= {name}
        return claimed


def _of_neighbour(claims: dict[str, HostName]) -> Identity | None:
    """Another state folder of this user on this machine, which shows by its file being there to read."""
    claim = claims.get(current_name())
    identity = claim and _load(claim.state_dir)
    return identity if claim and identity and identity.token == claim.token else None


def _load(state_dir: str | Path) -> Identity | None:
    try:
        return Identity(**json.loads(Path(state_dir, "host.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _save(state_dir: Path, identity: Identity) -> None:
    path = state_dir / "host.json"
    write_private(path, json.dumps(vars(identity)).encode())
    with path.open("rb") as file:
        os.fsync(file)
