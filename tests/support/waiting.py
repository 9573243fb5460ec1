import os
import time
from pathlib import Path

PATIENCE = 60  # seconds until a wait fails; no passing test waits this long


def wait_until(condition):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        os.kill(pid, 0)
        # The first thread can be a zombie while the others still hold the process's files.
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text() or len(os.listdir(f"/proc/{pid}/task")) > 1
    except (ProcessLookupError, FileNotFoundError):
        return False


def text_in(path):
    """Wait for a file to have a whole line, and give its text."""
    return wait_until(lambda: path.exists() and (text := path.read_text()).endswith("\n") and text)
