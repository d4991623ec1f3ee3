"""One source's counts over time, in bars that widen as the footage grows."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any, TypeAlias

from detector.pictures.pages.charts import Bar, Chart
from detector.pictures.pages.wording import day_text, video_time

Key: TypeAlias = tuple[str, str | None]
"""What is counted, and the name of its line or zone."""

_BAR_SECONDS = (1, 2, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400)
_RECENT = 64  # minutes or hours that a late event may still belong to


class Timeline:
    def __init__(self, interval: float | None = None, timezone: tzinfo | None = None) -> None:
        """A live source's times are given in `timezone`, or else in that of its own clock."""
        self.interval, self._timezone = interval, timezone
        self.bar_seconds = interval or _BAR_SECONDS[0]
        self.start = self.end = math.nan
        self._counts: defaultdict[Key, Counter[int]] = defaultdict(Counter)
        self._present: Counter[int] = Counter()
        self._observed: defaultdict[int, float] = defaultdict(float)
        self._peaks: defaultdict[tuple[Key, int], Counter[int]] = defaultdict(Counter)
        self._zones: list[tuple[float, tzinfo]] = []
        """From when on a live source's clock was in each time zone."""
        self._ahead = 0.0

    def advance(self, now: float, clock: datetime | None) -> None:
        clock = clock.astimezone(self._timezone) if clock and self._timezone else clock
        if clock and clock.tzinfo and (not self._zones or self._zones[-1][1] != clock.tzinfo):
            self._zones.append((now, clock.tzinfo))
        if math.isnan(self.start):
            self.start = self.end = now
            offset = clock.utcoffset() if clock else None
            self._ahead = offset.total_seconds() if offset else 0  # bars begin on the local hour
        self.start, self.end = min(self.start, now), max(self.end, now)
        while self.end - self.start > self.bar_seconds * self._most_bars:
            self._widen()

    def observe(self, now: float, seconds: float, present: int) -> None:
        """A frame, which shows so many people, after so many seconds of observation."""
        for number, part in self._parts(now - seconds, now):
            self._observed[number] += part
        self._present |= Counter({self._number(now): present})

    def count(self, key: Key, moment: float, amount: int = 1) -> None:
        self._counts[key][self._number(moment)] += amount
        kind, name = key
        for seconds in 60, 3600:
            peak = self._peaks[("crossings" if kind in ("in", "out") else kind, name), seconds]
            peak[self._number(moment, seconds)] += amount
            if len(peak) > _RECENT:
                del peak[min(sorted(peak)[:2], key=lambda number: (peak[number], -number))]

    def busiest(self, key: Key, seconds: int) -> tuple[str, int] | None:
        """The first minute or hour with the most, and how many. A line's key is "crossings"."""
        if not (peak := +self._peaks[key, seconds]):
            return None
        number = max(sorted(peak), key=peak.__getitem__)
        return self._span(number, seconds), peak[number]

    def chart(self, title: str, series: dict[str, Key], frame_seconds: float) -> Chart:
        return self._chart(
            title, {name: self._counts[series[name]] for name in series}, frame_seconds
        )

    def in_view(self, title: str, frame_seconds: float) -> Chart:
        return self._chart(title, {"at once": self._present}, frame_seconds)

    def when(self, moment: float, *, with_seconds: bool = True, with_day: bool = True) -> str:
        """The time on a live source's clock, or in the video."""
        if not self._zones:
            return video_time(moment)
        clock = self._clock(moment)
        day = f"{day_text(clock)}, " * with_day
        return day + clock.strftime("%H:%M:%S" if with_seconds else "%H:%M")

    @property
    def _most_bars(self) -> int:
        """A day of minutes if an interval was asked for. Else minutes from 10 of them to 120."""
        return 1500 if self.interval else 60 if self.bar_seconds < 60 else 120

    def _chart(self, title: str, series: dict[str, Counter[int]], frame_seconds: float) -> Chart:
        last_frame = dict(self._parts(self.end, self.end + frame_seconds))
        bars, width = [], self.bar_seconds
        for number in range(self._number(self.start), self._number(self.end) + 1):
            values = [each[number] for each in series.values()]
            observed = self._observed.get(number, 0) + last_frame.get(number, 0)
            bars.append(
                Bar(self._span(number, width), self._tick(number), values, observed / width)
            )
        return Chart(title, list(series), bars)

    def _clock(self, moment: float) -> datetime:
        zone = next((z for since, z in reversed(self._zones) if since <= moment), self._zones[0][1])
        return datetime.fromtimestamp(moment, zone)

    def _tick(self, number: int) -> str:
        start = number * self.bar_seconds - self._ahead
        time = self.when(start, with_seconds=bool(self.bar_seconds % 60), with_day=False)
        if self._zones and self.end - self.start > 86400:
            return f"{self._clock(start):%a %d} {time}"
        return time

    def _span(self, number: int, seconds: float) -> str:
        start, exact = number * seconds - self._ahead, bool(seconds % 60)
        end = self.when(start + seconds, with_seconds=exact, with_day=seconds >= 86400)
        return f"{self.when(start, with_seconds=exact)} to {end}"

    def _number(self, moment: float, seconds: float | None = None) -> int:
        return math.floor((moment + self._ahead) / (seconds or self.bar_seconds) + 1e-5)

    def _parts(self, start: float, end: float) -> Iterator[tuple[int, float]]:
        for number in range(self._number(start), self._number(end) + 1):
            begin = number * self.bar_seconds - self._ahead
            if (part := min(end, begin + self.bar_seconds) - max(start, begin)) > 1e-6:
                yield number, part

    def _widen(self) -> None:
        """To a multiple of the present width, so that bars merge whole."""
        width = self.bar_seconds
        factor = next((round(s / width) for s in _BAR_SECONDS if s > width and s % width == 0), 2)
        self.bar_seconds *= factor
        tallies: list[dict[int, Any]] = [*self._counts.values(), self._observed, self._present]
        for counts in tallies:
            narrow = dict(counts)
            counts.clear()
            merge = max if counts is self._present else operator.add
            for number, value in narrow.items():
                counts[number // factor] = merge(counts[number // factor], value)
