"""What a user can say to a run: yes, no, more words, or stop."""

from fq.core.errors import UsageError
from fq.core.runs import Answer, run_of
from fq.protocol.events import SteeredEvent
from fq.protocol.runs import AnswerApproval, AnswerReceipt, BeStrict, Cancel, Status, Steer
from fq.service.connection import Connection
from fq.store import approvals, lifecycle
from fq.store.records import Transaction
from fq.workers.worker import Worker
from fq.workspace import background


def answer(connection: Connection, request: AnswerApproval) -> AnswerReceipt:
    asked = request.approval

    def change(tx: Transaction) -> AnswerReceipt:
        if run := tx.find(asked):
            hint = f"Its approval is {run.approvals[0]}." if run.approvals else "It waits for no approval."
            raise UsageError(f"{asked} is a run, not an approval. {hint}")
        unchanged = approvals.answer(tx, asked, Answer(request.approved, request.text, request.scope, request.command))
        root, stored = tx.run(tx.run(run_of(asked)).root), approvals.find(tx, asked)
        agrees = bool(stored and stored.answer and stored.answer.approved == request.approved)
        return AnswerReceipt(run=root.id, after=root.events - (not unchanged), unchanged=unchanged, agrees=agrees)

    return connection.commit(request, change)


def be_strict(connection: Connection, request: BeStrict) -> None:
    connection.commit(request, lambda tx: approvals.be_strict(tx, tx.run(request.run)))


def steer(connection: Connection, request: Steer) -> bool:
    def change(tx: Transaction) -> bool:
        run = tx.run(request.run)
        if run.finished or run.turn.closed or run.background:
            return False
        run.turn.steering.append(request.text)
        tx.emit(run, SteeredEvent(text=request.text))
        return True

    return connection.commit(request, change)


def cancel(connection: Connection, request: Cancel) -> Status:
    was = connection.commit(request, lambda tx: mark_cancelled(tx, request.run))
    end_processes(connection.worker, request.run)
    return was


def mark_cancelled(tx: Transaction, run_id: str) -> Status:
    run = tx.run(run_id)
    was = run.status
    lifecycle.finish(tx, run, "cancelled")
    return was


def end_processes(worker: Worker, run_id: str) -> None:
    """Now, and not at the next sweep, so that they are gone when the user is told."""
    from fq.workers.cleanup import clean_up

    run = worker.records.run(run_id)
    if run.status == "cancelled" and worker.serves(run.queue):
        clean_up(worker, run)
    background.stop(worker.files_of(run), run=run.id)  # they outlive a run that is done
