"""Cut time into intervals by the clock on the wall, also when the clocks change.

A moment is in seconds since 1970 or, without a time zone, in seconds of a video.
"""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

HOUR, DAY = 3600, 86_400
Span = tuple[float, float]


def interval_around(moment: float, seconds: float, zone: tzinfo | None, begins: float = 0) -> Span:
    """Its start and end. A day's first interval `begins` so many seconds after midnight.

    When the clocks change, a day has 23 or 25 hours, but an hour is still an hour.
    """
    before, later = (utc_offset(zone, moment + n * seconds) - begins for n in (-2, 2))
    first, last = (math.floor((moment + ahead) / seconds + 1e-5) for ahead in (before, later))
    if zone is None or (before == later and seconds <= HOUR):
        return round(first * seconds - before, 6), round((first + 1) * seconds - before, 6)
    numbers = {near + step for near in (first, last) for step in range(-1, 3)}
    epoch = datetime(1970, 1, 1, tzinfo=zone)
    clocks = [epoch + timedelta(seconds=begins + n * seconds) for n in numbers]
    edges = [clock.timestamp() for clock in clocks]
    if seconds <= HOUR:  # when the clocks go back, these times come again
        edges += [max(clock.timestamp(), clock.replace(fold=1).timestamp()) for clock in clocks]
    return max(e for e in edges if e <= moment), min(e for e in edges if e > moment)


def interval_edges(first: float, last: float, seconds: float, zone: tzinfo | None) -> list[float]:
    """Of the intervals that hold these two moments, and of all between them."""
    edges, end = [*interval_around(first, seconds, zone)], interval_around(last, seconds, zone)[1]
    while edges[-1] < end:
        edges.append(interval_around(edges[-1], seconds, zone)[1])
    return edges


def shared_seconds(first: Span, second: Span) -> float:
    return max(min(first[1], second[1]) - max(first[0], second[0]), 0)


def utc_offset(zone: tzinfo | None, moment: float) -> float:
    offset = zone and datetime.fromtimestamp(moment, zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


def has_offsets(zone: tzinfo | None, offsets: Mapping[float, float]) -> bool:
    """Whether it is ahead of UTC by these seconds at these moments."""
    return all(utc_offset(zone, moment) == offset for moment, offset in offsets.items())


class LocalTime:
    """A source's time zone: the one that is given, or else that of its clocks. A file has none."""

    def __init__(self, given: tzinfo | None = None) -> None:
        self.zone: tzinfo | None = None
        self._given = given
        self._last: dict[float, float] = {}

    def follow(self, clock: datetime | None) -> None:
        """Records state only an offset. When that changes, a zone that agrees says when it did."""
        if clock is None or self._given:
            self.zone = self._given if clock else None
            return
        offset = {clock.timestamp(): utc_offset(clock.tzinfo, clock.timestamp())}
        if self.zone is None:
            self.zone = clock.tzinfo
        elif not has_offsets(self.zone, offset):
            zones = map(ZoneInfo, sorted(available_timezones() - {"localtime"}, reverse=True))
            self.zone = next(
                (z for z in zones if has_offsets(z, self._last | offset)), clock.tzinfo
            )
        self._last = offset
