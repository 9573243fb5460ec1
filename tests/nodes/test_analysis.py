import json
import re
import shutil
import threading
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.support.model_server import call, fail, say
from tests.support.waiting import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
PLAN = {
    "perspectives": ["money"],
    "queries": [{"title": "By region", "sql": "SELECT region, count(*) AS n FROM sales GROUP BY 1"}],
}
CLAIMS = [
    {
        "title": "Bulk orders",
        "description": "{n} orders are huge",
        "severity": "high",
        "table": "sales",
        "lines": [377],
        "sql": "SELECT count(*) AS n FROM sales WHERE quantity > 100",
    },
    {
        "title": "Invented",
        "description": "There are 77 refunds",
        "severity": "critical",
        "table": "sales",
        "sql": "SELECT nope FROM sales",
    },
]


def stage_of(body):
    system = body["messages"][0]["content"]
    return "plan" if "Plan the analysis" in system else "window" if '"findings"' in system else "summary"


def analyst(window=None):
    replies = {
        "plan": json.dumps(PLAN),
        "window": json.dumps({"findings": CLAIMS, "summary": "so far so good"}),
        "summary": "Sales rose 9999%.",
    }
    return lambda body: (window and stage_of(body) == "window" and window(body)) or say(replies[stage_of(body)])


def windows_sent(model):
    return [body["messages"][1]["content"] for body in model.requests if stage_of(body) == "window"]


@pytest.fixture(autouse=True)
def examples(fq):
    shutil.copytree(EXAMPLES, fq.work, dirs_exist_ok=True)


def test_with_no_model_set_up_the_report_has_every_one_off_event(fq, model):
    done = fq.run("analyze", "shop.log", "--wait", FQ_DEFAULT_MODEL=None, OPENAI_API_KEY=None, OPENAI_BASE_URL=None)
    assert "No model is set up" in done.stderr and not model.requests
    for event in (
        "checksum mismatch",
        "out of memory",
        "certificate expires",
        "mallory",
        "check skipped",
        "reversed",
    ):
        assert event in done.stdout
    assert fq.run("report", fq.last_run()["id"]).stdout == done.stdout


@pytest.mark.both_stores
def test_figures_come_from_sql_and_what_cannot_be_checked_is_marked(fq, model):
    model.respond_with(analyst())
    run_id = fq.run("analyze", "sales.csv", "-q", "Any odd orders?").stdout.strip()
    assert "1 orders are huge" in fq.run("attach", run_id).stdout
    report = json.loads(fq.run("report", run_id, "--format", "json").stdout)
    invented = next(finding for finding in report["findings"] if finding["title"] == "Invented")
    assert not invented["verified"] and "9999" in report["summary_doubt"]
    assert ["South", "398"] in report["queries"][0]["result"]["rows"]
    assert [run["id"] for run in fq.json("runs")] == [run_id]


def test_an_unreadable_window_is_retried_and_then_reported_as_not_covered(fq, model):
    model.respond_with(analyst(window=lambda body: say("I would rather not.")))
    report = fq.run("analyze", "sales.csv", "--wait").stdout
    assert len(windows_sent(model)) == 2 and "ot covered" in report and "9,500" in report


def test_a_costly_job_asks_first_and_a_no_leaves_the_measured_report(fq, model):
    model.respond_with(analyst())
    said = fq.run("analyze", "sales.csv", "--wait", code=3, FQ_ANALYSIS_TOKEN_BUDGET=10, FQ_INPUT_PRICE=5).stderr
    assert "calls" in said and "$" in said and not windows_sent(model)
    report = fq.run("deny", fq.last_run()["approval"]["id"]).stdout
    assert "declined" in report and "9,500" in report and not windows_sent(model)


@pytest.mark.both_stores
def test_an_exhaustive_job_shows_every_row_and_redoes_no_window_after_a_kill(fq, model):
    stuck = say("never ends", chunks=2, hold=threading.Event())
    model.respond_with(analyst(window=lambda body: len(windows_sent(model)) == 4 and stuck))
    run_id = fq.run("analyze", "sales.csv", "--exhaustive").stdout.strip()
    wait_until(lambda: len(windows_sent(model)) == 4)
    with fq.terminal("fq", "attach", run_id) as terminal:
        terminal.wait_for(lambda: "█" in terminal.line and " 3/" in terminal.line and "left" in terminal.line)
        fq.kill_worker()
        assert terminal.wait_for_exit() == 0
    sent = windows_sent(model)
    assert len(set(sent)) == len(sent) - 1 and sent[3] == sent[4]
    assert all(f"[{100_000 + row}," in "".join(sent) for row in range(1, 1501))
    assert "so far so good" in sent[1] and "so far so good" not in sent[0]


@pytest.mark.both_stores
def test_windows_fan_out_within_the_limit_and_never_hold_up_a_question(fq, model):
    fq.env |= {"FQ_THREADS": "2", "FQ_PROVIDER_CONCURRENCY": "3"}
    model.respond_with(analyst(window=lambda body: say("never ends", chunks=2, hold=threading.Event())))
    fq.start_worker("none", threads=8)
    run_id = fq.run("analyze", "sales.csv", "--exhaustive").stdout.strip()
    wait_until(lambda: len(windows_sent(model)) == 3)
    model.script(say("At once."))
    assert fq.run("ask", "hi").stdout == "At once.\n"
    fq.run("cancel", run_id)
    wait_until(lambda: not any(worker["running"] for worker in fq.json("status")["workers"]))
    assert len(windows_sent(model)) == 3 and "cancelled" in fq.run("report", run_id, code=1).stderr


def test_a_job_with_a_wrong_key_resumes_without_loading_again(fq, model):
    model.script(fail(401))
    model.respond_with(analyst())
    fq.run("analyze", "-", "--wait", input=(fq.work / "sales.csv").read_text(), code=1)
    resumed = fq.run("resume")
    assert "9,500" in resumed.stdout and "Loading" not in resumed.stderr


def test_hostile_cells_stay_text_in_the_html_report(fq):
    cell = "<script>alert(1)</script><img src=x onerror=alert(2)>"
    fq.write("bad.csv", f"{cell},n\n" + "".join(f"{cell},{number}\n" for number in [*range(200), 10**9]))
    fq.run("analyze", "bad.csv", "--no-model", "--wait")
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.feed(page := fq.run("report", fq.last_run()["id"], "--format", "html").stdout)
    assert "&lt;script&gt;" in page and "svg" in tags and not tags & {"script", "img", "onerror", "src", "link"}


def test_a_missing_or_unreadable_file_is_named(fq):
    assert "none.csv" in fq.run("analyze", "none.csv", code=2).stderr
    fq.write("empty.csv", "")
    assert "empty.csv: it is empty" in fq.run("analyze", "empty.csv", "--wait", code=1).stderr


def query(sql):
    return call("query_data", sql=sql)


def test_the_data_mode_keeps_tables_for_the_session_and_confines_sql(fq, model):
    fq.env["FQ_SESSION"] = "s"
    fq.write("other.txt", "not-loaded")
    model.script(
        call("load_data", paths=["*.csv"]),
        call("annotate_data", table="sales", note="Amounts are in euros."),
        query("SELECT nope FROM sales"),
        query("FROM read_text('other.txt')"),
        query("WITH x AS (DELETE FROM sales RETURNING 1) FROM x"),
        query("COPY sales TO 'copy.csv'"),
        say("ok"),
    )
    fq.run("ask", "how many sales?")
    loaded, _, wrong, *refused = fq.results()
    assert "1500 rows" in loaded and "unit_price" in wrong
    assert all("The tables are" in result for result in refused) and "not-loaded" not in fq.sent()
    fq.kill_service()
    model.script(
        query("SELECT count(*) AS n FROM sales"),
        call("describe_data", table="sales"),
        call("suggest_analyses", table="sales"),
        call("reset_data"),
        call("describe_data"),
        say("ok"),
    )
    fq.run("ask", "--mode", "data", "again")
    counted, described, leads, _, gone = fq.results()[-5:]
    assert '["1500"]' in counted and "in euros" in described and "9,500" in leads and "Nothing is loaded" in gone
    assert not (fq.work / "copy.csv").exists()


def test_a_setting_keeps_rows_from_the_model_in_the_mode_and_in_its_analysis(fq, model):
    fq.env |= {"FQ_SESSION": "s", "FQ_SEND_RAW_ROWS": "false"}
    model.script(
        call("load_data", paths=["sales.csv"]),
        call("describe_data", table="sales"),
        query("SELECT product::INT FROM sales"),
        query("SELECT DISTINCT product FROM sales"),
        call("start_analysis", paths=["sales.csv", "shop.log"]),
    )
    model.respond_with(lambda body: say("Started.") if "tools" in body else analyst()(body))
    assert "Kettle" in fq.run("ask", "--mode", "data", "go").stderr
    analysis = next(run["id"] for run in fq.json("runs") if run["mode"] == "analysis")
    fq.run("attach", analysis)
    model.script(call("analysis_status"), call("analysis_report", run=analysis))
    fq.run("ask", "--mode", "data", "and?")
    assert f"{analysis} done" in fq.results()[-2] and "high" in fq.results()[-1]
    assert not [cell for cell in ("Kettle", "Rug", "South", "mallory", "48750") if cell in json.dumps(model.requests)]


def write_day(fq, folder, broken):
    def clock(second):
        return f"2026-05-04T12:{second // 60:02}:{second % 60:02}Z"

    app = [
        f"{clock(s)} {'ERROR pool is empty' if broken and 1500 <= s < 1800 else 'INFO served'}"
        for s in range(0, 3600, 5)
    ]
    jobs = [f"{clock(s)} INFO {'applying migration 9' if broken and s == 1440 else 'tick'}" for s in range(0, 3600, 30)]
    fq.write(f"{folder}/app.log", "\n".join(app))
    fq.write(f"{folder}/jobs.log", "\n".join(jobs))


def test_the_model_works_from_the_timeline_and_queries_all_files(fq, model):
    write_day(fq, "today", broken=True)
    write_day(fq, "before", broken=False)
    errors = "count(*) FILTER (level = 'ERROR') AS n FROM all_files"
    plan = {
        "queries": [{"title": "Errors", "sql": f"SELECT date_trunc('minute', ts) AS t, {errors} GROUP BY 1 ORDER BY 1"}]
    }
    replies = {"plan": plan, "window": {"findings": [{"title": "{n} errors in all", "sql": f"SELECT {errors}"}]}}
    model.respond_with(lambda body: say(json.dumps(replies.get(stage_of(body), "A migration."))))
    shown = fq.run("analyze", "today/*", "--baseline", "before/*", "--wait").stdout
    assert re.search(r"Timeline.*migration 9.*pool is empty.*Back to normal.*A migration", shown, re.DOTALL)
    assert re.search(
        r"Timeline:\n.*12:24:00 \[jobs\].*\n.*12:25:00 \[app\]", model.requests[-1]["messages"][1]["content"]
    )
    report = json.loads(fq.run("report", fq.last_run()["id"], "--format", "json").stdout)
    lead, *changes, claim = report["findings"]
    outage = next(change for change in changes if "pool" in change["title"])
    assert (lead["start"], outage["end"]) == ("2026-05-04T12:24:00Z", "2026-05-04T12:29:55Z")
    assert "not in the baseline" in outage["description"] and (claim["title"], claim["verified"]) == (
        "60 errors in all",
        True,
    )
    assert ["2026-05-04 12:29:00", "12"] in report["queries"][0]["result"]["rows"] and report["queries"][0]["charts"]


def test_the_data_mode_charts_a_query_and_saves_one_after_approval(fq, model):
    monthly = "SELECT date_trunc('month', date) AS month, count(*) AS orders FROM 'sales.csv' GROUP BY 1"
    model.script(call("plot_query", sql=monthly), call("save_query", sql="FROM sales", path="out/all.csv"))
    shown = fq.run("ask", "--mode", "data", "chart and save", code=3).stderr
    assert "┤" in shown and "Jul 2026" in shown and not (fq.work / "out").exists()
    model.script(call("save_query", sql=monthly, path="sales.csv"))
    fq.run("approve", fq.last_run()["approval"]["id"], code=3)
    model.script(call("save_query", sql=monthly, path="out/chart.html"))
    fq.run("approve", fq.last_run()["approval"]["id"], code=3)
    model.script(say("Done."))
    fq.run("approve", fq.last_run()["approval"]["id"])
    assert "never replaces" in fq.results()[-2] and "<svg" in (fq.work / "out/chart.html").read_text()
    assert [len((fq.work / name).read_text().splitlines()) for name in ("out/all.csv", "sales.csv")] == [1501, 1501]
    assert sorted(path.name for path in (fq.work / "out").iterdir()) == ["all.csv", "chart.html"]
