"""The gate and its approvals, on a real store. No call is run."""

from dataclasses import replace

import pytest

from fq.core.errors import UsageError
from fq.core.messages import Message, ToolCall
from fq.core.runs import Answer, Approval, Environment, Run, RunInput, Waits
from fq.core.settings import Settings
from fq.core.stop import Stop
from fq.graphs.mode_files import built_in_modes
from fq.nodes.agent.gate import approval_of, arguments, gate
from fq.runtime.context import RunContext
from fq.store import approvals, lifecycle
from fq.store.backends.sqlite import SqliteStore
from fq.store.leased import LeasedRun
from fq.store.records import Records
from fq.store.tables import EVENTS, GRANTS
from fq.tools import registry


class Gate:
    def __init__(self, project):
        self.records = Records(SqliteStore(project.root / "store.db"))
        request, env = RunInput(str(project.work), str(project.work)), {"HOME": str(project.home)}
        self.transact(lambda tx: lifecycle.submit(tx, Run("r", "agent", "code", "q", session="s"), request))
        leased = LeasedRun(self.records, self.transact(lambda tx: lifecycle.claim(tx, "r", "lease")), Stop())
        self.context = RunContext(
            leased, request, Settings(), Environment(env, env), built_in_modes(), "", project.root, Stop(), print
        )

    def transact(self, change):
        return self.records.transact(change)

    def propose(self, *calls, **settings):
        """A call is a command, or a tool's name and its arguments."""
        pairs = [("run_shell", {"command": call}) if isinstance(call, str) else call for call in calls]
        self.context.settings = Settings(**settings)
        self.context.transcript.close_open_calls(lambda slot: "")
        self.context.transcript.append(Message("assistant", calls=[ToolCall("c", *pair) for pair in pairs]))
        return self.step()

    def step(self):
        """The cleared batch, or the approval that is waited for."""
        try:
            return gate({}, self.context)["batch"]
        except Waits as waits:
            return approvals.find(self.records.store, waits.wait.approval)

    def answer(self, approval, approved=True, **given):
        return self.transact(lambda tx: approvals.answer(tx, approval.id, Answer(approved, **given)))

    def settle(self, approval, approved=True, **given):
        assert self.answer(approval, approved, **given) == ""
        [cleared] = self.step()
        return cleared

    def ask(self, approval, run="r"):
        return self.transact(lambda tx: approvals.ask(tx, tx.run(run), approval))

    def add_child(self, name):
        child = Run(name, "agent", "code", "q", parent="r")
        self.transact(lambda tx: lifecycle.submit(tx, child, self.context.request))

    def events(self, kind, run="r"):
        return [event for event in EVENTS.of(run).values(self.records.store) if event["type"] == kind]

    @property
    def grants(self):
        return GRANTS.get(self.records.store, self.context.project) or []


@pytest.fixture
def at(project):
    return Gate(project)


def verdicts(batch):
    return [cleared["verdict"] for cleared in batch]


READ = ("read_file", {"path": "f"})


def test_a_call_waits_until_it_is_answered_and_the_answer_counts_once(at):
    asked = at.propose("touch a")
    assert (asked.args, asked.risk) == ({"command": "touch a"}, "low")
    assert at.step() == asked and len(at.events("approval")) == 1
    cleared = at.settle(asked)
    assert (cleared["verdict"], cleared["alone"], at.grants) == ("approved", True, [])
    assert "already approved" in at.answer(asked, False) and at.records.run("r").approvals == []
    assert at.ask(asked) == Answer(True)
    again = at.propose("touch a")
    refused = at.settle(again, False, text="Not so.", scope="always")
    assert (refused["verdict"], refused["alone"], at.grants) == ("refused", False, [])
    assert "Not so." in refused["reason"] and "already denied" in at.answer(again)


@pytest.mark.parametrize("change", [{"args": {"command": "rm f"}}, {"args": {"command": "a"}}, {"name": "list_files"}])
def test_an_answer_is_bound_to_the_tool_and_arguments_that_were_shown(at, change):
    at.answer(at.propose("make"))
    vars(at.context.transcript.open_calls()[0]).update(change)
    [cleared] = at.step()
    assert cleared["verdict"] == "refused" and "not the one" in cleared["reason"]


def test_an_answer_does_not_cover_a_risk_that_arose_while_it_waited(at, project):
    asked = at.propose("touch src/x")
    (project.work / "src/x").symlink_to(project.home / "notes")
    assert at.settle(asked)["verdict"] == "refused"
    assert at.settle(at.propose("touch src/x"))["verdict"] == "approved"


def test_always_saves_the_rule_of_the_command_that_runs(at):
    asked = at.propose("make deploy")
    assert at.settle(asked, scope="always", command="make test")["verdict"] == "approved"
    call = at.context.transcript.open_calls()[0]
    answered = approval_of(at.context, call, at.context.transcript.end)
    assert arguments(registry.find(at.context, "run_shell"), call, answered)["command"] == "make test"
    assert at.grants == ["run_shell(make test)"] and verdicts(at.propose("make test")) == ["allow"]
    assert at.settle(at.propose("make deploy"), scope="always", command="rm -r src")["verdict"] == "approved"
    at.settle(at.propose("make deploy"), command="make once")
    at.settle(at.propose("make deploy"), scope="run", command="make all")
    assert at.grants == ["run_shell(make test)"] and len(at.events("notice")) == 1
    at.transact(lambda tx: approvals.be_strict(tx, tx.run("r")))
    at.settle(at.propose("curl a"), scope="always", command="ls")
    at.answer(at.propose("make deploy"), scope="always", command="make deploy")
    assert at.grants == ["run_shell(make deploy)"] and len(at.events("notice")) == 2


def test_a_deny_rule_holds_for_an_edited_command(at):
    asked = at.propose("make", deny=["run_shell(git push)"])
    assert "Denied by policy" in at.settle(asked, command="git push", scope="always")["reason"] and not at.grants


def test_yes_to_all_stops_at_high_risk_and_strict_takes_it_back(at):
    at.answer(at.propose("make"), False, scope="run")
    at.answer(at.propose("make"), scope="always")
    at.answer(at.propose("touch a"), scope="run")
    assert verdicts(at.propose("mkdir a")) == ["allow"] and at.propose("curl a").risk == "high"
    at.transact(lambda tx: approvals.be_strict(tx, tx.run("r")))
    assert isinstance(at.propose("make", approval_policy="auto"), Approval) and not at.grants
    assert isinstance(at.propose("make", approval_policy="focused"), Approval)
    assert verdicts(at.propose("make", approval_policy="never")) == ["refused"]


def test_leaving_the_sandbox_is_high_risk(at):
    def outside(command):
        return "run_shell", {"command": command, "outside_sandbox": True}

    assert at.propose("make", approval_policy="focused")[0]["confined"]
    assert not at.propose("make", approval_policy="focused", sandbox="off")[0]["confined"]
    asked = at.propose(outside("make"), approval_policy="focused")
    assert (asked.risk, asked.always) == ("high", []) and not at.settle(asked)["confined"]
    assert at.propose(outside("ls")).risk == "high" and at.propose(outside("make")).risk == "low"
    assert verdicts(at.propose(outside("ls"), approval_policy="never")) == ["refused"]
    assert not at.settle(at.propose("make"), command="ls")["confined"]


def test_with_no_sandbox_focused_asks_unless_it_was_turned_off(at, monkeypatch):
    monkeypatch.setattr("fq.workspace.processes.sandbox.available", lambda: False)
    assert "no sandbox" in at.propose("make", approval_policy="focused").reason
    assert verdicts(at.propose("make", approval_policy="focused", sandbox="off")) == ["allow"]


def test_only_calls_with_no_effect_run_together(at):
    auto, background = {"approval_policy": "auto"}, ("run_shell", {"command": "ls", "background": True})
    assert verdicts(at.propose(READ, "ls", ("nothing", {}), "make", READ)) == ["allow", "allow", "refused"]
    assert len(at.propose(READ, ("read_file", {"path": "../notes"}), **auto)) == 2
    for alone in ("make", background, ("ask_user", {"question": "So?"})):
        assert len(at.propose(READ, alone, READ, **auto)) == len(at.propose(alone, READ, **auto)) == 1


def test_a_call_that_cannot_work_is_refused_without_asking(at, project):
    project.write(".env")
    (project.work / "loop").symlink_to("loop")
    patch = {"path": "f", "old": "absent", "new": "a"}
    marked = "echo [fq-redacted:password:0a1b2c] > f"
    for call in (("read_file", {"path": "a\0"}), ("read_file", {"path": "loop"}), ("patch_file", patch), marked):
        assert verdicts(at.propose(call)) == ["refused"], call
    assert verdicts(at.propose(("run_shell", {"command": "ls"}, "It was cut off."))) == ["refused"]
    tools = registry.available(at.context)
    tools["tidy"] = replace(tools["run_shell"], effect="workspace")
    assert verdicts(at.propose(("tidy", {"command": marked}))) == ["refused"]
    assert verdicts(at.propose(("search", {"pattern": marked}))) == ["allow"]
    assert at.propose(("patch_file", {**patch, "path": ".env"})).diff == ""
    asked = at.propose(("patch_file", {**patch, "old": "x"}))
    assert "-x\n+a\n" in asked.diff and asked.fingerprint


@pytest.mark.parametrize(
    ("asked", "given", "error"),
    [
        ({"tool": "write_file"}, {"command": "ls"}, "not about a command"),
        ({"tool": "a__b"}, {"command": "ls"}, "not about a command"),
        ({}, {"scope": "always"}, "too risky"),
        ({"kind": "question"}, {}, "is a question"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(at, asked, given, error):
    approval = Approval(**{"id": "r-1", "tool": "run_shell", "args": {}, "risk": "high", "reason": "", **asked})
    with pytest.raises(UsageError, match="no approval"):
        at.answer(approval)
    at.ask(approval)
    with pytest.raises(UsageError, match=error):
        at.answer(approval, **given)
    assert at.answer(approval, False) == ""


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_run_that_has_ended_takes_no_answer(at, ending):
    asked = at.propose("make")
    at.transact(lambda tx: lifecycle.finish(tx, tx.run("r"), ending))
    unchanged = at.answer(asked, scope="always")
    assert "no longer asked" in unchanged and ("Resuming" in unchanged) == (ending == "failed") and not at.grants
    at.transact(lambda tx: approvals.be_strict(tx, tx.run("r")))
    assert not at.events("notice")


@pytest.mark.parametrize("approved", [True, False])
def test_a_sub_agents_approval_shows_on_its_parent_and_one_answer_settles_a_cap(at, approved):
    caps = [Approval(f"r.{n}-cap", "continue", {"times_the_cap": 2}, "low", "", "cost") for n in "ab"]
    others = [Approval("r.a-1", "continue", {}, "low", ""), Approval("r.a-2", "analyze", {}, "low", "", "cost")]
    at.add_child("r.a"), at.add_child("r.b")
    for approval in (*others, *caps):
        at.ask(approval, approval.id[:3])
    assert len(at.records.run("r").approvals) == len(at.events("approval")) == 4
    at.answer(caps[0], approved)
    root = at.records.run("r")
    assert (root.status, root.approvals) == (("running", ["r.a-1", "r.a-2"]) if approved else ("cancelled", []))
    assert root.spending.caps_passed == 2 or not approved


def test_questions_and_answers_are_committed_durably(at):
    approval = Approval("r-1", "a", {}, "low", "")
    for step in (
        lambda tx: approvals.ask(tx, tx.run("r"), approval),
        lambda tx: approvals.answer(tx, "r-1", Answer(True)),
    ):
        assert at.transact(lambda tx, step=step: (step(tx), tx.batch.durable)[1])
