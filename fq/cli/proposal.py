"""Turning a wish into a command for the user to edit."""

import re

from fq.cli.client import call, caller
from fq.cli.following import Follower
from fq.cli.output import Json, say
from fq.cli.views import View
from fq.core.wire import new_id

_FENCED = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)


class _CommandOnly(View):
    def end(self, event: Json) -> None:
        answer = event.get("answer", "").strip()
        if not answer:
            super().end(event)
        elif fenced := _FENCED.search(answer):
            say(fenced[1].strip())
        else:
            say(answer[1:-1] if re.fullmatch(r"`[^`]+`", answer) else answer.removeprefix("$ "))


def propose_command(wish: str) -> int:
    """It is asked in a session of its own, which is then removed, so that no conversation is disturbed."""
    place, run_id = caller(default_mode="command", memory="false"), new_id()
    place["env"].pop("_FQ_WINDOW", None)
    exit_code = Follower(run_id, _CommandOnly()).follow("ask.submit", caller=place, prompt=wish)
    call("sessions.delete", caller=place, session_id=run_id, erase=False)
    return exit_code
