"""Cron expressions, which cronsim reads, and time zones."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cronsim import CronSim, CronSimError

from fq.core.errors import UsageError
from fq.core.text import one_line

MAX_CHARS = 500
SYSTEM_ZONE = "/etc/localtime"
_LONGEST_SHIFT = timedelta(hours=2)
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_HOW = "Write minute, hour, day of month, month and day of week in quotes, such as '0 9 * * mon-fri', or @daily."


def parse(text: str) -> str:
    """The expression as five fields."""
    cron = _NICKNAMES.get(text.strip().lower()) or " ".join(text.split())
    try:
        # A sixth field is seconds to some programs and the year to others.
        if len(cron) > MAX_CHARS or cron.count(" ") != 4:
            raise CronSimError("It must have five fields")
        in_words(cron)
    except CronSimError as error:
        raise UsageError(f"{one_line(text, 60)!r} is not a cron expression. {error}. {_HOW}") from None
    return cron


def in_words(cron: str) -> str:
    return CronSim(cron, datetime.now(UTC)).explain()


def next_tick(cron: str, timezone: str, after: float) -> int:
    """cronsim gets times with no zone. With one it can go back in time, and it loses ticks to a half-hour shift."""
    zone, later = _zone(timezone), list[int]()
    fixed_time = not any(field.startswith("*") for field in cron.split()[:2])
    for shown in CronSim(cron, datetime.fromtimestamp(after, zone).replace(tzinfo=None) - _LONGEST_SHIFT):
        moments = _moments(shown.replace(tzinfo=zone), fixed_time)
        later += [moment for moment in moments if moment > after]
        if moments and moments[0] > after:
            return min(later)
    raise UsageError(f"No date fits {cron!r}. Check its day and month.")


def _moments(shown: datetime, fixed_time: bool) -> list[int]:
    """When the clock shows this time. As in Debian's cron, a fixed time counts once, even if skipped or repeated."""
    first, second = (int(shown.replace(fold=fold).timestamp()) for fold in (0, 1))
    if first > second:  # the clocks skip it
        return _moments(shown + timedelta(minutes=1), fixed_time) if fixed_time else []
    return [first] if fixed_time else [first, second]


def on_the_clock(moment: float, timezone: str) -> str:
    return f"{datetime.fromtimestamp(moment, _zone(timezone)):%a %Y-%m-%d %H:%M %Z}"


def zone_name(given: str, env: Mapping[str, str]) -> str:
    """The zone that was given, else that of TZ, else the system's. One that has no name goes by its file."""
    name = given or env.get("TZ", SYSTEM_ZONE).removeprefix(":") or "UTC"
    if name == SYSTEM_ZONE and not os.path.exists(name):
        return "UTC"
    if os.path.isabs(name):
        name = re.sub(r".*/zoneinfo[^/]*/", "", os.path.realpath(name))
    try:
        _zone(name)
    except UsageError:
        if not (name := next((known for known in available_timezones() if known.lower() == name.lower()), "")):
            raise
    return name


def _zone(name: str) -> tzinfo:
    try:
        if os.path.isabs(name) and os.path.isfile(name):
            with open(name, "rb") as file:
                return ZoneInfo.from_file(file)
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"There is no time zone {one_line(name, 60)!r}. Name one such as Europe/Berlin.") from None
