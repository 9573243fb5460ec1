"""The service under load, with a large store, and after a worker's death, on both stores.

python -m bench.scale
"""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bench.harness import InstantModel, fq_command, header, medians, megabytes, ms, new_user, row, seconds
from fq.client import Client
from fq.core.runs import Approval, Origin, Run, RunInput, Wait
from fq.protocol.runs import Ask
from fq.store import approvals, lifecycle, sessions
from fq.store.records import Records
from fq.workers.hosts import name_in
from fq.workers.worker import open_store
from tests.support.model_server import ModelServer, say
from tests.support.user import FQ
from tests.support.waiting import wait_until
from tests.support.zygote import Zygote

PARKED, FINISHED, AT_ONCE, IN_A_ROW = 10_000, 100_000, 200, 5000


def ask_over_the_socket(fq, prompt, **params):
    """Without the cost of starting a client."""
    assert Client(fq.work, fq.env).send(Ask(prompt=prompt, follow=True, **params)).status == "done"


def fill(fq, parked=PARKED, finished=FINISHED):
    records, host = Records(open_store(fq.env)), name_in(fq.state)
    template = Run("", "agent", "code", host, "an earlier prompt", origin=Origin(host, str(fq.state)))
    template.execution.cleaned_up = True

    def add(tx, first):
        for number in range(first, first + 500):
            run = replace(template, id=f"0{number:012}", session=f"s{number}", approvals=[])
            lifecycle.submit(tx, run, RunInput(str(fq.work), str(fq.work)))
            sessions.note_turn(tx, run, str(fq.work), continuable=True)
            if number % ((parked + finished) // parked):
                lifecycle.finish(tx, run, "done", answer="an answer")
            else:
                approvals.ask(tx, tx.run(run.id), Approval(f"{run.id}-2", "run_shell", {"command": "make"}, "low", ""))
                lifecycle.park(tx, run, Wait(approval=f"{run.id}-2"))

    for first in range(0, parked + finished, 500):
        records.transact(lambda tx, first=first: add(tx, first))
    records.store.close()


def under_load(redis):
    with InstantModel() as model, new_user(model, redis) as empty, new_user(model, redis) as full:
        fill(full)
        os.sync()
        for args in (["runs"], ["runs", "--json"], ["ask", "hello"]):
            ours, base = medians(101, fq_command(full, *args), fq_command(empty, *args))
            yield (
                f"`fq {' '.join(args)}` with {PARKED:,} approvals and {FINISHED:,} runs stored",
                f"{ours / base:.2f}x ({ms(ours)})",
            )
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        start = time.perf_counter()
        clients = [
            subprocess.Popen([FQ, "ask", "hello"], env=empty.env, cwd=empty.work, **pipes) for _ in range(AT_ONCE)
        ]
        answered = sum(client.communicate()[0] == b"word \n" for client in clients)
        yield f"{AT_ONCE} clients at once", f"{answered} answered in {time.perf_counter() - start:.1f} s"
        pid, sizes = empty.json("status")["pid"], []
        with ThreadPoolExecutor(4) as pool:
            for _ in range(5):
                list(pool.map(lambda n: ask_over_the_socket(empty, f"question {n}"), range(IN_A_ROW // 5)))
                sizes.append(f"{megabytes(pid):.0f}")
        yield f"The service's memory after each 1,000 of {IN_A_ROW:,} runs", f"{', '.join(sizes)} MB"


def after_a_death(redis, zygote):
    def resumed_in(fq, model, kill):
        model.requests.clear()
        model.script(say("never ends", chunks=2, hold=threading.Event()), say("Done."))
        client = fq.start("ask", "go")
        wait_until(lambda: model.requests)
        kill()
        return f"{seconds(client.communicate):.1f} s"

    with ModelServer() as model, new_user(model, redis) as fq:
        yield "A run ends after its worker is killed", resumed_in(fq, model, fq.kill_worker)
        yield "The same with the supervisor killed too", resumed_in(fq, model, fq.kill_service)
    with ModelServer() as model, new_user(model, redis, zygote) as fq:
        fq.env["FQ_QUEUE"] = "far"
        first = fq.start_worker("far", host="one", FQ_HOME=str(fq.home / "one"))

        def replace_it():
            os.kill(first, signal.SIGKILL)
            fq.start_worker("far", host="two", FQ_HOME=str(fq.home / "two"))

        yield "The same for a worker on another host", resumed_in(fq, model, replace_it)


def main():
    zygote = Zygote()
    sqlite, redis = ([*under_load(on_redis), *after_a_death(on_redis, zygote)] for on_redis in (False, True))
    zygote.close()
    header("Measure", "SQLite", "Redis")
    for (measure, one), (_, other) in zip(sqlite, redis, strict=True):
        row(measure, one, other)


if __name__ == "__main__":
    main()
