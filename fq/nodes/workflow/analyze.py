"""An `analyze` step: the analysis that `fq analyze` makes."""

import glob
import os

from fq.core.errors import FqError
from fq.core.runs import Run, RunInput
from fq.nodes.workflow.children import child_request, model_of, start_children, trusted_names
from fq.nodes.workflow.flow import Flow
from fq.runtime.context import RunContext
from fq.store.tables import Json
from fq.workflows import templates
from fq.workflows.definition import NO_MODEL, StepDefinition


def analyze(flow: Flow, step: StepDefinition) -> None:
    from fq.tools.data.reports import analysis_of

    context = flow.context
    model = "" if step.model == NO_MODEL else model_of(flow, step)

    def make(child_id: str, values: Json) -> tuple[Run, RunInput]:
        files, baseline = (_files(context, names, values) for names in (step.files, step.baseline))
        if not files:
            raise FqError("The names of its files came out empty.")
        question = templates.render(step.text, values, trusted=trusted_names(step))
        run, request = analysis_of(child_id, context.run.queue, model, child_request(flow), files, question, False, {})
        request.payload["baseline"] = baseline
        return run, request

    start_children(flow, step, make)


def _files(context: RunContext, names: list[str], values: Json) -> list[str]:
    """A name can come from a model, so the rules that guard files hold."""
    lines = [line for name in names for line in templates.render(name, values).splitlines() if line.strip()]
    files = [str(context.path(line)) if line.startswith("~") else line for line in lines]
    for name in files:
        path = str(context.path(name))
        found = [path] if os.path.lexists(path) else glob.glob(name, root_dir=context.request.cwd, recursive=True)
        if not found:
            raise FqError(f"No file matches {name} in {context.request.cwd}.")
        for match in map(context.path, found):
            if not all(map(context.may_read, {os.path.abspath(match), os.path.realpath(match)})):
                raise FqError(f"{match} is a secret file, or a rule guards it, so it is not analysed.")
    return files
