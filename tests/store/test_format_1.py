"""State that the first release wrote, on a machine that was called cafe, home and then office, opens whole."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from fq.store.backends.base import Batch
from fq.store.records import Records
from fq.store.tables import RUNS
from fq.workers.worker import open_store
from tests.support.model_server import say

DUMP = Path(__file__).with_name("format1") / "dump.json"


def load_into(store, root):
    dump = json.loads(DUMP.read_text().replace("@ROOT@", str(root)))
    store.commit(Batch(writes={(bucket, key): value.encode() for bucket, key, value in dump["entries"]}))
    return dump


def install(fq):
    for folder in ("snapshots", "environments"):
        (fq.state / folder).mkdir(parents=True)
    with closing(open_store(fq.env)) as store:
        dump = load_into(store, fq.home.parent)
    for name, statements in dump["databases"].items():
        with closing(sqlite3.connect(fq.state / name)) as database:
            database.executescript("\n".join(statements))
    for name, text in dump["files"].items():
        fq.write(name, text, folder=fq.home.parent)
    for run_id in dump["with_environment"]:
        fq.write(f"environments/{run_id}", json.dumps({"variables": fq.env, "for_models": fq.env}), folder=fq.state)
    return dump["runs"]


@pytest.mark.both_stores
def test_runs_sessions_memory_and_undo_come_along_under_yet_another_name(fq, model):
    runs = install(fq)
    model.respond_with(lambda body: say("Went on."))
    fq.start_service(host="airport")

    assert fq.run("attach", runs["in a command"]).stdout == "Went on.\n"
    assert "real-output" in fq.results()[0] and (fq.work / "ledger").read_text() == "once\n"

    assert fq.run("approve", fq.wait_for(runs["waiting"], "waiting")["approval"]["id"]).stdout == "Went on.\n"
    assert (fq.work / "approved.txt").read_text() == "approved\n"

    assert "kestrel" in fq.run("memory", "search", "staging").stdout
    assert "albatross" in fq.run("memory", "search", "albatross").stdout
    fq.run("ask", "--continue", "more", FQ_QUEUE="dev@home")
    assert "run it" in fq.sent()

    fq.run("undo", runs["done"])
    assert (fq.work / "kept.txt").read_text() == "before\n"
    assert fq.run("attach", runs["done"]).stdout == "Emptied.\n"


def leaves(value):
    return [leaf for part in value.values() for leaf in leaves(part)] if isinstance(value, dict) else [value]


def test_every_field_of_a_run_is_carried_over(store):
    old = {
        **{name: name for name in ("id", "kind", "mode", "queue", "prompt", "session", "model", "parent", "error")},
        **{name: name for name in ("host", "state_dir", "line", "lease", "last_write")},
        **{name: [name] for name in ("approvals", "children", "steering")},
        **dict.fromkeys(("behind", "tidied", "compacted", "squeezed", "closed"), True),
        **{name: n for n, name in enumerate(("created", "ended", "width", "deaths", "events", "start", "steps"), 2)},
        **{name: n for n, name in enumerate(("children_made", "children_planned", "caps_passed", "cost"), 20)},
        "status": "failed",
        "trust": "all",
        "wait": {"approval": "asked"},
        "check": {"command": "pytest"},
        "usage": {"input_tokens": 30},
    }
    assert len(old) == 38
    store.commit(Batch(writes={("meta", "version"): b"1", ("runs", "id"): json.dumps(old).encode()}))
    records = Records(store)
    records.transact(lambda tx: tx.run("id"))
    kept = leaves(asdict(records.run("id")))
    assert all(leaf in kept for leaf in leaves(old)) and sum(leaf is True for leaf in kept) == 5
    # The first release reads a run as plain JSON. It must fail on this one, or it would save it with parts lost.
    with pytest.raises(json.JSONDecodeError):
        json.loads(store.get("runs", "id"))


def test_the_upgrade_is_one_commit_that_leaves_the_runs_alone(store, tmp_path, monkeypatch):
    """So it cannot be cut off half-way, and takes no longer in a large store."""
    load_into(store, tmp_path)
    batches, commit = [], store.commit
    monkeypatch.setattr(store, "commit", lambda batch: batches.append(batch) or commit(batch))
    Records(store)
    assert [batch.writes for batch in batches] == [{("meta", "version"): b"2"}]
    assert sorted(run.status for run in RUNS.values(store)) == ["done", "done", "done", "running", "waiting"]
