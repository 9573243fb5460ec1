"""Finding what this machine stored under other names, and moving it to its own. Every step can be repeated."""

from collections import Counter
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.memory.database import MemoryDatabase, memory_in
from fq.store import journal
from fq.store.backends.base import Store
from fq.store.backends.sqlite import SqliteStore
from fq.store.records import Records, Transaction
from fq.store.tables import GRANTS, INNER_RUNS, JOURNAL, LAST_SESSION, RUNS, SESSIONS, STEPS

PAGE = 500


@dataclass
class Traces:
    names: list[str]  # the most used first
    runs: set[str]  # ids of those that are known to have come from here


def find(store: Store, state_dir: Path) -> Traces:
    """In a store that machines share, a name is this one's only if files here show it."""
    local, names, runs = isinstance(store, SqliteStore), Counter[str](), set[str]()
    with_keys, with_files = ({path.name for path in (state_dir / name).glob("*")} for name in ("environments", "runs"))
    remembered: set[str] = set()
    with suppress(FqError):
        if memory := _memory(state_dir):
            remembered = memory.turn_runs()
            names.update(dict.fromkeys(memory.hosts_without_turns(), 0))  # another's runs would have left turns
    for page in _pages(store):
        for run in page:
            ran_at_home = run.queue == run.origin.host and (run.id in with_files or run.id in remembered)
            if local or (run.origin.state_dir == str(state_dir) and (run.root in with_keys or ran_at_home)):
                names[run.origin.host] += 1
                runs.add(run.id)
            elif run.id in with_files:
                names.update(_hosts_of_calls_made_here(store, run, state_dir))
    if local:  # these outlast their runs
        keys = [key for table in (GRANTS, LAST_SESSION) for key, _ in store.scan(table.bucket)]
        names.update(dict.fromkeys((key.partition(":")[0] for key in keys), 0))
    return Traces([name for name, _ in names.most_common() if name], runs)


def move_runs(records: Records, found: Traces, names: Set[str], name: str) -> None:
    if {*found.names, *names} == {name}:
        return
    former, store = names - {name}, records.store

    def move(tx: Transaction, page: list[Run]) -> None:
        for listed in page:
            host = listed.origin.host
            # Two machines may once have had one name. A run with files here is this one's all the same.
            own = host in former or (host != name and listed.id in found.runs)
            if own and (run := tx.find(listed.id)):
                run.origin.host, run.queue = name, name if run.queue == host else run.queue
            for key, step in STEPS.of(listed.id).items(store):
                if (step.host in former or (own and step.host == host)) and (now := STEPS.of(listed.id).get(tx, key)):
                    now.host = name
                    STEPS.of(listed.id).put(tx, key, now)

    for page in _pages(store):
        records.transact(partial(move, page=page))
    records.transact(partial(_move_projects, former=former, name=name))


def move_memory(state_dir: Path, names: Set[str], name: str) -> None:
    if memory := _memory(state_dir):
        for former in names - {name, ""}:
            memory.rename_host(former, name)


def _move_projects(tx: Transaction, former: Set[str], name: str) -> None:
    for key, rules in GRANTS.items(tx.store):
        host, _, workspace = key.partition(":")
        if host in former:
            GRANTS.put(tx, f"{name}:{workspace}", sorted({*rules, *(GRANTS.get(tx, f"{name}:{workspace}") or [])}))
            GRANTS.delete(tx, key)
    for key, session in LAST_SESSION.items(tx.store):
        host, _, workspace = key.partition(":")
        if host in former:
            both = filter(None, (session, LAST_SESSION.get(tx, f"{name}:{workspace}")))
            LAST_SESSION.put(tx, f"{name}:{workspace}", max(both, key=partial(_last_run, tx)))
            LAST_SESSION.delete(tx, key)


def _last_run(tx: Transaction, session_id: str) -> str:
    """A session that has no turn yet is named by the time at which it was chosen, as a run is."""
    session = SESSIONS.get(tx, session_id)
    return session.last_run if session else session_id


def _hosts_of_calls_made_here(store: Store, run: Run, state_dir: Path) -> set[str]:
    """What this machine was called when it worked for another."""
    entries = JOURNAL.of(run.id).items(store)
    folder = state_dir / "runs" / run.id
    here = [entry for slot, entry in entries if (folder / journal.folder_name(entry, int(slot))).exists()]
    return {step.host for step in STEPS.of(run.root).get_many(store, [entry.get("step", "") for entry in here])}


def _pages(store: Store) -> Iterator[list[Run]]:
    for table in (RUNS, INNER_RUNS):
        after = ""
        while page := table.values(store, after=after, limit=PAGE):
            yield page
            after = page[-1].id


def _memory(state_dir: Path) -> MemoryDatabase | None:
    return memory_in(state_dir) if (state_dir / "memory.db").exists() else None
