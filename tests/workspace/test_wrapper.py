"""One wrapper runs one command after another, and none of them is touched by the next."""

import os
import signal
from itertools import count

import pytest

from fq.workspace.processes.commands import Command, CommandSpec
from tests.support.waiting import is_alive, wait_until


@pytest.fixture
def run(tmp_path):
    numbers = count()

    def run(text, timeout=60):
        command = Command(tmp_path / str(next(numbers)))
        command.folder.mkdir()
        command.run(CommandSpec(["/bin/sh", "-c", text], str(tmp_path), dict(os.environ), 0o022, timeout), [])
        return command.output.whole().strip()

    return run


def test_a_wrapper_is_used_again_and_keeps_no_descriptor(run):
    seen = {run("echo $PPID; ls /proc/self/fd") for _ in range(5)}
    assert len(seen) == 1
    counts = [int(run("sleep 0.01; ls /proc/$PPID/fd | wc -l")) for _ in range(8)]
    assert min(counts[-3:]) < counts[0] + 4


def test_a_wrapper_that_died_while_free_is_replaced(run):
    os.kill(wrapper := int(run("echo $PPID")), signal.SIGKILL)
    wait_until(lambda: not is_alive(wrapper))
    assert run("echo ran") == "ran"


def test_a_timeout_spares_what_an_earlier_command_left(run):
    left = int(run("timeout 60 sleep 60 >/dev/null 2>&1 & sleep 0.1; echo $!"))
    run("sleep 60", timeout=0.05)
    assert is_alive(left)
    os.kill(left, signal.SIGTERM)
