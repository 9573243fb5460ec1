"""SQL, analyses and the data mode through each interface, at a usual size and at ten times that.

python -m bench.data
"""

import sys
from contextlib import closing
from functools import partial

from bench.front_ends import Acp, Chat, Python, Zsh
from bench.harness import command, fq_command, header, medians, ms, new_user, row
from bench.made_up_data import write_log, write_sales
from tests.support.model_server import ModelServer, call, say

ROWS = 20_000
ROUNDS = 2
TOTALS = "SELECT region, sum(amount) FROM sales GROUP BY 1"
ANALYSE = "from fq.client import Client; print(Client().analyze(['app.log'], no_model=True).wait().answer)"


class DataAcp(Acp):
    def __enter__(self):
        editor = super().__enter__().editor
        self._runner.run(editor.agent.set_session_mode(session_id=editor.session, mode_id="data"))
        return self


FRONT_ENDS = {"in chat": Chat, "at the zsh prompt": Zsh, "over ACP": DataAcp, "from Python": Python}


def uses(fq, model, tool, work, expect="North", **arguments):
    """The work, with a model that calls one tool and then answers."""

    def run():
        model.script(call(tool, **arguments), say("Done."))
        work()
        assert expect in fq.results()[-1], fq.results()[-1]

    return run


def works(fq, model):
    yield "`fq sql` on a CSV file", fq_command(fq, "sql", TOTALS, "sales.csv", expect="North")
    yield "`fq sql` on a log", fq_command(fq, "sql", "SELECT level FROM app GROUP BY 1", "app.log", expect="FATAL")
    analyze = ("analyze", "--no-model", "--wait")
    yield "`fq analyze` on a CSV file", fq_command(fq, *analyze, "sales.csv", expect="9,500")
    yield "`fq analyze` on a log", fq_command(fq, *analyze, "app.log", expect="checksum")
    yield "The same from Python", command([sys.executable, "-c", ANALYSE], fq.env, fq.work, "checksum")
    yield "`fq report --format html`", fq_command(fq, "report", fq.last_run()["id"], "--format", "html", expect="<svg")
    ask = fq_command(fq, "ask", "--session", "data", "go on", expect="Done.")
    yield "Data mode: loading a CSV file", uses(fq, model, "load_data", ask, "region", paths=["sales.csv"])
    yield "Data mode: a query", uses(fq, model, "query_data", ask, sql=TOTALS)
    yield (
        "Data mode: a chart",
        uses(fq, model, "plot_query", ask, "2026", sql="SELECT date, sum(amount) FROM sales GROUP BY 1"),
    )
    for name, kind in FRONT_ENDS.items():
        with kind(fq) as front_end:
            turn = partial(front_end.turn, "what are the totals?")
            yield f"A query {name}", uses(fq, model, "query_data", turn, sql=TOTALS.replace("sales", "'sales.csv'"))


def at_size(rows):
    with ModelServer() as model, new_user(model) as fq:
        write_log(fq.work / "app.log", rows)
        write_sales(fq.work / "sales.csv", rows)
        fq.env["FQ_DEFAULT_MODE"] = "data"
        with closing(works(fq, model)) as each:
            return {name: medians(ROUNDS, work)[0] for name, work in each}


def main():
    usual, large = at_size(ROWS), at_size(10 * ROWS)
    header("Work", f"{ROWS:,} rows", f"{10 * ROWS:,} rows", "Ratio")
    for name, took in usual.items():
        row(name, ms(took), ms(large[name]), f"{large[name] / took:.1f}x")


if __name__ == "__main__":
    main()
