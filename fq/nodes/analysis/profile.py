"""Profile every row, with no model."""

from fq.data.figures import counted
from fq.data.findings import Profile
from fq.data.table import Table
from fq.nodes.analysis.job import Job
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext


def profile(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    tables = job.get("tables", list[Table])
    job.stage(f"Profiling {counted(sum(table.rows for table in tables), 'row')}.")
    job.put(profiles=job.in_duckdb("profile", list[Profile], tables=tables))
    return {}
