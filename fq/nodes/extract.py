"""Finding lasting facts in what the user typed. The model sees nothing else of the conversation."""

from contextlib import suppress
from typing import Literal

import json_repair
from pydantic import BaseModel, ValidationError

from fq.core.errors import UsageError
from fq.core.messages import Message
from fq.core.text import cut_middle, fence
from fq.memory.database import GLOBAL, Kind
from fq.models.chat import ModelRequest
from fq.nodes.calling import call_model, endpoint_of, window_of
from fq.nodes.state import WaitingState
from fq.policy.secrets import has_redaction_marker
from fq.runtime.context import RunContext
from fq.store.approvals import project_key
from fq.store.backends.base import Store
from fq.store.notes import EXTRACTED, Extracted
from fq.store.tables import REQUESTS, RUNS, SESSIONS, TRANSCRIPT

PROMPT_CHARS = 1500
KNOWN_FACTS = 30
MOST_FACTS = 10
_EXTRACT = """List the facts in the user's words that will still matter in later conversations: who they are, what \
they prefer, how their project works, what they decided. Leave out requests, passing matters and secrets. Most \
conversations have none. Do not list a known fact again. If a new fact contradicts or updates a known one, give its \
id as "replaces". Reply with JSON only:
{"facts": [{"text": "one sentence", "kind": "profile|preference|project|decision|workflow|note", \
"scope": "global|project", "replaces": null}]}"""


class _Found(BaseModel):
    text: str
    kind: Kind = "note"
    scope: Literal["global", "project"] = "project"
    replaces: int | None = None


def extract(state: WaitingState, context: RunContext) -> WaitingState:
    session, store = context.run.session, context.leased.store
    rows = TRANSCRIPT.of(session).items(store, after=context.notes(EXTRACTED).until)
    # A window's conversation follows its user from one project to the next.
    typed: dict[str, list[str]] = {}
    for _, message in rows:
        if message.role == "user" and message.text and not message.private and (project := _project(store, message)):
            typed.setdefault(project, []).append(cut_middle(message.text, PROMPT_CHARS))
    for project, texts in typed.items():
        words = context.redact(cut_middle("\n---\n".join(texts), window_of(context, endpoint_of(context, "small"))))
        found = _ask(context, project, words)
        for fact in found if SESSIONS.get(store, session) else []:  # it may have been deleted meanwhile
            with suppress(UsageError):
                _save(context, project, fact)
    if typed:
        context.leased.write(lambda tx, run: EXTRACTED.put(tx, session, Extracted(rows[-1][0])))
    return {"result": {}}


def _project(store: Store, message: Message) -> str:
    """Empty once its run has expired."""
    run, request = RUNS.get(store, message.run), REQUESTS.get(store, message.run)
    return project_key(run.origin.host, request.project_folder) if run and request else ""


def _ask(context: RunContext, project: str, words: str) -> list[_Found]:
    memory = context.memory
    related = [*memory.search(project, words, KNOWN_FACTS, turns=False), *memory.facts(project, KNOWN_FACTS)]
    known = "\n".join(list({fact.id: f"{fact.id}: {fact.text}" for fact in related}.values())[:KNOWN_FACTS])
    text = f"Known facts:\n{fence(known or 'none')}\nThe user's words:\n{fence(words)}"
    call = call_model(context, ModelRequest(_EXTRACT, [Message("user", text)]), "small")
    context.leased.write(lambda tx, run: call.bill(run))
    reply = {} if call.reply.cut_off else json_repair.loads(call.reply.message.text)
    items = reply.get("facts") if isinstance(reply, dict) else reply
    found = []
    for item in items[:MOST_FACTS] if isinstance(items, list) else []:
        with suppress(ValidationError):
            found.append(_Found.model_validate(item))
    return found


def _save(context: RunContext, said_in: str, fact: _Found) -> None:
    if has_redaction_marker(context.redact(fact.text)):
        return
    memory = context.memory
    # Only what is about the person may show in other projects.
    project = GLOBAL if fact.scope == "global" and fact.kind in ("profile", "preference") else said_in
    saved = memory.add_fact(project, fact.kind, fact.text, session=context.run.session)
    if fact.replaces and fact.replaces != saved:
        old = memory.get(said_in, fact.replaces)
        if old.kind != "turn" and project in (old.project, GLOBAL):
            memory.pin(saved, old.pinned)
            memory.delete(old.id)
