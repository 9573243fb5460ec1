"""A background analysis: SQL reads every row, a model reads the evidence, and SQL checks the model."""

from functools import cache

from fq.graphs.wiring import Graph, in_sequence
from fq.nodes.analysis.check import check
from fq.nodes.analysis.estimate import estimate
from fq.nodes.analysis.load import load
from fq.nodes.analysis.plan import plan
from fq.nodes.analysis.profile import profile
from fq.nodes.analysis.report import report
from fq.nodes.analysis.windows import windows
from fq.nodes.state import WaitingState
from fq.runtime.context import RunContext


def graph(context: RunContext) -> Graph:
    return compile_analysis(with_model=bool(context.run.model))


@cache
def compile_analysis(*, with_model: bool) -> Graph:
    if not with_model:
        return in_sequence(WaitingState, load=load, profile=profile, report=report)
    return in_sequence(
        WaitingState,
        load=load,
        profile=profile,
        plan=plan,
        estimate=estimate,
        windows=windows,
        check=check,
        report=report,
    )
