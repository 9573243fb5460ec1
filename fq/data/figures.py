"""Numbers, shares and times as a reader wants them."""

from datetime import UTC, datetime, timedelta

MINUTE, HOUR, DAY = 60, 3600, 86_400
ROUND_SECONDS = [n * unit for unit in (1, MINUTE) for n in (1, 2, 5, 10, 15, 30)]
ROUND_SECONDS += [n * HOUR for n in (1, 2, 3, 6, 12)] + [n * DAY for n in (1, 2, 7, 14, 28, 364)]
_EPOCH = datetime(1970, 1, 1)


def number(value: float) -> str:
    if abs(value) >= 1e15 or 0 < abs(value) < 1:
        return f"{value:.4g}"
    return f"{value:,.2f}".removesuffix(".00")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def share(part: float, whole: float) -> str:
    """A percentage that never rounds to none or all."""
    percent = 100 * part / whole if whole else 0
    if 0 < percent < 0.1:
        return "<0.1%"
    if 99.9 < percent < 100:
        return ">99.9%"
    return f"{percent:.1f}".removesuffix(".0") + "%"


def moment(unix_time: float) -> str:
    """A time in UTC, or its date alone at midnight."""
    try:
        return (_EPOCH + timedelta(seconds=unix_time)).isoformat(" ", "seconds").removesuffix(" 00:00:00")
    except OverflowError:
        return f"about the year {1970 + unix_time / (365.25 * DAY):.0f}"


def iso(unix_time: float, *, is_utc: bool) -> str | None:
    """None for a time beyond the calendar."""
    try:
        return (_EPOCH + timedelta(seconds=unix_time)).isoformat(timespec="seconds") + ("Z" if is_utc else "")
    except OverflowError:
        return None


def unix(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).replace(tzinfo=UTC).timestamp()


def times_in_brief(iso_times: list[str]) -> list[str]:
    """With a date only where it differs from the one before."""
    parts = [time.rstrip("Z").split("T") for time in iso_times]
    return [clock if n and day == parts[n - 1][0] else f"{day} {clock}" for n, (day, clock) in enumerate(parts)]


def fold(before: float, after: float) -> str:
    """How a figure moved: "rose 18-fold", "fell by 40%"."""
    if before <= 0 or after < 0:
        return "rose" if after > before else "fell"
    if after >= 2 * before:
        return f"rose {rounded(after / before, 2)}-fold"
    return f"{'rose' if after > before else 'fell'} by {share(abs(after - before), before)}"


def rounded(value: float, digits: int = 3) -> str:
    """To a few significant digits, for a figure that is an estimate."""
    text = number(float(f"{value:.{digits}g}"))
    return text.rstrip("0") if "." in text and "e" not in text else text


def duration(seconds: float) -> str:
    for size, unit in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if seconds >= 2 * size or seconds == size:
            return counted(round(seconds / size), unit)
    return counted(round(seconds), "second")


def listed(items: list[str], most: int = 5, separator: str = ", ") -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more
