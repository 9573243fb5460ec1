"""Load the files into the run's database."""

from fq.data.table import Table
from fq.nodes.analysis.job import Job
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext


def load(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    job.stage("Loading.")
    for leftover in job.database.parent.glob("data.duckdb*"):  # from a load that was cut short
        if leftover.is_file():
            leftover.unlink()
    arguments = {"patterns": job.given["files"], "cwd": context.request.cwd, "options": job.given["options"]}
    job.put(
        tables=job.in_duckdb(
            "load", list[Table], baseline=job.given.get("baseline", []), for_analysis=True, **arguments
        )
    )
    return {}
