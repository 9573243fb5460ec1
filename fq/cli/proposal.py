"""Turning a wish into a command for the user to edit."""

import re

from fq.cli.connect import connect
from fq.cli.following import Follower
from fq.cli.output import say
from fq.cli.views import View
from fq.protocol.runs import Ask, Outcome
from fq.protocol.sessions import DeleteSession

_FENCED = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)


class _CommandOnly(View):
    def end(self, outcome: Outcome) -> None:
        answer = outcome.answer.strip()
        if not answer:
            super().end(outcome)
        elif fenced := _FENCED.search(answer):
            say(fenced[1].strip())
        else:
            say(answer[1:-1] if re.fullmatch(r"`[^`]+`", answer) else answer.removeprefix("$ "))


def propose_command(wish: str) -> int:
    """It is asked in a session of its own, which is then removed, so that no conversation is disturbed."""
    client = connect(window=False).using(default_mode="command", memory="false")
    follower = Follower(client, _CommandOnly())
    exit_code = follower.start(Ask(prompt=wish))
    client.send(DeleteSession(session=follower.run_id, erase=False))
    return exit_code
