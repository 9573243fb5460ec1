"""What a prompt or a header shows, in one request."""

from contextlib import suppress

from fq.core.errors import FqError
from fq.models.choice import choose_endpoint
from fq.protocol.sessions import GetNextTurn, NextTurn
from fq.service.connection import Connection
from fq.service.worktree_sessions import WORKTREE
from fq.store.backends.base import Store
from fq.store.tables import RUNS, SESSION_RUNS

RECENT_RUNS = 50


def get_next_turn(connection: Connection, request: GetNextTurn) -> NextTurn:
    caller = connection.caller
    settings, model = caller.config.settings, ""
    with suppress(FqError):
        model = choose_endpoint(settings.default_model, caller.environment.for_models).name
    return NextTurn(
        workspace=caller.workspace,
        mode=settings.default_mode,
        model=model,
        policy=settings.approval_policy,
        theme=settings.theme,
        window_used=_window_used(connection.worker.store, request.session) if request.session else 0,
        worktree=WORKTREE.get(connection.worker.store, request.session).id if request.session else "",
    )


def _window_used(store: Store, session: str) -> float:
    for run_id, kind in SESSION_RUNS.of(session).items(store, reverse=True, limit=RECENT_RUNS):
        if kind in ("agent", "compaction") and (run := RUNS.get(store, run_id)) and run.turn.window_used:
            return run.turn.window_used
    return 0
