"""Days with no incident have nothing high, and the incidents that look most like them still do."""

import random
from datetime import datetime, timedelta

import pytest

from fq.data.severity import severity_of

HOUR, DAY = 3600, 86_400


def at(second):
    return datetime(2026, 6, 9) + timedelta(seconds=second)


def log(*streams):
    return [f"{at(second)} {text}" for second, text in sorted((s, text) for seconds, text in streams for s in seconds)]


def table(**columns):
    rng = random.Random(1)
    cells = ([at(s), *(value(s) * rng.uniform(0.9, 1.1) for value in columns.values())] for s in range(0, DAY, 300))
    return [",".join(map(str, row)) for row in (["time", *columns], *cells)]


def up(start, stop, fold=42):
    return lambda second: 10 * fold if start * HOUR <= second < stop * HOUR else 10


def high(report):
    return [finding.title for finding in report.findings if finding.severity in ("high", "critical")]


POLLS = (range(0, DAY, 120), "INFO poll ok")


def test_one_more_burst_of_retries_is_a_habit_and_a_storm_of_them_is_not(analyse):
    rng = random.Random(1)
    retries = [start + n for start in rng.sample(range(DAY), 50) for n in range(rng.randint(4, 16))]
    retries += [*rng.sample(range(DAY), 100), *range(30_000, 30_045), *range(60_000, 60_080)]
    assert not high(analyse({"app.log": log(POLLS, (retries, "ERROR no route, will retry"))}))
    storm = [*(s for s in retries if not 44_700 < s < 45_000), *range(44_760, 44_800), *range(45_000, 46_800, 2)]
    report = analyse({"app.log": log(POLLS, (storm, "ERROR no route, will retry"), ([44_980], "INFO deploying 7"))})
    assert high(report)[0] == "Lead: deploying 7" and report.findings[1].start == at(45_000).isoformat()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"value": up(9, 17), "queue_depth": up(8, 18)}, []),
        ({"value": up(7, 21)}, []),
        ({"requests": up(9, 17), "errors": up(9, 17)}, []),
        ({"disk_read_mb": up(2, 3), "net_out": up(4, 4.05, 200)}, []),
        ({"queue_depth": lambda second: 300 if second % (6 * HOUR) < HOUR / 2 else 2}, []),
        ({"latency_ms": up(9, 17), "requests": up(0, 0)}, ["latency_ms"]),
        ({"requests": up(9, 17), "errors": up(13, 14)}, ["errors"]),
        ({"sockets": up(13, 14), "orders": up(9, 15, 1 / 42)}, ["orders", "sockets"]),
    ],
)
def test_office_hours_and_jobs_in_a_day_of_metrics(analyse, columns, expected):
    assert sorted(title.split()[0] for title in high(analyse({"m.csv": table(**columns)}))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "panic handler installed",
        "registered segfault handler",
        "fatal errors: 0",
        "oom killer disabled",
        "no errors found",
        "no data loss or corruption",
        "deadlock detector started",
        "panic recovery middleware enabled",
        "Command line: ro quiet panic=30",
        "done failed=0 in 3s",
    ],
)
def test_trouble_that_is_only_named_is_none(text):
    assert severity_of("", text, rare=True) == "low"


@pytest.mark.parametrize(
    "text",
    [
        "java invoked oom-killer: order=0",
        "oom killer started killing tasks",
        "no space left on device",
        "panic handler installed, then: panic: nil map",
        "table is corrupt, writes disabled",
        "0 errors, 10 corrupt pages",
        "panic: 0 is not a valid size",
        "shard 0 corrupted",
        "java.lang.OutOfMemoryError: null",
    ],
)
def test_grave_lines_that_look_like_those(text):
    assert severity_of("", text, rare=True) == "high"


@pytest.mark.parametrize(("last", "expected"), [(0, 0), (17, 1)])
def test_a_tally_of_trouble_counts_only_above_zero(analyse, last, expected):
    scrubs = [([60], "INFO scrubbed 40 pages, 0 corrupt"), ([900], f"INFO scrubbed 52 pages, {last} corrupt")]
    assert len(high(analyse({"app.log": log(POLLS, *scrubs)}))) == expected


def test_errors_that_keep_office_hours_and_strangers_at_the_door(analyse):
    work, slips = (range(8 * HOUR, 18 * HOUR, step) for step in (10, 300))
    app = log(POLLS, (work, "INFO form saved"), (slips, "ERROR the address is not valid"))
    auth = log((POLLS[0], "session opened"), (range(9000, 9900, 3), "Failed password for invalid user pi"))
    assert not high(analyse({"app.log": app, "auth.log": auth}))


def test_a_silence_within_the_working_day_follows_its_cause(analyse):
    work = [second for second in range(8 * HOUR, 18 * HOUR, 6) if not 45_000 < second < 47_000]
    app = log(([*work, *range(0, 8 * HOUR, 100), *range(18 * HOUR, DAY, 100)], "INFO form saved"))
    report = analyse({"app.log": app, "system.log": log(POLLS, ([45_003], "INFO link is down"))})
    assert [finding.title[:12] for finding in report.findings[1:3]] == ["Lead: link i", "No lines bet"]
