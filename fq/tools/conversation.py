"""Tools that speak to the user: the to-do list, and questions."""

from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import BaseModel

from fq.core.runs import Approval, Wait, Waits
from fq.store import approvals
from fq.store.notes import TODOS, SavedTodo, TodoList
from fq.tools.base import ToolInvocation, ToolResult, tool


class Todo(BaseModel):
    text: str
    status: Literal["pending", "doing", "done"] = "pending"


@tool("none")
def set_todos(invocation: ToolInvocation, todos: list[Todo]) -> ToolResult:
    """Replace your to-do list, which the user sees. Use it for work of three steps or more."""
    listed = TodoList([SavedTodo(todo.text, todo.status) for todo in todos])
    return ToolResult(
        "",
        note="Saved.",
        shown=asdict(listed),
        also=lambda tx, run: TODOS.put(tx, run.transcript, listed),
    )


@tool("none")
def ask_user(
    invocation: ToolInvocation, question: str, options: Annotated[list[str] | None, "Likely answers"] = None
) -> ToolResult:
    """Ask the user, only for a choice that you cannot make or look up."""
    args = {"question": question, "options": options or []}
    asked = Approval(
        f"{invocation.context.run.id}-q{invocation.slot}", "ask_user", args, "read-only", "", kind="question"
    )
    answer = invocation.context.leased.write(lambda tx, run: approvals.ask(tx, run, asked))
    if not answer:
        raise Waits(Wait(approval=asked.id))
    if not answer.approved:
        return ToolResult("", note=f"The user did not answer. Use your judgement. {answer.text}".strip())
    return ToolResult("", note=f"The user answers: {answer.text}")
