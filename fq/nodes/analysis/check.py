"""Check the model's claims with SQL."""

from fq.data import claims
from fq.data.findings import Coverage, Finding, from_json
from fq.data.table import Table
from fq.nodes.analysis.job import Job
from fq.nodes.analysis.windows import child_id, window_at
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext
from fq.store import lifecycle
from fq.store.records import Transaction

MOST_CLAIMS = 200


def check(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    count, found, missed = len(job.get("sizes", list[int])), list[Finding](), job.get("unseen", list[str])
    for number in range(count):
        outcome = lifecycle.outcome(Transaction(context.leased.store), child_id(context.run, number)) or {}
        found += from_json(list[Finding], outcome.get("claims", []))
        if outcome.get("type") != "done":
            missed.append(f"{window_at(context, number).label}: {outcome.get('error', 'cancelled').splitlines()[0]}")
    merged = claims.merge(found)
    if len(merged) > MOST_CLAIMS:
        missed.append(f"the {len(merged) - MOST_CLAIMS:,} least severe claims were neither checked nor listed")
    if merged:
        job.stage("Checking the claims with SQL.")
        merged = job.in_duckdb(
            "check", list[Finding], tables=job.get("tables", list[Table]), claims=merged[:MOST_CLAIMS]
        )
    job.put(
        checked=merged,
        coverage=[Coverage(context.run.model, count, job.given["exhaustive"], missed)] if count else [],
    )
    return {}
