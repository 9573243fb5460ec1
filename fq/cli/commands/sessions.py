"""`fq session`. A verb with no ID takes the current session: the chat's, the window's, or the project's last."""

import os

import click

from fq.cli.commands.changes import can_choose, choose_files, say_undone
from fq.cli.commands.shared import as_json, chat_session, chat_state, confirm, confirmed, show_run, verbs
from fq.cli.connect import connect
from fq.cli.output import remark, say, say_exactly, say_json, say_table
from fq.core.errors import EXIT_FAILED
from fq.core.text import harmless
from fq.protocol import sessions
from fq.protocol.changes import PlanRewind, Rewind
from fq.protocol.events import TokenUsage
from fq.wording.figures import ago, dollars, duration, tokens
from fq.wording.sessions import as_markdown

LISTED = 30
_optional_id = click.argument("session_id", metavar="[ID]", default="")


def _details(session_id: str = "", with_messages: bool = False) -> sessions.SessionDetails:
    return connect().send(sessions.GetSession(session=session_id or chat_session(), with_messages=with_messages))


@verbs
def session() -> None:
    """List, choose, export and delete conversations."""


@session.command()
@_optional_id
@click.option("--all", "everything", is_flag=True, help=f"Not only the last {LISTED}.")
@as_json
def show(session_id: str, everything: bool, as_json: bool) -> None:
    """List the sessions, or show one."""
    if session_id:
        details = _details(session_id, with_messages=True)
        say_json(details) if as_json else say(as_markdown(details))
        return
    found = connect().send(sessions.ListSessions(limit=0 if everything else LISTED))
    current = chat_session() or os.environ.get("FQ_SESSION") or found.last
    rows = [
        ("*" * (s.id == current), s.id, ago(s.updated), os.path.basename(s.workspace), s.title) for s in found.sessions
    ]
    if as_json:
        say_json(found.sessions)
    elif rows:
        say_table([("", "SESSION", "AGO", "PROJECT", "TITLE"), *rows])
    else:
        say("No sessions yet.")


@session.command()
@click.argument("session_id", metavar="ID")
def resume(session_id: str) -> None:
    """Go on with a session: in this window, in chat, or with `fq ask --continue`."""
    say(f"Now in {session_id}: {_choose(session_id).title}")


@session.command()
def new() -> None:
    """Start a clean session, and print its id."""
    chosen = _choose("").id
    say(f"Now in a new session, {chosen}." if chat_state() else chosen)


def _choose(session_id: str) -> sessions.ChosenSession:
    chat = chat_state()
    chosen = connect(window=not chat).send(sessions.ChooseSession(session=session_id))
    if chat:
        chat.session = chosen.id
    return chosen


@session.command()
@click.argument("session_id", metavar="ID")
@click.argument("title", nargs=-1, required=True)
def rename(session_id: str, title: tuple[str, ...]) -> None:
    """Give a session a title. `.` is the current one."""
    session_id = chat_session() if session_id == "." else session_id
    connect().send(sessions.RenameSession(session=session_id, title=" ".join(title)))


@session.command()
@click.argument("session_id", metavar="ID")
@confirmed
def delete(session_id: str, yes: bool) -> None:
    """Delete a session, with its runs, images, tables and memories."""
    found = _details(session_id)
    confirm(harmless(f"Delete “{found.title}” and its {len(found.turns)} turns for good?"), yes)
    connect().send(sessions.DeleteSession(session=found.id))
    say(f"Deleted {found.id}.")


@session.command()
@_optional_id
@click.option("--format", "form", type=click.Choice(["md", "json"]), default="md", show_default=True)
@click.option("--artefacts", "folder", type=click.Path(file_okay=False), help="Save its images and files here.")
def export(session_id: str, form: str, folder: str | None) -> None:
    """Print the whole conversation."""
    found = _details(session_id, with_messages=True)
    say_json(found) if form == "json" else say_exactly(as_markdown(found) + "\n")
    if not folder:
        return
    for artefact in found.artefacts:
        os.makedirs(folder, exist_ok=True)
        path = os.path.join(folder, f"{artefact.digest[:6]}-{os.path.basename(artefact.name)}")
        with open(path, "wb") as file:
            file.write(connect().send(sessions.GetArtefact(digest=artefact.digest)))
        remark(f"Saved {path}")


@session.command()
@_optional_id
def turns(session_id: str) -> None:
    """List the turns, with the numbers that `rewind` takes."""
    rows = [
        (number, t.id, t.status, ago(t.created), t.prompt) for number, t in enumerate(_details(session_id).turns, 1)
    ]
    say_table([("TURN", "RUN", "STATUS", "AGO", "PROMPT"), *rows])


@session.command()
@_optional_id
def cost(session_id: str) -> None:
    """Show tokens, cache hits, cost and time, by turn."""
    found = _details(session_id)
    rows = [_spent(str(n), turn.usage, turn.cost, turn.seconds, turn.prompt) for n, turn in enumerate(found.turns, 1)]
    rows.append(_spent("all", found.usage, found.cost, sum(turn.seconds for turn in found.turns), ""))
    say_table([("TURN", "IN", "CACHED", "OUT", "COST", "TOOK", "PROMPT"), *rows], spare=("PROMPT",))


def _spent(turn: str, usage: TokenUsage, cost: float | None, seconds: float, prompt: str) -> tuple[str, ...]:
    counts = map(tokens, (usage.input_tokens, usage.cached_tokens, usage.output_tokens))
    return turn, *counts, dollars(cost), duration(seconds), prompt


@session.command()
@_optional_id
def todos(session_id: str) -> None:
    """Show the agent's to-do list."""
    from fq.cli.lines import todo_lines
    from fq.cli.theme import Theme

    say("\n".join(todo_lines(_details(session_id).todos, Theme())) or "The to-do list is empty.")


@session.command()
@click.argument("turn", type=click.IntRange(1), required=False)
@click.option("--files", is_flag=True, help="Only the files.")
@click.option("--conversation", is_flag=True, help="Only the conversation.")
@click.option("--session", "session_id", metavar="ID", default="", help="Not the current one.")
def rewind(turn: int | None, files: bool, conversation: bool, session_id: str) -> int:
    """Go back to before a turn; by default, the last."""
    files, conversation = files or not conversation, conversation or not files
    request = Rewind(session=session_id or chat_session(), turn=turn or 0, files=files, conversation=conversation)
    client = connect()
    if files and can_choose() and (plan := client.send(PlanRewind(session=request.session, turn=request.turn))):
        if (chosen := choose_files(plan, request.selection)) is None:
            return EXIT_FAILED
        request = request.replace(selection=chosen)
    report = client.send(request)
    if conversation:
        say(f"The conversation is back to before “{report.prompt}”.")
    if report.undo:
        return say_undone(report.undo)
    if files:
        say("No file had changed.")
    return 0


@session.command()
@click.argument("focus", nargs=-1)
@click.option("--session", "session_id", metavar="ID", default="", help="Not the current one.")
def compact(focus: tuple[str, ...], session_id: str) -> int:
    """Summarise the conversation now, dwelling on FOCUS."""
    request = sessions.Compact(session=session_id or chat_session(), focus=" ".join(focus))
    return show_run(lambda follower: follower.start(request))
