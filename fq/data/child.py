"""Running DuckDB work in a process of its own.

The service lives for hours, so it must not keep the memory that a large file takes, and a cancel must
be able to end a query at once.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from fq.core.errors import EXIT_USAGE, FqError, UsageError
from fq.core.stop import Stop
from fq.core.text import one_line
from fq.data.findings import from_json, to_json

T = TypeVar("T")


def run_job(
    job: str, returns: type[T], database: Path, stop: Stop, redact: Callable[[Any], Any], **arguments: object
) -> T:
    """Call a function of `fq.data.jobs` on the database. It can be called again after any failure.

    All that comes back passes `redact`, since it goes on to the model, the store or a report.
    """
    request = json.dumps({"job": job, "database": str(database), "arguments": to_json(arguments)})
    # -P keeps a duckdb.py in the current folder from being imported.
    command, pipe = [sys.executable, "-P", "-m", "fq.data.jobs"], subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, bufsize=0, umask=0o077) as child,
    ):
        assert child.stdin and child.stdout
        with stop.on_stop(child.kill):
            # Its input stays open: the child takes the end of it as a sign that this process has died.
            with suppress(BrokenPipeError), open(child.stdin.fileno(), "wb", closefd=False) as stdin:
                stdin.write(request.encode() + b"\n")
            output = child.stdout.read()
            status = child.wait()
        stop.check()
        if status != 0:
            errors.seek(0)
            raise FqError(_why_it_ended(job, status, redact(errors.read().decode(errors="replace"))))
    reply = redact(json.loads(output))
    if "error" in reply:
        raise (UsageError if reply["exit_code"] == EXIT_USAGE else FqError)(reply["error"])
    return from_json(returns, reply["value"])


def _why_it_ended(job: str, status: int, errors: str) -> str:
    if status < 0:
        return f"The {job} step was ended by signal {-status}, most likely for lack of memory."
    last_lines = errors.strip().splitlines()[-3:]
    return f"The {job} step failed: {one_line(' '.join(last_lines), 400)}"
