"""Has the release with format 1 write some state, under three host names, and saves it as dump.json.

    mkdir old && git archive f94ca5d | tar -x -C old
    cd old && PYTHONPATH=$PWD python ../tests/store/format1/make_dump.py

It uses that release's own test support. The temporary folder and the user's name are replaced in what is saved.
"""

import json
import os
import sqlite3
import tempfile
from pathlib import Path

from fq.workers.queues import this_host
from tests.support.model_server import ModelServer, call, say
from tests.support.user import User
from tests.support.waiting import text_in, wait_until
from tests.support.zygote import Zygote

SLOW = "echo once >> ledger; until [ -e go ]; do sleep 0.01; done; echo real-output; exit 7"


def move_to(fq, host):
    fq.run("stop")
    wait_until(lambda: not list(fq.state.glob("service.lock")))
    fq.start_service(host=host)


def use(fq, model):
    runs = {}
    fq.start_service(host="cafe")
    fq.run("memory", "add", "The staging host is kestrel")
    move_to(fq, "home")
    fq.write("kept.txt", "before\n")
    todos = [{"text": "Edit the file", "status": "doing"}]
    model.script(call("set_todos", todos=todos), call("run_shell", command="cp /dev/null kept.txt"), say("Emptied."))
    fq.code("--session", "earlier", "empty the albatross file", approval="ask", code=3)
    runs["done"] = fq.last_run()["id"]
    fq.run("approve", fq.last_run()["approval"]["id"])
    model.script(call("run_shell", command="echo approved > approved.txt"))
    fq.code("--session", "waiting", "write a file", approval="ask", code=3)
    runs["waiting"] = fq.last_run()["id"]
    move_to(fq, "office")
    model.script(say("One."), say("Two."), call("run_shell", command=SLOW))
    for prompt in ("first question", "second question"):
        fq.run("ask", "--session", "talk", prompt)
    runs["in a command"] = fq.detach("--mode", "code", "--approval", "auto", "--session", "slow", "run it")
    text_in(fq.work / "ledger")
    fq.kill_service()
    fq.write("go", "")
    wait_until(lambda: list(fq.state.glob(f"runs/{runs['in a command']}/*/status")))
    return runs


def dump(fq, root, runs):
    store = sqlite3.connect(fq.state / "store.db")
    entries = [[bucket, key, value.decode()] for bucket, key, value in store.execute("SELECT * FROM entries")]
    databases = {}
    for name in ("memory.db", "snapshots/v1.db"):
        source = sqlite3.connect(fq.state / name)
        [(version,)] = source.execute("PRAGMA user_version")
        # The stamps are a cache that is keyed by a path. The full-text index is rebuilt from its rows.
        skipped = (
            'INSERT INTO "stamps"',
            "PRAGMA writable",
            "INSERT INTO sqlite_master",
            "CREATE TABLE 'words_",
            'INSERT INTO "words',
        )
        lines = [line for line in source.iterdump() if not line.startswith(skipped)]
        for (sql,) in source.execute("SELECT sql FROM sqlite_master WHERE name = 'words'").fetchall():
            rows = source.execute("SELECT rowid, quote(terms) FROM words")
            lines += [f"{sql};", *(f"INSERT INTO words (rowid, terms) VALUES ({n}, {terms});" for n, terms in rows)]
        databases[name] = [*lines, f"PRAGMA user_version = {version};"]
    paths = [*fq.state.glob("runs/*/*/*"), *fq.state.glob("workers/*"), *fq.work.iterdir()]
    saved = {
        "runs": runs,
        "entries": entries,
        "databases": databases,
        "files": {str(path.relative_to(root)): path.read_text() for path in sorted(paths) if path.is_file()},
        "with_environment": sorted(path.name for path in fq.state.glob("environments/*")),
    }
    text = json.dumps(saved, indent=0).replace(str(root), "@ROOT@")
    return text.replace(this_host().partition("@")[0] + "@", "dev@")


def main():
    zygote = Zygote()
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        root = Path(folder).resolve()
        fq = User(root, model, zygote)
        fq.env |= {"PYTHONPATH": os.getcwd(), "FQ_KEEP_DAYS": "36500", "FQ_VERIFY": "false", "FQ_SANDBOX": "off"}
        try:
            Path(__file__).with_name("dump.json").write_text(dump(fq, root, use(fq, model)) + "\n")
        finally:
            fq.close()
            zygote.close()


if __name__ == "__main__":
    main()
