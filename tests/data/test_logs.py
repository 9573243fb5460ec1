"""The same events under many headers must fall into the same groups."""

import random
from datetime import datetime, timedelta

import pytest

from fq.data.database import connect
from fq.data.load.files import load

EVENTS = [
    "accepted connection from {ip} port {n}",
    "session opened for user {user}",
    "session closed for user {user}",
    "cache miss for key item:{n}",
    "wrote {n} bytes to /var/data/{user}/part-{n}.bin",
    "heartbeat ok",
    "retrying job {hex} in {n} ms",
    "could not reach {ip}: timed out",
]
LAYOUTS = {
    "iso": "{t:%Y-%m-%dT%H:%M:%S}.123Z {level} [{thread}] {part} - {text}",
    "syslog": "{t:%b %e %H:%M:%S} {host} {part}[{n}]: {text}",
    "rfc5424": "<134>1 {t:%Y-%m-%dT%H:%M:%S}Z {host} {part} {n} - - {text}",
    "pipes": "{t:%Y%m%d-%H:%M:%S}|{part}|{n}|{level}|{text}",
    "level first": "[{level}] {t:%d/%b/%Y:%H:%M:%S} +0000 ({thread}) {text}",
    "glog": "{level:.1}{t:%m%d %H:%M:%S}.000123 {n} {part}.go:{n}] {text}",
    "android": "{t:%m-%d %H:%M:%S}.123 {n:5} {n:5} {level:.1} {part}: {text}",
    "epoch": "{epoch} {host} {level} {text}",
    "fields before": "- {n} {host} {t:%Y-%m-%d-%H.%M.%S}.000001 {host} RAS {level} {text}",
    "padded": "{t:%Y/%m/%d %H:%M:%S}  {level:<8}{part:<12}{text}",
    "tabs": "{t:%Y-%m-%d %H:%M:%S},123\t{level}\t{thread}\t{text}",
    "logfmt": 'time={t:%Y-%m-%dT%H:%M:%S}Z level={level} part={part} msg="{text}" n={n}',
}


def rows_of(tmp_path, text, sql="SELECT * FROM app"):
    (tmp_path / "app.log").write_text(text)
    with connect() as connection:
        [table] = load(connection, [tmp_path / "app.log"])
        return table, connection.sql(sql).fetchall()


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_lines_are_grouped_by_event_whatever_their_header(tmp_path, layout):
    chance, lines, truth, times = random.Random(1), [], [], []
    for number in range(600):
        at = datetime(2026, 3, 14, 23, 50) + timedelta(seconds=number * 7)
        values = {
            "n": chance.randrange(10, 30_000),
            "ip": f"10.0.{chance.randrange(256)}.{chance.randrange(256)}",
            "hex": f"{chance.getrandbits(48):012x}",
            "user": chance.choice(["ann", "bob", "carla", "dev", "erin", "femi"]),
            "host": chance.choice(["alpha", "beta", "gamma"]),
            "part": chance.choice(["store", "gateway", "auth"]),
            "thread": chance.choice(["main", "pool-1", "io worker"]),
            "level": chance.choice(["INFO", "WARN", "ERROR"]),
            "epoch": int((at - datetime(1970, 1, 1)).total_seconds()),
        }
        truth.append(chance.choice(EVENTS))
        times.append(f"{at:%m-%d %H:%M:%S}")
        lines.append(layout.format(t=at, text=truth[-1].format(**values), **values))
    _, rows = rows_of(tmp_path, "\n".join(lines), "SELECT template_id, strftime(ts, '%m-%d %H:%M:%S'), raw FROM app")
    ids, found_times, raw = map(list, zip(*rows, strict=True))
    assert len(set(zip(ids, truth, strict=True))) == len(set(ids)) == len(EVENTS)
    assert (found_times, raw) == (times, lines)


def test_an_access_log_has_its_fields(tmp_path):
    line = '10.0.0.1 - ann [14/Mar/2026:10:00:00 +0200] "GET /a/7?x=1 HTTP/1.1" 503 12 "-" "curl/8"\n'
    _, rows = rows_of(
        tmp_path,
        line * 3,
        "SELECT DISTINCT hour(ts), level, ip, method, path, status, bytes, user_agent FROM app",
    )
    assert rows == [(8, "ERROR", "10.0.0.1", "GET", "/a/7", 503, 12, "curl/8")]


def test_syslog_with_one_host_and_one_program_keeps_them_apart(tmp_path):
    lines = "".join(f"Mar 14 10:00:0{n} gate sshd[{n}]: {text}\n" for n, text in enumerate(EVENTS))
    assert rows_of(tmp_path, lines, "SELECT DISTINCT host, component FROM app")[1] == [("gate", "sshd")]


def test_every_line_is_loaded_or_counted_with_its_own_number(tmp_path):
    text = "starting up\n2026-03-14 10:00:00 ERROR it broke\n\n  at a.b(C.java:1)\n2026-03-14 10:00:01 INFO fine now\n"
    table, rows = rows_of(tmp_path, text, "SELECT line_number, level FROM app")
    assert rows == [(1, None), (2, "ERROR"), (5, "INFO")]
    assert [(skipped.reason, skipped.lines) for skipped in table.skipped] == [("blank", [3])]


def test_text_with_no_header_is_still_grouped(tmp_path):
    _, rows = rows_of(tmp_path, "job 1 finished\njob 22 finished\ndisk is full\n", "SELECT template_id, ts FROM app")
    assert rows == [(1, None), (1, None), (2, None)]


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ("2026-03-14T10:00:00.5Z stdout F INFO {}", '2026-03-14T10:00:00.5Z stderr F {"level":"error","msg":"no"}'),
        ("2026-03-14 07:00:00 -03 [7] ann@shop LOG:  {}", "2026-03-14 07:00:00 -03 [8] ERROR:  it broke"),
        ("- 2026-03-14 10:00:00 node1 INFO {}", "KERNDTLB 2026-03-14 10:00:00 node2 ERROR it broke"),
        ('{"log": "INFO {}", "time": "2026-03-14T10:00:00Z"}', '{"log": "ERROR no", "time": "2026-03-14T10:00:00Z"}'),
        (
            '{"t": {"$date": "2026-03-14T12:00:00+02:00"}, "s": "I", "c": "NET", "msg": "{}"}',
            '{"t": {"$date": "2026-03-14T12:00:00+02:00"}, "s": "E", "c": "NET", "msg": "no"}',
        ),
        (
            '{"__REALTIME_TIMESTAMP": "1773482400000000", "PRIORITY": "6", "MESSAGE": "{}"}',
            '{"__REALTIME_TIMESTAMP": "1773482400000000", "PRIORITY": "3", "MESSAGE": "no"}',
        ),
    ],
    ids=["container", "postgres", "alert-field", "docker", "mongodb", "journal"],
)
def test_a_rare_line_keeps_its_level_and_time(tmp_path, usual, rare):
    texts = [
        f"{verb} the {noun}" for verb in ("read", "wrote", "sent", "lost", "kept") for noun in ("a", "b", "c", "d")
    ]
    lines = "\n".join([*(usual.replace("{}", text) for text in texts), rare])
    _, rows = rows_of(tmp_path, lines, "SELECT level, hour(ts), count(*) FROM app GROUP BY ALL ORDER BY 1")
    assert rows == [("ERROR", 10, 1), ("INFO", 10, 20)]


def test_times_with_no_date_go_on_past_midnight(tmp_path):
    _, rows = rows_of(tmp_path, "23:59:50 INFO one\n00:00:10 INFO two\n", "SELECT max(ts) - min(ts) FROM app")
    assert rows == [(timedelta(seconds=20),)]
