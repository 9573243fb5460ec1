"""`fq ask` on a terminal, and what a turn of the zsh plugin adds: a header, Esc, and type-ahead handed back."""

import os
from contextlib import suppress

from fq.cli.following import Follower
from fq.cli.terminal.controls import Typing
from fq.cli.terminal.view import TerminalView
from fq.cli.theme import Theme
from fq.client import Client, FqError
from fq.client.stream import Stream
from fq.core.errors import EXIT_CANCELLED
from fq.core.paths import write_private
from fq.core.text import harmless
from fq.protocol.runs import Outcome
from fq.protocol.sessions import GetNextTurn
from fq.wording.next_turn import status_line


class TerminalTurn(Follower):
    def __init__(self, client: Client, session: str, *, in_zsh: bool) -> None:
        self._in_zsh, self._keys_file = in_zsh, os.environ.get("_FQ_TYPED_AHEAD", "")
        view = _with_header(client, session) if self._in_zsh else TerminalView()
        super().__init__(client, view, typing=Typing("shell" if self._keys_file else ""))

    def show(self, run_id: str, stream: Stream[Outcome]) -> int:
        exit_code = super().show(run_id, stream)
        if self._keys_file and (keys := self.typing.ahead + self.typing.draft):
            # What was typed for after a turn that was then stopped is offered, and not run.
            write_private(
                self._keys_file, (" ".join(keys.splitlines()) if exit_code == EXIT_CANCELLED else keys).encode()
            )
        if self.has_plan and self.queued:
            command = "f" if self._in_zsh else f"fq ask --session {self.queued.session}"
            self.view.lines([self.view.theme("accent", f"To carry out this plan: `{command} --mode code do it`")])
        return exit_code


def _with_header(client: Client, session: str) -> TerminalView:
    with suppress(FqError):  # the request that follows reports a broken config
        next_turn = client.send(GetNextTurn(session=session))
        view = TerminalView(Theme(next_turn.theme))
        print(view.theme("dim", harmless(status_line(next_turn, client.context.cwd, view.width()))), flush=True)
        return view
    return TerminalView()
