"""The code that bench.mutation mutates, and the tests that must notice. The quickest tests come first."""

from typing import NamedTuple


class Area(NamedTuple):
    files: list[str]  # globs
    tests: list[str]
    without: tuple[str, ...] = ()


AREAS = {
    "undo": Area(
        [
            f"fq/workspace/snapshots/{name}.py"
            for name in "undo restoring attribution write_times recording targets history run_changes".split()  # noqa: SIM905
        ],
        [
            f"tests/workspace/test_{name}.py"
            for name in ("targets", "write_times", "restoring", "ownership", "snapshots")
        ],
    ),
    "policy": Area(
        ["fq/policy/*.py", "fq/policy/bash/*.py", "fq/policy/readonly/*.py"],
        [f"tests/policy/test_{name}.py" for name in ("hosts", "risk", "rules", "read_only", "git", "decide")],
        without=("fq/policy/evidence.py", "fq/policy/summaries.py"),
    ),
    "secrets": Area(["fq/policy/secrets/*.py"], ["tests/policy/test_secrets.py"]),
    "journal": Area(
        ["fq/store/journal.py", "fq/store/leased.py", "fq/nodes/agent/act.py", "fq/nodes/agent/admission.py"],
        ["tests/nodes/test_journal.py"],
    ),
    "approvals": Area(["fq/store/approvals.py", "fq/nodes/agent/gate.py"], ["tests/policy/test_gate.py"]),
}
