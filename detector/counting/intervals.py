"""Counts by interval. A live source's intervals follow the clock on the wall."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from detector.base.errors import PedhogError
from detector.counting.census import Census, Tally
from detector.counting.events import PATIENCE, Event, Totals

LONGEST_PAUSE = 100_000
"""So many intervals in a row may pass without a record."""
_HOUR = 3600
_LONGEST_WAIT = 10.0  # seconds; if a clock goes further back before them, intervals begin anew


@dataclass
class Interval:
    start: float
    end: float
    """Seconds of the video or, with a `timezone`, since 1970."""
    timezone: tzinfo | None
    observed: float = 0.0
    totals: Totals = field(default_factory=Totals)

    @property
    def was_observed(self) -> bool:
        return self.observed > 0 or None in self.totals.most_at_once


class Intervals:
    """One source's intervals, from the first moment on without a hole."""

    def __init__(
        self, seconds: float, since: float | None = None, timezone: tzinfo | None = None
    ) -> None:
        """`since` is where an earlier run's rows end. The zone is by default that of the clocks."""
        self._seconds, self._since = seconds, since
        self._zone, self._is_zone_given = timezone, timezone is not None
        self._open: deque[Interval] = deque()
        self._clock: datetime | None = None
        self._now, self._patience = -math.inf, PATIENCE

    def add(self, item: Tally | Event | Census) -> list[Interval]:
        """Take what a census gives, and return the intervals that are now final."""
        if isinstance(item, Census):
            if self._open and item.is_watching:  # the last frame lasts as long as the one before
                last = self._at(self._now)
                last.observed += min(item.frame_seconds, last.end - self._now)
            return self._close(math.inf)
        if isinstance(item, Tally):
            self._patience = item.census.patience
            if self._open and item.record.clock and item.now < self._open[0].start - _LONGEST_WAIT:
                closed, self._now, self._since = self._close(math.inf), -math.inf, None
            else:
                closed = self._close(self._now - self._patience)
            self._advance(item.record.source, item.now, item.record.clock, item.observed > 0)
            self._open[-1].totals.observe(item.newcomers, item.present)
            return closed
        if item.event not in ("gap", "gap_end"):
            self._at(item.moment).totals.add(item)
            return []
        self._advance(item.source, item.moment, item.clock, observed=False)
        return self._close(self._now - self._patience)

    @property
    def unfinished(self) -> Iterable[Interval]:
        return self._open

    def _advance(self, source: str, now: float, clock: datetime | None, observed: bool) -> None:
        """A clock that is set back a little waits."""
        self._follow_zone(clock)
        begin = self._open[-1].end if self._open else min(self._since or now, now)
        if now - begin > LONGEST_PAUSE * self._seconds:
            if clock is None:
                raise PedhogError(
                    f"{source}: its time jumps by {now - begin:,.0f} s, which is over "
                    f"{LONGEST_PAUSE:,} intervals; choose a longer --interval"
                )
            begin = now  # a computer that starts without a clock has now set it
        while not self._open or now >= self._open[-1].end:
            start, begin = self._around(begin)
            start = max(start, self._open[-1].end) if self._open else start
            self._open.append(Interval(start, begin, self._zone))
        for each in self._open if observed else ():
            each.observed += max(min(now, each.end) - max(self._now, each.start), 0)
        self._now = max(self._now, now)

    def _follow_zone(self, clock: datetime | None) -> None:
        """Records state only an offset. When that changes, a zone that agrees says when it did."""
        before, self._clock = self._clock, clock
        if clock is None:
            self._zone = None
        elif before is None:
            self._zone = self._zone or clock.tzinfo
        elif not self._is_zone_given and not _agrees(self._zone, clock):
            zones = map(ZoneInfo, sorted(available_timezones(), reverse=True))
            agreeing = (zone for zone in zones if _agrees(zone, before) and _agrees(zone, clock))
            self._zone = next(agreeing, clock.tzinfo)
            if self._open:
                self._open[-1].end, self._open[-1].timezone = self._around(self._now)[1], self._zone

    def _around(self, moment: float) -> tuple[float, float]:
        """When the clocks change, a day has 23 or 25 hours, but an hour is still an hour."""
        ahead = self._ahead(moment)
        number = math.floor((moment + ahead) / self._seconds + 1e-5)
        start, end = (round(n * self._seconds - ahead, 6) for n in (number, number + 1))
        if self._seconds <= _HOUR:
            return start, end
        earlier, later = (edge + ahead - self._ahead(edge) for edge in (start, end))
        # An edge in the hour that the clocks skip stays where it is.
        return (
            earlier if self._ahead(earlier) == self._ahead(start) else start,
            later if self._ahead(later) == self._ahead(end) else end,
        )

    def _ahead(self, moment: float) -> float:
        offset = self._zone and datetime.fromtimestamp(moment, self._zone).utcoffset()
        return offset.total_seconds() if offset else 0.0

    def _at(self, moment: float) -> Interval:
        return next((each for each in self._open if moment < each.end), self._open[-1])

    def _close(self, until: float) -> list[Interval]:
        closed = []
        while self._open and self._open[0].end <= until:
            closed.append(self._open.popleft())
        return closed


def _agrees(zone: tzinfo | None, clock: datetime) -> bool:
    return clock.astimezone(zone).utcoffset() == clock.utcoffset()
