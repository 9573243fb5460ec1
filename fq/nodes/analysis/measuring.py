"""Loading the files and profiling every row, with no model."""

from fq.data.figures import counted
from fq.data.findings import Profile
from fq.data.table import Table
from fq.nodes.analysis.job import Job
from fq.nodes.state import WaitingState
from fq.tools.context import RunContext


def load(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    job.stage("Loading.")
    for leftover in job.database.parent.glob("data.duckdb*"):  # from a load that was cut short
        if leftover.is_file():
            leftover.unlink()
    arguments = {"patterns": job.given["files"], "cwd": context.request.cwd, "options": job.given["options"]}
    job.put(tables=job.in_duckdb("load", list[Table], **arguments))
    return {}


def profile(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    tables = job.get("tables", list[Table])
    job.stage(f"Profiling {counted(sum(table.rows for table in tables), 'row')}.")
    job.put(profiles=job.in_duckdb("profile", list[Profile], tables=tables))
    return {}
