"""fq beside its peers, with every default on.

    python -m bench.speed [ROUNDS]

It installs the peers, then runs everything in a network namespace that has only loopback (Linux).
"""

import os
import statistics
import sys
import time
from pathlib import Path

from bench import peers
from bench.harness import (
    InstantModel,
    command,
    fq_command,
    header,
    medians,
    megabytes,
    ms,
    new_user,
    on_a_terminal,
    row,
    seconds,
)
from fq.client import Client
from tests.support.user import FQ

IDLE_SECONDS = 20
QUESTION = "What is a monad?"


def compare(work, ours, theirs, name, goal):
    row(work, ms(ours), f"{name} {ms(theirs)}", f"{ours / theirs:.2f}", goal)


def beside_codex(fq, rounds):
    def both(work, goal, prompt, expect, *flags, how=command, sandbox="danger-full-access", **env):
        codex, ours = peers.codex(fq, sandbox), how([FQ, "ask", *flags, prompt], fq.env | env, fq.work, expect)
        compare(work, *medians(rounds, ours, codex.asking(prompt, expect, how)), codex.name, goal)
        fq.run("memory", "delete", "--all", "--yes")  # or a recalled turn would give the model its order

    both("A warm question, in a pipe", 0.33, QUESTION, "word")
    both("The same on a terminal", 0.4, QUESTION, "word", how=on_a_terminal)
    both("20 shell steps that each write a file", 0.4, "STEPS=20", "Done.", "--approval", "auto", FQ_SANDBOX="off")
    both(
        "The same with both sandboxes on", 0.4, "STEPS=20", "Done.", "--approval", "focused", sandbox="workspace-write"
    )
    assert len((fq.work / "steps.txt").read_text().splitlines()) == 4 * 20 * (rounds + 1)
    both("5,000 chunks, in a pipe", 0.5, "CHUNKS=5000", "word " * 4999)
    both("The same on a terminal", 0.5, "CHUNKS=5000", "word " * 4999, how=on_a_terminal)
    question, theirs, times = (
        fq_command(fq, "ask", QUESTION, expect="word"),
        peers.codex(fq).asking(QUESTION, "word"),
        [],
    )
    for _ in range(7):
        fq.run("stop")
        times.append((seconds(theirs) * 1000, seconds(question) * 1000)[::-1])
    compare("A question with no service running", *map(statistics.median, zip(*times, strict=True)), "Codex CLI", 6)


def beside_peers(fq, model, rounds):
    codex, others = peers.codex(fq), list(filter(None, (peers.opencode(fq), peers.aichat(fq))))
    print(", ".join(f"{peer.name} {peer.version}" for peer in (codex, *others)))
    header("Work", "fq", "Beside", "Ratio", "Goal")
    beside_codex(fq, rounds)
    question = fq_command(fq, "ask", QUESTION, expect="word")
    for peer in others:
        compare("A warm question", *medians(3, question, peer.asking(QUESTION, "word")), peer.name, "none")
    client = Client(fq.work, fq.env)
    row(
        "A question from a warm Python client",
        ms(*medians(rounds, lambda: client.ask(QUESTION).wait())),
        "",
        "",
        "25 ms",
    )
    with new_user(model, redis=True) as shared:
        through_redis = fq_command(shared, "ask", QUESTION, expect="word")
        compare("A question through Redis", *medians(rounds, through_redis, question), "embedded", 1.25)
    bare = command([sys.executable, "-c", "import click"], fq.env, fq.work)
    for work, args in {
        "`--help`": ["--help"],
        "`runs`": ["runs"],
        "`status`": ["status"],
        "A tab completion": ["_shell", "complete", "--", "attach", ""],
    }.items():
        compare(work, *medians(rounds, fq_command(fq, *args), bare), "`import click`", 1.3)
    sizes = [model.first_request_of(work) / 1000 for work in (question, codex.asking(QUESTION, "word"))]
    row(
        "The first request",
        f"{sizes[0]:.1f} KB",
        f"{codex.name} {sizes[1]:.1f} KB",
        f"{sizes[0] / sizes[1]:.2f}",
        "8 KB",
    )


def footprint(fq, model):
    header("Footprint", "fq", "Goal")
    in_code_mode = model.first_request_of(fq_command(fq, "ask", "--mode", "code", QUESTION))
    row("The first request in code mode", f"{in_code_mode / 1000:.1f} KB", "8 KB")
    fq_command(fq, "ask", "--mode", "code", "--approval", "auto", "STEPS=20")()
    pid = fq.json("status")["pid"]
    time.sleep(2)
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    used = (cpu_seconds(pid) - before) / IDLE_SECONDS
    row(
        "The idle service and its supervisor",
        f"{megabytes(pid) + megabytes(os.getpgid(pid)):.0f} MB, {used:.2%} of a core",
        "200 MB",
    )
    with new_user(model) as fresh:
        for number in range(200):
            fresh.write(f"file-{number}.txt", os.urandom(1000).hex())
        fq_command(fresh, "ask", "READS=200", expect="Done.", FQ_MAX_STEPS="201", FQ_CONTEXT_WINDOW="1000000")()
        stored = sum(path.stat().st_size for path in fresh.state.rglob("*") if path.is_file())
        row("All state after a 200-step run with 2 KB results", f"{stored / 1e6:.1f} MB", "3 MB")


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def main(rounds="21", isolated=""):
    if not isolated:
        peers.install()
        again = f'ip link set lo up && exec "$0" -m bench.speed {int(rounds)} isolated'
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", "sh", "-c", again, sys.executable])
    with InstantModel() as model, new_user(model) as fq:
        fq.git("init")
        fq.write("README.md", "A small project.\n")
        beside_peers(fq, model, int(rounds))
        footprint(fq, model)


if __name__ == "__main__":
    main(*sys.argv[1:])
