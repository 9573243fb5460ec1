"""Seeded, made-up files of any size, with known things planted in them to be found."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

START = datetime(2026, 3, 2)
USERS = "alice bruno chen dalia emeka farah goran hana ivan june kofi lena mateo nadia omar priya".split()  # noqa: SIM905

# Weight, level, component, message.
EVENTS = [
    (300, "INFO", "http", "GET /api/orders/{n} returned 200 in {ms} ms"),
    (120, "INFO", "http", "POST /api/cart/{n}/items returned 201 in {ms} ms"),
    (100, "DEBUG", "cache", "cache hit for key product:{n}"),
    (40, "DEBUG", "cache", "cache miss for key product:{n}"),
    (80, "INFO", "auth", "user {user} logged in from {ip}"),
    (50, "INFO", "auth", "session {hex} expired after {ms} s"),
    (70, "INFO", "orders", "order {n} created for user {user} with {small} items"),
    (60, "INFO", "payments", "payment {hex} captured amount={ms}.{small}0 currency=EUR"),
    (60, "DEBUG", "db", "query finished in {ms} ms rows={small} pool=main"),
    (40, "INFO", "queue", "job {hex} finished on worker-{small} in {ms} ms"),
    (25, "INFO", "mail", "sent receipt for order {n} to {user}@example.com"),
    (20, "INFO", "health", "health check passed"),
    (10, "INFO", "db", "replica db-{small} is in sync with the primary"),
    (12, "WARN", "db", "slow query took {n} ms on table orders"),
    (6, "WARN", "auth", "failed login for user {user} from {ip}"),
    (4, "WARN", "http", "rate limit reached for client {ip}"),
    (2, "ERROR", "payments", "payment {hex} declined by gateway: code {small}"),
    (1, "ERROR", "http", "upstream {ip}:8443 timed out after {n} ms"),
]
# Some are quiet, and some differ from a common event by one word.
ONE_OFFS = [
    ("FATAL", "db", "checksum mismatch in page 88213 of orders.idx, refusing to write"),
    ("ERROR", "queue", "worker-3 killed by the kernel: out of memory"),
    ("WARN", "auth", "signing certificate expires in 2 days"),
    ("INFO", "auth", "audit logging switched off by user mallory"),
    ("INFO", "health", "health check skipped"),
    ("INFO", "payments", "payment 9f3a61c07be2 reversed amount=912.50 currency=EUR"),
]
PRODUCTS = [("Kettle", 39.0), ("Lamp", 24.5), ("Chair", 89.0), ("Mug", 8.5), ("Rug", 120.0), ("Clock", 31.0)]
REGIONS = ["North", "South", "East", "West"]


@dataclass(frozen=True)
class Planted:
    """Something to be found: its line in the file, and its message or the value of its `column`."""

    line: int
    text: str
    column: str = "message"


def write_log(path: Path, lines: int, seed: int = 1) -> list[Planted]:
    """A day of a web shop's log. Returns the events that happen only once."""
    rng = random.Random(seed)
    planted = dict(zip(_places(lines, len(ONE_OFFS)), ONE_OFFS, strict=True))
    events = [event[1:] for event in EVENTS for _ in range(event[0])]
    second, clock = -1, ""
    with open(path, "w") as file:
        for line in range(1, lines + 1):
            now, millis = divmod((line - 1) * 86_400_000 // lines, 1000)
            if now != second:
                second, clock = now, (START + timedelta(seconds=now)).isoformat()
            level, component, message = planted.get(line) or rng.choice(events)
            text = message.format_map(_Values(rng.getrandbits(96)))
            file.write(f"{clock}.{millis:03}Z {level} [{component}] {text}\n")
    return [Planted(line, event[2]) for line, event in planted.items()]


def write_sales(path: Path, rows: int, seed: int = 1) -> list[Planted]:
    """A year of orders as CSV. Returns the values that lie far outside their column's range."""
    rng = random.Random(seed)
    outliers = [("quantity", "9500"), ("unit_price", "48750.00"), ("amount", "-73210.55")]
    planted = dict(zip(_places(rows, len(outliers)), outliers, strict=True))
    days = [(START + timedelta(days=day)).date().isoformat() for day in range(365)]
    with open(path, "w") as file:
        file.write("order_id,date,region,product,quantity,unit_price,amount\n")
        for row in range(1, rows + 1):
            product, list_price = rng.choice(PRODUCTS)
            quantity, price = 1 + int(rng.random() ** 2 * 8), round(list_price * rng.uniform(0.85, 1.1), 2)
            cells = {
                "quantity": str(quantity),
                "unit_price": f"{price:.2f}",
                "amount": f"{quantity * price:.2f}",
            }
            if row in planted:
                cells.update([planted[row]])
            day = days[(row - 1) * len(days) // rows]
            file.write(f"{100_000 + row},{day},{rng.choice(REGIONS)},{product},{','.join(cells.values())}\n")
    return [Planted(row + 1, text, column) for row, (column, text) in planted.items()]


def _places(size: int, count: int) -> list[int]:
    return [size * place // (count + 1) + 1 for place in range(1, count + 1)]


class _Values:
    """The variables of one message, cut from one random number, since most go unused."""

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __getitem__(self, kind: str) -> object:
        bits = self.bits
        match kind:
            case "n":
                return 1000 + bits % 900_000
            case "ms":
                return 1 + (bits >> 20) % 480
            case "small":
                return 1 + (bits >> 30) % 8
            case "user":
                return USERS[(bits >> 34) % len(USERS)]
            case "ip":
                return f"10.{bits >> 40 & 15}.{bits >> 44 & 255}.{bits >> 52 & 255}"
            case _:
                return f"{bits >> 48:012x}"
