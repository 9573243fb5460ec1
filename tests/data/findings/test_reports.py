import csv
import json
import random
import re
import zipfile
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest
from python_calamine import CalamineWorkbook

from fq.data import evidence
from fq.data.database import connect
from fq.data.export import export
from fq.data.findings import Chart, Report, Rows, from_json
from fq.data.query import QueryError
from fq.data.report import embed, render
from fq.data.report.svg import svg
from fq.data.report.terminal_chart import draw
from fq.data.results import abridge, charts_of, line_chart

HOSTILE = '<script>alert(1)</script>"\x1b[2J'


def minutes(value):
    return Rows(["minute", "n"], [[f"2026-05-04 {m // 60:02}:{m % 60:02}:00", value(m)] for m in range(600)])


@pytest.mark.parametrize(
    "value", [lambda m: str(90 + m if 400 <= m < 420 else m % 5), lambda m: "down" if 400 <= m < 420 else "up"]
)
def test_a_long_result_keeps_where_it_changes_and_says_what_is_left_out(value):
    short = abridge(abridge(minutes(value), 100), 15)
    assert len(short.rows) == 15 and {1, 400, 401, 420, 421, 600} <= set(short.numbers)
    text = evidence.as_text(short)
    assert sum(map(int, re.findall(r"\((\d+) left out", text))) == 600 - 15 and "15 of 600 rows" in text


def test_a_ranking_keeps_its_top():
    ranking = Rows(["name", "n"], [[f"p{n}", str(10_000 // n)] for n in range(1, 200)])
    assert abridge(ranking, 10).numbers == [*range(1, 10), 199]


def test_a_result_is_charted_by_its_columns():
    rows = [[f"2026-05-0{day}", host, str(day)] for day in (3, 1, 2) for host in "ab"]
    assert [(c.title, c.values) for c in charts_of(Rows(["day", "host", "n"], rows))] == [
        ("n: a", [1, 2, 3]),
        ("n: b", [1, 2, 3]),
    ]
    [bars] = charts_of(Rows(["host", "n"], [["a", "2"], [None, "-1"]]), "Hosts")
    assert (bars.kind, bars.title, bars.labels) == ("bars", "Hosts", ["a", "(empty)"])
    assert not charts_of(Rows(["a", "b"], [["x", "y"]]))


def test_one_spike_among_many_points_is_drawn_at_its_time_and_marked():
    chart = line_chart("wait", [n * 10.0 for n in range(8641)], [990 if n == 6480 else 50 for n in range(8641)])
    chart.marks = [(64_800, 64_800)]
    _, top, *_, axis, labels, _ = draw(chart)
    assert top.index("╭") == axis.index("▲") and abs(labels.index("18:00") + 2 - axis.index("▲")) <= 1
    drawing = ElementTree.fromstring(svg(chart))
    points = [tuple(map(float, p)) for p in re.findall(r"([\d.]+) ([\d.]+)", drawing.find("*[@class='line']").get("d"))]
    event, peak = drawing.find("*[@class='event']"), min(points, key=lambda point: point[1])
    assert float(event.get("x")) < peak[0] < float(event.get("x")) + float(event.get("width"))
    assert {"0", "1,000", "18:00"} <= {text.text for text in drawing.iter("text")}


def test_any_chart_can_be_drawn_and_its_text_stays_text():
    rng = random.Random(1)
    for _ in range(200):
        count, scale = rng.choice([1, 2, 40]), rng.choice([0, 1e-9, 1, 1e6, 1e308])
        values = [rng.choice([None, 0, rng.uniform(-1, 1) * scale, scale]) for _ in range(count)]
        step, kind = rng.choice([0.001, 1, 3600, 3e6, 3e8, 1e12]), rng.choice(["bars", "series", "line"])
        times = [n * step for n in range(count)] if kind == "line" else []
        chart = Chart(
            HOSTILE,
            kind.replace("line", "series"),
            [HOSTILE] * count,
            values,
            HOSTILE,
            times,
            [(0, step)] * bool(times),
        )
        assert "\x1b" not in "".join(draw(chart))
        assert {node.tag for node in ElementTree.fromstring(svg(chart)).iter()} <= {
            "svg",
            "text",
            "rect",
            "path",
            "title",
        }
        assert "nan" not in svg(chart)


def test_a_stored_reports_parts_need_no_inline_style_or_script(analyse):
    lines = [
        f"2026-05-04T12:{s // 60:02}:{s % 60:02}Z " + (f"ERROR {HOSTILE[:25]}" if 900 < s < 999 else "INFO ok")
        for s in range(1800)
    ]
    stored = from_json(Report, json.loads(render(analyse({"app.log": lines}), "json")))
    body = embed.body_html(stored)
    timeline = body.partition("</ol>")[0]
    assert 'href="#finding-1"' in timeline and 'id="finding-1"' in body and "&lt;script&gt;" in timeline
    assert 'class="event"' in body and not re.search(r"<script|<style|\sstyle=|\sfill=", body)
    assert not re.search("script|12:15", "".join(evidence.about_timeline(stored.findings, share_rows=False)))


@pytest.mark.parametrize("format", ["md", "html", "json"])
def test_a_report_of_the_first_format_still_opens(format):
    stored = json.loads(Path(__file__).with_name("report_format_1.json").read_text())
    text = render(from_json(Report, stored), format)
    assert all(words in text for words in ("One job is huge.", "size is 9,000 in 1 row", "Mean size per day"))


CELLS = "SELECT '=1+1' AS \"@a\", 12345678901234567890::UBIGINT AS id, '007' AS zip, DATE '2026-05-04' AS day, 1.5 AS x"


def saved(path, sql):
    with connect() as connection:
        return export(connection, sql, path, path.suffix[1:])


def test_a_saved_result_is_whole_and_its_text_stays_text(tmp_path):
    sql = f"{CELLS}, '<r><t>x</t></r>' AS markup FROM range(3000)"
    assert [saved(tmp_path / f"r.{format}", sql) for format in ("csv", "xlsx", "parquet")] == [3000] * 3
    header, first, *_ = csv.reader((tmp_path / "r.csv").read_text().splitlines())
    assert (header[0], first[0]) == ("'@a", "'=1+1")
    sheet = CalamineWorkbook.from_path(tmp_path / "r.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert sheet[3000] == ["=1+1", "12345678901234567890", "007", date(2026, 5, 4), 1.5, "<r><t>x</t></r>"]
    with zipfile.ZipFile(tmp_path / "r.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    with connect() as connection:
        assert connection.read_parquet(str(tmp_path / "r.parquet")).fetchall() == connection.sql(sql).fetchall()


@pytest.mark.parametrize("sql", ["FROM '{folder}/other.csv'", "SELECT 1) TO '{folder}/other.csv' --", "DROP TABLE t"])
def test_saving_reads_and_writes_no_other_file(tmp_path, sql):
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(QueryError):
        saved(tmp_path / "r.parquet", sql.format(folder=tmp_path))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("other.csv", "a\n1\n")]
