"""The service's own time. The machine's clock is only an input to it, which can be wrong."""

import json
import logging
import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from tzlocal import get_localzone_name

from detector.base.errors import OptionError
from detector.counting.local_time import DAY, HOUR, has_offsets
from detector.service.store.store import Redated, Store

_log = logging.getLogger(__name__)

_PAUSES = (1.0, 30.0)  # the least and most seconds before what has failed is started again
EARLIEST = datetime(2024, 1, 1, tzinfo=UTC).timestamp()  # a clock that shows less is not set
SMALL_STEP = 10.0  # a clock that steps by at most so many seconds is followed without a word
SETTLING = 30.0  # after a leap, a clock must run evenly for so many seconds to be believed
_SETTLING_A_DAY = 60.0  # or for so many for each day that it leapt ahead, up to an hour
_FASTEST_SLEW = 0.9  # our time gains or loses so many seconds in one at most, and never runs back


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
        last, undated_since = saved.get("time") or store.last_observed(), saved.get("undated since")
        self._is_undated = undated_since is not None or wall < max(last - SMALL_STEP, EARLIEST)
        """No clock that could be right has been seen yet."""
        resumed = last + 1  # a commit may come a little after a check
        self._time = self._run_start = max(wall, resumed) if undated_since is None else resumed
        self._ahead = self._slew = 0.0
        """By how much the machine's clock is ahead of our time, and what we make up gradually."""
        self._offset, self._steady_from = wall - self._checked, self._checked
        """The machine's clock less the monotonic one, and since when that has not leapt."""
        self._movable_from = self._time if undated_since is None else undated_since
        """What was counted from this time on moves along if we follow the machine's clock."""
        self._leap = Redated(resumed, resumed, self._time - resumed) if last else None
        """The last one. The time for which the service seems to have been down may be one, too."""
        self.unpublished_from = self._movable_from
        """At the start or the last leap, nobody had heard of totals from this time on."""

    def at(self, monotonic: float) -> float:
        """In seconds since 1970."""
        elapsed = monotonic - self._checked
        most = _FASTEST_SLEW * max(elapsed, 0)
        return self._time + elapsed + min(max(self._slew, -most), most)

    def now(self) -> float:
        return self.at(time.monotonic())

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self._store.timezone)

    @property
    def is_provisional(self) -> bool:
        """Whether what is counted now may yet move to a later day."""
        return self._is_undated or self._ahead > SMALL_STEP

    def check(self) -> bool:
        """Read the machine's clock. Says whether our time has leapt."""
        wall, monotonic = time.time(), time.monotonic()
        self._time, self._checked, self._slew = self.at(monotonic), monotonic, 0.0
        if abs(wall - monotonic - self._offset) > SMALL_STEP:
            self._steady_from = monotonic
            if not self._is_undated:
                self._movable_from = self._time
        self._offset, self._ahead = wall - monotonic, wall - self._time
        has_leapt = wall >= EARLIEST and self._follow(wall, monotonic - self._steady_from)
        self._tell(wall)
        undated = self._movable_from if self._is_undated and wall < EARLIEST else None
        self._store.set("clock", json.dumps({"time": self._time, "undated since": undated}))
        self._store.ran(self._run_start, self._time)
        return has_leapt

    def _follow(self, wall: float, steady_for: float) -> bool:
        """Slew, wait, or leap to the machine's clock. Says whether it was a leap."""
        if abs(self._ahead) <= SMALL_STEP:
            self._slew, self._is_undated = self._ahead, False
            self._steady_from, self._movable_from = self._checked, self._time
            return False
        start, wait = self._movable_from, SETTLING
        if self._ahead > 0 and self._is_undated:  # it has just been set
            wait = 0
        elif steady_for < SETTLING:
            return False
        elif (landed := self._taken_back(wall)) is not None:
            start = landed
        elif self._ahead > 0:
            wait = min(_SETTLING_A_DAY * self._ahead / DAY, HOUR)
        elif (next_count := min(self._store.first_observed(wall), start)) >= wall + DAY:
            wait = min(start - next_count, DAY)  # for as long as the later counts have lasted
        else:  # it was put back over counts
            self._slew, wait = self._ahead, math.inf
        if steady_for >= wait:
            self._leap_from(start)
        return steady_for >= wait

    def _taken_back(self, wall: float) -> float | None:
        """Where our last leap landed, if that was lately and the machine's clock now undoes it."""
        if not self._leap or self._is_undated:
            return None
        landed, left = self._leap.start + self._leap.seconds, self._leap.seconds + self._ahead
        undoes = abs(left) <= SMALL_STEP or (left > 0 and wall < landed)
        return landed if undoes and self._time - landed < DAY else None

    def _leap_from(self, start: float) -> None:
        self._leap = Redated(start, self._time, self._ahead)
        self._store.write(self._leap)
        self._store.ran(self._run_start, max(start, self._run_start))
        self._run_start, self._time = start + self._ahead, self._time + self._ahead
        moved = self._movable_from + self._ahead
        self.unpublished_from = self._time if self._ahead < 0 else moved
        self._ahead, self._is_undated = 0.0, False

    def _tell(self, wall: float) -> None:
        had_trouble, self.trouble = self.trouble, None
        shown, own = self.local(wall), self.local(self._time)
        if self._is_undated or abs(self._ahead) > SMALL_STEP:
            why = "has leapt ahead" if self._ahead > 0 else "is behind the last counts"
            why = "is not set" if wall < EARLIEST else why
            self.trouble = (
                f"the machine's clock {why}: it says {shown:%F %T}. "
                f"Counting goes on, and is dated {own:%F %T} until the clock can be trusted"
            )
        if bool(self.trouble) != bool(had_trouble):
            _log.warning(self.trouble or f"the machine's clock is trusted again, at {shown:%F %T}")


def local_timezone() -> ZoneInfo:
    """The machine's zone. It may have no name, or one that its clock does not follow."""
    now = int(max(time.time(), EARLIEST))
    offsets = {float(t): time.localtime(t).tm_gmtoff for t in range(now, now + 366 * DAY, HOUR)}
    with suppress(LookupError, ValueError, OSError):
        if has_offsets(named := ZoneInfo(get_localzone_name() or "UTC"), offsets):
            return named
    advice = 'set timezone, as in timezone = "Europe/Berlin"'
    raise OptionError(f"this machine's time zone has no name that fits its clock; {advice}")


class Pauses:
    """Each is twice as long as the last, until a try has lasted."""

    def __init__(self) -> None:
        self._seconds, self._due = 0.0, -math.inf

    def next(self) -> float:
        has_lasted = time.monotonic() - self._due > _PAUSES[1]
        self._seconds = _PAUSES[0] if has_lasted else min(2 * self._seconds, _PAUSES[1])
        self._due = time.monotonic() + self._seconds
        return self._seconds
