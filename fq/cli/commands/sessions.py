"""`fq session`. A verb with no ID takes the current session: the chat's, the window's, or the project's last."""

import binascii
import os

import click

from fq.cli.client import call, caller
from fq.cli.commands.changes import say_undone
from fq.cli.commands.shared import as_json, chat_session, chat_state, confirm, confirmed, here, verbs
from fq.cli.output import Json, ago, dollars, duration, remark, say, say_exactly, say_json, say_table, tokens
from fq.core.text import harmless
from fq.core.wire import new_id

LISTED = 30
_optional_id = click.argument("session_id", metavar="[ID]", default="")


def _details(session_id: str = "", with_messages: bool = False) -> Json:
    found: Json = call(
        "sessions.details",
        caller=caller(),
        session_id=session_id or chat_session(),
        with_messages=with_messages,
    )
    return found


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
        found = _details(session_id, with_messages=True)
        say_json(found) if as_json else say(as_markdown(found))
        return
    found = call("sessions.newest", caller=caller(), limit=0 if everything else LISTED)
    current = chat_session() or os.environ.get("FQ_SESSION") or found["last"]
    rows = [
        ("*" * (s["id"] == current), s["id"], ago(s["updated"]), os.path.basename(s["workspace"]), s["title"])
        for s in found["sessions"]
    ]
    if as_json:
        say_json(found["sessions"])
    else:
        say_table([("", "SESSION", "AGO", "PROJECT", "TITLE"), *rows]) if rows else say("No sessions yet.")


@session.command()
@click.argument("session_id", metavar="ID")
def resume(session_id: str) -> None:
    """Go on with a session: in this window, in chat, or with `fq ask --continue`."""
    say(f"Now in {session_id}: {_choose(session_id)['title']}")


@session.command()
def new() -> None:
    """Start a clean session, and print its id."""
    chosen = _choose("")["id"]
    say(f"Now in a new session, {chosen}." if chat_state() else chosen)


def _choose(session_id: str) -> Json:
    place, chat = caller(), chat_state()
    if chat:
        place["env"].pop("_FQ_WINDOW", None)
    chosen: Json = call("sessions.choose", caller=place, session_id=session_id)
    if chat:
        chat.session = chosen["id"]
    return chosen


@session.command()
@click.argument("session_id", metavar="ID")
@click.argument("title", nargs=-1, required=True)
def rename(session_id: str, title: tuple[str, ...]) -> None:
    """Give a session a title. `.` is the current one."""
    call(
        "sessions.rename",
        caller=caller(),
        session_id=chat_session() if session_id == "." else session_id,
        title=" ".join(title),
    )


@session.command()
@click.argument("session_id", metavar="ID")
@confirmed
def delete(session_id: str, yes: bool) -> None:
    """Delete a session, with its runs, images, tables and memories."""
    found = _details(session_id)
    confirm(harmless(f"Delete “{found['title']}” and its {len(found['turns'])} turns for good?"), yes)
    call("sessions.delete", caller=caller(), session_id=found["id"])
    say(f"Deleted {found['id']}.")


@session.command()
@_optional_id
@click.option("--format", "form", type=click.Choice(["md", "json"]), default="md", show_default=True)
@click.option("--artefacts", "folder", type=click.Path(file_okay=False), help="Save its images and files here.")
def export(session_id: str, form: str, folder: str | None) -> None:
    """Print the whole conversation."""
    found = _details(session_id, with_messages=True)
    say_json(found) if form == "json" else say_exactly(as_markdown(found) + "\n")
    for artefact in found["artefacts"] if folder else []:
        assert folder
        os.makedirs(folder, exist_ok=True)
        path = os.path.join(folder, f"{artefact['digest'][:6]}-{os.path.basename(artefact['name'])}")
        with open(path, "wb") as file:
            file.write(binascii.a2b_base64(call("sessions.artefact", digest=artefact["digest"])))
        remark(f"Saved {path}")


def as_markdown(found: Json) -> str:
    from fq.cli.wording import about_call

    parts = [f"# {found['title']}"]
    for message in found["messages"]:
        if message["role"] == "tool":
            parts.append("\n".join(f"    {line}" for line in message["text"].split("\n")))
        elif message["text"]:
            parts.append(f"## {'You' if message['role'] == 'user' else 'fq'}\n\n{message['text']}")
        parts += [f"    ● {made['name']} {' '.join(about_call(made['args']).split())}" for made in message["calls"]]
    names = [f"- {artefact['name']} ({artefact['size']:,} bytes)" for artefact in found["artefacts"]]
    return "\n\n".join([*parts, *(["## Artefacts", "\n".join(names)] if names else [])])


@session.command()
@_optional_id
def turns(session_id: str) -> None:
    """List the turns, with the numbers that `rewind` takes."""
    rows = [
        (number, t["id"], t["status"], ago(t["created"]), t["prompt"])
        for number, t in enumerate(_details(session_id)["turns"], 1)
    ]
    say_table([("TURN", "RUN", "STATUS", "AGO", "PROMPT"), *rows])


@session.command()
@_optional_id
def cost(session_id: str) -> None:
    """Show tokens, cache hits, cost and time, by turn."""
    found = _details(session_id)
    total = {**found, "seconds": sum(turn["seconds"] for turn in found["turns"]), "prompt": ""}
    rows = [
        (
            label,
            *(tokens(t["usage"][f"{kind}_tokens"]) for kind in ("input", "cached", "output")),
            dollars(t["cost"]),
            duration(t["seconds"]),
            t["prompt"],
        )
        for label, t in [*enumerate(found["turns"], 1), ("all", total)]
    ]
    say_table([("TURN", "IN", "CACHED", "OUT", "COST", "TOOK", "PROMPT"), *rows], spare=("PROMPT",))


@session.command()
@_optional_id
def todos(session_id: str) -> None:
    """Show the agent's to-do list."""
    from fq.cli.theme import Theme
    from fq.cli.wording import todo_lines

    say("\n".join(todo_lines(_details(session_id)["todos"], Theme())) or "The to-do list is empty.")


@session.command()
@click.argument("turn", type=click.IntRange(1), required=False)
@click.option("--files", is_flag=True, help="Only the files.")
@click.option("--conversation", is_flag=True, help="Only the conversation.")
@click.option("--session", "session_id", metavar="ID", default="", help="Not the current one.")
def rewind(turn: int | None, files: bool, conversation: bool, session_id: str) -> int:
    """Go back to before a turn; by default, the last."""
    parts = {"files": files or not conversation, "conversation": conversation or not files}
    outcome = call(
        "changes.rewind",
        caller=caller(),
        undo_id=new_id(),
        session_id=session_id or chat_session(),
        turn=turn or 0,
        **parts,
    )
    if parts["conversation"]:
        say(f"The conversation is back to before “{outcome['prompt']}”.")
    if outcome["undo"]:
        return say_undone(outcome["undo"])
    if parts["files"]:
        say("No file had changed.")
    return 0


@session.command()
@click.argument("focus", nargs=-1)
@click.option("--session", "session_id", metavar="ID", default="", help="Not the current one.")
def compact(focus: tuple[str, ...], session_id: str) -> int:
    """Summarise the conversation now, dwelling on FOCUS."""
    from fq.cli.following import Follower
    from fq.cli.views import choose_view

    params = {"caller": here(), "session_id": session_id or chat_session(), "focus": " ".join(focus)}
    return Follower(new_id(), choose_view()).follow("sessions.compact", **params)
