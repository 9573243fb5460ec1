import json
import math
import random
from datetime import datetime, timedelta

import pytest

from fq.data.report import render

NOON = datetime(2026, 5, 4, 12)


def at(seconds):
    return (NOON + timedelta(seconds=seconds)).isoformat() + "Z"


def log(*streams):
    """Each stream is some seconds and a level with a message."""
    return [f"{at(second)} {text}" for second, text in sorted((s, text) for seconds, text in streams for s in seconds)]


def requests(took=lambda second, path: 1, status=lambda second, path: 200):
    rng = random.Random(1)
    for second in range(0, 3600, 2):
        path, time = rng.choice(["/", "/cart", "/pay", f"/item/{second}"]), NOON + timedelta(seconds=second)
        yield (
            f'192.0.2.1 - - [{time:%d/%b/%Y:%H:%M:%S} +0000] "GET {path} HTTP/1.1" {status(second, path)} 9 "-" "curl" '
            f"{rng.uniform(0.04, 0.06) * took(second, path):.3f}"
        )


def brief(report):
    return [(finding.severity, finding.title) for finding in report.findings]


POLLS = (range(0, 3600, 10), "INFO poll ok")
BACKGROUND = (range(7, 3600, 50), "ERROR duplicate key in sessions")


def test_a_step_in_a_table_is_one_finding_with_its_times_and_a_marked_line(analyse):
    rows = [f"{at(60 * n)},{(700 if 80 <= n < 120 else 40) + n % 7}" for n in range(200)]
    report = analyse({"m.csv": ["time,wait_ms", *rows]})
    [step] = report.findings
    assert (step.kind, step.severity, step.start[11:19], step.end[11:19]) == (
        "level shift",
        "high",
        "13:20:00",
        "14:00:00",
    )
    assert max(step.chart.values) == 706 and step.chart.marks[0][1] - step.chart.marks[0][0] == 2400
    assert [entry.text[:14] for entry in report.timeline] == ["wait_ms rose 1", "Back to normal"]


def test_each_host_is_a_series_of_its_own_and_a_counter_is_read_by_its_pace(analyse):
    rng, sent, rows = random.Random(1), dict.fromkeys("abc", 0), ["time,host,heap,sent"]
    for minute in range(200):
        for host, usual in zip("abc", (20, 50, 80), strict=True):
            sent[host] += rng.randint(90, 110) * (5 if host == "c" and minute >= 150 else 1)
            heap = 50.5 if host == "b" and 60 <= minute < 100 else round(rng.gauss(usual, 2), 2)
            rows.append(f"{at(60 * minute)},{host},{heap},{sent[host]}")
    found = {f.column: f for f in analyse({"m.csv": rows}).findings if f.role}
    assert found["heap"].title == "heap was stuck at 50.50 where host is b"
    assert (
        found["sent"].title.endswith("where host is c") and "14:30:00" in found["sent"].start and not found["sent"].end
    )


def test_an_incident_is_told_in_order_across_files_and_background_stays_low(analyse):
    report = analyse(
        {
            "web.log": requests(
                took=lambda second, path: 30 if path == "/pay" and 1860 <= second < 2700 else 1,
                status=lambda second, path: 502 if path == "/pay" and 2100 <= second < 2700 else 200,
            ),
            "app.log": log(
                POLLS,
                BACKGROUND,
                (range(0, 1820, 30), "INFO receipts mailed"),
                ([300], "INFO geo database refreshed"),
                ([1810], "INFO rolling out release 7"),
                ([2690], "INFO reverted to the earlier build"),
            ),
            "proxy.log": log((range(2100, 2700, 9), "ERROR upstream closed the connection")),
        }
    )
    titles = [finding.title for finding in report.findings]
    assert titles[:2] == ["Lead: rolling out release 7", "Stopped: INFO receipts mailed"]
    assert titles[2].startswith("duration_ms rose ") and titles[2].endswith("-fold where endpoint is GET /pay")
    assert set(titles[3:5]) == {
        "Started: status 502, mostly where endpoint is GET /pay",
        "Started: ERROR upstream closed the connection",
    }
    assert [f.severity for f in report.findings if "duplicate" in f.title or "geo" in f.title] == ["low", "low"]
    assert [entry.time for entry in report.timeline][:2] == [at(1810), at(1830)] and len(report.timeline) == 7
    assert "reverted" in report.timeline[-2].text and at(2690) <= report.timeline[-1].time <= at(2720)
    assert report.timeline[-1].text.endswith("but for 1 lasting change")


def test_a_day_with_its_rhythm_a_nightly_job_and_stray_errors_has_nothing_high(analyse):
    rng = random.Random(3)
    busy = [s for s in range(0, 86_400, 8) if rng.random() < 0.55 + 0.4 * math.sin(s / 86_400 * math.tau)]
    report = analyse(
        {
            "app.log": log(
                (busy, "INFO served"),
                (rng.sample(busy, 300), "ERROR card declined"),
                (range(9000, 10_000, 5), "INFO backup wrote a part"),
                ([40_000], "ERROR could not read the avatar"),
                ([50_000], "FATAL password authentication failed for bob"),
            )
        }
    )
    assert {finding.severity for finding in report.findings} == {"low", "medium"}
    assert [(f.severity, f.title) for f in report.findings if f.role] == [("low", "Started: INFO backup wrote a part")]


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        ((range(2000, 2400, 2), BACKGROUND[1]), ("high", "Rose 26-fold: ERROR duplicate key in sessions")),
        (([*range(0, 2000, 120), *range(3000, 3600, 120)], "INFO tick"), ("medium", "Stopped: INFO tick")),
        ((range(0, 1000, 4), "ERROR no route"), ("high", "Only at first: ERROR no route")),
        ((range(1800, 3600, 20), "INFO using the spare pool"), ("medium", "Started: INFO using the spare pool")),
    ],
)
def test_a_message_that_changes_its_rate_stops_or_starts(analyse, stream, expected):
    assert brief(analyse({"app.log": log(POLLS, BACKGROUND, stream)}))[0] == expected


def test_a_few_slow_lines_are_placed_by_a_nested_field(analyse):
    rng, lines = random.Random(1), []
    for second in range(2400):
        pod = rng.choice("abcdefgh")
        took = rng.uniform(10, 20) * (25 if pod == "f" and second >= 1500 else 1)
        lines.append(
            json.dumps({"time": at(second), "level": "info", "msg": "done", "k8s": {"pod": pod}, "duration_ms": took})
        )
    [slow] = analyse({"app.log": lines}).findings
    assert slow.title.endswith("where k8s.pod is f") and slow.severity == "high" and slow.end is None


def test_a_gauge_in_the_words_of_a_message_is_a_measure(analyse):
    depths = [([s], f"INFO queue depth {s % 7 + 900 * (1200 <= s < 1800)} on the broker") for s in range(0, 3600, 10)]
    [jump] = analyse({"app.log": log(POLLS, *depths)}).findings
    assert jump.title.startswith("queue depth rose") and (jump.start, jump.end) == (at(1200), at(1800))


def test_a_field_of_events_that_becomes_erratic(analyse):
    rng = random.Random(1)
    entries = [
        {
            "time": at(s),
            "level": "info",
            "msg": rng.choice(["read", "polled"]),
            "temp": rng.gauss(50, 9 if 400 <= s < 600 else 1),
        }
        for s in range(1000)
    ]
    assert [f.title for f in analyse({"app.log": map(json.dumps, entries)}).findings if f.role] == [
        "temp became more erratic"
    ]


def test_a_field_is_not_stuck_because_the_message_that_filled_it_stopped(analyse):
    entries = [
        {"time": at(s), "level": "info", "msg": "sent" if is_sent else "polled", "items": (1 + s % 7) * is_sent}
        for s in range(0, 3600, 10)
        for is_sent in [s < 1800 and s % 30 == 0]
    ]
    assert brief(analyse({"app.log": map(json.dumps, entries)})) == [("medium", "Stopped: INFO sent")]


def test_a_lead_from_a_file_of_unknown_zone_says_that_the_order_is_in_doubt(analyse):
    hours = log((range(-70_000, 90_000, 900), "INFO tick"), ([1790], "INFO deploying build 7"))
    outage = log(POLLS, (range(1800, 2000, 2), "ERROR no route"))
    report = analyse({"app.log": outage, "system.log": [line.replace("Z ", " ") for line in hours]})
    assert report.timeline[0].text == "Lead: deploying build 7 (if the files share a time zone)"
    assert "--timezone" in render(report, "md").split("## Findings")[0]


def test_a_silent_log_is_one_outage_and_not_a_finding_for_each_message(analyse):
    up = [second for second in range(3600) if not 1200 <= second < 1800]
    report = analyse(
        {"app.log": log(*((up[n::4], f"INFO {word} done") for n, word in enumerate(["read", "write", "scan", "sync"])))}
    )
    assert brief(report) == [("high", "Stopped: all lines")] and report.findings[0].end == at(1800)


def test_a_log_that_ends_long_before_the_others_is_a_change(analyse):
    report = analyse({"app.log": log(POLLS), "worker.log": log((range(0, 1801, 5), "INFO job done"))})
    assert brief(report) == [("medium", "Stopped: no lines after 2026-05-04 12:30:00")]


def test_against_a_baseline_what_is_new_gone_or_different(analyse):
    job = (range(600, 900, 3), "ERROR the partner is closed for its nightly import")
    then = {"app.log": log(POLLS, BACKGROUND, job, (range(0, 3600, 60), "INFO receipts mailed")), "web.log": requests()}
    now = {
        "app.log": log(POLLS, (range(7, 3600, 5), BACKGROUND[1]), job, (range(0, 3600, 40), "ERROR quota used up")),
        "web.log": requests(took=lambda second, path: 4 if path == "/cart" else 1),
    }
    found = {
        title.replace("-fold", "").replace("rose 4", "rose"): severity for severity, title in brief(analyse(now, then))
    }
    assert found == {
        "More often than in the baseline: ERROR duplicate key in sessions": "high",
        "ERROR 90 times: quota used up": "high",
        "Gone: INFO receipts mailed": "medium",
        "duration_ms rose against the baseline where endpoint is GET /cart": "high",
        "Started: ERROR the partner is closed for its nightly import": "low",
    }
    assert {severity for severity, _ in brief(analyse(then, then))} == {"low"}


def test_fields_may_have_any_name(analyse):
    names = [
        "n",
        "first",
        "last",
        "t",
        "v",
        "g",
        "kinds",
        "rare",
        "total",
        "scarce",
        "shape",
        "pause",
        "before",
        "value",
    ]
    fields = [{name: second % (3 + place) for place, name in enumerate(names)} for second in range(60)]
    entries = [
        json.dumps({"time": at(s), "level": "error" if s == 9 else "info", "msg": f"job {s}", **f})
        for s, f in enumerate(fields)
    ]
    rows = [f"{at(s + 900 * (s > 30))},{','.join(map(str, f.values()))}" for s, f in enumerate(fields)]
    report = analyse({"app.log": entries, "t.csv": [",".join(["time", *names]), *rows, rows[-1]]})
    assert ("medium", "ERROR once: job 9") in brief(report) and not any(p.unchecked for p in report.profiles)


def test_a_finding_names_the_root_exception_and_a_file_name_is_no_error(analyse):
    trace = "\nTraceback (most recent call last):\n  File \"a.py\", line 1, in f\n    x[k]\nKeyError: 'sku'"
    lines = log(
        (range(9), "INFO ok"), ([3, 7], "ERROR request failed" + trace), ([4], "INFO PASS src/error-page.test.js")
    )
    [failed, *others] = analyse({"app.log": lines}).findings
    assert "[KeyError]" in failed.title and "KeyError: 'sku'" in failed.description and failed.start == at(3)
    assert {finding.severity for finding in others} <= {"low"}


def test_steady_failure_of_many_requests_is_not_background(analyse):
    report = analyse({"web.log": requests(status=lambda second, path: 500 if second % 8 == 0 else 200)})
    assert brief(report)[0] == ("high", "25% of the requests fail with a 5xx status")


def test_rotated_files_give_one_finding_with_each_line_in_its_own_file(analyse):
    lines = log((range(12), "INFO ok"), (range(4, 8), "ERROR gateway down"))
    report = analyse({"app.log": lines[8:], "app.log.1": lines[:8]})
    assert brief(report) == [("medium", "ERROR 4 times: gateway down")]
    assert "app.log.1:5: " in render(report, "md") and "app.log:1: " in render(report, "md")


def test_an_all_clear_says_what_was_checked_and_needs_a_file_that_was_understood(analyse):
    def overview(files):
        return render(analyse(files), "md").split("\n\n")[1]

    assert "Nothing stands out. Checked: starts, stops and changes of rate" in overview({"a.log": log(POLLS)})
    timeless = overview({"b.csv": ["x,y", *(f"{n},{n % 5}" for n in range(30))]})
    assert "Not checked: change over time, as it has no times" in timeless and "Nothing stands out" not in timeless
    assert "no all-clear" in overview({"c.log": ["all is as it should be"] * 30})


def during(second):
    return 1800 <= second < 2400


@pytest.mark.parametrize("status", [0, -1, 401])
def test_requests_that_get_no_answer_or_are_refused_are_an_outage(analyse, status):
    report = analyse({"web.log": requests(status=lambda second, path: status if during(second) else 200)})
    assert brief(report)[0] == ("high", f"Started: status {status}")


@pytest.mark.parametrize(("name", "good", "bad"), [("status", 200, 502), ("grpc.code", "OK", "Unavailable")])
def test_a_failed_call_is_a_failure_though_logged_as_info(analyse, name, good, bad):
    entries = (
        {"time": at(s), "level": "info", "msg": "call done", name: bad if during(s) and s % 8 else good}
        for s in range(0, 3600, 4)
    )
    severity, title = brief(analyse({"app.log": map(json.dumps, entries)}))[0]
    assert severity == "high" and title.startswith("Started") and str(bad) in title


def test_a_few_slow_lines_among_durations_of_all_sizes_are_one_finding(analyse):
    rng = random.Random(1)
    slow_ones = range(1800, 2400, 30)
    seconds = sorted({*rng.sample(range(3600), 1200), *slow_ones})
    times = [(s, 9000 + s if s in slow_ones else 5 ** rng.uniform(0, 4)) for s in seconds]
    entries = ({"time": at(s), "level": "info", "msg": "done", "took": f"{ms:.1f}ms", "db_ms": ms} for s, ms in times)
    [slow] = [f for f in analyse({"app.log": map(json.dumps, entries)}).findings if f.severity != "low"]
    assert (slow.severity, slow.column, slow.start) == ("high", "duration_ms", at(1800)) and "db_ms" in slow.description


def test_a_job_that_is_always_slow_is_no_slowdown(analyse):
    lines = requests(took=lambda second, path: 100 if during(second) and path == "/pay" else 1)
    lines = [line.replace("/pay", "/export" if float(line.split()[-1]) > 1 else "/cart") for line in lines]
    [slow] = [finding for finding in analyse({"web.log": lines}).findings if finding.column == "duration_ms"]
    assert slow.severity == "medium" and "No endpoint got slower" in slow.description


def test_scattered_server_errors_are_background_and_a_log_full_of_errors_is_not(analyse):
    scattered = analyse({"web.log": requests(status=lambda second, path: 500 if second % 400 == 0 else 200)})
    assert {severity for severity, _ in brief(scattered)} == {"low"}
    outage = log((range(0, 600, 2), "INFO served"), (range(1, 600, 6), "ERROR no route"))
    assert brief(analyse({"app.log": outage})) == [("medium", "ERROR 100 times: no route")]


def test_bursts_and_pauses_are_no_news_in_a_log_that_is_made_of_them(analyse):
    def bursts(starts, lines):
        return [start + 2 * n for start in starts for n in range(lines)]

    work = bursts([0, 4000, 15_000, 21_000, 40_000, 47_000, 61_000, 80_000], 200)
    retries = bursts([4100, 15_100, 40_000, 47_100, 61_100, 80_100], 35)
    report = analyse({"app.log": log((work, "INFO item done"), (retries, "ERROR no route"))})
    assert not [f for f in report.findings if f.severity == "high" or (f.severity != "low" and "route" not in f.title)]


def test_files_that_state_no_zone_are_aligned_by_their_errors(analyse):
    failures = sorted(random.Random(1).sample(range(1800, 2400), 40))
    app = log(POLLS, (failures, "ERROR no route"))
    system = log(([s + 7200 for s in failures], "connect failed"), ([8990], "deploying build 7"))
    report = analyse({name: [line.replace("Z ", " ") for line in lines] for name, lines in [("a", app), ("b", system)]})
    assert (report.timeline[0].time, report.timeline[0].text) == (at(1790)[:-1], "Lead: deploying build 7")
    assert "moved by -02:00" in render(report, "md").split("## Findings")[0]
