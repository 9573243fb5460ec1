"""Files that are loaded together: archives, rotation, shared templates and time zones."""

import gzip
import io
import os
import random
import tarfile
import zipfile
from datetime import datetime, timedelta

import pytest
import zstandard

from fq.core.errors import UsageError
from fq.data.database import connect
from fq.data.load.files import load
from fq.data.load.views import add_shorthands
from fq.data.table import LoadOptions, zone_warning

NOON = datetime(2026, 7, 14, 12, 0, 0)


@pytest.fixture
def together(tmp_path):
    """Save files by name and load them. Gives the tables by name, and a way to query them."""
    with connect() as connection:

        def save(files):
            for name, content in files.items():
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
                os.utime(tmp_path / name, (1_830_000_000, 1_830_000_000))  # long after they were written
            return [tmp_path / name for name in files]

        def together(files, baseline=None, keep=(), **options):
            tables = load(connection, save(files), LoadOptions(**options), keep=keep, baseline=save(baseline or {}))
            add_shorthands(connection, tables, keep)
            return {table.name: table for table in tables}, lambda sql: connection.execute(sql).fetchall()

        yield together


def log(*texts, first=0):
    return "".join(f"2026-07-14T12:00:0{second}Z INFO {text}\n" for second, text in enumerate(texts, first))


def test_rotated_files_are_one_log_oldest_first(together):
    files = {
        "app.log": log("disk is full", first=3),
        "app.log.1": log("job 2 done", first=2),
        "app.log.2": "",
        "app.log.10.gz": gzip.compress(log("job 0 done", "job 1 done").encode()),
    }
    tables, sql = together(files)
    assert list(tables) == ["app"]
    assert sql("SELECT second(ts), file, file_line, template_id FROM app") == [
        (0, "app.log.10.gz", 1, 1),
        (1, "app.log.10.gz", 2, 1),
        (2, "app.log.1", 1, 1),
        (3, "app.log", 1, 2),
    ]
    assert tables["app"].place(3)[0].endswith("app.log.1")


def test_dated_logs_are_one_log_but_dated_tables_and_numbered_hosts_are_not(together):
    files = {
        **{f"app-2026-07-1{day}.log": log("fine") for day in (4, 3)},
        **{f"sales-2026-07-1{day}.csv": "n\n1\n" for day in (3, 4)},
        **{f"web-{host}.log": log("fine") for host in (1, 2)},
    }
    tables, sql = together(files)
    assert list(tables) == ["app", "sales-2026-07-13", "sales-2026-07-14", "web-1", "web-2"]
    assert sql('SELECT line_number FROM "app-2026-07-14"') == [(2,)]


def test_an_id_means_one_template_in_all_files_and_loads(together):
    together({"a.log": log("cache warm", "job 1 done")})
    tables, sql = together({"b.log": log("job 2 done", "disk full")}, {"old/b.log": log("disk full")}, keep=["a"])
    assert sql("SELECT template_id, any_value(template), count(*) FROM all_files GROUP BY 1 ORDER BY 1") == [
        (1, "cache warm", 1),
        (2, "job <*> done", 2),
        (3, "disk full", 1),
    ]
    assert (sql("SELECT template_id FROM baseline_b"), tables["baseline_b"].baseline) == ([(3,)], True)


def test_all_files_holds_fields_whose_types_differ(together):
    start = '{"time": "2026-07-14T12:00:00Z", "msg": "ok", '
    _, sql = together(
        {"a.log": start + '"user": {"id": 1}, "status": 503}', "b.log": start + '"user": 7, "status": "up"}'}
    )
    assert sql("SELECT user, status >= 500 FROM all_files") == [("{'id': 1}", True), ("7", None)]


def test_archives_give_a_table_for_each_file_that_can_be_read(together):
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("ci/build.txt", log("one"))
        archive.writestr("ci/build.txt.1.gz", gzip.compress(log("two").encode()))
        archive.writestr("ci/.env", "A=b")
        archive.writestr("logo.png", b"\x89PNG" + bytes(range(256)) * 9)
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        member = tarfile.TarInfo("sales.csv")
        member.size = 4
        archive.addfile(member, io.BytesIO(b"n\n7\n"))
    frames = zstandard.compress(log("one").encode()) + zstandard.compress(log("two").encode())
    tables, sql = together({"ci.zip": zipped.getvalue(), "q1.tar.gz": tarred.getvalue(), "app.log.zst": frames})
    assert {name: table.rows for name, table in tables.items()} == {"build": 2, "q1": 1, "app": 2}
    assert "logo.png" in tables["build"].notes[-1]
    assert sql("FROM sales") == [(7,)]
    archive = tables["build"].source.partition("/ci/")[0]
    assert (tables["build"].is_from([archive]), tables["app"].is_from([archive])) == (True, False)
    with pytest.raises(UsageError, match="ended before"):
        together({"cut.log.zst": frames[:-4]})


def day(form, hours, *, start=0, length=3600, errors=(), busy=(), step=60):
    """A log whose clock is `hours` ahead of UTC, from `start` seconds after noon."""
    seconds = sorted([*range(start, start + length, step), *errors, *busy])
    times = [(NOON + timedelta(hours=hours, seconds=second), second in errors) for second in seconds]
    return "".join(
        f"{time:{form}} {'ERROR it broke' if is_error else 'INFO all is well'}\n" for time, is_error in times
    )


ZONED, LOCAL = "%Y-%m-%dT%H:%M:%S+02:00", "%Y-%m-%d %H:%M:%S"
ERRORS = random.Random(1).sample(range(1, 80_000), 12)
BUSY = random.Random(2).sample(range(1, 3500), 300)
LONG = {"length": 86_400, "step": 600}


@pytest.mark.parametrize(
    ("zoned", "local"),
    [
        (day(ZONED, 2, errors=ERRORS, **LONG), day(LOCAL, -5, errors=ERRORS, **LONG)),
        (day(ZONED, 2, start=-3600, length=10_800, busy=BUSY), day(LOCAL, -8, busy=BUSY)),
        (day(ZONED, 2), day(LOCAL, 5.5)),
        (day(ZONED, 2, start=-900, length=5400), day(LOCAL, 2)),
        (day(ZONED, 2), day("%b %d %H:%M:%S", 2)),
    ],
    ids=["same errors", "same traffic", "same ends", "only one zone overlaps", "no year"],
)
def test_a_zone_is_inferred_where_the_files_settle_it(together, zoned, local):
    tables, sql = together({"a.log": zoned, "b.log": local})
    assert (tables["a"].zone, tables["b"].zone, sql("SELECT min(ts) FROM b")) == ("stated", "inferred", [(NOON,)])
    assert "--timezone b.log=ZONE" in tables["b"].zone_note


@pytest.mark.parametrize(
    "local", [day(LOCAL, -5, start=-7 * 3600, **LONG), day(LOCAL, -5, start=9000)], ids=["whole days", "within"]
)
def test_a_zone_that_the_files_leave_open_is_named_as_the_cause(together, local):
    tables, _ = together({"a.log": day(ZONED, 2, start=-14 * 3600, **LONG), "b.log": local})
    assert tables["b"].zone == "unsettled"
    assert "Pass --timezone b.log=ZONE" in tables["b"].notes[-1]


def test_logs_that_were_loaded_apart_are_not_ordered_in_silence(together):
    zoned, local = (together({name: day(form, 2)})[0][name[0]] for name, form in [("a.log", ZONED), ("b.log", LOCAL)])
    assert ('"b" state no zone' in zone_warning([zoned, local]), zone_warning([local])) == (True, "")


def test_a_given_zone_moves_only_times_that_state_none(together):
    files = {
        "a.log": day(ZONED, 2, length=1),
        "b.log": day(LOCAL, 2, length=1),
        "c.log": day(LOCAL, -3.5, length=1),
        "d.csv": "ts,load\n2026-07-14 14:00:00,1\n",
    }
    tables, sql = together(files, timezone=("c.log=-03:30", "Europe/Berlin"))
    assert sql("SELECT DISTINCT ts FROM all_files") == [(NOON,)]
    assert [table.zone for table in tables.values()] == ["stated", "given", "given", "given"]
    for zone, cause in [("Mars/Base", "does not know"), ("IST", "does not know"), ("e.log=UTC", "not among the files")]:
        with pytest.raises(UsageError, match=cause):
            together(files, timezone=(zone,))
