"""Running one real command the way that runs do, for `fq doctor`."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from fq.core.errors import FqError
from fq.core.paths import make_private_dir, state_dir
from fq.core.text import one_line
from fq.policy.action import Place
from fq.workspace.processes import sandbox
from fq.workspace.processes.commands import Command, CommandSpec, find_bash

SECONDS = 20


def try_command(env: Mapping[str, str], *, confined: bool) -> None:
    """Raises `FqError`, with the cause, unless the command runs and its output comes back."""
    make_private_dir(state_dir(env))
    with tempfile.TemporaryDirectory(prefix="doctor-", dir=state_dir(env)) as scratch:
        work, temp, state = (Path(scratch, name).resolve() for name in ("work", "tmp", "command"))
        for folder in (work, temp, state):
            folder.mkdir()
        variables, place = {"PATH": env.get("PATH", "")}, Place(work, work, temp)
        argv = [find_bash(env), "-c", "echo $((6*7))"]
        if confined:
            argv = sandbox.confine(argv, place, writable=True, temp=temp, env=variables)
        command = Command(state)
        command.run(
            CommandSpec(argv, str(work), variables, 0o022, SECONDS, mount_points=sandbox.mount_points(place)), []
        )
        outcome, output = command.outcome(), command.output.head(0, command.output.size(), 2000).text
    if outcome is None or outcome.exit_code != 0 or "42" not in output.split():
        cause = (outcome.cause or f"exit code {outcome.exit_code}") if outcome else "it was lost"
        where = " in the sandbox" if confined else ""
        raise FqError(f"A test command failed{where} ({cause}): {one_line(output, 300) or 'no output'}. Check bash.")
