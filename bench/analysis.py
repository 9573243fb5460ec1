"""Loading, grouping and analysing made-up logs and tables with planted events.

    python -m bench.analysis [LINES]

It also runs ten times as many lines. The comparison needs drain3, which it installs into bench/.peers.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from bench.harness import command, fq_command, header, medians, megabytes, new_user, row, seconds
from bench.made_up_data import write_log, write_sales
from bench.peers import FOLDER
from tests.support.model_server import ModelServer, say
from tests.support.waiting import wait_until
from tests.support.zygote import Zygote

DRAIN = """
import sys
from drain3 import TemplateMiner
miner = TemplateMiner()
for line in open(sys.argv[1]):
    miner.add_log_message(line.rstrip())
"""
SLOW_SECONDS = 2.0


def drain3_on(fq, log):
    if not (FOLDER / "drain3").exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--target", FOLDER / "drain3", "drain3"]
        subprocess.run(install, check=True)
    return command([sys.executable, "-c", DRAIN, log], {"PYTHONPATH": str(FOLDER / "drain3")}, fq.work)


def peak_megabytes(pid, work):
    """Of the service and its children together, sampled while the work runs."""
    peak, thread = 0.0, threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        with suppress(OSError, StopIteration):
            children = [
                child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
            ]
            peak = max(peak, sum(map(megabytes, [pid, *children])))
        time.sleep(0.05)
    return peak


def analysed(fq, model, name, planted):
    """The model's replies are unreadable, so every call is retried: the worst case."""
    model.requests.clear()
    start = time.perf_counter()
    peak = peak_megabytes(fq.json("status")["pid"], fq_command(fq, "analyze", name, "--wait", expect="# Analysis"))
    took, seen = time.perf_counter() - start, json.dumps(model.requests)
    report = (
        fq.run("analyze", name, "--wait", "--no-model").stdout
        if took < 30
        else fq.run("report", fq.last_run()["id"]).stdout
    )
    found = [sum(event.text.removesuffix(".00") in text for event in planted) for text in (seen, report)]
    return (
        f"{took:.1f} s",
        f"{peak:.0f} MB",
        len(model.requests),
        *(f"{count} of {len(planted)}" for count in found),
    )


def at_size(lines):
    with ModelServer() as model, new_user(model) as fq:
        model.respond_with(lambda body: say("No JSON today."))
        fq.run("ask", "warm up")
        header(
            "Input",
            "`fq sql` loads it",
            "Analysis",
            "Peak memory",
            "Model calls",
            "Planted, shown to the model",
            "In the report",
        )
        for size in (lines, lines * 10):
            for name, write in (("app.log", write_log), ("app.csv", write_sales)):
                planted = write(fq.work / name, size)
                os.sync()
                load = fq_command(fq, "sql", "SELECT count(*) FROM app", name, expect=str(size))
                if (size, name) == (lines, "app.log"):
                    ours, theirs = medians(5, load, drain3_on(fq, name))
                    loading = f"{ours / 1000:.1f} s, {ours / theirs:.2f}x drain3"
                else:
                    loading = f"{seconds(load):.1f} s"
                row(
                    f"{size:,} {'log lines' if 'log' in name else 'CSV rows'}",
                    loading,
                    *analysed(fq, model, name, planted),
                )


def with_workers(count, zygote):
    """Each worker has one thread, and the service is the first."""

    def slowly(body):
        if '"findings"' in body["messages"][0]["content"]:
            time.sleep(SLOW_SECONDS)
        return say('{"findings": [], "queries": []}')

    with ModelServer() as model, new_user(model, redis=True, zygote=zygote) as fq:
        model.respond_with(slowly)
        fq.kill_service()
        fq.env |= {"FQ_THREADS": "1", "FQ_PROVIDER_CONCURRENCY": "8", "FQ_ANALYSIS_TOKEN_BUDGET": "9000000"}
        for _ in range(count - 1):
            fq.start_worker("spare")
        wait_until(lambda: len(fq.json("status")["workers"]) == count)
        write_sales(fq.work / "sales.csv", 8400)
        return seconds(fq_command(fq, "analyze", "sales.csv", "--exhaustive", "--wait")), len(model.requests) - 2


def main(lines=1_000_000):
    at_size(lines)
    zygote = Zygote()
    (one, windows), (four, _) = with_workers(1, zygote), with_workers(4, zygote)
    zygote.close()
    header(f"{windows} windows of {SLOW_SECONDS:g} s each", "One worker", "Four workers", "Speed-up")
    row("Whole job", f"{one:.1f} s", f"{four:.1f} s", f"{one / four:.2f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
