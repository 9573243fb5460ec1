"""Asking the user, and storing the one answer."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from fq.core.errors import UsageError
from fq.core.runs import Answer, Approval, Run, run_of
from fq.protocol.events import AnsweredEvent, ApprovalEvent, FollowingEdit, NoticeEvent, PendingApproval
from fq.store.lifecycle import finish, wake_if_due
from fq.store.records import Transaction
from fq.store.table import Reader
from fq.store.tables import APPROVALS, GRANTS, REQUESTS

PAST_CAP = "continue"  # the `tool` of an approval to spend more


def find(reader: Reader, approval_id: str) -> Approval | None:
    return APPROVALS.of(run_of(approval_id)).get(reader, approval_id)


def describe(approval: Approval) -> PendingApproval:
    """What clients are shown."""
    return PendingApproval(
        id=approval.id,
        kind=approval.kind,
        tool=approval.tool,
        args=approval.args,
        risk=approval.risk,
        reason=approval.reason,
        diff=approval.diff,
        always=approval.always,
        following=[
            FollowingEdit(id=edit.id, tool=edit.tool, path=str(edit.args.get("path", "")), diff=edit.diff)
            for edit in approval.following
        ],
    )


def ask(tx: Transaction, run: Run, approval: Approval) -> Answer | None:
    """The answer if there is one. Otherwise the approval is now pending, on this run and on those above it."""
    stored = find(tx, approval.id)
    if stored and stored.answer:
        return stored.answer
    if approval.id not in run.approvals:
        APPROVALS.of(run.id).put(tx, approval.id, stored or approval)
        for watcher in _watchers(tx, run):
            watcher.approvals.append(approval.id)
            tx.emit(watcher, ApprovalEvent(approval=describe(stored or approval)))
        tx.batch.durable = True
    return None


def answer(tx: Transaction, approval_id: str, given: Answer, together: Sequence[str] = ()) -> str:
    """Store the answer and wake the run. Returns why that changed nothing, or "" if it was stored."""
    approval = find(tx, approval_id)
    if not approval:
        raise UsageError(f"There is no approval {approval_id!r}.", "unknown_approval")
    run = tx.run(run_of(approval_id))
    if approval.answer:
        return f"{approval_id} was already {'approved' if approval.answer.approved else 'denied'}."
    if approval_id not in run.approvals:
        again = " Resuming the run asks it again." if run.status == "failed" else ""
        return f"{approval_id} is no longer asked: its run is {run.status}.{again}"
    _check(approval, given)
    _answer_following(tx, approval, given, together)
    approval.answer = given
    APPROVALS.of(run.id).put(tx, approval_id, approval)
    if given.approved and given.scope == "run":
        tx.run(run.root).turn.trust = "all"
    # The rules of an edited command are saved by the gate, which judges it.
    if given.approved and given.scope == "always" and not is_edited(approval):
        grant(tx, run, approval.always)
    for watcher in _watchers(tx, run):
        watcher.approvals.remove(approval_id)
        tx.emit(watcher, AnsweredEvent(approval_id=approval_id, together=together, **asdict(given)))
    wake_if_due(tx, run)
    if _is_about_cap(approval):
        _settle_cap(tx, tx.run(run.root), approval, given)
    tx.batch.durable = True
    return ""


def withdraw(tx: Transaction, run: Run, approval_id: str) -> None:
    """Stop asking. A late answer changes nothing."""
    for watcher in _watchers(tx, run):
        watcher.approvals = [other for other in watcher.approvals if other != approval_id]


def _answer_following(tx: Transaction, approval: Approval, given: Answer, ids: Sequence[str]) -> None:
    """The gate finds each of them answered, and holds it to the call and the file that were shown."""
    shown = {edit.id: edit for edit in approval.following}
    for id in ids:
        if id not in shown:
            raise UsageError(f"{id} was not shown with {approval.id}, so it cannot be answered with it.")
        APPROVALS.of(run_of(id)).put(tx, id, replace(shown[id], answer=Answer(given.approved, given.text)))


def is_edited(approval: Approval) -> bool:
    return approval.answer is not None and approval.answer.command not in ("", approval.args.get("command"))


def grant(tx: Transaction, run: Run, rules: Sequence[str]) -> None:
    """Allow these rules in the run's project from now on."""
    key = grants_key(tx, run)
    GRANTS.put(tx, key, sorted({*(GRANTS.get(tx, key) or []), *rules}))


def _is_about_cap(approval: Approval | None) -> bool:
    return approval is not None and (approval.kind, approval.tool) == ("cost", PAST_CAP)


def _settle_cap(tx: Transaction, root: Run, approval: Approval, given: Answer) -> None:
    """A run and its sub-agents share their cap, so one answer is for them all."""
    if not given.approved:
        finish(tx, root, "cancelled")
    root.spending.caps_passed = max(root.spending.caps_passed, approval.args["times_the_cap"])
    if other := next((other for other in root.approvals if _is_about_cap(find(tx, other))), ""):
        answer(tx, other, given)


def be_strict(tx: Transaction, run: Run) -> None:
    """Make every change of this run ask, and forget what "always" saved for its project."""
    root = tx.run(run.root)
    GRANTS.delete(tx, grants_key(tx, root))
    if not root.finished:
        root.turn.trust = "strict"
        tx.emit(root, NoticeEvent(text="Back to strict: every change asks, and “always” answers are forgotten."))


def project_key(host: str, workspace: str) -> str:
    return f"{host}:{workspace}"


def grants_key(reader: Reader, run: Run) -> str:
    request = REQUESTS.get(reader, run.id)
    return project_key(run.origin.host, request.project_folder if request else "")


def _check(approval: Approval, given: Answer) -> None:
    if given.command and not describe(approval).command:
        raise UsageError(f"{approval.id} is not about a command, so there is none to edit.")
    if given.scope == "always" and not (approval.always or given.command):
        raise UsageError(f"{approval.id} is too risky or too broad to allow for good. Approve it once.")
    if approval.kind == "question" and given.approved and not given.text:
        raise UsageError(f"{approval.id} is a question.", "reply_needed", approval.id)


def _watchers(tx: Transaction, run: Run) -> list[Run]:
    return [run, *tx.ancestors(run)]
