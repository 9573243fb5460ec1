"""A stack trace belongs to its entry, and is grouped by the exception at its root."""

import json
import random
from datetime import datetime

import pytest

JAVA = """\
org.shop.BadQuery: could not run
\tat org.shop.Web.handle(Web.java:77) ~[shop.jar:1.0]
Caused by: java.sql.SQLException: pool exhausted
\tat org.shop.Pool.get(Pool.java:12)
\tSuppressed: java.io.IOException: close
\t\tat org.shop.Pool.close(Pool.java:40)
\t... 42 common frames omitted"""
PYTHON = """\
Traceback (most recent call last):
  File "/app/pay.py", line 9, in pay
    total = cart["total"]
            ~~~~^^^^^^^^^
KeyError: 'total'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/app/web.py", line 3, in handle
    raise PayError("no total") from error
shop.PayError: no total"""
GO = """\
goroutine 7 [running]:
main.(*Cart).total(0x0, {0x1, 0x2})
\t/app/cart.go:12 +0x1d
created by main.serve in goroutine 1
\t/app/main.go:30 +0x4f"""
NODE = """\
Error: checkout failed
    at pay (/app/pay.js:9:11)
    at async Server.handle (/app/web.js:3:5) {
  [cause]: TypeError: total is not a function
      at /app/cart.js:4:2
}"""
DOTNET = """\
System.InvalidOperationException: checkout failed
 ---> System.Net.Sockets.SocketException (111): Connection refused
   at Shop.Pool.Open() in /src/Pool.cs:line 12
   --- End of inner exception stack trace ---
   at Shop.Web.Handle(HttpContext context)"""
TRACES = {
    "java": ("request failed", JAVA, "java.sql.SQLException", "pool exhausted"),
    "python": ("request failed", PYTHON, "KeyError", "'total'"),
    "go": ("http: panic serving 10.0.0.1:80: nil map", GO, "panic", "nil map"),
    "node": ("request failed", NODE, "TypeError", "total is not a function"),
    "dotnet": ("request failed", DOTNET, "System.Net.Sockets.SocketException", "Connection refused"),
}
ENVELOPES = {
    "plain": lambda line, _: line,
    "padded": lambda line, _: line and f"{line} ",
    "runtime": lambda line, second: f"2026-03-14T10:00:0{second}Z stderr F {line}",
    "docker": lambda line, second: json.dumps({"log": line + "\n", "time": f"2026-03-14T10:00:0{second}Z"}),
}


def entry(second, level, text):
    return f"2026-03-14 10:00:0{second} {level} [web] {text}"


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_a_trace_is_part_of_its_entry(read, envelope):
    entries = [entry(0, "INFO", "all is well")]
    for second, (text, trace, _, _) in enumerate(TRACES.values(), 1):
        entries.append(f"{entry(second, 'ERROR', text)}\n{trace}")
    entries.append(entry(6, "INFO", "all is well"))
    wrapped = ["\n".join(ENVELOPES[envelope](line, n) for line in text.split("\n")) for n, text in enumerate(entries)]
    loaded = read("\n".join(wrapped), "stdin")
    assert loaded.column("raw") == wrapped
    assert loaded.column("ts") == [datetime(2026, 3, 14, 10, 0, second) for second in range(7)]
    assert loaded.column("level") == ["INFO", *["ERROR"] * 5, "INFO"]
    roots = list(zip(loaded.column("exception"), loaded.column("exception_message"), strict=True))
    assert roots == [(None, None), *(case[2:] for case in TRACES.values()), (None, None)]
    assert len(set(loaded.column("template_id"))) == 6


def test_a_trace_in_a_field_or_a_message_is_found(read):
    common = {"time": "2026-03-14T10:00:00Z", "level": "error"}
    records = [
        {**common, "msg": "failed", "stack_trace": JAVA},
        {**common, "msg": f"failed\n{PYTHON}"},
        {**common, "msg": "failed", "err": {"type": "Error", "stack": NODE}},
    ]
    loaded = read("\n".join(map(json.dumps, records)), "app.log")
    assert loaded.column("template") == [
        f"failed [{root}]" for root in ("java.sql.SQLException", "KeyError", "TypeError")
    ]


@pytest.mark.parametrize(
    ("crash", "level", "message"),
    [(PYTHON, "ERROR", "KeyError: 'total'"), (f"panic: nil map\n\n{GO}\nexit status 2", "FATAL", "panic: nil map")],
    ids=["python", "go"],
)
def test_a_crash_is_not_hidden_in_the_routine_entry_above_it(read, crash, level, message):
    loaded = read(f"{entry(1, 'INFO', 'all is well')}\n{crash}\n{entry(9, 'INFO', 'started')}", "app.log")
    assert list(zip(*map(loaded.column, ("level", "message")), strict=True))[:2] == [
        ("INFO", "all is well"),
        (level, message),
    ]
    assert [time.second for time in loaded.column("ts")] == [1, 1, 9]


def test_an_exception_may_have_any_name_and_a_message_of_several_lines(read):
    java = "org.shop.BadQuery: could not run\nSELECT 1\n\tat org.shop.Db.run(Db.java:7)"
    assert read(f"{entry(1, 'ERROR', 'failed')}\n\n{java}", "app.log").column("exception") == ["org.shop.BadQuery"]
    python = ["ERROR failed", *PYTHON.split("\n")[:3], "db.errors.Duplicate: id 7", "served the page", "all is well"]
    loaded = read("".join(f"Mar 14 10:00:00 web app[1]: {line}\n" for line in python), "app.log")
    assert loaded.column("exception") == ["db.errors.Duplicate", None, None]


def test_a_rails_error_is_grouped_by_its_exception(read):
    lines = [
        "I, [2026-03-14T10:00:00.000000 #7]  INFO -- : [abcdef01] Processing by ShopController#pay as HTML",
        "F, [2026-03-14T10:00:01.000000 #7] FATAL -- : [abcdef01]   ",
        "[abcdef01] NoMethodError (undefined method `total' for nil):",
        "[abcdef01]   ",
        "[abcdef01] app/controllers/shop_controller.rb:5:in `pay'",
    ]
    loaded = read("\n".join(lines), "production.log")
    assert (loaded.column("level"), loaded.column("exception")) == (["INFO", "FATAL"], [None, "NoMethodError"])
    assert "undefined method" in loaded.column("message")[1]


def test_a_long_statement_does_not_make_a_log_a_table(read):
    statement = "".join(f"\t    c{n} text,\n" for n in range(20))
    text = (
        '2026-03-14 10:00:01.100 UTC [77] ERROR:  syntax error at or near "x"\n'
        f"2026-03-14 10:00:01.100 UTC [77] STATEMENT:  create table t (\n{statement}\t)\n"
        "2026-03-14 10:00:02.100 UTC [77] WARNING:  no transaction in progress\n"
    )
    loaded = read(text, "stdin")
    assert (loaded.lines, loaded.column("level")) == ([1, 24], ["ERROR", "WARN"])
    assert "c19 text" in loaded.column("raw")[0]


@pytest.mark.parametrize("seed", range(3))
def test_however_lines_are_mixed_each_is_kept_once_and_in_order(read, seed):
    chance = random.Random(seed)
    pieces = [line for _, trace, _, _ in TRACES.values() for line in trace.split("\n")]
    lines = [
        entry(1, chance.choice(["INFO", "ERROR"]), f"step {n}") if chance.random() < 0.3 else chance.choice(pieces)
        for n in range(400)
    ]
    loaded = read("\n".join(lines), "app.log")
    assert [line for raw in loaded.column("raw") for line in raw.split("\n") if line] == [
        line for line in lines if line
    ]
    assert [raw.split("\n")[0] for raw in loaded.column("raw")] == [lines[number - 1] for number in loaded.lines]
    assert sum(" step " in line for line in lines) == sum(text.startswith("step") for text in loaded.column("message"))


def test_a_php_trace_is_part_of_its_entry(read):
    trace = "PDOException: gone away in /app/Db.php:7\nStack trace:\n#0 /app/Pay.php(41): Db->run()\n#1 {main}"
    loaded = read(f"{entry(1, 'ERROR', 'failed')}\n{trace}\n{entry(2, 'INFO', 'ok')}", "app.log")
    assert loaded.column("exception") == ["PDOException", None]
