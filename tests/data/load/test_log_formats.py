"""One request that fails among several that do not, in many formats: each gives the same standard columns."""

import json
import random
from datetime import datetime, timedelta

import pytest

from fq.core.errors import UsageError

START = datetime(2026, 3, 14, 10, 0, 0)
CLF = "[{t:%d/%b/%Y:%H:%M:%S} +0000]"
ISO = "{t:%Y-%m-%dT%H:%M:%S}Z"
REQUEST = '"GET /cart/{n} HTTP/1.1"'
RECORD = '{{"level": "{level}", "msg": "served", "status": {status}, "took": "{ms}ms"}}'
QUOTED_RECORD = RECORD.replace('"', '\\"')
FORMATS = {
    "time after the agent": f'10.0.0.{{n}} - - {CLF} {REQUEST} {{status}} 9 "-" "curl/8" {{s}}',
    "times before the request": f'10.0.0.{{n}} - bo {CLF} {{s}} {{s}} {REQUEST} {{status}} 9 "-" "a b"',
    "keyed times": f'10.0.0.{{n}} - - {CLF} {REQUEST} {{status}} 9 "-" "curl/8" uct="0.001" rt={{s}}',
    "microseconds": f'site:80 10.0.0.{{n}} - - {CLF} {REQUEST} {{status}} 9 "-" "curl/8" {{ms}}000',
    "balancer": f"https {ISO} lb 10.0.0.{{n}}:80 0.000 {{s}} 0.000 {{status}} {{status}} 34 366 {REQUEST}",
    "timers": "{t:%b %d %Y %H:%M:%S} lb haproxy[7]: 10.0.0.{n}:33 in web/a 0/0/1/2/{ms} {status} 2750 - - ---- "
    + REQUEST,
    "unit at the end": f'10.0.0.{{n}} - - {CLF} {REQUEST} {{status}} 9 "-" "-" {{n}} "web@docker" "http://a" {{ms}}ms',
    "envoy": f'[{ISO}] {REQUEST} {{status}} - via_upstream - "-" 0 {{n}} {{ms}} - "10.0.0.1" "curl/8"',
    "dash before the status": "{t:%Y-%m-%d %H:%M:%S} {level} Request finished GET http://a/{n} - {status} in {ms}ms",
    "time in an object": '{{"instant": {{"epochSecond": {epoch}}}, "level": "{level}", "message": "ok", '
    '"status": {status}, "took": {ms}}}',
    "bars": '[GIN] {t:%Y/%m/%d - %H:%M:%S} | {status} | {ms}.0ms | 10.0.0.{n} | GET      "/cart/{n}"',
    "columns": "#Version: 1.0\n#Fields: date time cs-method cs-uri-stem sc-status sc-substatus time-taken\n"
    "{t:%Y-%m-%d %H:%M:%S} GET /cart/{n} {status} 0 {ms}",
    "tabbed columns": "#Fields: date time x-edge cs-method cs-uri-stem sc-status time-taken\n"
    "{t:%Y-%m-%d\t%H:%M:%S}\tLHR\tGET\t/cart/{n}\t{status}\t{s}",
    "sentence": "{t:%Y-%m-%d %H:%M:%S} {level} web: GET /cart/{n} returned {status} in {ms} ms",
    "sentence and json": ISO + '\t{level}\tweb/a.go:1\trequest done\t{{"status": {status}, "latency": "{ms}ms"}}',
    "ruby": "I, [{t:%Y-%m-%dT%H:%M:%S}.000000 #7]  INFO -- : [abcdef0{n}] path=/c status={status} duration={ms}.00",
    "access in syslog": f'{{t:%b %d %H:%M:%S}} web nginx: 10.0.0.1 - - {CLF} {REQUEST} {{status}} 9 "-" "-" {{s}}',
    "logfmt": f"ts={ISO} lvl={{level}} msg=served code={{status}} elapsed={{s}}s",
    "router": f'{ISO} heroku[router]: method=GET path="/cart/{{n}}" connect=1ms service={{ms}}ms status={{status}}',
    "flat json": '{{"when": "{t:%d/%b/%Y:%H:%M:%S} +0000", "status": "{status}", "request": "GET /c HTTP/1.1", '
    '"request_time": "{s}"}}',
    "nested json": '{{"ts": {epoch}.0, "request": {{"method": "GET", "uri": "/c?{n}"}}, "duration": {s}, '
    '"status": {status}}}',
    "nanoseconds": f'{{{{"StartUTC": "{ISO}", "Path": "/c", "OriginStatus": 200, "DownstreamStatus": {{status}}, '
    '"Duration": {ms}000000}}',
    "numbered levels": '{{"time": {epoch}000, "level": {pino}, "res": {{"statusCode": {status}}}, '
    '"responseTime": {ms}, "msg": "done"}}',
    "dotted keys": f'{{{{"@timestamp": "{ISO}", "log.level": "{{level}}", "http.response.status_code": {{status}}, '
    '"event": {{"duration": {ms}000000}}, "message": "done"}}',
    "cloud": f'{{{{"timestamp": "{ISO}", "severity": "INFO", "jsonPayload": {{{{"level": "{{level}}", '
    '"message": "ok"}}, "httpRequest": {{"status": {status}, "latency": "{s}s"}}}}',
    "compose": f"api-1  | {ISO} {RECORD}",
    "runtime": f"{ISO} stdout F {RECORD}",
    "docker": f'{{{{"log": "{QUOTED_RECORD}\\n", "stream": "stdout", "time": "{ISO}"}}}}',
    "access in docker": '{{"log": "10.0.0.{n} - - '
    + CLF
    + ' \\"GET /c HTTP/1.1\\" {status} 9 \\"-\\" \\"-\\" {s}\\n", '
    f'"time": "{ISO}"}}}}',
    "journal": f'{{{{"__REALTIME_TIMESTAMP": "{{epoch}}000000", "PRIORITY": "6", "MESSAGE": "{QUOTED_RECORD}"}}}}',
    "syslog": f"<14>1 {ISO} host app 1 - - level={{level}} msg=served status={{status}} duration={{ms}}ms",
    "three layers": f'{{{{"date": {{epoch}}, "log": "{ISO} stdout F {QUOTED_RECORD}"}}}}',
}
EVENTS = [(START + timedelta(seconds=n), *((503, 9000) if n == 4 else (200, 40 + n))) for n in range(9)]


def written(form):
    *head, form = form.split("\n")
    for n, (t, status, ms) in enumerate(EVENTS):
        level, pino = ("error", 50) if status == 503 else ("info", 30)
        epoch = int((t - datetime(1970, 1, 1)).total_seconds())
        head.append(
            form.format(t=t, n=n, status=status, ms=ms, s=f"{ms / 1000:.3f}", level=level, pino=pino, epoch=epoch)
        )
    return "\n".join(head) + "\n"


def check_standard_columns(loaded):
    assert list(zip(*map(loaded.column, ("ts", "status", "duration_ms")), strict=True)) == EVENTS
    assert loaded.column("level") == ["ERROR" if status == 503 else "INFO" for _, status, _ in EVENTS]
    ids = loaded.column("template_id")
    assert (len(set(ids)), ids.count(ids[4]), loaded.table.unread) == (2, 1, "")


@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
def test_time_level_status_and_duration_are_found(read, form):
    check_standard_columns(read(written(form), "app.log"))


def test_a_json_export_of_a_log_is_a_log_and_dated_comments_are_not(read):
    records = [json.loads(line) for line in written(FORMATS["docker"]).splitlines()]
    events = [{"at": record["time"], "message": record["log"]} for record in records]
    check_standard_columns(read(json.dumps({"events": events}, indent=1), "export.json"))
    comments = [{"date": "2026-03-14T10:00:00Z", "message": "Nice shop"}] * 2
    assert list(read(json.dumps(comments), "comments.json").types) == ["date", "message"]


def test_columns_follow_the_latest_fields_line(read):
    lines = [
        "#Fields: date time cs-uri-stem sc-status time-taken",
        "2026-03-14 10:00:00 /a 200 500",
        "#Fields: date time cs-uri-stem time-taken sc-status",
        "2026-03-14 10:00:01 /a 200 500",
    ]
    loaded = read("\n".join(lines), "u_ex260314")
    assert (loaded.column("status"), loaded.column("duration_ms")) == ([200, 500], [500, 200])
    assert (loaded.lines, loaded.skipped_lines) == ([2, 4], [1, 3])


def test_each_service_of_a_mixed_log_is_read_in_its_own_format(read):
    lines = [
        'api-1    | {"level": "warn", "time": "2026-03-14T10:00:00Z", "msg": "slow pool"}',
        "db-1     | 2026-03-14 10:00:01.000 UTC [77] ERROR:  deadlock detected",
        'proxy-1  | 10.0.0.1 - - [14/Mar/2026:11:00:02 +0100] "GET /pay HTTP/1.1" 502 5 "-" "curl/8"',
        'jobs-1   | time=2026-03-14T10:00:03Z level=debug msg="queue empty"',
    ]
    loaded = read("\n".join(lines), "stdin")
    assert loaded.column("service") == ["api-1", "db-1", "proxy-1", "jobs-1"]
    assert loaded.column("ts") == [START + timedelta(seconds=n) for n in range(4)]
    assert loaded.column("level") == ["WARN", "ERROR", "ERROR", "DEBUG"]
    assert loaded.column("message") == ["slow pool", "deadlock detected", "GET /pay HTTP/1.1 502", "queue empty"]


@pytest.mark.parametrize("header", ["", "I, [2026-03-14T10:00:0{n}.000000 #7]  INFO -- : [{id}] "])
def test_a_rails_request_is_named_where_it_completes(read, header):
    lines = []
    for n, (path, result) in enumerate([("/cart", "200 OK in 12ms"), ("/pay", "500 Internal Server Error in 950ms")]):
        steps = [
            f'Started GET "{path}?page=1" for 10.0.0.1 at 2026-03-14 10:00:0{n} +0000',
            "Processing by ShopController#show as HTML",
            f"Completed {result} (Views: 1.1ms | ActiveRecord: 2.2ms)",
        ]
        lines += [header.format(n=n, id=f"abcdef01-{n}") + step for step in steps]
    loaded = read("\n".join(lines), "production.log")
    rows = list(zip(*map(loaded.column, ("ts", "path", "status", "duration_ms", "template")), strict=True))
    assert rows[2::3] == [(START, "/cart", 200, 12, "GET /cart 200"), (EVENTS[1][0], "/pay", 500, 950, "GET /pay 500")]


def test_a_ci_runner_marks_its_errors(read):
    texts = ["PASS src/error-page.test.js", "##[warning]old runtime", "##[error]exit code 1", "npm ERR! no", "done"]
    loaded = read("".join(f"2026-03-14T10:00:0{n}.1234567Z {text}\n" for n, text in enumerate(texts)), "ci.log")
    assert loaded.column("level") == [None, "WARN", "ERROR", "ERROR", None]


def test_a_duration_is_the_same_number_in_any_spelling(read):
    chance = random.Random(1)
    amounts = [chance.randrange(1, 4_000_000) for _ in range(40)]
    spellings = [
        lambda ms: f"{ms}ms",
        lambda ms: f"{ms * 1000}µs",
        lambda ms: f"{ms / 1000}s",
        lambda ms: f"{ms // 3_600_000}h{ms // 60_000 % 60}m{ms % 60_000 / 1000}s",
        lambda ms: f"PT{ms // 60_000}M{ms % 60_000 / 1000}S",
        lambda ms: f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms % 60_000 / 1000:06.3f}",
    ]
    text = "".join(
        f"time=2026-03-14T10:00:00Z msg=done took={chance.choice(spellings)(ms)} cpu=500m\n" for ms in amounts
    )
    loaded = read(text, "app.log")
    assert loaded.column("took") == loaded.column("duration_ms") == amounts
    assert set(loaded.column("cpu")) == {"500m"}


def test_no_field_name_collides_with_the_loaders_own(read):
    names = [
        "n",
        "first",
        "last",
        "raw",
        "part",
        "head",
        "rowid",
        "template",
        "line_number",
        "fq_mask",
        "fq_line",
        "f0",
        "c0",
        "cells",
        "status",
    ]
    record = {"time": "2026-03-14T10:00:00Z", "level": "info", "msg": "sent", **dict.fromkeys(names, "x")}
    for text in (json.dumps(record), " ".join(f"{key}={value}" for key, value in record.items())):
        loaded = read(text, "app.log")
        assert loaded.rows[0].count("x") == len(names)
        assert (loaded.column("raw"), loaded.column("template"), loaded.column("n")) == ([text], ["sent"], ["x"])
        assert not [name for name in loaded.types if name.startswith("fq_") or name == "rowid"]


def test_the_user_can_name_the_fields(read):
    form = f'{{{{"a": "{ISO}", "time": 1, "b": {{pino}}, "c": "ok", "d": {{{{"e": {{status}}}}}}, "f": {{ms}}000}}}}'
    named = {"time_field": "a", "level_field": "b", "message_field": "c", "status_field": "d.e"}
    check_standard_columns(read(written(form), "app.json", **named, duration_field="f:us"))


def test_a_table_is_a_log_if_the_user_names_its_fields(read):
    text = written("When,Sev,Code,Took,Text\n{t:%Y-%m-%dT%H:%M:%S}+00:00,{level},{status},{ms},served")
    loaded = read(text, "export.csv", message_field="Text")
    check_standard_columns(loaded)
    assert (loaded.lines[0], loaded.table.zone) == (2, "stated")


def test_the_user_can_give_a_pattern(read):
    text = written("{status}~{ms}~{t:%d.%m.%Y %H:%M:%S}~(x)served")
    pattern = r"(?P<status>\d+)~(?<head>(\d)+)~(?P<time>[^~]+)~[(]x\)"
    loaded = read(text, "odd.txt", pattern=pattern, duration_field="head:ms")
    check_standard_columns(loaded)
    assert set(loaded.column("message")) == {"served"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pattern": "(?P<a>["}, "not a regular expression"),
        ({"pattern": r"\d+"}, "no named group"),
        ({"pattern": "(?P<a>zz)"}, "fits no line"),
        ({"level_field": "nope"}, "no field nope. The fields are ts, lvl"),
        ({"time_field": "msg"}, "holds no times"),
        ({"duration_field": "code:weeks"}, "does not know the unit"),
    ],
)
def test_an_option_that_cannot_work_is_refused(read, options, cause):
    with pytest.raises(UsageError, match=cause):
        read(written(FORMATS["logfmt"]), "app.log", **options)


def test_a_log_without_times_says_that_it_was_not_understood(read):
    assert "--pattern" in read("job 1 finished\ndisk is full\n", "app.log").table.unread


def test_the_lines_that_postgres_adds_to_an_error_are_part_of_it(read):
    texts = ["LOG:  ready", "ERROR:  deadlock detected", "DETAIL:  It waits.", "HINT:  See above.", "STATEMENT:  END"]
    loaded = read("".join(f"2026-03-14 10:00:01.100 UTC [77] me@shop {text}\n" for text in texts), "pg.log")
    assert (loaded.column("level"), loaded.column("message")) == (["INFO", "ERROR"], ["ready", "deadlock detected"])
    other = "".join(f"2026-03-14 10:00:01 [{level}] go on\n" for level in ("INFO", "QUERY", "INFO"))
    assert read(other, "app.log").lines == [1, 2, 3]
