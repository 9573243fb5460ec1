"""Faults for the tests of worktrees. `Zygote` calls one of these in the service before it starts."""

import os
import signal
from pathlib import Path


def die_at_worktree_stages(folder):
    """The service dies after the function that a file in `folder` is named for, and takes the file."""
    from fq.workspace.snapshots.restoring import _Restorer
    from fq.workspace.worktrees import checkout, copying, merging, record

    def surround(owner, name):
        original = getattr(owner, name)

        def surrounded(*args, **options):
            result = original(*args, **options)
            if (name != "output" or "add" in args) and (stage := Path(folder, f"after-{name}")).exists():
                stage.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(owner, name, surrounded)

    for name in ("make", "remove", "_remove_folder"):
        surround(checkout, name)
    for owner, name in (
        *((_Restorer, name) for name in ("_stage", "_fill")),
        (copying, "_copy_file"),
        (checkout.Git, "output"),
        (merging.Merge, "apply"),
        (record.Worktree, "save"),
    ):
        surround(owner, name)


def clear_disk_when_asked(folder):
    """The hourly clean-up comes once `folder` has a file `clear`, which it then removes. No worktree is recent."""
    from fq.workers import expiry
    from fq.workers.changes import worktrees

    def expire_runs(worker):
        if (asked := Path(folder, "clear")).exists():
            expiry.clear_disk(worker)
            asked.unlink()

    worktrees.KEPT_SECONDS, expiry.expire_runs = 0, expire_runs
