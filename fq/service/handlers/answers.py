"""What a user can say to a run: yes, no, more words, or stop."""

from fq.core.errors import UsageError
from fq.core.runs import Answer, Run, RunInput, run_of
from fq.core.text import one_line
from fq.protocol.events import NoticeEvent, SteeredEvent
from fq.protocol.runs import AnswerApproval, AnswerReceipt, Ask, BeStrict, Cancel, Interrupt, SetPolicy, Status, Steer
from fq.service import attachments
from fq.service.connection import Connection
from fq.store import approvals, interruption, lifecycle
from fq.store.records import Transaction
from fq.workers.worker import Worker
from fq.workspace.processes import background


def answer(connection: Connection, request: AnswerApproval) -> AnswerReceipt:
    asked = request.approval

    def change(tx: Transaction) -> AnswerReceipt:
        if run := tx.find(asked):
            hint = f"Its approval is {run.approvals[0]}." if run.approvals else "It waits for no approval."
            raise UsageError(f"{asked} is a run, not an approval. {hint}")
        given = Answer(request.approved, request.text, request.scope, request.command)
        unchanged = approvals.answer(tx, asked, given, request.together)
        root, stored = tx.run(tx.run(run_of(asked)).root), approvals.find(tx, asked)
        agrees = bool(stored and stored.answer and stored.answer.approved == request.approved)
        return AnswerReceipt(run=root.id, after=root.events - (not unchanged), unchanged=unchanged, agrees=agrees)

    return connection.commit(request, change)


def be_strict(connection: Connection, request: BeStrict) -> None:
    connection.commit(request, lambda tx: approvals.be_strict(tx, tx.run(request.run)))


def set_policy(connection: Connection, request: SetPolicy) -> bool:
    def change(tx: Transaction) -> bool:
        run = tx.run(tx.run(request.run).root)
        if run.finished or run.kind not in ("agent", "review"):
            return False
        run.turn.policy, run.turn.trust = request.policy, ""
        tx.emit(run, NoticeEvent(text=f"The approval policy is now {request.policy}."))
        tx.batch.durable = True
        return True

    return connection.commit(request, change)


def steer(connection: Connection, request: Steer) -> bool:
    named = RunInput(connection.caller.cwd, "", prompt=request.text)
    attached = attachments.attach(named, connection.caller, Ask(prompt=request.text), "")

    def change(tx: Transaction) -> bool:
        run = tx.run(request.run)
        if run.finished or run.turn.closed or run.kind != "agent":
            return False
        run.turn.steering.append(request.text)
        run.turn.steering_files |= named.files
        run.turn.steering_images += named.images
        attached.keep(tx, run.transcript)
        tx.emit(run, SteeredEvent(text=request.text))
        for notice in attached.notices:
            tx.emit(run, NoticeEvent(text=notice))
        return True

    return connection.commit(request, change)


def cancel(connection: Connection, request: Cancel) -> Status:
    was = connection.commit(request, lambda tx: mark_cancelled(tx, request.run))
    stopped = end_processes(connection.worker, request.run)
    connection.remark(*(f"Stopped `{one_line(command.command, 80)}`." for command in stopped))
    return was


def interrupt(connection: Connection, request: Interrupt) -> list[str]:
    unseen = connection.commit(request, lambda tx: interruption.interrupt(tx, tx.run(request.run)))
    _clean_up(connection.worker, connection.worker.records.run(request.run))
    return unseen


def mark_cancelled(tx: Transaction, run_id: str) -> Status:
    run = tx.run(run_id)
    was = run.status
    lifecycle.finish(tx, run, "cancelled")
    return was


def end_processes(worker: Worker, run_id: str) -> list[background.BackgroundCommand]:
    """Gives the background commands among them, which outlive a run that is done."""
    run = worker.records.run(run_id)
    before = background.running(worker.files_of(run), run=run.id)
    _clean_up(worker, run)
    background.stop(worker.files_of(run), run=run.id)
    return before


def _clean_up(worker: Worker, run: Run) -> None:
    """Now, and not at the next sweep, so that they are gone when the user is told."""
    from fq.workers.cleanup import clean_up

    if run.status == "cancelled" and worker.serves(run.queue):
        clean_up(worker, run)
