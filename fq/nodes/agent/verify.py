"""The verification gate: a run that changed code and checked nothing is sent back once."""

from pathlib import Path

from fq.core.messages import Message
from fq.core.runs import Check, Run
from fq.nodes.state import AgentState
from fq.policy.evidence import RANKS, Evidence, is_code, judge
from fq.protocol.events import NoticeEvent
from fq.runtime.context import RunContext
from fq.store.records import Transaction
from fq.store.tables import Json
from fq.tools.base import Tool, ToolResult

_SEND_BACK = (
    "You changed code, and no check has passed since your last edit. Run the tests, or else run the code, and fix "
    "what fails. If it cannot be checked, say why. Then give your whole answer again."
)


def verify(state: AgentState, context: RunContext) -> AgentState:
    if context.transcript.messages[-1].role != "assistant":
        return {"sent_back": True}  # stored just before a crash
    check = context.run.turn.check
    if not context.settings.verify or not check.edited or check.command or check.sent_back:
        return {}

    def mark(tx: Transaction, run: Run) -> None:
        run.turn.check.sent_back = True
        tx.emit(run, NoticeEvent(text="Sent back: code was changed, and no check has passed since."))

    context.transcript.append(Message("user", context=_SEND_BACK), also=mark)
    return {"sent_back": True}


def note_evidence(check: Check, changed: list[str], tool: Tool | None, args: Json, result: ToolResult) -> None:
    """An edit or a failing check revokes a pass. Of the passes since, the strongest stands."""
    if edited := any(is_code(Path(path)) for path in changed):
        check.edited, check.command, check.rank, check.tests_fail = True, "", "", False
    if not (check.edited and tool and "exit_code" in result.shown):
        return
    command, exit_code = args.get(tool.command, tool.name), result.shown["exit_code"]
    if tool.command:
        evidence = judge(command, 1 if exit_code is None else exit_code, result.text, edited=edited)
    else:
        evidence = Evidence(tool.evidence, exit_code == 0) if tool.evidence else None
    if evidence and evidence.rank == "tests":
        check.tests_fail = not evidence.passed
    if evidence and (check.tests_fail or not evidence.passed):
        check.command = check.rank = ""
    elif evidence and (not check.rank or RANKS.index(evidence.rank) >= RANKS.index(check.rank)):
        check.command, check.rank = command, evidence.rank


def verdict(check: Check) -> str:
    if not check.edited:
        return ""
    return f"verified ({check.rank}): {check.command}" if check.command else "not verified"
