"""The CPU that an idle service uses with no schedules and with 1,000, and how long it takes to list them.

python -m bench.idle_schedules [SECONDS]
"""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

from bench.harness import InstantModel, header, megabytes, ms, new_user, row, seconds
from fq.client import Client

SCHEDULES = 1000


def cpu_seconds(pid):
    """Of its living threads, to the nanosecond. An idle service starts and ends none."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def main(span=25):
    header("Store", "Schedules", "Idle CPU, of a core", "Memory", "Listing them")
    for store in ("SQLite", "Redis"):
        with InstantModel() as model, ExitStack() as stack:
            users = [stack.enter_context(new_user(model, store == "Redis")) for _ in range(2)]
            clients = [Client(user.work, user.env) for user in users]
            clients[0].remove_schedule(clients[0].add_schedule("@yearly", "go").id)  # so that both load the same code
            for number in range(SCHEDULES):
                clients[1].add_schedule(f"{number % 60} {number % 24} 29 2 *", f"job {number}")
            pids = [client.status().pid for client in clients]
            time.sleep(5)
            # Both are measured over the same seconds, so that the machine's load falls on them alike.
            before = [cpu_seconds(pid) for pid in pids]
            time.sleep(span)
            used = [cpu_seconds(pid) - start for pid, start in zip(pids, before, strict=True)]
            for client, pid, cpu in zip(clients, pids, used, strict=True):
                memory, listing = f"{megabytes(pid):.0f} MB", ms(seconds(client.schedules) * 1000)
                row(store, f"{len(client.schedules()):,}", f"{cpu / span:.3%}", memory, listing)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
