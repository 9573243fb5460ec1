"""Conversations as a list, and one as a document."""

import os
import time

from fq.protocol.sessions import SessionDetails, SessionList
from fq.wording.calls import about_call


def as_markdown(session: SessionDetails) -> str:
    parts = [f"# {session.title}"]
    for message in session.messages:
        if message.role == "tool":
            parts.append("\n".join(f"    {line}" for line in message.text.split("\n")))
        elif message.text:
            parts.append(f"## {'You' if message.role == 'user' else 'fq'}\n\n{message.text}")
        parts += [f"    ● {call.name} {' '.join(about_call(call.args).split())}" for call in message.calls]
    names = [f"- {artefact.name} ({artefact.size:,} bytes)" for artefact in session.artefacts]
    return "\n\n".join([*parts, *(["## Artefacts", "\n".join(names)] if names else [])])


def session_choices(found: SessionList) -> list[tuple[str, str]]:
    """Each session's id and a line about it: this project's first, then the others', each newest first."""
    choices = []
    for session in sorted(found.sessions, key=lambda session: session.workspace != found.workspace):
        elsewhere = "" if session.workspace == found.workspace else f" (in {os.path.basename(session.workspace)})"
        date = time.strftime("%b %d %H:%M", time.localtime(session.updated))
        choices.append((session.id, f"{date}  {session.title}{elsewhere}"))
    return choices
