"""No effect happens twice, wherever a worker dies. These drive the `act` node in this process, on a real store."""

import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing, suppress
from itertools import count

import pytest

from fq.core.capacity import Capacity
from fq.core.errors import FqError
from fq.core.messages import Message, ToolCall, ToolSpec
from fq.core.modes import Mode
from fq.core.runs import Answer, Approval, Environment, Run, RunInput, Wait, Waits
from fq.core.settings import Settings
from fq.core.stop import Stop, Stopped
from fq.nodes.agent import act as acting
from fq.nodes.agent.loops import WARN_AT
from fq.protocol.events import NoticeEvent, SteeredEvent
from fq.runtime.context import RunContext
from fq.store import journal, lifecycle
from fq.store.backends.base import StoreDown, StoreFull
from fq.store.backends.sqlite import SqliteStore
from fq.store.leased import LeasedRun
from fq.store.records import Records
from fq.store.tables import APPROVALS, EVENTS, TRANSCRIPT
from fq.tools import long_output, registry
from fq.tools.base import UNKNOWN_OUTCOME, Tool, ToolResult

APPEND = {"command": "echo x >> ledger; wc -l < ledger"}


class Died(BaseException):
    pass


class Stage:
    """One run, which any number of workers take in turn."""

    def __init__(self, folder):
        self.work, self.state = folder / "work", folder / "state"
        self.work.mkdir(parents=True)
        self.state.mkdir()
        self.tools = {"run_shell": registry.built_in()["run_shell"]}
        self.request, self.capacity = RunInput(str(self.work), str(self.work)), Capacity(1)
        self.records, self._leases = Records(SqliteStore(folder / "store.db")), count()
        self.records.transact(lambda tx: lifecycle.submit(tx, Run("r", "agent", "m", "q"), self.request))
        self.new_worker()
        self.context.transcript.append(Message("user", "one"), Message("assistant", "Hello."), Message("user", "two"))

    def new_worker(self):
        def take_over(tx):
            lifecycle.release(tx, "r", tx.run("r").execution.lease, died=False)
            return lifecycle.claim(tx, "r", f"lease{next(self._leases)}")

        leased = LeasedRun(self.records, self.records.transact(take_over), Stop())
        env = Environment({"PATH": "/usr/bin:/bin", "HOME": str(self.state)}, {})
        self.context = RunContext(
            leased, self.request, Settings(), env, {"m": Mode("m", "", "")}, "host", self.state, Stop(), None
        )
        self.context.capacity, self.context.memo["tools"] = self.capacity, self.tools

    def tool(self, function, effect="external", **traits):
        self.tools["t"] = Tool(ToolSpec("t", "", {}), effect, function, dict, **traits)

    def reply(self, *calls, risk="low", verdict="allow"):
        made = [ToolCall(f"c{number}", name, args) for number, (name, args) in enumerate(calls)]
        self.context.transcript.append(Message("assistant", "", calls=made))
        cleared = {"verdict": verdict, "risk": risk, "reason": "Because.", "confined": False, "alone": False}
        self.batch = [{**cleared, "slot": self.context.transcript.end + number} for number in range(len(calls))]

    def act(self, **state):
        return acting.act({"batch": self.batch, **state}, self.context)

    def die_at(self, commit, *, after):
        """Act, and die at this commit, counted from 0. False if there are not so many."""
        store, commits = self.records.store, count()

        def dying(batch, apply=store.commit):
            if next(commits) != commit:
                return apply(batch)
            if after:
                apply(batch)
            raise Died

        store.commit = dying
        with suppress(Died):
            self.act()
        del store.commit
        self.new_worker()
        return next(commits) > commit

    def back_up(self):
        with closing(sqlite3.connect(self.records.store.name)) as live:
            live.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def restore(self, copy):
        with closing(sqlite3.connect(self.records.store.name)) as live:
            copy.backup(live)
        self.new_worker()

    def results(self):
        return [message for message in TRANSCRIPT.of("r").values(self.records.store) if message.role == "tool"]

    def events(self, kind):
        return [event for event in EVENTS.of("r").values(self.records.store) if event["type"] == kind]

    def ledger(self):
        return (self.work / "ledger").read_text().count("x") if (self.work / "ledger").exists() else 0


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def append(use):
    with open(use.context.path("ledger"), "a") as ledger:
        ledger.write("x")
    return "appended"


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("call", [("run_shell", APPEND), ("t", {})])
def test_a_death_at_any_commit_repeats_no_effect_and_leaves_one_result(tmp_path, call, after):
    for commit in count():
        stage = Stage(tmp_path / str(commit))
        stage.tool(append)
        stage.reply(call)
        died = stage.die_at(commit, after=after)
        done_before = stage.ledger()
        assert not done_before or journal.find(stage.records.store, "r", 4) is not None
        state = stage.act()
        assert (state["calls_open"], state["batch"]) == (False, [])
        [result], [told] = stage.results(), stage.events("tool_result")
        assert len(stage.events("tool_call")) == 1 and "store was put back" not in result.text
        if UNKNOWN_OUTCOME in result.text:
            assert call[0] == "t" and stage.ledger() == done_before and result.failed and told["unknown"]
            assert "outcome of t is unknown" in stage.events("notice")[0]["text"]
        else:
            assert stage.ledger() == 1 and not result.failed and not stage.events("notice")
        if not died:
            break
    assert commit >= 2


@pytest.mark.parametrize(
    ("effect", "risk", "recovers", "calls", "synced", "has_folder"),
    [
        ("external", "low", False, 1, True, True),
        ("workspace", "high", False, 1, True, True),
        ("external", "low", True, 2, True, True),
        ("external", "read-only", False, 2, False, True),
        ("none", "low", False, 2, False, False),
        ("none", "read-only", False, 2, False, False),
    ],
)
def test_what_is_called_again_and_what_reaches_the_disk_first(stage, effect, risk, recovers, calls, synced, has_folder):
    batches, seen, commit = [], [], stage.records.store.commit

    def dies_once(use):
        seen.append((use.repeated, use.read_only, use.folder.exists(), any(batch.durable for batch in batches)))
        if len(seen) == 1:
            raise Died
        return "fine"

    stage.tool(dies_once, effect, recovers=recovers)
    stage.reply(("t", {}), risk=risk)
    stage.records.store.commit = lambda batch: batches.append(batch) or commit(batch)
    with pytest.raises(Died):
        stage.act()
    stage.new_worker()
    stage.act()
    assert all(folder.stat().st_mode & 0o777 == 0o700 for folder in stage.context.folder.glob("*"))
    assert seen == [(repeated, risk == "read-only", has_folder, synced) for repeated in (False, True)[:calls]]


@pytest.mark.parametrize(("risk", "runs", "unknown"), [("low", 1, True), ("read-only", 2, False)])
def test_on_a_host_without_the_calls_folder_only_a_read_is_run_again(stage, risk, runs, unknown):
    stage.reply(("run_shell", APPEND), risk=risk)
    stage.die_at(1, after=False)
    shutil.rmtree(stage.state / "runs")
    stage.act()
    assert (stage.ledger(), UNKNOWN_OUTCOME in stage.results()[0].text) == (runs, unknown)


def test_a_call_that_the_first_release_began_is_collected_from_its_plain_folder(stage):
    stage.reply(("run_shell", APPEND))
    stage.die_at(1, after=False)
    entry = journal.find(stage.records.store, "r", 4)
    (folder := stage.context.folder / entry.pop("folder")).rename(folder.with_name("4"))
    stage.records.transact(lambda tx: journal.save(tx, "r", 4, entry, has_effect=True))
    stage.act()
    assert stage.ledger() == 1 and not stage.results()[0].failed


@pytest.mark.parametrize(
    ("restored_to", "risk", "runs"),
    [
        ("before the reply", "low", 2),
        ("the call", "low", 1),
        ("an edited call", "low", 2),
        ("the call", "read-only", 2),
    ],
)
def test_after_a_restore_a_new_command_runs_and_the_very_same_one_does_not(stage, restored_to, risk, runs):
    before_reply = stage.back_up()
    stage.reply(("run_shell", APPEND), risk=risk)
    at_call = stage.back_up()
    stage.act()
    stage.restore(before_reply if restored_to == "before the reply" else at_call)
    if restored_to == "before the reply":
        stage.reply(("run_shell", APPEND))
    if restored_to == "an edited call":
        edited = Answer(True, command=f"{APPEND['command']} # edited")
        approval = Approval("r-4", "run_shell", APPEND, "low", "", answer=edited)
        stage.records.transact(lambda tx: APPROVALS.of("r").put(tx, "r-4", approval))
        stage.batch[0]["verdict"] = "approved"
    stage.act()
    [result] = stage.results()
    assert stage.ledger() == runs and f"{runs}\n" in result.text
    assert ("store was put back" in result.text) == bool(stage.events("notice")) == (runs == 1)
    assert ("# edited" in result.text + stage.events("tool_call")[0]["args"]["command"]) == ("edited" in restored_to)
    assert ("The user changed" in result.text) == ("edited" in restored_to)


def test_what_a_tool_records_is_synced_and_there_for_the_next_worker(stage):
    batches, commit = [], stage.records.store.commit

    def records_then_dies(use):
        if use.repeated:
            return use.journal["fact"]
        use.record(fact="kept")
        raise Died

    stage.tool(records_then_dies, recovers=True)
    stage.reply(("t", {}))
    stage.records.store.commit = lambda batch: batches.append(batch) or commit(batch)
    with pytest.raises(Died):
        stage.act()
    assert batches[-1].durable
    stage.new_worker()
    stage.act()
    assert "kept" in stage.results()[0].text


@pytest.mark.parametrize("how", ["lease lost", "stopped", "stopped after the journal"])
def test_a_worker_that_no_longer_has_the_run_causes_no_effect(stage, how):
    stage.tool(append, recovers=True)
    stage.reply(("t", {}))
    if how == "stopped after the journal":
        stage.die_at(0, after=True)
    stale = stage.context
    stage.new_worker() if how == "lease lost" else stale.stop.set()
    with pytest.raises(Stopped):
        acting.act({"batch": stage.batch}, stale)
    assert stage.ledger() == 0 and not stage.results()


@pytest.mark.parametrize("other", ["a-lease-that-sorts-first", "z-lease-that-sorts-last", ""])
def test_only_the_holder_of_the_lease_can_write(stage, other):
    stage.records.transact(lambda tx: setattr(tx.run("r").execution, "lease", other))
    with pytest.raises(Stopped):
        stage.context.notice("late")


def test_an_outage_is_waited_out_and_a_write_whose_reply_was_lost_is_made_once(stage):
    store, leased, tries = stage.records.store, stage.context.leased, count(1)

    def change(tx, run):
        tx.emit(run, NoticeEvent(text="once"))
        return next(tries)

    def once(name, *, apply):
        def fail(*args, **options):
            delattr(store, name)
            if apply:
                getattr(store, name)(*args)
                stage.records.transact(lambda tx: tx.emit(tx.run("r"), SteeredEvent(text="")))
            raise StoreDown

        setattr(store, name, fail)

    def refuse_then_lose(batch):
        once("commit", apply=True)
        return False

    store.commit = refuse_then_lose
    assert leased.write(change) == 2 and len(stage.events("notice")) == 1 and leased.run.events == 4
    store.commit = lambda batch: delattr(store, "commit")  # refused once
    assert leased.write(change) == 4
    once("commit", apply=True)
    assert leased.write(change) == 5
    for name, args in {"get": ("x", "y"), "get_many": ("x", []), "scan": ("x",), "count": ("x",)}.items():
        found = getattr(store, name)
        failures = iter([True])

        def flaky(*args, found=found, failures=failures):
            if next(failures, False):
                raise StoreDown
            return found(*args)

        setattr(store, name, flaky)
        assert not getattr(leased.store, name)(*args)
    assert leased.store.name == store.name


def raises(error):
    def function(use):
        raise error

    return function


@pytest.mark.parametrize("error", [Stopped(), StoreDown(), StoreFull(), Waits(Wait(children=True))])
def test_what_is_no_fault_of_the_tool_does_not_become_its_result(stage, error):
    stage.tool(raises(error))
    stage.reply(("t", {}))
    with pytest.raises(type(error)):
        stage.act()
    assert not stage.results()


@pytest.mark.parametrize(
    ("function", "failed", "text"),
    [
        (raises(FqError("Refused.")), True, ">\nRefused.\n"),
        (raises(OSError("No such file.")), True, ">\nNo such file.\n"),
        (raises(KeyError("bug")), True, "t failed: KeyError('bug')"),
        (lambda use: "", False, "No output."),
        (lambda use: ToolResult("", note="Saved."), False, "Saved."),
    ],
)
def test_every_call_gets_a_result(stage, function, failed, text):
    stage.tool(function, "none")
    stage.reply(("t", {}))
    stage.act()
    [result], [told] = stage.results(), stage.events("tool_result")
    assert result.failed == told["failed"] == failed and text in result.text


def test_a_refused_call_is_not_run_and_a_vanished_tool_is_unknown_only_if_it_had_begun(stage):
    stage.tool(append)
    stage.reply(("t", {}), verdict="refused")
    stage.act()
    stage.reply(("t", {}))
    stage.die_at(0, after=True)
    del stage.tools["t"]
    stage.act()
    stage.reply(("t", {}))
    stage.act()
    refused, begun, new = stage.results()
    assert refused.text == stage.events("tool_result")[0]["note"] == "Because." and begun.text == UNKNOWN_OUTCOME
    assert "has no tool" in new.text and refused.failed and new.failed and stage.ledger() == 0


def test_calls_of_a_batch_run_together_and_a_stored_result_is_not_made_again(stage):
    together, made = threading.Barrier(2, timeout=5), []

    def meet(use, name):
        made.append(name)
        return name if use.repeated else f"{name} met {together.wait() in (0, 1)}"

    stage.tool(meet, "none")
    stage.reply(("t", {"name": "a"}), ("t", {"name": "b"}), ("t", {"name": "c"}), risk="read-only")
    del stage.batch[2]
    stage.die_at(1, after=True)
    assert stage.act()["calls_open"]
    assert sorted(made) == ["a", "b", "b"] and [result.call_id for result in stage.results()] == ["c0", "c1"]
    assert "a met True" in stage.results()[0].text


def test_a_call_is_shown_with_long_arguments_cut(stage):
    stage.tool(lambda use, **args: "", "none")
    stage.reply(("t", {"long": "x" * 5000, "number": 7}))
    stage.act()
    [told] = stage.events("tool_call")
    assert len(told["args"]["long"]) < 1000 and told["args"]["number"] == 7
    assert set(stage.batch[0]) - set(told) == {"alone"}
    assert (told["slot"], told["risk"], told["verdict"]) == (4, "low", "allow")


@pytest.mark.parametrize(
    ("command", "risk", "hidden"),
    [
        ("cat .env", "high", True),
        ("cat .env", "low", False),
        ("cat .env", "read-only", False),
        ("cat a", "high", False),
    ],
)
def test_output_stays_on_disk_unless_a_secret_was_hidden_in_it(stage, command, risk, hidden):
    for name in (".env", "a"):
        (stage.work / name).write_text("PLAIN=correcthorsebattery\n")
    stage.reply(("run_shell", {"command": command}), risk=risk)
    stage.act()
    assert ("correcthorse" in stage.results()[0].text) == any(stage.context.folder.glob("*/out.*")) != hidden


@pytest.mark.parametrize(
    ("tool", "risk", "strict"), [("run_shell", "high", True), ("run_shell", "low", False), ("t", "high", False)]
)
def test_the_secret_files_of_a_command_are_noted_before_it_runs_and_only_then(stage, tool, risk, strict):
    (stage.work / ".env").write_text("PLAIN=correcthorsebattery\n")
    stage.tool(lambda use, **args: "", reads="path")
    stage.reply((tool, {"command": "cat .env"} if tool == "run_shell" else {"path": ".env"}), risk=risk)
    stage.die_at(0, after=True)
    [folder] = stage.context.folder.iterdir()
    assert ("correcthorse" not in long_output.redactor_of(stage.context, folder)("correcthorsebattery")) == strict
    noted = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    stage.act()
    assert all(path.stat().st_mtime_ns == time for path, time in noted.items())


def test_a_result_and_what_goes_with_it_are_one_commit(stage):
    stage.tool(lambda use: ToolResult("text", also=lambda tx, run: tx.emit(run, NoticeEvent(text="too"))), "none")
    stage.reply(("t", {}))
    stage.die_at(1, after=True)
    assert len(stage.results()) == len(stage.events("notice")) == 1


@pytest.mark.parametrize(("outcome", "warnings"), [("same", 2), ("pending", 0), ("changes a file", 0)])
def test_the_same_call_with_the_same_result_is_pointed_out(stage, outcome, warnings):
    def function(use):
        return ToolResult(append(use) if outcome == "changes a file" else "same", pending=outcome == "pending")

    stage.tool(function)
    repeats = {}
    for _ in range(WARN_AT + 1):
        stage.reply(("t", {}))
        repeats = stage.act(repeats=repeats)["repeats"]
    assert sum("exact call" in result.text for result in stage.results()) == warnings
    assert len(stage.events("notice")) == bool(warnings)


@pytest.mark.parametrize(
    ("risk", "verdict", "begun", "waits"),
    [
        ("low", "allow", False, True),
        ("review", "approved", False, True),
        ("low", "allow", True, False),
        ("read-only", "allow", False, False),
        ("low", "refused", False, False),
    ],
)
def test_with_too_many_runs_in_tools_only_a_new_change_waits(stage, risk, verdict, begun, waits):
    stage.tool(append, recovers=True)
    stage.reply(("t", {}), risk=risk, verdict=verdict)
    if begun:
        stage.die_at(0, after=True)
    with ExitStack() as others:
        for _ in range(stage.capacity.most_in_tools):
            others.enter_context(stage.capacity.in_tools(can_wait=True))
        for _ in range(2 if waits else 0):
            with pytest.raises(Waits) as caught:
                stage.act()
            assert not lifecycle.is_over(stage.context.run, caught.value.wait)
        if not waits:
            stage.act()
        assert bool(stage.results()) != waits and len(stage.events("notice")) == waits
    stage.act()
    assert len(stage.results()) == 1 and stage.ledger() == (verdict != "refused")


@pytest.mark.parametrize(("rebooted", "runs"), [(False, 1), (True, 0)])
def test_a_missing_claim_proves_nothing_after_a_reboot(stage, monkeypatch, rebooted, runs):
    stage.reply(("run_shell", APPEND))
    stage.die_at(0, after=True)
    if rebooted:
        monkeypatch.setattr("fq.runtime.context.boot_id", lambda: "the next")
    stage.act()
    assert (stage.ledger(), UNKNOWN_OUTCOME in stage.results()[0].text) == (runs, rebooted)


def test_a_folder_that_a_worker_left_before_losing_the_run_starts_nothing(stage):
    home = stage.state
    stage.reply(("run_shell", APPEND))
    stage.state = home.with_name("another-host")
    stage.state.mkdir()
    stage.die_at(0, after=False)  # at home, between making the folder and journalling the call
    stage.state = home
    stage.die_at(1, after=False)  # on the other host, after the command
    stage.act()
    assert stage.ledger() == 1 and UNKNOWN_OUTCOME in stage.results()[0].text
