"""Snapshots and search in a large repository, beside git and ripgrep.

python -m bench.workspace [FILES]
"""

import random
import sys
import time

from bench.harness import InstantModel, command, fq_command, header, medians, ms, new_user, row, seconds
from fq.workspace.ripgrep import Pattern
from fq.workspace.search import Finder
from fq.workspace.snapshots import Snapshots


def make_repository(fq, files):
    chance = random.Random(1)
    for number in range(files):
        lines = (f"def f{chance.getrandbits(40)}(x):\n    return x + {line}\n" for line in range(40))
        fq.write(f"src/p{number // 1000}/m{number // 25 % 40}/f{number}.py", "".join(lines))
    fq.write("src/needle.py", "the_needle = 1\n")
    for args in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "First"]):
        fq.git(*args)
    time.sleep(2)  # git reads again what changed within a second of its index
    fq.git("status")


def main(files=50_000):
    with InstantModel() as model, new_user(model) as fq:
        make_repository(fq, files)
        status = command(["git", "status"], fq.env, fq.work)
        header(f"{files:,} files", "fq", "Beside", "Ratio")

        def compare(work, ours, name, theirs):
            ours, theirs = medians(11, ours, theirs)
            row(work, ms(ours), f"{name} {ms(theirs)}", f"{ours / theirs:.2f}")

        compare("A question", fq_command(fq, "ask", "hello"), "`git status`", status)
        assert not (fq.state / "snapshots").exists()
        snapshots = Snapshots(fq.state, fq.work, fq.env)
        row("The first snapshot", ms(seconds(snapshots.take) * 1000), "", "")

        def edit_and_take():
            fq.write("src/edited.py", str(time.time()))
            snapshots.take()

        compare("A later snapshot, after an edit", edit_and_take, "`git status`", status)
        ripgrep = command(["rg", "the_needle"], fq.env, fq.work, "needle.py")
        compare("A search", lambda: Finder(fq.work, fq.work, fq.env).search(Pattern("the_needle")), "ripgrep", ripgrep)
        steps = fq_command(fq, "ask", "--mode", "code", "--approval", "auto", "STEPS=5", FQ_MEMORY="false")
        compare("A run of 5 shell steps", steps, "`git status`", status)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
