"""Kills the service, two workers and Redis while schedules fire, and counts the ticks that were lost or repeated.

    python -m bench.tick_campaign [KILLS] [SEED]

The schedules' clock is moved by hand, by a minute or by hours, once the last runs have ended, so each move must give
each schedule exactly one run. Kills come as in bench.campaign, and also around a schedule's writes and a submit.
As a control, a tick then does not fix the id of its run, and the campaign must find repeats.
"""

import os
import re
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import suppress

from bench.campaign import Campaign
from bench.harness import header, new_user, row
from fq.client import Client
from fq.core.errors import FqError
from fq.protocol.wire import new_id
from tests.support import faults
from tests.support.clock import Clock, follow
from tests.support.model_server import ModelServer, call, say
from tests.support.waiting import PATIENCE, is_alive, wait_until
from tests.support.zygote import Zygote

SCHEDULES = 3
WORKERS = 2
TICK_BOUNDARIES = [
    f"{side}-{name}" for name in ("schedule", "submit", "enqueue", "command") for side in ("before", "after")
]
FAULTS = ("ticks lost", "ticks repeated", "effects lost or repeated")


def respond(body):
    if body["messages"][-1]["role"] == "tool":
        return say("Done.")
    return call(
        "run_shell", command=f"echo {re.search(r'schedule-[0-9]+$', body['messages'][2]['content'])[0]} >> ledger"
    )


def inject(clock, armed, keyed):
    """Called in the service and in each worker."""
    from fq.service.handlers.schedules import running

    follow(clock)
    faults._BOUNDARIES |= {"schedules": "schedule", "requests": "submit"}
    faults.die_at_boundaries(armed)
    if not keyed:
        submit = running.submit
        running.submit = lambda worker, schedule, context, run_id: submit(worker, schedule, context, new_id())


class TickCampaign(Campaign):
    def __init__(self, fq, seed, keyed=True):
        super().__init__(fq, seed, journal=True)
        self.clock, self.moves = Clock(fq), 0
        self._patch = [__spec__.name, "inject", self.clock.patch[-1], str(self._armed), keyed]
        fq.kill_service()
        fq.start_service(patch=self._patch)
        self._workers = [fq.start_worker(patch=self._patch) for _ in range(WORKERS)]
        self._driver, self._fq = threading.Lock(), Client(fq.work, fq.env)
        for number in range(SCHEDULES):
            self._fq.add_schedule("* * * * *", f"schedule-{number}", mode="code", approval="auto")

    def _kill_something(self):
        victim = self.chance.choice(["service", "worker", *(["Redis"] if self.fq.redis else [])])
        if victim == "Redis":
            self.fq.redis.kill()
            self.fq.redis.start()
        else:
            wait_until(lambda: self._kill(victim))
        self.kills[victim] += 1

    def _kill(self, victim):
        with suppress(ProcessLookupError, FqError):
            pid = self._fq.status().pid if victim == "service" else next(filter(is_alive, self._workers), None)
            if pid:
                os.kill(pid, signal.SIGKILL)
            return pid

    def _use(self, workflows):
        if not self._driver.acquire(blocking=False):  # there is one clock
            return
        while not self.over.is_set():
            self.clock.advance(60 if self.moves % 5 else 7200)
            self.moves += 1
            deadline = time.monotonic() + PATIENCE
            while not self._is_settled() and time.monotonic() < deadline:  # the audit counts what is stuck as lost
                time.sleep(0.05)

    def _is_settled(self):
        self._workers = [pid if is_alive(pid) else self.fq.start_worker(patch=self._patch) for pid in self._workers]
        listed = self._fq.schedules()
        for last in (schedule.last for schedule in listed):
            if last and "died 3 times" in last.error:
                self.kills["(runs resumed after three deaths in one step)"] += 1
                self._fq.run(last.run).resume()
                return False
        fired = all(s.next and s.next > self.clock.now and s.last.status in ("done", "cancelled") for s in listed)
        return fired and not self._fq.status().unfinished

    def _audit(self):
        self.runs = self._fq.runs(limit=0)
        made, done = (
            Counter(run.prompt for run in self.runs),
            Counter(r.prompt for r in self.runs if r.status == "done"),
        )
        ledger = Counter((self.fq.work / "ledger").read_text().splitlines())
        for name in (f"schedule-{number}" for number in range(SCHEDULES)):
            self.faults["ticks lost"] += max(0, self.moves - done[name])
            self.faults["ticks repeated"] += max(0, made[name] - self.moves)
            self.faults["effects lost or repeated"] += abs(ledger[name] - self.moves)


def main(kills=1000, seed=1):
    zygote, failed = Zygote(), False
    header("Store", "Kills", "Ticks", *(fault.capitalize() for fault in FAULTS))
    for name, keyed in (("SQLite", True), ("Redis", True), ("SQLite, run ids not fixed", False)):
        with ModelServer() as model, new_user(model, name == "Redis", zygote) as fq:
            model.respond_with(respond)
            done = TickCampaign(fq, seed, keyed).run(kills if keyed else 16, TICK_BOUNDARIES)
            kinds = ", ".join(f"{count} {kind}" for kind, count in done.kills.items())
            row(name, kinds, done.moves * SCHEDULES, *(done.faults[fault] for fault in FAULTS))
            failed |= any(done.faults.values()) == keyed or "Traceback" in fq.logs()
            print(fq.logs()[-3000:] if "Traceback" in fq.logs() else "", end="", file=sys.stderr)
    zygote.close()
    return failed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
