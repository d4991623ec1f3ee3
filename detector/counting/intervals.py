"""Counts by interval. A live source's intervals follow the clock on the wall."""

import math
from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from detector.base.errors import PedhogError
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.events import PATIENCE, Event, Totals
from detector.counting.local_time import LocalTime, interval_around, shared_seconds

LONGEST_PAUSE = 100_000
"""So many intervals in a row may pass without a record."""
_LONGEST_WAIT = 10.0  # a clock that is put back by more seconds begins the intervals anew


@dataclass
class Interval:
    start: float
    end: float
    """Seconds of the video or, with a `timezone`, since 1970."""
    timezone: tzinfo | None
    observed: float = 0.0
    totals: Totals = field(default_factory=Totals)
    doubtful: float = 0.0
    """A part of the `observed` seconds."""

    def observe(self, seconds: float, doubt: str | None) -> None:
        self.observed += seconds
        self.doubtful += seconds if doubt else 0

    @property
    def was_observed(self) -> bool:
        return self.observed > 0 or None in self.totals.most_at_once


class Intervals:
    """One source's intervals, from the first moment on without a hole."""

    def __init__(
        self, seconds: float, since: float | None = None, timezone: tzinfo | None = None
    ) -> None:
        """`since` is where an earlier run's rows end. The zone is by default that of the clocks."""
        self._seconds, self._since, self._local = seconds, since, LocalTime(timezone)
        self.open: deque[Interval] = deque()
        self._now, self._patience = -math.inf, PATIENCE

    def add(self, item: CountedFrame | Event | SourceCounter) -> list[Interval]:
        """Take what a counter gives, and return the intervals that are now final."""
        if isinstance(item, SourceCounter):
            if self.open and item.is_observing:  # the last frame lasts as long as the one before
                last = self._at(self._now)
                doubt = item.last.doubt if item.last else None
                last.observe(min(item.frame_seconds, last.end - self._now), doubt)
            return self._close(math.inf)
        if isinstance(item, CountedFrame):
            self._patience = item.counter.patience
            if self.open and item.record.clock and item.now < self.open[0].start - _LONGEST_WAIT:
                closed, self._now, self._since = self._close(math.inf), -math.inf, None
            else:
                closed = self._close(self._now - self._patience)
            before = self._now
            self._advance(item.record.source, item.now, item.record.clock)
            for each in self.open if item.observed else ():
                each.observe(shared_seconds((before, item.now), (each.start, each.end)), item.doubt)
            self.open[-1].totals.observe(item.newcomers, item.present)
            return closed
        if item.name is not None:
            self._at(item.moment).totals.add(item)
        if item.event not in ("gap", "gap_end"):
            return []
        self._advance(item.source, item.moment, item.clock)
        return self._close(self._now - self._patience)

    def _advance(self, source: str, now: float, clock: datetime | None) -> None:
        """A clock that is set back a little waits."""
        self._local.follow(clock)
        zone = self._local.zone
        if self.open and (last := self.open[-1]).timezone != zone:  # the clocks have changed
            last.end, last.timezone = interval_around(self._now, self._seconds, zone)[1], zone
        begin = self.open[-1].end if self.open else min(self._since or now, now)
        if now - begin > LONGEST_PAUSE * self._seconds:
            if clock is None:
                raise PedhogError(
                    f"{source}: its time jumps by {now - begin:,.0f} s, which is over "
                    f"{LONGEST_PAUSE:,} intervals; choose a longer --interval"
                )
            begin = now  # a computer that starts without a clock has now set it
        while not self.open or now >= self.open[-1].end:
            start, begin = interval_around(begin, self._seconds, zone)
            start = max(start, self.open[-1].end) if self.open else start
            self.open.append(Interval(start, begin, zone))
        self._now = max(self._now, now)

    def _at(self, moment: float) -> Interval:
        return next((each for each in self.open if moment < each.end), self.open[-1])

    def _close(self, until: float) -> list[Interval]:
        closed = []
        while self.open and self.open[0].end <= until:
            closed.append(self.open.popleft())
        return closed
