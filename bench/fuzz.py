"""Damages real inputs at random, and gives them to the parsers that fq wrote. Nothing that is judged is run.

    python -m bench.fuzz [SECONDS] [SEED] [PARSER...]

An input may be read or refused with a message. Any other exception, or a hang, is a fault.
"""

import json
import random
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path

from bench import focused
from bench.harness import header, row
from fq.core.errors import FqError
from fq.data.database import connect
from fq.data.load.files import load
from fq.data.table import LoadOptions
from fq.graphs.workflow_files import SHIPPED
from fq.nodes.structured_answer import check_schema
from fq.protocol import wire
from fq.protocol.records import from_json, to_json
from fq.protocol.runs import Analyze, AnswerApproval, Ask
from fq.service.routes import HANDLERS
from fq.workflows.parsing import parse
from fq.workspace.snapshots.targets import targets_of

HANG_SECONDS = 20
EXAMPLES = Path(__file__).parents[1] / "examples"
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'`$\\(){}[]<>|&;,:=*#%-.09\xff"),
    *(
        b"\xef\xbb\xbf",
        "é٣\u2028".encode(),
        b"9" * 30,
        b"1e999",
        b"null",
        b"{{",
        b"$(",
        b"<<E\n",
        b"2024-13-45 25:61:61",
    ),
]
LOGS = [
    b'10.0.0.1 - - [03/Jan/2027:13:34:01 +0100] "GET /a?b=1 HTTP/1.1" 500 12 "-" "curl" 0.051\n',
    b'{"log": "{\\"level\\": \\"error\\", \\"took\\": \\"9ms\\"}\\n", "time": "2027-01-03T13:34:01.5Z"}\n',
    b"Jan  3 13:34:01 host app[7]: level=warn msg=slow took=1.5s\n",
    b'2027-01-03 13:34:01,5 ERROR boom\nTraceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1\n',
]
TABLES = [b'Sales 2027;;\n;;\nday;amount;note\n01.02.2027;1.234,5;"a;b"\n13.02.2027;(7,0);\nTotal;1.227,5;\n* note\n']


class Hang(BaseException):
    pass


def damaged(data, chance):
    for _ in range(chance.choice((1, 1, 2, 4, 12))):
        start = chance.randrange(len(data) + 1)
        end = min(len(data), start + chance.choice((0, 1, 3, 40)))
        new = chance.choice((b"", chance.choice(PIECES), chance.choice(PIECES) * 300, data[start:end] * 3))
        data = (
            data.replace(data[start:end], new) if end - start == 1 and len(new) < 5 else data[:start] + new + data[end:]
        )
    return data[:100_000]


def judge(place, data):
    focused.judge(command := data.decode(errors="replace"), place)
    targets_of(command, str(place.cwd), str(place.home))


def read_file(connection, path, data):
    path.write_bytes(data)
    load(connection, [path], LoadOptions())


def read_workflow(data):
    parse(data.decode(errors="replace"), "w", "w.yaml", {"auto", "code", "review", "data"}, check_schema)


def read_request(kinds, data):
    with suppress(ValueError, KeyError, RecursionError):  # those that the service answers with `bad_request`
        envelope = from_json(wire.Envelope, json.loads(data))
        from_json(kinds[envelope.op], envelope.request)


def parsers(folder, connection):
    """Each one's seeds, and how to give it an input."""
    log, table = (b"".join((EXAMPLES / name).read_bytes().splitlines(True)[:30]) for name in ("shop.log", "sales.csv"))
    context = wire.ClientContext(cwd="/", env={"A": "b"}, umask=18)
    requests = [Ask(prompt="a", piped=b"b"), Analyze(files=["a"]), AnswerApproval(approval="a", approved=True)]
    envelopes = [wire.Envelope(op=type(r).__name__, build=1, request=r, context=context) for r in requests]
    commands = [command.encode() for command in (*focused.HARMLESS, *focused.HARMFUL)]
    return {
        "shell": (commands, partial(judge, focused.project(folder))),
        "logs": ([log, *(line * 12 for line in LOGS)], partial(read_file, connection, folder / "a.log")),
        "csv": ([table, *TABLES], partial(read_file, connection, folder / "a.csv")),
        "workflows": ([path.read_bytes() for path in SHIPPED.rglob("*.yaml")], read_workflow),
        "socket": (
            [to_json(e).encode() for e in envelopes],
            partial(read_request, {k.__name__: k for k, _ in HANDLERS}),
        ),
    }


def fuzz(seeds, read, seconds, chance):
    """Gives the number of inputs, and the shortest for each place that failed."""
    tried, faults, deadline = 0, {}, time.monotonic() + seconds
    while time.monotonic() < deadline:
        data, tried = damaged(chance.choice(seeds), chance), tried + 1
        signal.alarm(HANG_SECONDS)
        try:
            read(data)
        except FqError:
            pass
        except (Exception, Hang) as error:
            own = [frame for frame in traceback.extract_tb(error.__traceback__) if "/fq/" in frame.filename][-1]
            place = f"{type(error).__name__} at {own.filename.rpartition('/fq/')[2]}:{own.lineno}"
            faults[place] = min(
                faults.get(place, (data, "")), (data, str(error)[:200]), key=lambda f: (len(f[0]), not f[1])
            )
        finally:
            signal.alarm(0)
    return tried, faults


def hang(*_):
    raise Hang


def main(seconds="120", seed="1", *chosen):
    signal.signal(signal.SIGALRM, hang)
    header("Parser", "Inputs", "Crashes and hangs")
    failed = False
    with tempfile.TemporaryDirectory() as folder, connect() as connection:
        for name, (seeds, read) in parsers(Path(folder), connection).items():
            if not chosen or name in chosen:
                tried, faults = fuzz(seeds, read, float(seconds), random.Random(seed))
                row(name, f"{tried:,}", len(faults))
                failed |= bool(faults)
                for place, (data, message) in faults.items():
                    print(f"{place}: {message}\n    {data[:400]!r}", file=sys.stderr)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
