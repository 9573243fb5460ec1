"""Seeded, made-up days of a service's logs and metrics, each with or without an incident whose cause is known."""

import json
import math
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime

MINUTE, HOUR, DAY = 60, 3600, 86_400
START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
ENDPOINTS = {"/": 30, "/api/cart": 45, "/api/search": 120, "/api/checkout": 80, "/api/items/{n}": 25}
HOSTS = ["web-a", "web-b", "web-c"]
# Each with its share of the requests.
CHATTER = [
    (0.5, "INFO", "cache hit for key product:{n}"),
    (0.2, "INFO", "order {n} created with {k} items"),
    (0.1, "DEBUG", "query finished in {k} ms"),
    (0.02, "WARN", "slow client 10.0.{k}.{k} throttled"),
    (0.02, "ERROR", "duplicate key {n} violates constraint sessions_pkey"),
    (0.004, "ERROR", "lookup of payments.internal failed after {k} tries"),
]
# Every day has some of these, and none causes anything.
ONE_OFFS = [
    ("INFO", "log level of module mail changed to info"),
    ("WARN", "clock drifted by {k} ms and was corrected"),
    ("ERROR", "could not parse the user agent of request {n}"),
    ("INFO", "administrator exported the monthly figures"),
    ("WARN", "thumbnail for item {n} is missing"),
    ("ERROR", "webhook {n} was refused by the partner"),
    ("INFO", "geo database refreshed"),
    ("INFO", "weekly digest queued for {n} readers"),
]


@dataclass(frozen=True)
class Kind:
    """A cause, as a line or as an effect of its own, and an effect. Each has words that its finding must hold."""

    cause: tuple[str, str] | str
    cause_words: str
    effect: str
    effect_words: str


KINDS = {
    "bad deploy": Kind(("INFO", "deploying shop version 4.{k}.0"), "deploying", "5xx", "503"),
    "bad setting": Kind(("INFO", "configuration reloaded: pool_size=2"), "pool_size", "slow endpoint", "checkout"),
    "killed worker": Kind(("ERROR", "process {n} killed: out of memory"), "out of memory", "no ticks", "invoice"),
    "old certificate": Kind(("WARN", "certificate for pay.example expired"), "certificate", "new error", "handshake"),
    "migration": Kind(("INFO", "running ALTER TABLE orders ADD COLUMN note"), "ALTER", "all slow", "rose"),
    "feature flag": Kind(("INFO", "flag new_pricing enabled for everyone"), "new_pricing", "exception", "KeyError"),
    "full disk": Kind("disk jumps", "disk_used", "new error", "handshake"),
    "drained host": Kind(("INFO", "node web-b cordoned and drained"), "cordoned", "host gone", "web-b"),
    "resolver": Kind(("NOTICE", "nameserver list now reads 10.9.9.9"), "nameserver", "more errors", "lookup"),
    "big export": Kind(("INFO", "full export requested by analyst"), "full export", "metric jumps", "io_wait"),
}
UNSEEN_KINDS = {
    "failover": Kind(("WARN", "primary unreachable, promoting the standby"), "standby", "silence", "stopped"),
    "noisy neighbour": Kind(("INFO", "tenant acme moved onto web-c"), "acme", "slow host", "web-c"),
    "new key": Kind(("INFO", "signing key rotated by the scheduler"), "signing key", "401", "401"),
    "dead consumer": Kind("no ticks", "invoice", "queue grows", "queue_depth"),
    "firewall": Kind(("INFO", "rule 17 appended to chain OUTPUT"), "chain OUTPUT", "retries", "retrying"),
}


@dataclass
class Day:
    """The files' formats and the traffic follow from the seed alone, so that the quiet day is the same day."""

    seed: int
    kind: Kind
    has_incident: bool
    lines: dict = field(default_factory=dict)

    def __post_init__(self):
        rng = self.rng = random.Random(self.seed)
        self.length = rng.choice([2 * HOUR, 6 * HOUR, DAY, DAY, 3 * DAY])
        self.requests = rng.choice([4000, 12_000, 30_000]) * (2 if self.length > DAY else 1)
        self.cause_time = START + round(self.length * rng.uniform(0.2, 0.75))
        self.effect_time = self.cause_time + rng.randint(20, 240)
        lasts = max(12 * MINUTE, self.length * rng.choice([0.02, 0.05, 0.12, 1]))
        self.end_time = self.effect_time + lasts
        self.app_format = rng.choice([as_text, as_json, as_logfmt, as_python, as_syslog])
        self.system_format = rng.choice([as_text, as_syslog, as_json])
        needs_host = "host" in self.kind.effect
        self.access_format = rng.choice([access_json, access_csv] + [access_nginx] * 2 * (not needs_host))

    def has(self, effect, time):
        if not self.has_incident or effect not in (self.kind.effect, self.kind.cause):
            return False
        return (self.effect_time if effect == self.kind.effect else self.cause_time) <= time < self.end_time

    def log(self, file, time, level, message):
        text = message.format(n=self.rng.randint(1000, 99_999), k=self.rng.randint(1, 40))
        self.lines.setdefault(file, []).append((time, level, text))

    def write(self, folder):
        requests = [request for time in self._arrivals() if (request := self._request(time))]
        self._routine()
        if self.has_incident and isinstance(self.kind.cause, tuple):
            self.log(self.rng.choice(["app", "system"]), self.cause_time, *self.kind.cause)
        for name, format in (("app", self.app_format), ("system", self.system_format)):
            entries = (format(stamp(time), *rest) for time, *rest in sorted(self.lines[name]))
            (folder / f"{name}.log").write_text("\n".join(entries) + "\n")
        is_csv = self.access_format is access_csv
        rows = ["time,host,path,status,latency_ms"] * is_csv + [self.access_format(*request) for request in requests]
        (folder / ("requests.csv" if is_csv else "access.log")).write_text("\n".join(rows) + "\n")
        (folder / "metrics.csv").write_text("\n".join(self._metrics()) + "\n")

    def _arrivals(self):
        """Three times as many in the afternoon as at night."""
        time = START
        while (time := time + self.rng.expovariate(1.5 * self.requests / self.length)) < START + self.length:
            if self.rng.random() < busy(time) / 1.5 and not self.has("silence", time):
                yield time

    def _request(self, time):
        rng = self.rng
        path, host = rng.choice(list(ENDPOINTS)), rng.choice(HOSTS)
        if host == "web-b" and self.has("host gone", time):
            host = rng.choice(["web-a", "web-c"])
        took = (
            ENDPOINTS[path]
            * rng.lognormvariate(0, 0.5)
            * (0.7 + 0.3 * busy(time))
            * (40 if rng.random() < 0.002 else 1)
        )
        is_slow = self.has("all slow", time) or (self.has("slow host", time) and host == "web-c")
        took *= 8 if is_slow else 20 if self.has("slow endpoint", time) and "checkout" in path else 1
        status = rng.choices([200, 404, 500], [975, 22, 3])[0]
        for effect, code in (("5xx", 503), ("401", 401)):
            status = code if self.has(effect, time) and rng.random() < 0.35 else status
        for share, level, message in CHATTER:
            if rng.random() < share * (60 if "lookup" in message and self.has("more errors", time) else 1):
                self.log("app", time, level, message)
        for effect, level, message in (
            ("new error", "ERROR", "handshake with backend {k} aborted"),
            ("retries", "WARN", "no answer from the broker, retrying message {n}"),
            ("exception", "ERROR", "request {n} crashed" + TRACE * (self.app_format in (as_text, as_python))),
        ):
            if self.has(effect, time) and rng.random() < 0.3:
                is_bare = effect == "exception" and "\n" not in message
                self.log("app", time, level, message + " with KeyError" * is_bare)
        return stamp(time), host, path.format(n=rng.randint(1, 9999)), status, took

    def _routine(self):
        for time in range(int(START), int(START) + self.length, 30):
            if not self.has("no ticks", time):
                self.log("app", time + self.rng.random(), "INFO", "invoice batch {n} sent")
            if time % (5 * MINUTE) == 0:
                self.log("system", time, "INFO", "session opened for user cron")
            if 0 <= time % DAY - 3 * HOUR < 20 * MINUTE:
                self.log("system", time, "INFO", "backup wrote part {n}")
        for level, message in self.rng.sample(ONE_OFFS, 6):
            self.log(self.rng.choice(["app", "system"]), START + self.rng.random() * self.length, level, message)

    def _metrics(self):
        yield "time,cpu,io_wait,disk_used,queue_depth"
        rng, queue = self.rng, 0
        for time in range(int(START), int(START) + self.length, MINUTE):
            wait = rng.lognormvariate(1, 0.3) * (12 if self.has("metric jumps", time) else 1)
            disk = 99.9 - rng.random() / 10 if self.has("disk jumps", time) else 61 + rng.random()
            queue = queue + rng.randint(20, 60) if self.has("queue grows", time) else queue // 2 + rng.randint(0, 6)
            load = 30 * busy(time) + rng.gauss(0, 3)
            yield f"{stamp(time):%Y-%m-%dT%H:%M:%SZ},{load:.1f},{wait:.2f},{disk:.1f},{queue}"


TRACE = (
    '\nTraceback (most recent call last):\n  File "/app/price.py", line 9, in total\n    row["net"]\nKeyError: \'net\''
)


def busy(time):
    return 1 - 0.5 * math.cos((time % DAY - 3 * HOUR) / DAY * math.tau)


def stamp(time):
    return datetime.fromtimestamp(time, UTC)


def as_text(time, level, message):
    return f"{time.isoformat(timespec='milliseconds')} {level} [shop] {message}"


def as_python(time, level, message):
    return f"{time:%Y-%m-%d %H:%M:%S},{time.microsecond // 1000:03} - shop - {level} - {message}"


def as_json(time, level, message):
    return json.dumps({"time": time.isoformat(), "level": level.lower(), "msg": message})


def as_logfmt(time, level, message):
    return f"ts={time:%Y-%m-%dT%H:%M:%SZ} level={level.lower()} msg={json.dumps(message)}"


def as_syslog(time, level, message):
    return f"{time.isoformat(timespec='microseconds')} box shop[812]: {level}: {message}"


def access_nginx(time, host, path, status, took):
    return (
        f'192.0.2.7 - - [{time:%d/%b/%Y:%H:%M:%S %z}] "GET {path} HTTP/1.1" {status} 512 "-" "curl/8" {took / 1000:.3f}'
    )


def access_json(time, host, path, status, took):
    fields = {"host": host, "method": "GET", "path": path, "status": status, "duration_ms": round(took, 1)}
    return json.dumps({"timestamp": time.isoformat(), **fields})


def access_csv(time, host, path, status, took):
    return f"{time.isoformat(timespec='milliseconds')},{host},{path},{status},{took:.1f}"
