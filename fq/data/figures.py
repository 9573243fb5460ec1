"""Numbers, shares and times as a reader wants them."""

from datetime import datetime, timedelta

MINUTE, HOUR, DAY = 60, 3600, 86_400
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


def duration(seconds: float) -> str:
    for size, unit in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if seconds >= 2 * size or seconds == size:
            return counted(round(seconds / size), unit)
    return counted(round(seconds), "second")


def listed(items: list[str], most: int = 5) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
