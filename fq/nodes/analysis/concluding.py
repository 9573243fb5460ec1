"""Checking the model's claims with SQL, and writing the report."""

import shutil

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.data import claims, evidence, prompts
from fq.data.findings import Coverage, Finding, Profile, Query, Report, by_severity, from_json
from fq.data.grounding import ungrounded
from fq.data.report import render
from fq.data.table import Table
from fq.nodes.analysis.fanning import child_id, window_at
from fq.nodes.analysis.job import Job
from fq.nodes.analysis.window import ask
from fq.nodes.state import WaitingState
from fq.store import artefacts, lifecycle
from fq.store.base import StoreFull
from fq.store.records import Transaction
from fq.tools.context import RunContext
from fq.tools.reports import report_name

MOST_CLAIMS = 200
SUMMARY_CHARS = 3000


def check(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    count, found, missed = len(job.get("sizes", list[int])), list[Finding](), job.get("unseen", list[str])
    for number in range(count):
        outcome = lifecycle.outcome(Transaction(context.held.store), child_id(context.run, number)) or {}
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


def report(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    profiles = job.get("profiles", list[Profile])
    measured = [finding for profile in profiles for finding in profile.findings]
    made = Report(
        profiles,
        by_severity(claims.combine(measured, job.get("checked", list[Finding]))),
        job.given["question"],
    )
    made.queries = job.get("queries", list[Query])
    made.coverage = next(iter(job.get("coverage", list[Coverage])), None)
    made.notices = [*job.given["notices"], *job.get("notices", list[str])]
    if made.coverage:
        _sum_up(job, made)
    data = render(made, "json").encode()

    def keep(tx: Transaction, run: Run) -> None:
        artefacts.keep(tx, run.transcript, report_name(run.id), "application/json", data)

    context.held.write(keep)
    shutil.rmtree(context.folder, ignore_errors=True)
    return {"result": {"answer": render(made, "md")}}


def _sum_up(job: Job, made: Report) -> None:
    brief = job.brief()
    given = [
        f"Query {q.title!r}:\n{evidence.as_text(q.result)}" for q in made.queries if job.share_rows and not q.error
    ]
    given += [evidence.about_finding(finding, share_rows=job.share_rows) for finding in made.findings]
    prompt = brief.prompt(prompts.SUMMARY, "\n".join(given) or "Nothing stands out.")
    try:
        made.summary = ask(job.context, prompt, brief.room.reply, str.strip)[:SUMMARY_CHARS]
    except StoreFull:
        raise
    except FqError as error:
        made.notices.append(f"The model wrote no summary: {str(error).splitlines()[0]}")
    if figures := ungrounded(made.summary, [*given, brief.schema, brief.question]):
        made.summary_doubt = f"no query gave {', '.join(figures[:5])}."
