from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from detector.service.occupancy import day_around, people_inside

BERLIN = ZoneInfo("Europe/Berlin")


def test_nobody_leaves_an_empty_room_and_so_no_debt_builds_up():
    assert people_inside([(3, 1), (1, -1), (2, -1), (4, 1)]) == 2
    assert people_inside([(1, -1), (2, -1)], at_first=5) == 3


@pytest.mark.parametrize("date", ["2030-03-31", "2030-10-27"])
@pytest.mark.parametrize("begins", [time(0), time(2, 30), time(3)])
def test_days_follow_each_other_when_the_clocks_change(date, begins):
    midnight = datetime.fromisoformat(date).replace(tzinfo=BERLIN).timestamp()
    days = set()
    for now in range(int(midnight) - 86_400, int(midnight) + 86_400, 600):
        days.add(day := day_around(now, BERLIN, begins))
        assert day[0] <= now < day[1]
    starts, ends = zip(*sorted(days), strict=True)
    assert starts[1:] == ends[:-1]
    assert {round((end - start) / 3600) for start, end in days} == {
        24,
        23 if "-03-" in date else 25,
    }
