"""The figures, whatever the machine's clock does. Updates stand in for cameras."""

import random
import time
from contextlib import ExitStack
from datetime import datetime
from unittest.mock import MagicMock

import pytest

from detector.base.errors import OptionError
from detector.counting.local_time import DAY, HOUR
from detector.counting.site import read_site
from detector.service.clock import local_timezone
from detector.service.messages import Update
from detector.service.state import SiteState
from detector.service.store.database import Place
from detector.service.store.report import counts_json
from detector.service.store.store import Observed, Store
from tests.service.clocks import Machine
from tests.service.sites import rows

SITE = """timezone = "UTC"
cameras.door.source = "rtsp://127.0.0.1:1/stream"
cameras.door.lines.entrance = "400,10,400,300"
occupancy.shop.lines = ["door.entrance"]
"""
LINE = Place("door", "line", "entrance")
YEARS = 730 * DAY


class Shop(Machine):
    """It begins at 22:00. `sum` is what Home Assistant makes of the totals."""

    def __init__(self, monkeypatch, folder, stack):
        super().__init__(monkeypatch)
        self._path, self._stack = folder / "site.toml", stack
        self.mqtt = MagicMock(show=self._hear, trouble=None)
        self.sum, self._last, self.happened = 0, (None, 0), []

    def start(self, setting="", after=2):
        self._stack.close()
        self.now += after
        self._path.write_text(f"{setting}\n{SITE}")
        site = read_site(self._path)
        store = self._stack.enter_context(Store(site.store, site.timezone))
        store._database.execute("PRAGMA synchronous = OFF")
        self.state = SiteState(site, store, self.mqtt)
        self.state.add([Update("door", size=(640, 480))])

    def live(self, seconds, step=5, is_seen=True):
        for _ in range(0, seconds, step):
            self.now += step
            seen = Observed((LINE,), self.monotonic() - step, self.monotonic())
            self.state.add([Update("door", [seen] * is_seen)])

    def cross(self, *ways):
        for way in ways:
            self.live(1, 1)
            self.happened.append(self.now)
            self.state.add([Update("door", [self.crossing(way)])])
        self.live(1, 1)

    @property
    def figures(self):
        return self.state.totals[LINE]["in"], self.state.occupancy["shop"]

    @property
    def stored(self):
        return [t for (t,) in rows(self.state.store.path, "SELECT time FROM crossings ORDER BY 1")]

    def _hear(self, cameras, figures, last_reset, outside):
        self.is_online, self.outside = cameras["door"], outside
        (total,) = (n for sensor, n in figures.items() if sensor.path[-1] == "in")
        if total is not None:
            self.sum += total - (self._last[1] if last_reset == self._last[0] else 0)
            self._last = last_reset, total


@pytest.fixture
def shop(monkeypatch, tmp_path):
    with ExitStack() as stack:
        yield Shop(monkeypatch, tmp_path, stack)


def test_totals_and_occupancy_survive_a_restart_and_reset_each_at_its_time(shop):
    shop.start()
    shop.cross("out", "in", "in")
    assert shop.figures == (2, 2)
    shop.state.correct("shop", 10)
    shop.cross("out")
    shop.start()
    assert shop.figures == (2, 9)
    for expected in (0, 9), (0, 0):
        shop.live(3 * HOUR, HOUR)
        assert (shop.figures, shop.state.troubles()) == (expected, [])


def test_nobody_leaves_an_empty_room_and_so_no_debt_builds_up(shop):
    shop.start()
    shop.cross("out", "out", "in", "in")
    assert shop.figures == (2, 2)
    shop.state.correct("shop", 5)
    shop.cross("out", "out")
    assert shop.figures == (2, 3)


@pytest.mark.parametrize(("is_seen", "pause"), [(True, 2), (False, 2), (False, 1200)])
def test_keep_days_removes_what_was_outlived_also_with_restarts_or_no_camera(shop, is_seen, pause):
    shop.start()
    shop.cross("in")
    for _ in range(17):
        assert shop.stored
        shop.start("keep_days = 2", after=pause)
        shop.live(3 * HOUR, HOUR, is_seen)
    shop.start("keep_days = 2")
    assert (shop.stored, shop.state.store.trouble) == ([], None)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("seconds", [5, 100, 2 * HOUR])
@pytest.mark.parametrize("leap", [YEARS, 3 * DAY, 5 * HOUR])
def test_a_leap_ahead_deletes_nothing_and_nobody_counts_twice(shop, leap, seconds, restarts):
    shop.start("keep_days = 1")
    shop.cross("in", "in")
    for shop.wrong, lasts in (leap, seconds), (0, 6 * HOUR):
        if restarts:
            shop.start("keep_days = 1")
        shop.cross("in")
        assert restarts or not shop.wrong or "leapt ahead" in shop.state.troubles()[0]
        shop.live(lasts, min(lasts, 600))
    shop.cross("in")
    assert (len(shop.stored), shop.state.troubles()) == (5, [])
    assert shop.stored[:2] == shop.happened[:2]
    assert shop.happened[-1] in [pytest.approx(each, abs=0.01) for each in shop.stored]
    assert shop.sum <= 5
    if not restarts:
        assert shop.stored == pytest.approx(shop.happened, abs=0.01)
        assert shop.sum == 5 or seconds > HOUR


@pytest.mark.parametrize("errors", [(9 * HOUR, 0), (YEARS, 0), (0, -HOUR, 0)])
def test_a_clock_that_is_wrong_around_the_start_leaves_the_right_times(shop, errors):
    shop.start()
    shop.cross("in")
    shop.wrong = errors[0]
    shop.start(after=5 * HOUR)
    for shop.wrong in errors:
        shop.cross("in")
        shop.live(100)
    assert (shop.stored, shop.state.troubles()) == (pytest.approx(shop.happened, abs=0.01), [])


@pytest.mark.parametrize("back", [5, 60, HOUR, 3 * DAY, YEARS / 1000])
@pytest.mark.parametrize("restarts", [False, True])
def test_the_later_correction_wins_after_the_clock_is_put_back(shop, back, restarts):
    shop.now += 10 * DAY
    shop.start()
    shop.cross("in", "in")
    shop.state.correct("shop", 10)
    shop.cross("in")
    shop.wrong = -back
    if restarts:
        shop.start()
    for people in 4, 7:
        shop.state.correct("shop", people)
        shop.cross("in", "out", "in")
        assert shop.figures[1] == people + 1
        shop.live(100)


def test_no_day_comes_twice_when_the_clock_is_put_back_over_midnight(shop, caplog):
    shop.start()
    shop.cross("in", "in")
    shop.live(2 * HOUR, 600)
    shop.cross("in")
    shop.wrong = -HOUR
    for number in range(2, 10):
        shop.cross("in")
        assert (shop.figures[0], shop.sum) == (number, number + 2)
        assert number > 6 or "clock is behind" in shop.state.for_page()["clock"]
        shop.live(600, 60)
    assert shop.state.troubles() == []
    assert len(caplog.messages) == 2 and "trusted again" in caplog.messages[1]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("is_new", [False, True])
def test_who_is_counted_in_1970_gets_the_right_time_once_the_clock_is_set(shop, is_new, restarts):
    if not is_new:
        shop.start()
        shop.cross("in", "in")
        shop.live(5)
    shop.wrong = -shop.now - DAY + 30
    shop.start("keep_days = 1", after=DAY)
    shop.cross("in")
    shop.live(600)
    assert "clock is not set: it says 1970-01-01" in shop.state.troubles()[0]
    shop.wrong = 0
    if restarts:
        shop.start()
    shop.cross("in")
    assert shop.stored == pytest.approx(shop.happened, abs=5)
    assert (shop.figures, shop.sum, shop.state.troubles()) == ((2, 2), len(shop.happened), [])
    ((start,),) = rows(shop.state.store.path, "SELECT max(start) FROM observed")
    assert start == pytest.approx(shop.happened[-2] - 1, abs=5)


@pytest.mark.parametrize("seed", [1, 2, 3, 23, 26, 31])
def test_no_clock_loses_a_crossing_or_counts_one_twice(shop, seed):
    chance = random.Random(seed)
    shop.now += YEARS
    shop.start("keep_days = 3")
    for _ in range(25):
        shop.wrong = chance.choice(
            [0, 0, -shop.now, chance.choice([-1, 1]) * 10 ** chance.uniform(0, 7)]
        )
        if chance.random() < 0.3:
            shop.start("keep_days = 3", after=chance.randrange(100))
        shop.live(seconds := chance.choice([5, 100, 5000]), seconds // 5)
        shop.cross("in")
        assert shop.sum <= len(shop.stored) == len(shop.happened)


def test_a_camera_has_its_present_trouble_and_since_when(shop):
    shop.start()
    for why in "Connection refused", "401 Unauthorized", "401 Unauthorized":
        shop.now += 60
        shop.state.add([Update("door", trouble=why)])
    assert shop.state.troubles() == ["door: 401 Unauthorized, since 22:02:02 on Tue 2 Jan"]


def test_a_line_outside_the_picture_is_named_and_not_observed(shop):
    shop.start()
    shop.state.add([Update("door", size=(320, 240))])
    assert "'entrance' lies wholly outside" in shop.state.troubles()[0]
    assert (shop.is_online, list(shop.outside)) == (False, [LINE])
    shop.state.add([Update("door", size=(640, 480))])
    assert (shop.is_online, shop.state.troubles()) == (True, [])


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows names its zones")
@pytest.mark.parametrize(
    ("zone", "hours"),
    [
        ("JST-9", None),
        ("Europe/Berlin", (1, 2)),
        ("Asia/Dubai", (4, 4)),
        ("XYZ-1:07", None),
    ],
)
def test_days_follow_the_machines_zone_or_a_name_is_asked_for(zone, hours):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            patch.setattr("tzlocal.unix._cache_tz_name", None)
            if hours is None:
                with pytest.raises(OptionError, match="set timezone"):
                    local_timezone()
                return
            found = local_timezone()
    finally:
        time.tzset()
    dates = (datetime(datetime.now().year + 1, month, 1) for month in (1, 7))
    assert tuple(found.utcoffset(each).total_seconds() / HOUR for each in dates) == hours


def test_a_report_knows_the_site_s_occupancies(shop):
    shop.start("occupancy.shop.capacity = 2")
    shop.cross("in", "in", "in", "out")
    room = counts_json(shop.state.store.path, last="2024-01-02")["occupancy"]["shop"]
    assert (room["lines"], room["capacity"], room["peak"]) == (["door.entrance"], 2, 3)


@pytest.mark.parametrize(("seconds", "is_doubtful"), [(30, False), (90, True)])
def test_an_occupancy_is_doubtful_after_a_long_outage_until_it_is_set(shop, seconds, is_doubtful):
    shop.start()
    shop.live(10)
    shop.live(seconds, is_seen=False)
    shop.cross("in")
    assert bool(shop.state.rooms()[0].doubt) == is_doubtful
    shop.state.correct("shop", 3)
    assert shop.state.rooms()[0][1:] == (3, None, None)


@pytest.mark.parametrize(("seconds", "is_doubtful"), [(30, False), (90, True)])
def test_the_page_and_the_report_agree_on_the_doubt_after_a_restart(shop, seconds, is_doubtful):
    shop.start()
    shop.live(10)
    shop.start(after=seconds)
    shop.live(10)
    room = counts_json(shop.state.store.path, last="2024-01-02")["occupancy"]["shop"]
    assert bool(shop.state.rooms()[0].doubt) == bool(room["doubtful_share"]) == is_doubtful
