"""Snapshots and search in a large repository, beside git and ripgrep.

python -m bench.workspace [FILES]
"""

import os
import random
import sys
import time

from pathspec import GitIgnoreSpec

from bench.harness import InstantModel, command, fq_command, header, medians, ms, new_user, row, seconds
from fq.workspace.files.ignoring import IgnoreRules, walk
from fq.workspace.files.ripgrep import Pattern
from fq.workspace.files.search import Finder
from fq.workspace.snapshots.history import Snapshots


def make_repository(fq, files):
    chance = random.Random(1)
    for number in range(files):
        lines = (f"def f{chance.getrandbits(40)}(x):\n    return x + {line}\n" for line in range(40))
        fq.write(f"src/p{number // 1000}/m{number // 25 % 40}/f{number}.py", "".join(lines))
    fq.write(".gitignore", "".join(f"*.kind{n}\nfolder{n}/\n" for n in range(60)))  # as long as a usual one
    fq.write("src/needle.py", "the_needle = 1\n")
    for args in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "First"]):
        fq.git(*args)
    time.sleep(2)  # git reads again what changed within a second of its index
    fq.git("status")


def compare_matchers(root):
    """Why fq has its own .gitignore matcher."""
    spec = GitIgnoreSpec.from_lines((root / ".gitignore").read_text().splitlines())
    rules = IgnoreRules().entering(f"{root}/", "", is_repository=True)
    names = [os.path.split(name) for name in walk(root, "")]
    return (
        lambda: [rules.ignores(f"{root}/{folder}/", name, False) for folder, name in names],
        "pathspec",
        lambda: [spec.check_file(f"{folder}/{name}") for folder, name in names],
    )


def growth(folder, env):
    """The bytes of snapshots after ten appends to a 20 MB file, and after none."""
    (work := folder / "work").mkdir(parents=True)
    (work / "big").write_text(random.Random(1).randbytes(10 * 2**20).hex("\n", 40))
    snapshots, sizes = Snapshots(folder, work, env), []
    for number in range(11):
        snapshots.take()
        sizes.append(sum(path.stat().st_size for path in (folder / "snapshots").iterdir()))
        with (work / "big").open("a") as file:
            file.write(f"{number}\n")
    return sizes[-1], sizes[0]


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
        compare("Matching each name against .gitignore", *compare_matchers(fq.work))
        steps = fq_command(fq, "ask", "--mode", "code", "--approval", "auto", "STEPS=5", FQ_MEMORY="false")
        compare("A run of 5 shell steps", steps, "`git status`", status)
        last, first = growth(fq.home / "growth", fq.env)
        row(
            "Snapshots after ten appends to a 20 MB file",
            f"{last / 1e6:.1f} MB",
            f"before {first / 1e6:.1f} MB",
            f"{last / first:.2f}",
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
