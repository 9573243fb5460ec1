"""Cron expressions and time zones. cronsim follows Debian's cron, across daylight saving too."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from fq.core.errors import UsageError
from fq.core.text import one_line

MAX_CHARS = 500
SYSTEM_ZONE = "/etc/localtime"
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
    # In an hour that the clocks repeat, cronsim starts with the times of its first pass, which are over.
    for moment in CronSim(cron, datetime.fromtimestamp(after, _zone(timezone))):
        if moment.timestamp() > after:
            return int(moment.timestamp())
    raise UsageError(f"No date fits {cron!r}. Check its day and month.")


def on_the_clock(moment: float, timezone: str) -> str:
    return f"{datetime.fromtimestamp(moment, _zone(timezone)):%a %Y-%m-%d %H:%M %Z}"


def zone_name(given: str, env: Mapping[str, str]) -> str:
    """The zone that was given, else that of TZ, else the system's. One that has no name goes by its file."""
    name = given or env.get("TZ", SYSTEM_ZONE).removeprefix(":") or "UTC"
    if name == SYSTEM_ZONE and not os.path.exists(name):
        return "UTC"
    if os.path.isabs(name):
        name = re.sub(r".*/zoneinfo[^/]*/", "", os.path.realpath(name))
    _zone(name)
    return name


def _zone(name: str) -> tzinfo:
    try:
        if os.path.isabs(name) and os.path.isfile(name):
            with open(name, "rb") as file:
                return ZoneInfo.from_file(file)
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"There is no time zone {one_line(name, 60)!r}. Name one such as Europe/Berlin.") from None
