from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fq.core.errors import UsageError
from fq.workers.schedules import cron

# When the clocks change, in UTC. Lord Howe moves by half an hour, and Havana and Santiago at midnight.
CHANGES = [
    ("Europe/Berlin", "2024-03-31T01:00"),
    ("Europe/Berlin", "2024-10-27T01:00"),
    ("America/New_York", "2024-03-10T07:00"),
    ("America/New_York", "2024-11-03T06:00"),
    ("Australia/Lord_Howe", "2024-04-06T15:00"),
    ("Australia/Lord_Howe", "2024-10-05T15:30"),
    ("America/Havana", "2024-03-10T05:00"),
    ("America/Havana", "2024-11-03T05:00"),
    ("America/Santiago", "2024-04-07T03:00"),
    ("America/Santiago", "2024-09-08T04:00"),
]
MINUTES = {"0": [0], "30": [30], "15,45": [15, 45], "59": [59], "*/20": [0, 20, 40]}
HOURS = {"0": [0], "1": [1], "2": [2], "3": [3], "23": [23], "1-3": [1, 2, 3], "*": range(24), "*/2": range(0, 24, 2)}


def ticks_by_watching_the_clock(minute, hour, zone, start, end):
    """A job at a fixed time runs once when the clock first reaches or passes it. Any other, whenever it fits."""
    fixed, latest = "*" not in minute + hour, None
    for moment in range(start - 7200, end, 60):
        shown = datetime.fromtimestamp(moment, ZoneInfo(zone)).replace(tzinfo=None)
        latest = latest or shown
        passed = [shown - timedelta(minutes=back) for back in range(int((shown - latest).total_seconds()) // 60)]
        latest = max(latest, shown)
        if any(at.minute in MINUTES[minute] and at.hour in HOURS[hour] for at in (passed if fixed else [shown])):
            yield moment


@settings(max_examples=100)
@given(st.sampled_from(CHANGES), st.sampled_from([*MINUTES]), st.sampled_from([*HOURS]), st.integers(-9000, 9000))
@example(CHANGES[3], "30", "1", 600)  # from the second pass of 01:10, 01:30 is over
@example(CHANGES[4], "*/20", "0", 0)
@example(CHANGES[0], "30", "2", -3600)  # 02:30 does not exist
def test_ticks_around_a_change_of_the_clocks(change, minute, hour, offset):
    zone, at = change[0], int(datetime.fromisoformat(change[1]).replace(tzinfo=UTC).timestamp())
    start, end = at - 9000, at + 26 * 3600
    expected = [tick for tick in ticks_by_watching_the_clock(minute, hour, zone, start, end) if tick > at + offset]
    found, after = [], at + offset
    while (after := cron.next_tick(f"{minute} {hour} * * *", zone, after)) < end:
        found.append(after)
    assert found == expected


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "five fields"),
        ("* * * * * *", "five fields"),
        ("@reboot", "five fields"),
        ("61 * * * *", "Bad minute"),
        ("0 9 * * funday", "Bad day-of-week"),
        ("0 0 30 2 *", "Bad day-of-month"),
        ("0," * 10_000 + "0 * * * *", "five fields"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_expression_says_what_is_wrong(text, told):
    with pytest.raises(UsageError, match=told):
        cron.parse(text)


@given(
    st.lists(
        st.from_regex(r"\*|[0-9]{1,2}|L|LW|mon|[0-9*L]{1,2}[-/,#L][0-9]{0,2}", fullmatch=True), min_size=2, max_size=2
    ),
    st.integers(0, 3),
)
def test_any_expression_has_a_later_tick_or_a_plain_error(fields, place):
    text = " ".join(["*"] * place + fields + ["*"] * (3 - place))
    try:
        assert cron.next_tick(cron.parse(text), "UTC", 1e9) > 1e9
    except UsageError as error:
        assert text in str(error)


def test_the_zone_is_the_one_given_or_the_users(tmp_path):
    (tmp_path / "link").symlink_to("/usr/share/zoneinfo/Asia/Tokyo")
    (tmp_path / "copy").write_bytes((tmp_path / "link").read_bytes())
    assert cron.zone_name("asia/tokyo", {}).lower() == "asia/tokyo"
    assert cron.zone_name("Asia/Tokyo", {"TZ": "Europe/Berlin"}) == "Asia/Tokyo"
    assert cron.zone_name("", {"TZ": ":Europe/Berlin"}) == "Europe/Berlin"
    assert cron.zone_name("", {"TZ": f":{tmp_path}/link"}) == "Asia/Tokyo"
    assert cron.next_tick(cron.parse("@DAILY"), cron.zone_name("", {"TZ": f"{tmp_path}/copy"}), 0) == 15 * 3600
    for wrong in ("Mars/Olympus", "Europe", "../etc/passwd", "CET-1CEST,M3.5.0,M10.5.0/3", __file__):
        with pytest.raises(UsageError, match="no time zone"):
            cron.zone_name(wrong, {})
