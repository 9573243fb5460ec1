"""Kills clients, workers and Redis over runs that append to a ledger, and counts what was lost or repeated.

    python -m bench.campaign [KILLS] [SEED]

Half the users ask an agent, and half run a workflow with parallel steps, `for_each`, a retry and a denial.
Half the kills come at random moments, and half at a boundary: just before or after a journal write, an answer, a
message, a checkpoint, an enqueue or a command. The seed fixes their order; timing stays the machine's.
As a control, it then runs with the journal taken out, and must find repeats.
"""

import json
import os
import random
import re
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from bench.harness import header, new_user, row
from tests.support.faults import BOUNDARIES
from tests.support.model_server import ModelServer, call, say
from tests.support.waiting import wait_until
from tests.support.zygote import Zygote

USERS = 4
STEPS = 4
DENIED_STEP = 2
MOST_TRIES = 100
KILLS_IN_A_ROW = 3
FAULTS = ("runs lost", "effects repeated", "steps lost or repeated", "approvals lost or misapplied", "gaps in events")
WORKFLOW = """
inputs: {name: The run's name in the ledger}
steps:
  first: {shell: 'echo "$NAME first" >> ledger; sleep 0.02; seq 2', env: &name {NAME: "{{ inputs.name }}"}}
  each:
    for_each: steps.first.output
    shell: echo "$NAME $ITEM" >> ledger; sleep 0.02; echo "$ITEM"
    env: {NAME: "{{ inputs.name }}", ITEM: "{{ item }}"}
  write: {needs: first, ask: "Write for {{ inputs.name }}", mode: code}
  sign: {approve: "{{ steps.write.answer }}", on_denial: write}
  retried:
    needs: [each, sign]
    shell: echo "$NAME ${AGAIN:-once}" >> ledger; echo again; test -n "$AGAIN"
    env: {NAME: "{{ inputs.name }}", AGAIN: "{{ feedback }}"}
    attempts: 2
  last: {shell: echo "$NAME last" >> ledger, env: *name}
answer: "{{ inputs.name }} is done: {{ steps.each.results | map(attribute='output') | join }} {{ steps.write.answer }}"
"""
WORKFLOW_EFFECTS = ("first", "1", "2", "draft", "final", "once", "again", "last")
WORKFLOW_ENDINGS = {
    **{(step, "done"): 1 for step in ("first", "each", "sign", "retried", "last")},
    ("write", "done"): 2,
    ("sign", "failed"): 1,
    ("retried", "failed"): 1,
}


def respond(body):
    prompt = body["messages"][2]["content"]
    if name := re.search(r"Write for (flow-\d+)", prompt):
        version = "final" if "did not approve" in prompt else "draft"
        wrote = body["messages"][-1]["role"] == "tool"
        return say(version) if wrote else call("run_shell", command=f"echo {name[1]} {version} >> ledger; sleep 0.02")
    name = re.search(r"run-\d+", prompt.rpartition("\n")[2])[0]
    step = sum(message["role"] == "tool" for message in body["messages"])
    if step == STEPS:
        return say(f"{name} is done", chunks=3)
    return call("run_shell", command=f"echo {name} {step} >> ledger; sleep 0.02; echo result-{step}")


class Campaign:
    def __init__(self, fq, seed, journal):
        self.fq, self.chance = fq, random.Random(seed)
        self.kills, self.faults, self.runs = Counter(), Counter(), []
        self.over = threading.Event()
        self._clients, self._numbers = [], count()
        self._armed = fq.home / "armed"
        self._armed.mkdir()
        fq.write("workflows/ledger.yaml", WORKFLOW, folder=fq.config)
        fq.env |= {"FQ_MEMORY": "false", "FQ_VERIFY": "false"}
        fq.kill_service()
        fq.start_service(patch=["tests.support.faults", "die_at_boundaries", str(self._armed), journal])

    def run(self, kills, boundaries=BOUNDARIES, at_random=True, paced=False):
        """If `paced`, the ledger must grow between every few kills, or a slow machine would finish hardly any run."""
        with ThreadPoolExecutor(USERS) as pool:
            users = [pool.submit(self._use, workflows=number % 2) for number in range(USERS)]
            try:
                for number in range(kills):
                    if paced and not number % KILLS_IN_A_ROW:
                        self._wait_for_an_effect()
                    time.sleep(self.chance.uniform(0, 0.3))
                    if at_random and number % 2:
                        self._kill_something()
                    else:
                        self._kill_at(boundaries[number // (1 + at_random) % len(boundaries)])
            finally:
                self.over.set()
            for user in users:
                user.result()
        self._audit()
        return self

    def _wait_for_an_effect(self):
        (ledger := self.fq.work / "ledger").touch()
        size = ledger.stat().st_size
        wait_until(lambda: ledger.stat().st_size > size)

    def _kill_at(self, boundary):
        (self._armed / boundary).touch()
        wait_until(lambda: not (self._armed / boundary).exists())
        self.kills["at a boundary"] += 1

    def _kill_something(self):
        victim = self.chance.choice(["client", "worker", *(["Redis"] if self.fq.redis else [])])
        if victim == "Redis":
            self.fq.redis.kill()
            self.fq.redis.start()
        elif victim == "worker":
            os.kill(wait_until(lambda: self.fq.json("status", code=None)["pid"]), signal.SIGKILL)
        else:
            wait_until(self._kill_a_client)
        self.kills[victim] += 1

    def _kill_a_client(self):
        for client in list(self._clients):
            client.kill()
            if client.wait() == -signal.SIGKILL:
                return True
        return False

    def _client(self, *args):
        """Gives its exit code and its events, which must follow one another."""
        self._clients.append(client := self.fq.start(*args, "--json"))
        events = [json.loads(line) for line in client.stdout if line.endswith("\n")]
        client.communicate()
        self._clients.remove(client)
        numbers = [event["seq"] for event in events]
        first = 1 if args[0] in ("ask", "run", "attach") else numbers and numbers[0]
        self.faults["gaps in events"] += bool(numbers) and numbers != list(range(first, first + len(numbers)))
        return client.returncode, events

    def _use(self, workflows):
        while not self.over.is_set():
            name = f"{'flow' if workflows else 'run'}-{next(self._numbers)}"
            args = ("run", "ledger", f"name={name}") if workflows else ("ask", "--mode", "code", name)
            code, events = self._client(*args)
            known = events[0]["run"] if events else None
            self.faults["runs lost"] += not known and code >= 0
            if known:
                self.runs.append((name, known))
                self._see_through(known)

    def _see_through(self, run_id):
        answered = set()
        for _ in range(MOST_TRIES):  # the audit counts a run that is stuck as lost
            code, events = self._client("attach", run_id)
            if code == 3:
                approval = [event["approval"] for event in events if event["type"] == "approval"][-1]
                about = approval["args"].get("command") or approval["reason"]
                self.faults["approvals lost or misapplied"] += approval["id"] in answered
                verb = "deny" if about == "draft" or f"result-{DENIED_STEP}" in about else "approve"
                answered |= {approval["id"]} if self._client(verb, approval["id"])[0] in (0, 3) else set()
            elif code == 1 and events and "died 3 times" in events[-1].get("error", ""):
                self.kills["(runs resumed after three deaths in one step)"] += 1
                self._client("resume", run_id)
            elif code >= 0:
                return

    def _audit(self):
        ledger = Counter((self.fq.work / "ledger").read_text().splitlines())
        self.faults["effects repeated"] += sum(ledger.values()) - len(ledger)
        expected = {f"{name} {effect}" for name, _ in self.runs for effect in _effects_of(name)}
        # A workflow's first steps need no answer, so they run even if the client was killed before it knew the id.
        known = {name for name, _ in self.runs}
        ledger = {line: n for line, n in ledger.items() if line.split()[0] in known or line.startswith("run")}
        self.faults["approvals lost or misapplied"] += len(expected ^ ledger.keys())
        for name, run_id in self.runs:
            events = self.fq.events(run_id)
            if name.startswith("flow"):
                self._audit_workflow(name, events)
                continue
            results = [event["text"].strip() for event in events if event["type"] == "tool_result"]
            whole = results == ["" if step == DENIED_STEP else f"result-{step}" for step in range(STEPS)]
            self.faults["runs lost"] += not whole or events[-1].get("answer") != f"{name} is done"

    def _audit_workflow(self, name, events):
        self.faults["runs lost"] += events[-1].get("answer") != f"{name} is done: 12 final"
        ends = [event for event in events if event["type"] == "step" and event["status"] in ("done", "failed")]
        endings = Counter((event["step"], event["status"]) for event in ends if "died 3 times" not in event["text"])
        self.faults["steps lost or repeated"] += endings != WORKFLOW_ENDINGS


def _effects_of(name):
    return WORKFLOW_EFFECTS if name.startswith("flow") else [step for step in range(STEPS) if step != DENIED_STEP]


def main(kills=1000, seed=1):
    zygote, failed = Zygote(), False
    header("Store", "Kills", "Runs", "Of them workflows", *(fault.capitalize() for fault in FAULTS))
    for name, journal in (("SQLite", True), ("Redis", True), ("SQLite, journal taken out", False)):
        with ModelServer() as model, new_user(model, name == "Redis", zygote) as fq:
            model.respond_with(respond)
            boundaries = [boundary for boundary in BOUNDARIES if journal or "journal" not in boundary]
            done = Campaign(fq, seed, journal).run(kills if journal else min(kills, 100), boundaries, paced=True)
            row(
                name,
                ", ".join(f"{n} {kind}" for kind, n in done.kills.items()),
                len(done.runs),
                sum(name.startswith("flow") for name, _ in done.runs),
                *(done.faults[fault] for fault in FAULTS),
            )
            failed |= any(done.faults.values()) == journal or "Traceback" in fq.logs()
            print(fq.logs()[-3000:] if "Traceback" in fq.logs() else "", end="", file=sys.stderr)
    zygote.close()
    return failed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
