"""The service's own time. The machine's clock is only an input to it, which can be wrong."""

import json
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from tzlocal import get_localzone_name

from detector.base.errors import OptionError
from detector.service.store.store import Redated, Store

_log = logging.getLogger(__name__)

HOUR, DAY = 3600, 86_400
EARLIEST = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
"""A clock that shows less has not been set."""
SMALL_STEP = 10.0
"""A clock that steps by no more seconds than this is followed without a word."""
SETTLING = 30.0
"""After a leap, the clock must run evenly for at least so many seconds to be believed."""
_STRONGEST_PULL = 0.9  # seconds gained or lost in a second, so that time never runs backwards


class Clock:
    """It runs with the monotonic clock, from where the store left off or later.

    It follows a leap of the machine's clock only once that has lasted, and what was counted
    meanwhile moves with it. It never goes back over counts, but runs slowly until the machine's
    clock has caught up. So the order of the store's times is that in which things happened.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.trouble: str | None = None
        wall, self._checked = time.time(), time.monotonic()
        saved = json.loads(store.setting("clock") or "{}")
        latest, undated = saved.get("time") or store.last_observed(), saved.get("undated since")
        self._is_undated = undated is not None or wall < max(latest - SMALL_STEP, EARLIEST)
        """No clock that could be right has been seen yet."""
        is_new, latest = not latest, latest + 1  # a commit may come a little after a check
        self._time = self._began = latest if undated is not None else max(wall, latest)
        self._error = self._pull = 0.0
        self._lead, self._led_from = wall - self._checked, self._checked
        """How far the machine's clock is ahead of the monotonic one, and since when."""
        self._since = self._time if undated is None else undated
        """What was counted from this time on belongs to that lead."""
        self._leap = None if is_new else Redated(latest, latest, self._time - latest)
        """The last one. The time for which the service seems to have been down may be one, too."""
        self.unpublished_from = self._since
        """At the start or the last leap, nobody had heard of totals from this time on."""

    def at(self, monotonic: float) -> float:
        """In seconds since 1970."""
        elapsed = monotonic - self._checked
        most = _STRONGEST_PULL * max(elapsed, 0)
        return self._time + elapsed + min(max(self._pull, -most), most)

    def now(self) -> float:
        return self.at(time.monotonic())

    @property
    def is_provisional(self) -> bool:
        """Whether what is counted now may yet move to a later day."""
        return self._is_undated or self._error > SMALL_STEP

    def check(self) -> bool:
        """Read the machine's clock. Says whether our time has leapt."""
        wall, monotonic = time.time(), time.monotonic()
        self._time, self._checked, self._pull = self.at(monotonic), monotonic, 0.0
        if abs(wall - monotonic - self._lead) > SMALL_STEP:
            self._led_from = monotonic
            self._since = self._since if self._is_undated else self._time
        self._lead, self._error = wall - monotonic, wall - self._time
        has_leapt = wall >= EARLIEST and self._follow(wall, monotonic - self._led_from)
        self._tell(wall)
        undated = self._since if self._is_undated and wall < EARLIEST else None
        self._store.set("clock", json.dumps({"time": self._time, "undated since": undated}))
        self._store.ran(self._began, self._time)
        return has_leapt

    def _follow(self, wall: float, lasted: float) -> bool:
        if abs(self._error) <= SMALL_STEP:
            self._pull, self._is_undated = self._error, False
            self._led_from, self._since = self._checked, self._time
            return False
        if self._error > 0 and self._is_undated:
            return self._leap_from(self._since)
        if lasted < SETTLING:
            return False
        if (landed := self._taken_back(wall)) is not None:
            return self._leap_from(landed)
        if self._error > 0:  # a minute for each day that it leaps, and at most an hour
            return lasted >= min(60 * self._error / DAY, HOUR) and self._leap_from(self._since)
        contradicted = min(self._store.first_observed(wall), self._since)
        if contradicted < wall + DAY:
            self._pull = self._error
            return False
        return lasted >= min(self._since - contradicted, DAY) and self._leap_from(self._since)

    def _taken_back(self, wall: float) -> float | None:
        """Where our last leap landed, if that was lately and the machine's clock now undoes it."""
        if not self._leap or self._is_undated:
            return None
        landed, left = self._leap.start + self._leap.seconds, self._leap.seconds + self._error
        undoes = abs(left) <= SMALL_STEP or (left > 0 and wall < landed)
        return landed if undoes and self._time - landed < DAY else None

    def _leap_from(self, start: float) -> bool:
        self._leap = Redated(start, self._time, self._error)
        self._store.write(self._leap)
        self._store.ran(self._began, max(start, self._began))
        self._began, self._time = start + self._error, self._time + self._error
        self.unpublished_from = self._since + self._error if self._error > 0 else self._time
        self._error, self._is_undated = 0.0, False
        return True

    def _tell(self, wall: float) -> None:
        had_trouble, self.trouble = self.trouble, None
        shown, own = (
            f"{datetime.fromtimestamp(each, self._store.timezone):%Y-%m-%d %H:%M:%S}"
            for each in (wall, self._time)
        )
        if self._is_undated or abs(self._error) > SMALL_STEP:
            why = "has leapt ahead" if self._error > 0 else "is behind the last counts"
            self.trouble = (
                f"the machine's clock {'is not set' if wall < EARLIEST else why}: it says {shown}. "
                f"Counting goes on, and is dated {own} until the clock can be trusted"
            )
        if bool(self.trouble) != bool(had_trouble):
            _log.warning(self.trouble or f"the machine's clock is trusted again, at {shown}")


def local_timezone() -> ZoneInfo:
    """A zone that runs as the machine's clock does. Its own may have no name, or a wrong one."""
    now = int(max(time.time(), EARLIEST))
    coming = {each: time.localtime(each).tm_gmtoff for each in range(now, now + 366 * DAY, HOUR)}
    past = {each: time.localtime(each).tm_gmtoff for each in range(DAY, now, 60 * DAY)}

    def agrees(name: str, moment: int, offset: int) -> bool:
        local = datetime.fromtimestamp(moment, ZoneInfo(name)).utcoffset()
        return local is not None and local.total_seconds() == offset

    def fits(name: str) -> bool:
        return all(agrees(name, *each) for each in coming.items())

    def likeness(name: str) -> tuple[int, bool]:
        return sum(agrees(name, *each) for each in past.items()), name.startswith("Etc/")

    with suppress(LookupError, ValueError, OSError):
        if fits(name := get_localzone_name() or "UTC"):
            return ZoneInfo(name)
    if names := list(filter(fits, sorted(available_timezones() - {"localtime"}))):
        return ZoneInfo(max(names, key=likeness))
    raise OptionError('this machine\'s time zone has no name; set timezone = "..."')
