"""Making, merging and removing a worktree in a large repository, beside `git worktree add`; and listing many.

python -m bench.worktrees [FILES...]
"""

import statistics
import sys

from bench.browser import paired_page
from bench.harness import InstantModel, fq_command, header, ms, new_user, row, seconds
from bench.workspace import make_repository
from fq.client import Client

FILES_OF_MANY = 500


def one_round(fq, client, number):
    """Seconds for git's worktree, then for fq's: made, merged with one new file, and removed."""
    runs, plain = [], str(fq.home / "plain")
    times = [seconds(lambda: fq.git("worktree", "add", "--detach", plain))]
    fq.git("worktree", "remove", plain)
    times.append(seconds(lambda: runs.append(client.ask("hello", worktree=True))))
    assert runs[0].wait().status == "done"
    fq.write(f"new{number}.txt", "new\n", folder=fq.state / "worktrees" / runs[0].id)
    times.append(seconds(runs[0].merge))
    assert (fq.work / f"new{number}.txt").exists()
    return [*times, seconds(runs[0].discard)]


def main(*sizes):
    header("Files", "`git worktree add`", "`ask --worktree` until stored", "Ratio", "`merge`", "`discard`")
    for files in sizes or (5_000, 50_000):
        with InstantModel() as model, new_user(model) as fq:
            make_repository(fq, files)
            client = Client(fq.work, fq.env)
            client.ask("hello").wait()
            rounds = [one_round(fq, client, number) for number in range(3 if files <= 5_000 else 1)]
            git, make, merge, discard = map(statistics.median, zip(*rounds, strict=True))
            row(
                f"{files:,}", f"{git:.2f} s", f"{make:.2f} s", f"{make / git:.1f}", f"{merge:.2f} s", f"{discard:.2f} s"
            )
    many_worktrees()


def many_worktrees():
    """Each holds unmerged changes to 25 files."""
    header(f"Worktrees of {FILES_OF_MANY} files", "`fq status`", "Python", "Web")
    with InstantModel() as model, new_user(model) as fq, paired_page(fq) as browser:
        make_repository(fq, FILES_OF_MANY)
        edit = 'steps: {edit: {shell: "for file in src/p0/m1/*; do echo >> $file; done"}}'
        fq.write("workflows/edit.yaml", edit, folder=fq.config)
        client = browser.web.client
        for count in (4, 40):
            browser.leave()
            for _ in range(count - len(client.worktrees())):
                assert client.run_workflow("edit", worktree=True).wait().status == "done"
            assert len(client.worktrees()) == count
            status = fq_command(fq, "status", expect="unmerged")
            times = (ms(seconds(work) * 1000) for work in (status, client.worktrees))
            row(count, *times, ms(browser.open("/worktrees", ".row")))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
