from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from detector.counting.local_time import DAY, HOUR, interval_around, interval_edges

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize("date", ["2030-03-31", "2030-10-27"])
@pytest.mark.parametrize("begins", [0, 2.5 * HOUR, 3 * HOUR])
def test_days_follow_each_other_when_the_clocks_change(date, begins):
    midnight = datetime.fromisoformat(date).replace(tzinfo=BERLIN).timestamp()
    days = set()
    for now in range(int(midnight) - 86_400, int(midnight) + 86_400, 600):
        days.add(day := interval_around(now, DAY, BERLIN, begins))
        assert day[0] <= now < day[1]
    starts, ends = zip(*sorted(days), strict=True)
    assert starts[1:] == ends[:-1]
    assert {round((end - start) / 3600) for start, end in days} == {
        24,
        23 if "-03-" in date else 25,
    }


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("seconds", [900, HOUR, 2 * HOUR, 3 * HOUR, DAY])
def test_edges_are_where_the_clock_on_the_wall_shows_them(zone, seconds):
    new_year = datetime(2025, 1, 1, tzinfo=ZoneInfo(zone))
    clocks = [new_year + timedelta(seconds=each) for each in range(0, 365 * DAY + 1, seconds)]
    expected = {clock.timestamp() for clock in clocks}
    if seconds <= HOUR:  # an hour that comes twice
        expected |= {max(each.timestamp(), each.replace(fold=1).timestamp()) for each in clocks}
    edges = interval_edges(min(expected), max(expected) - 1, seconds, new_year.tzinfo)
    assert edges == sorted(expected)
