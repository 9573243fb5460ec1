"""A step's command: judged, journalled, run once, and recorded for `fq diff` and `fq undo`."""

import signal
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from fq.core.runs import Approval, Run, Wait, Waits
from fq.core.text import cut_middle
from fq.nodes.agent.admission import admitted
from fq.nodes.agent.changes import ChangeRecorder
from fq.nodes.agent.results import SHOWN_CHARS, drop_raw_output
from fq.nodes.agent.verify import note_evidence
from fq.nodes.state import Clearance
from fq.nodes.workflow.flow import Also, StepResult
from fq.policy.decide import Decision, decide, secret_paths
from fq.policy.rules import Rules
from fq.policy.secrets import has_redaction_marker
from fq.protocol.events import ToolCallEvent, ToolResultEvent
from fq.runtime.context import RunContext
from fq.store import approvals, journal
from fq.store.records import Transaction
from fq.store.tables import Json
from fq.tools import long_output
from fq.tools.base import ToolInvocation, ToolResult
from fq.tools.shell import run_once, run_shell
from fq.workspace.processes import sandbox
from fq.workspace.processes.output import SavedOutput

KEPT_BYTES = 256_000
CUT_MARK = "[... the middle of this output was cut ...]"
_BROKEN_PIPE = " A pipe was closed early, as `head` does. `set +o pipefail` allows that."
_UNKNOWN = "Its worker or host was lost, so whether it took effect is unknown. Check that: a resume runs it again."


@dataclass
class StepCommand:
    context: RunContext
    slot: int
    text: str
    env: dict[str, str]
    timeout: float
    _recorder: ChangeRecorder | None = None
    _changed: list[str] = field(default_factory=list)
    _result: ToolResult | None = None
    _folder: Path | None = None

    def run(self, commit: Callable[[Also], object]) -> StepResult:
        """`commit` stores what must be there before the command starts. A repeat collects the first one's outcome."""
        context, action = self.context, run_shell.action({"command": self.text})
        entry = journal.find(context.leased.store, context.run.id, self.slot)
        decision = None if entry else self._decide()
        if decision and (refusal := self._refusal(decision)):
            return StepResult(error=refusal, final=True)
        entry = entry or {"risk": decision and decision.risk, "confined": bool(decision and decision.confined)}
        invocation = ToolInvocation(
            context, self.slot, entry["confined"], entry["risk"] == "read-only", None, entry, not decision, self._call
        )
        cleared = Clearance(slot=self.slot, verdict="allow", risk=entry["risk"], reason="", confined=False, alone=True)
        with admitted(context, [cleared]):
            if not invocation.repeated:
                journal.name_folder(entry, self.slot, context.run.created, self.text, self.env)
                invocation.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if entry["risk"] == "high":
                    long_output.note_secret_files(invocation.folder, secret_paths(action, context.place))
            self._recorder = None if invocation.read_only else ChangeRecorder(invocation, action)
            if not invocation.repeated:
                commit(lambda tx, run: self._begin(tx, run, invocation))
            return self._execute(invocation)

    def record(self, tx: Transaction, run: Run) -> None:
        """Commit this together with the step's result."""
        if not (result := self._result):
            return
        if self._recorder:
            self._recorder.save(tx, run)
        spelled_out = self.context.redact(Template(self.text).safe_substitute(self.env))
        note_evidence(tx.run(run.root).turn.check, self._changed, run_shell, {"command": spelled_out}, result)
        shown: Json = {"failed": result.failed, "text": cut_middle(result.text, SHOWN_CHARS), "note": result.note}
        tx.emit(run, ToolResultEvent(call=self._call, slot=self.slot, tool=run_shell.name, **shown, **result.shown))

    def drop_secrets(self) -> None:
        """Once the result is stored, no worker needs the raw output."""
        if self._result and self._folder and has_redaction_marker(self._result.text):
            drop_raw_output(self._folder)

    @property
    def _call(self) -> str:
        return f"step{self.slot}"

    def _decide(self) -> Decision:
        """The author wrote it, so it is judged as under `auto`. But a person can settle if a `deny` rule applies."""
        settings, place = self.context.settings, self.context.place
        action, rules = run_shell.action({"command": self.text}), Rules((), (), tuple(settings.deny))
        if settings.approval_policy == "never":
            confines = settings.sandbox == "on" and sandbox.available()
            rules = Rules(tuple(settings.allow), tuple(settings.ask), tuple(settings.deny))
            return decide(action, place, "never", rules, sandbox="on" if confines else "off")
        decision = decide(action, place, "auto", rules, sandbox="off")
        if decision.verdict == "deny":
            return decide(action, place, settings.approval_policy, rules, sandbox="off")
        return decision

    def _refusal(self, decision: Decision) -> str:
        if decision.verdict != "ask":
            return f"Denied by policy: {decision.reason}." if decision.verdict == "deny" else ""
        args = self.context.redactor.json({"command": self.text, "env": self.env})
        name = f"{self.context.run.id}-{self.slot}"
        asked = Approval(name, "shell", args, decision.risk, decision.reason)
        if not (answer := self.context.leased.write(lambda tx, run: approvals.ask(tx, run, asked))):
            raise Waits(Wait(approval=asked.id))
        return "" if answer.approved else f"Its command was denied. {answer.text}".strip()

    def _begin(self, tx: Transaction, run: Run, invocation: ToolInvocation) -> None:
        if self._recorder:
            self._recorder.begin(tx, run)
        journal.save(tx, run.id, self.slot, invocation.journal, has_effect=not invocation.read_only)
        call = ToolCallEvent(
            call=self._call,
            slot=self.slot,
            tool=run_shell.name,
            args={"command": cut_middle(self.context.redact(self.text), SHOWN_CHARS)},
            verdict="allow",
            risk=invocation.journal["risk"],
            reason="a workflow's step",
            confined=invocation.confined,
        )
        tx.emit(run, call)

    def _execute(self, invocation: ToolInvocation) -> StepResult:
        argv = [self.context.bash, "-e", "-o", "pipefail", "-c", self.text]
        result = run_once(invocation, argv, self.text, self.timeout, **self.env)
        # The rest of its note tells a model how to go on.
        result.note = _UNKNOWN if result.shown.get("unknown") else result.note.partition(". ")[0].rstrip(".") + "."
        result.note += _BROKEN_PIPE if result.shown.get("exit_code") == 128 + signal.SIGPIPE else ""
        result.text = long_output.redactor_of(self.context, invocation.folder)(_output(SavedOutput(invocation.folder)))
        self._changed, self._result = self._recorder.end() if self._recorder else [], result
        self._folder = invocation.folder
        values = {"output": result.text.rstrip("\n"), "exit_code": result.shown.get("exit_code")}
        return StepResult(values, result.note if result.failed else "", final=bool(result.shown.get("unknown")))


def _output(saved: SavedOutput) -> str:
    size = saved.size()
    if (whole := saved.head(0, size, KEPT_BYTES)).end == size:
        return whole.text
    head = saved.head(0, size, KEPT_BYTES // 3)
    return "\n".join((head.text.rstrip("\n"), CUT_MARK, saved.tail(head.end, size, KEPT_BYTES * 2 // 3).text))
