"""One source's counts over time, in bars that widen as the footage grows."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, tzinfo
from itertools import pairwise

from detector.base.wording import day_text, video_time
from detector.counting import local_time
from detector.counting.local_time import DAY, HOUR, Span, interval_around, shared_seconds
from detector.pictures.pages.charts import Bar, Chart

Key = tuple[str, str | None]
"""What is counted, and the name of its line or zone."""
IN_VIEW, ARRIVALS = ("in view", None), ("arrivals", None)
_OBSERVED, _DOUBTFUL = ("observed", None), ("doubtful", None)

_BAR_SECONDS = (1, 2, 10, 60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, DAY)  # the widths of bars
_RECENT = 64  # a late event may still belong to so many of the last minutes or hours


class Timeline:
    def __init__(self, interval: float | None = None, timezone: tzinfo | None = None) -> None:
        """A live source's times are given in `timezone`, or else in that of its own clock."""
        self.interval, self.bar_seconds = interval, interval or _BAR_SECONDS[0]
        self.start, self.end = math.inf, -math.inf
        self._local = local_time.LocalTime(timezone)
        self._bars: defaultdict[Key, dict[float, float]] = defaultdict(dict)
        """Each figure, by the start of its bar."""
        self._peaks: defaultdict[tuple[Key, int], Counter[Span]] = defaultdict(Counter)

    def advance(self, now: float, clock: datetime | None) -> None:
        self._local.follow(clock)
        self.start, self.end = min(self.start, now), max(self.end, now)
        narrow = self.bar_seconds
        while self.end - self.start > (width := self.bar_seconds) * self._most_bars:
            # A multiple of the present width, so that bars merge whole.
            wider = (round(each / width) for each in _BAR_SECONDS if each % width == 0)
            self.bar_seconds *= next((factor for factor in wider if factor > 1), 2)
        if self.bar_seconds != narrow:
            edges = self._edges(self.start, self.end)
            self._bars.update({key: self._merged(key, edges) for key in self._bars})

    def observe(self, now: float, seconds: float, present: int, is_doubtful: bool = False) -> None:
        """A frame, which shows so many people, after so many seconds of observation."""
        observed = now - seconds, now
        for bar in pairwise(self._edges(*observed)):
            for key in (_OBSERVED, _DOUBTFUL) if is_doubtful else (_OBSERVED,):
                _add(self._bars[key], key, bar[0], shared_seconds(bar, observed))
        _add(self._bars[IN_VIEW], IN_VIEW, bar[0], present)

    def count(self, key: Key, moment: float, amount: int = 1) -> None:
        (kind, name), zone = key, self._local.zone
        _add(self._bars[key], key, interval_around(moment, self.bar_seconds, zone)[0], amount)
        for seconds in 60, HOUR:
            peak = self._peaks[("crossings" if kind in ("in", "out") else kind, name), seconds]
            peak[interval_around(moment, seconds, zone)] += amount
            if len(peak) > _RECENT:
                del peak[min(sorted(peak)[:2], key=lambda span: (peak[span], -span[0]))]

    def busiest(self, key: Key, seconds: int) -> tuple[str, int] | None:
        """The first minute or hour with the most, and how many. A line's key is "crossings"."""
        peak = self._peaks[key, seconds]
        span = max(sorted(peak), key=peak.__getitem__, default=None)
        return span and (self._label(span, seconds), peak[span])

    def chart(self, title: str, series: Mapping[str, Key], frame_seconds: float) -> Chart:
        """The last frame lasts for `frame_seconds`."""
        edges, bars = self._edges(self.start, self.end), []
        keys = _OBSERVED, _DOUBTFUL, *series.values()
        observed, doubtful, *columns = (self._merged(key, edges) for key in keys)
        for start, end in pairwise(edges):
            last_frame = shared_seconds((start, end), (self.end, self.end + frame_seconds))
            share = round(observed.get(start, 0) + last_frame, 6) / (end - start)
            label = self._label((start, end), self.bar_seconds)
            values = [column.get(start, 0) for column in columns]
            doubt = doubtful.get(start, 0) / (end - start)
            bars.append(Bar(label, self._tick(start), values, share, doubt, end - start))
        return Chart(title, list(series), bars)

    def when(self, moment: float, *, with_seconds: bool = True, with_day: bool = True) -> str:
        """The time on a live source's clock, or in the video."""
        if not self._local.zone:
            return video_time(moment)
        clock = datetime.fromtimestamp(moment, self._local.zone)
        day = f"{day_text(clock)}, " * with_day
        return day + clock.strftime("%H:%M:%S" if with_seconds else "%H:%M")

    @property
    def _most_bars(self) -> int:
        """A day of minutes if an interval was asked for. Else minutes from 10 of them to 120."""
        return 1500 if self.interval else 60 if self.bar_seconds < 60 else 120

    def _edges(self, first: float, last: float) -> list[float]:
        return local_time.interval_edges(first, last, self.bar_seconds, self._local.zone)

    def _merged(self, key: Key, edges: list[float]) -> dict[float, float]:
        merged: dict[float, float] = {}
        for start, value in self._bars[key].items():
            _add(merged, key, edges[max(bisect_right(edges, start) - 1, 0)], value)
        return merged

    def _tick(self, start: float) -> str:
        time = self.when(start, with_seconds=bool(self.bar_seconds % 60), with_day=False)
        if self._local.zone and self.end - self.start > DAY:
            return f"{datetime.fromtimestamp(start, self._local.zone):%a %d} {time}"
        return time

    def _label(self, span: Span, seconds: float) -> str:
        end = self.when(span[1], with_seconds=bool(seconds % 60), with_day=seconds >= DAY)
        return f"{self.when(span[0], with_seconds=bool(seconds % 60))} to {end}"


def _add(bars: dict[float, float], key: Key, start: float, value: float) -> None:
    before = bars.get(start, 0)
    bars[start] = max(before, value) if key == IN_VIEW else before + value
