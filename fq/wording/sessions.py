"""A conversation as a document."""

from fq.protocol.sessions import SessionDetails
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
