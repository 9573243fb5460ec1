"""fq beside its peers, with every default on.

    python -m bench.speed [ROUNDS]

It installs the peers, then runs everything in a network namespace that has only loopback (Linux).
"""

import os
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
    row,
    seconds,
)

IDLE_SECONDS = 20


def compare(work, ours, theirs, name, goal):
    row(work, ms(ours), f"{name} {ms(theirs)}", f"{ours / theirs:.2f}", goal)


def beside_peers(fq, model, rounds):
    codex, opencode, aichat = peers.codex(fq), peers.opencode(fq), peers.aichat(fq)
    print(", ".join(f"{peer.name} {peer.version}" for peer in filter(None, (codex, opencode, aichat))))
    header("Work", "fq", "Beside", "Ratio", "Goal")
    question = fq_command(fq, "ask", "What is a monad?", expect="word")
    steps = ("ask", "--mode", "code", "--approval", "auto", "STEPS=20")
    for work, ours, prompt, expect, goal in (
        ("A warm question", question, "What is a monad?", "word", 0.5),
        (
            "20 shell steps",
            fq_command(fq, *steps, expect="Done.", FQ_SANDBOX="off"),
            "STEPS=20",
            "Done.",
            0.5,
        ),
        (
            "5,000 stream chunks into a pipe",
            fq_command(fq, "ask", "CHUNKS=5000", expect="word " * 4999),
            "CHUNKS=5000",
            "word " * 4999,
            1.0,
        ),
    ):
        compare(work, *medians(rounds, ours, codex.asking(prompt, expect)), codex.name, goal)
        if aichat and "STEPS" not in prompt:
            compare(work, *medians(rounds, ours, aichat.asking(prompt, expect)), aichat.name, "none")
        fq.run("memory", "delete", "--all", "--yes")  # or a recalled turn would give the model its order
    assert len((fq.work / "steps.txt").read_text().splitlines()) == 2 * 20 * (rounds + 1)
    cold = []
    for _ in range(5):
        fq.run("stop")
        cold.append(seconds(question) * 1000)
    compare(
        "A question with no service running",
        sorted(cold)[2],
        *medians(5, opencode.asking("What is a monad?", "word")),
        opencode.name,
        0.6,
    )
    with new_user(model, redis=True) as shared:
        through_redis = fq_command(shared, "ask", "What is a monad?", expect="word")
        compare("A question through Redis", *medians(rounds, through_redis, question), "embedded", 1.25)
    bare = command([sys.executable, "-c", "import click"], fq.env, fq.work)
    for work, args in {
        "`--help`": ["--help"],
        "`runs`": ["runs"],
        "`status`": ["status"],
        "A tab completion": ["_shell", "complete", "--", "attach", ""],
    }.items():
        compare(work, *medians(rounds, fq_command(fq, *args), bare), "`import click`", 1.3)
    sizes = [model.first_request_of(work) / 1000 for work in (question, codex.asking("What is a monad?", "word"))]
    row(
        "The first request",
        f"{sizes[0]:.1f} KB",
        f"{codex.name} {sizes[1]:.1f} KB",
        f"{sizes[0] / sizes[1]:.2f}",
        "8 KB",
    )


def footprint(fq, model):
    header("Footprint", "fq", "Goal")
    in_code_mode = model.first_request_of(fq_command(fq, "ask", "--mode", "code", "What is a monad?"))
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
