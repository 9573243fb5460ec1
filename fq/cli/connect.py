"""The command line's client."""

import os

from fq.cli.output import remark
from fq.client import Client
from fq.protocol.frames import Remark
from fq.wording.advice import with_advice


def connect(*, window: bool = True) -> Client:
    """Without `window`, what it does is kept from the zsh window that it runs in."""
    env = {name: value for name, value in os.environ.items() if window or name != "_FQ_WINDOW"}
    return Client(env=env, on_remark=_say)


def _say(told: Remark) -> None:
    remark(with_advice(told.message, told.code, told.subject))
