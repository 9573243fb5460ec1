"""Partitions, half-open connections, frozen processes and kills, over runs with hooks, workflows and undo.

    python -m bench.partitions sqlite|redis [FAULTS] [SEED]

On Redis, three machines serve one queue, and each has one fault after another. On SQLite, the service is frozen or
killed, and each run is undone. It runs in network namespaces of its own (Linux, with iproute2).
"""

import os
import random
import re
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count

from bench.harness import header, new_user, row
from bench.hosts import HUB, QUEUE, Machine, frozen, ip
from fq.client import Client, FqError
from fq.protocol.changes import Undo
from fq.protocol.events import ToolResultEvent
from fq.protocol.wire import new_id
from fq.protocol.workflows import RunWorkflow
from tests.support.model_server import ModelServer, call, say
from tests.support.waiting import wait_until
from tests.support.zygote import Zygote

USERS, STEPS, MACHINES = 6, 3, 3
LEASE_SECONDS = 2
STUCK_SECONDS = 300
FAULTS = ("lost", "repeated", "stuck", "gaps in events")
CONFIG = """
[[hooks]]
event = "PostToolUse"
matcher = "Bash"
command = '''grep -o 'run-[0-9]* [0-9]' | head -1 | sed 's/$/ hook/' >> "$CLAUDE_PROJECT_DIR/../ledger"'''
"""
WORKFLOW = """
inputs: {name: The run's name in the ledger}
steps:
  first: {shell: 'echo "$NAME 0" >> ../ledger; sleep 0.05', env: &name {NAME: "{{ inputs.name }}"}}
  sign: {approve: "Go on?"}
  second: {shell: 'echo "$NAME 1" >> ../ledger; sleep 0.05', env: *name}
"""


def respond(body):
    name = re.findall(r"run-\d+", str(body["messages"][2]["content"]))[-1]
    step = sum(message["role"] == "tool" for message in body["messages"])
    if step < STEPS:
        return call("run_shell", command=f"echo {name} {step} >> ../ledger; sleep 0.05")
    return call("write_file", path=f"{name}.txt", content=name) if step == STEPS else say(f"{name} is done", chunks=3)


class Campaign:
    def __init__(self, fq, seed):
        self.fq, self.seed, self.client = fq, seed, Client(fq.work, fq.env)
        self.injected, self.faults, self.unknown, self.runs = Counter(), Counter(), 0, 0
        self._expected, self._numbers = set(), count()
        self._over = threading.Event()

    def run(self, total, sources):
        """Each source is a list of faults, of which one is under way at a time."""
        with ThreadPoolExecutor(USERS + len(sources)) as pool:
            users = [pool.submit(self._use) for _ in range(USERS)]
            try:
                for source in [pool.submit(self._inject, total, *each) for each in enumerate(sources)]:
                    source.result()
            finally:
                self._over.set()
            for user in users:
                user.result()
        ledger = Counter((self.fq.work.parent / "ledger").read_text().splitlines())
        print(*(f"repeated: {line}\n" for line in ledger if ledger[line] > 1), end="", file=sys.stderr)
        self.faults["repeated"] += sum(ledger.values()) - len(ledger)
        self.faults["lost"] += len(self._expected - ledger.keys())
        assert any(line.endswith("hook") for line in ledger), "No hook ran."
        return self

    def _inject(self, total, number, faults):
        chance = random.Random(f"{self.seed} {number}")
        while self.injected.total() < total and not self._over.is_set():
            fault = chance.choice(faults)
            self.injected[fault.__name__.replace("_", " ")] += 1
            if not self.injected.total() % 500:
                print(f"{self.injected.total()} faults, {self.runs} runs, {dict(+self.faults)}", file=sys.stderr)
            with fault():  # one in ten outlasts a lease
                time.sleep(
                    chance.uniform(1.1, 1.6) * LEASE_SECONDS if chance.random() < 0.1 else chance.uniform(0, 0.3)
                )
            time.sleep(chance.uniform(0, 0.6 * len(faults) / 2))

    def _use(self):
        while not self._over.is_set():
            number = next(self._numbers)
            name, is_workflow = f"run-{number}", number % 3 == 0
            if is_workflow:
                run = self.client.run(self._send(RunWorkflow(name="ledger", inputs={"name": name})).run)
            else:
                run = self.client.ask(name, mode="code", approval="ask")
            self.runs += 1
            try:
                outcome = self._see_through(run)
            except TimeoutError:
                self._report("stuck", run)
                continue
            self._audit(name, run, outcome, is_workflow)

    def _send(self, request):
        """With one key, for as long as it takes."""
        request = request.replace(key=new_id())
        for _ in range(10):
            try:
                return self.client.send(request)
            except FqError as error:
                if error.code not in ("service_unavailable", "service_frozen"):
                    raise
        raise TimeoutError

    def _see_through(self, run):
        while (outcome := run.wait(lambda approval: True, timeout=STUCK_SECONDS)).status == "failed":
            # A user resumes these two, and would look before running a step of unknown outcome again.
            if "died 3 times" not in outcome.error and outcome.code != "model_failed":
                break
            run.resume()
        return outcome

    def _audit(self, name, run, outcome, is_workflow):
        events = list(run.events())
        self.faults["gaps in events"] += [event.seq for event in events] != list(range(1, len(events) + 1))
        if is_workflow:
            known = [True, True] if outcome.status == "done" else []
            whole = bool(known) or "unknown" in outcome.error
        else:
            known = [not event.unknown for event in events if isinstance(event, ToolResultEvent)][:STEPS]
            whole = outcome.answer == f"{name} is done" and len(known) == STEPS
        self.unknown += known.count(False) + (not known)
        self._expected |= {f"{name} {step}" for step, sure in enumerate(known) if sure}
        if not whole:
            self._report("lost", run)
        elif not is_workflow and not self.fq.redis:
            self._send(Undo(run=run.id))
            if (self.fq.work / f"{name}.txt").exists():  # not undone, or undone twice
                self._report("lost", run)

    def _report(self, fault, run):
        self.faults[fault] += 1
        print(fault, run.summary(), file=sys.stderr)


def _pid_if_up(client):
    with suppress(FqError):  # on a busy machine, a restart can take longer than `status` waits
        return client.status().pid


def faults_of_the_service(client):
    def pid():
        return wait_until(lambda: _pid_if_up(client))

    def freeze():
        return frozen(pid())

    @contextmanager
    def kill():
        os.kill(pid(), signal.SIGKILL)
        yield

    return [freeze, kill]


def campaign(total, seed, redis, zygote):
    with ModelServer(address=HUB) as model, new_user(model, redis, zygote) as fq, ExitStack() as stack:
        model.respond_with(respond)
        fq.env |= {"FQ_MEMORY": "false", "FQ_VERIFY": "false", "FQ_MODEL_TIMEOUT": "5"}
        fq.env |= {"FQ_LEASE_SECONDS": str(LEASE_SECONDS), "FQ_QUEUE": QUEUE if redis else ""}
        fq.configure(CONFIG)
        fq.write("workflows/ledger.yaml", WORKFLOW, folder=fq.config)
        fq.kill_service()
        fq.start_service()
        done = Campaign(fq, seed)
        if redis:
            fq.redis.listen_on(HUB)
            machines = [stack.enter_context(closing(Machine(fq, n + 1, CONFIG))) for n in range(MACHINES)]
            sources = [[m.partition, m.lost_replies, m.half_open_connections, m.freeze, m.kill] for m in machines]
        else:
            sources = [faults_of_the_service(done.client)]
        done.run(total, sources)
        kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(done.injected.items()))
        row("Redis" if redis else "SQLite", kinds, done.runs, done.unknown, *(done.faults[fault] for fault in FAULTS))
        tracebacks = re.findall(r"^Traceback.*\n(?: .*\n)+.*\n", fq.logs(), re.MULTILINE)
        print(*set(tracebacks), end="", file=sys.stderr)
        return any(done.faults.values()) or bool(tracebacks)


def main(store, total="5000", seed="1", isolated=""):
    if not isolated:
        again = [sys.executable, "-m", "bench.partitions", store, total, seed, "isolated"]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])
    ip("link set lo up")
    ip(f"addr add {HUB}/32 dev lo")
    header("Store", "Faults", "Runs", "Outcomes told as unknown", *(fault.capitalize() for fault in FAULTS))
    with closing(Zygote()) as zygote:
        return campaign(int(total), seed, {"sqlite": False, "redis": True}[store], zygote)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
