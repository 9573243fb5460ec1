"""Write the report, and store it."""

import shutil

from fq.core.errors import FqError
from fq.core.runs import Run
from fq.data import claims, evidence, prompts
from fq.data.findings import Coverage, Finding, Profile, Query, Report
from fq.data.grounding import ungrounded
from fq.data.incident import story
from fq.data.report import render
from fq.data.windows import pack
from fq.nodes.analysis.job import Job
from fq.nodes.analysis.read import ask
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext
from fq.store import artefacts
from fq.store.backends.base import StoreFull
from fq.store.records import Transaction
from fq.tools.data.reports import report_name

SUMMARY_CHARS = 3000


def report(state: WaitingState, context: RunContext) -> WaitingState:
    job = Job(context)
    profiles = job.get("profiles", list[Profile])
    measured = [finding for profile in profiles for finding in profile.findings]
    made = Report(
        profiles,
        story.in_order(claims.combine(measured, job.get("checked", list[Finding]))),
        job.given["question"],
    )
    made.timeline = story.timeline(made.findings)
    made.queries = job.get("queries", list[Query])
    made.coverage = next(iter(job.get("coverage", list[Coverage])), None)
    made.notices = [*job.given["notices"], *job.get("notices", list[str])]
    if made.coverage:
        _sum_up(job, made)
    data = render(made, "json").encode()

    def keep(tx: Transaction, run: Run) -> None:
        artefacts.keep(tx, run.transcript, report_name(run.id), "application/json", data)

    context.leased.write(keep)
    shutil.rmtree(context.folder, ignore_errors=True)
    return {"result": {"answer": render(made, "md")}}


def _sum_up(job: Job, made: Report) -> None:
    brief = job.brief()
    given = evidence.about_timeline(made.findings, share_rows=job.share_rows)
    given += [
        f"Query {q.title!r}:\n{evidence.as_text(q.result)}" for q in made.queries if job.share_rows and not q.error
    ]
    given += [evidence.about_finding(finding, share_rows=job.share_rows) for finding in made.findings]
    given += evidence.about_checks(made.profiles, share_rows=job.share_rows)
    # What does not fit is dropped from the end, so that the timeline stays whole.
    [first, *_], _ = pack(given, brief.room.evidence)
    prompt = brief.prompt(prompts.SUMMARY, first.text)
    try:
        made.summary = ask(job.context, prompt, brief.room.reply, str.strip)[:SUMMARY_CHARS]
    except StoreFull:
        raise
    except FqError as error:
        made.notices.append(f"The model wrote no summary: {str(error).splitlines()[0]}")
    if figures := ungrounded(made.summary, [*given, brief.schema, brief.question]):
        made.summary_doubt = f"no query gave {', '.join(figures[:5])}."
