"""What a step's child run gave."""

from fq.nodes.workflow.flow import StepResult
from fq.runtime.context import RunContext
from fq.store.backends.base import numbered
from fq.store.tables import EVENTS, SCRATCH, Json

_FINDING_FIELDS = ("title", "description", "severity", "kind", "table", "start", "end", "verified")
_AGAINST_BASELINE = ("new", "gone", "different")


def child_result(context: RunContext, child_id: str) -> StepResult:
    store, child = context.leased.store, context.leased.records.run(child_id)
    if child.status != "done":
        cancelled = child.status == "cancelled"
        # A shell's run fails only if its workers do, and then its command must not be started anew.
        return StepResult({}, "It was cancelled." if cancelled else child.error, cancelled or child.kind == "shell")
    if child.kind == "shell":
        return StepResult(**(SCRATCH.of(child_id).get(store, "result") or {}))
    outcome = EVENTS.of(child_id).get(store, numbered(child.events)) or {}
    more = _findings(context, child_id) if child.kind == "analysis" else {"value": outcome.get("value")}
    return StepResult({"answer": outcome.get("answer", ""), **more})


def _findings(context: RunContext, child_id: str) -> Json:
    from fq.tools.data.reports import report_of

    findings = report_of(context.leased.store, context.leased.records.run(child_id)).findings
    plain = [{name: getattr(finding, name) for name in _FINDING_FIELDS} for finding in findings]
    changes = [
        fields
        for finding, fields in zip(findings, plain, strict=True)
        if (finding.role == "change" or finding.kind in _AGAINST_BASELINE) and finding.severity not in ("low", "info")
    ]
    return {"findings": plain, "changes": changes}
