"""One incident, from 13:00 to 13:10, as consoles and dashboards export it."""

import json
from datetime import datetime, timedelta

import pytest

from fq.data.report import render

TIMES = [datetime(2026, 5, 4, 12) + timedelta(seconds=20 * n) for n in range(300)]
BAD = [180 <= n < 210 for n in range(300)]
SAMPLES = [(t, (900 if bad else 50) + n % 7) for n, (t, bad) in enumerate(zip(TIMES, BAD, strict=True))]
LINES = [(t, *(("ERROR", "no route") if bad else ("INFO", "poll ok"))) for t, bad in zip(TIMES, BAD, strict=True)]


def otlp(lines):
    records = [
        {"timeUnixNano": "0", "observedTimeUnixNano": f"{(t - datetime(1970, 1, 1)).total_seconds():.0f}000000000"}
        | {"severityNumber": 17 if level == "ERROR" else 9, "body": {"stringValue": text}}
        for t, level, text in lines
    ]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return json.dumps({"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]})


LOGS = {
    "levels.csv": ["Date,Status,Content", *(f"{t},{level.lower()},{text}" for t, level, text in LINES[::-1])],
    "lines.csv": ["@timestamp,@message", *(f"{t},{level} {text}" for t, level, text in LINES)],
    "numbered.csv": [
        "TimeGenerated,Message,SeverityLevel",
        *(f'"{t:%m/%d/%Y, %I:%M:%S.000 %p}",{text},{3 if level == "ERROR" else 1}' for t, level, text in LINES),
    ],
    "otlp.json": [otlp(LINES)],
    "otlp.jsonl": [otlp(LINES[:100]), otlp(LINES[100:])],
    "columns.json": [
        json.dumps({"columns": [{"name": n} for n in ("time", "level", "message")], "rows": LINES}, default=str)
    ],
    "fields.json": [
        json.dumps(
            {
                "results": [
                    [{"field": "@timestamp", "value": str(t)}, {"field": "@message", "value": f"{level} {text}"}]
                    for t, level, text in LINES
                ]
            }
        )
    ],
}
METRICS = {
    "day_and_clock.csv": ["Date,Time,wait", *(f"{t:%F},{t:%T},{ms}" for t, ms in SAMPLES)],
    "clock.csv": ["time,wait", *(f"{t:%T},{ms}" for t, ms in SAMPLES)],
    "units.csv": ["Time,wait", *(f"{t},{f'{ms / 1000} s' if ms > 100 else f'{ms} ms'}" for t, ms in SAMPLES)],
    "headers.csv": ["Id,m1", "Code,Done", "Messages,", "Full,DB wait", "Label,wait", *(f"{t},{n}" for t, n in SAMPLES)],
    "zeros.csv": ["time,errors", *(f"{t},{ms * (ms > 100)}" for t, ms in SAMPLES)],
    "lists.json": [json.dumps({"Timestamps": TIMES, "Values": [ms for _, ms in SAMPLES]}, default=str)],
    "series.json": [
        json.dumps({"results": [{"series": [{"columns": ["time", "w"], "values": SAMPLES}]}]}, default=str)
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_an_export_of_a_log_is_analysed_as_a_log(analyse, name):
    [found] = [finding for finding in analyse({name: LOGS[name]}).findings if finding.severity == "high"]
    assert (found.title, found.start[:19]) == ("Started: ERROR no route", "2026-05-04T13:00:00")


@pytest.mark.parametrize("name", METRICS)
def test_an_export_of_a_metric_is_a_series(analyse, name):
    [found] = analyse({name: METRICS[name]}).findings
    assert (found.kind, found.severity) == ("level shift", "high")
    assert (found.start[11:19], found.end[11:19]) == ("13:00:00", "13:10:00")


def test_dated_tickets_stay_a_table(analyse):
    rows = [f"{t},{'critical' if n % 2 else 'alert'},the page is slow" for n, t in enumerate(TIMES[:20])]
    assert analyse({"t.csv": ["opened,severity,message", *rows]}).profiles[0].table.kind == "table"


def test_a_column_that_falls_empty_is_a_change(analyse):
    rows = [f"{t},{'' if ms > 100 else ms},7" for t, ms in SAMPLES]
    assert analyse({"m.csv": ["time,wait,pool", *rows]}).timeline[0].text.startswith("Started: rows with no wait")


def test_amounts_that_were_not_read_get_no_all_clear(analyse):
    rows = [f"{t},{n} {'req/s' if n % 2 else 'req/m'}" for n, t in enumerate(TIMES)]
    overview = render(analyse({"m.csv": ["time,rate", *rows]}), "md").split("\n\n")[1]
    assert "Not checked: change over time in rate" in overview and "Nothing stands out" not in overview


@pytest.mark.parametrize(("name", "step"), [("elapsed_s", 20), ("Time (ms)", 20_000), ("seconds", 20)])
def test_the_time_since_the_start_is_a_time_axis(analyse, name, step):
    [found] = analyse({"m.csv": [f"{name},wait", *(f"{n * step},{ms}" for n, (_, ms) in enumerate(SAMPLES))]}).findings
    assert (found.severity, found.start[11:19], found.end[11:19]) == ("high", "01:00:00", "01:10:00")


@pytest.mark.parametrize("took", [lambda n: n * 7 % 100, lambda n: 1.05**n, lambda n: 5])
def test_how_long_each_row_took_is_no_time_axis(analyse, took):
    [profile] = analyse({"m.csv": ["elapsed,size", *(f"{took(n)},{n % 9}" for n in range(100))]}).profiles
    assert profile.unchecked == ["change over time, as it has no times"]


def test_vmstat_is_a_table_and_a_finding_shows_its_time_and_column(analyse):
    header = [
        "procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu----- -----timestamp-----",
        " r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id wa st                 UTC",
    ]
    lines = []
    for n, (time, ms) in enumerate(SAMPLES):
        lines += header * (n % 40 == 0)
        lines.append(
            f" 1  0      0 199723 128176 140697    0    0    15    35  939 2626  4  1 90 {ms // 15:2}  0 {time}"
        )
    report = analyse({"vmstat.log": lines})
    [found] = [finding for finding in report.findings if finding.role]
    assert (found.column, found.start[11:19], found.lines[0]) == ("wa", "13:00:00", 191)
    assert report.profiles[0].table.rows == 300 and found.evidence.columns[-2:] == ["UTC", "wa"]
