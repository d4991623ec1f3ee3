"""The period that a store is asked about, and what it holds for that, summed by line and zone."""

import math
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta, tzinfo
from functools import cache, cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from detector.base.errors import OptionError, PedhogError
from detector.counting.local_time import DAY, HOUR, interval_edges
from detector.service.store.checks import Check, read_checks
from detector.service.store.database import WITHIN, Place, reading
from detector.service.store.occupancy import Course, read_rooms
from detector.service.store.outages import Outage, between, read_outages, seconds_between

MOST_DAYS, MOST_INTERVALS = 3660, 100_000  # a period may have so many of each
_NAMED_INTERVALS = {"minute": 60, "hour": HOUR, "day": DAY}
Key = TypeVar("Key", bound=Hashable)
_Slot = tuple[datetime, float, float]  # its start on the wall clock, and its start and end


@dataclass(frozen=True)
class Period:
    """Its times are in the site's zone, so adding a day to one keeps its time of day."""

    start: datetime
    end: datetime
    hours: tuple[int, ...] = tuple(range(24))
    """Those of each day that count."""

    @staticmethod
    def parse(first: str | None, last: str | None, hours: str | None, now: datetime) -> "Period":
        """By default the last seven days and today. No period goes on past today."""
        tonight = _midnight(now.date() + timedelta(1), now.tzinfo)
        end = min(_moment("to", last, now, days_later=1), tonight) if last else tonight
        period = Period(end - timedelta(1), end)
        week_before = _midnight(period.last_day - timedelta(7), now.tzinfo)
        start = _moment("from", first, now) if first else week_before
        if start.timestamp() >= end.timestamp():
            later_than = "is in the future" if end == tonight else f"is not before the end, {last}"
            raise OptionError(f"the period's start, {first}, {later_than}")
        if (end - start).days > MOST_DAYS:
            raise OptionError(f"the period from {first} on is longer than {MOST_DAYS:,} days")
        return Period(start, end, _hours(hours) if hours else period.hours)

    @property
    def last_day(self) -> date:
        return (self.end - timedelta(microseconds=1)).date()

    @property
    def days(self) -> list[date]:
        first = self.start.date()
        return [first + timedelta(n) for n in range((self.last_day - first).days + 1)]

    @property
    def lag(self) -> timedelta:
        """From the period before to this one: whole weeks, so that Mondays meet Mondays."""
        return timedelta(weeks=max(round(len(self.days) / 7), 1))

    def before(self, now: datetime) -> "Period":
        """The period to compare with. It has gone on only as long as this one has by `now`."""
        start = self.start - self.lag
        return replace(self, start=start, end=max(min(self.end, now) - self.lag, start))

    def edges(self, interval: int) -> list[float]:
        """Where the intervals begin and end, in seconds since 1970."""
        if (self.end - self.start).total_seconds() > MOST_INTERVALS * interval:
            raise OptionError(
                f"the period has more than {MOST_INTERVALS:,} intervals of {interval} s; "
                "choose a longer interval or fewer days"
            )
        start, end = self.start.timestamp(), self.end.timestamp()
        edges = interval_edges(start, end, interval, self.start.tzinfo)
        return sorted({start, end, *(edge for edge in edges if start < edge < end)})

    def slots(self, interval: int) -> list[_Slot]:
        """The hours that count, cut at the edges of the intervals."""
        spans = pairwise(sorted({*self.edges(interval), *self.edges(HOUR)}))
        slots = ((self.clock(start), start, end) for start, end in spans)
        return [slot for slot in slots if slot[0].hour in self.hours]

    def clock(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.start.tzinfo)


class Sums(NamedTuple):
    """Of one place in some stretch of time. A visit belongs to the time of entering."""

    elapsed: float = 0
    observed: float = 0
    doubtful: float = 0
    inward: int = 0
    outward: int = 0
    visits: int = 0
    ended: int = 0
    stayed: float = 0
    """The seconds of the visits that have ended."""
    peak: tuple[int, float] = 0, 0
    """The most people in an occupancy, and when."""

    @property
    def share(self) -> float:
        return min(self.observed / self.elapsed, 1) if self.elapsed else 0

    @property
    def doubtful_share(self) -> float:
        return self.doubtful / self.elapsed if self.elapsed else 0

    @property
    def lost(self) -> float:
        return self.elapsed - self.observed

    @property
    def sound(self) -> float:
        """The seconds that were observed without doubt."""
        return self.observed - self.doubtful

    @property
    def traffic(self) -> int:
        return self.inward + self.outward + self.visits

    @property
    def is_known(self) -> bool:
        return bool(self.observed or self.traffic)

    @property
    def mean_seconds(self) -> float | None:
        return round(self.stayed / self.ended, 2) if self.ended else None


_Count = Callable[[float, float], Sums]  # what a place holds from one time to another


@dataclass(frozen=True)
class Series:
    """One line, zone or occupancy through one period."""

    place: Place
    slots: list[tuple[datetime, Sums]]
    """The start of each hour or shorter interval, and what it holds."""
    outages: list[Outage]
    """Of all time."""
    stays: list[float] = field(default_factory=list)

    @cached_property
    def total(self) -> Sums:
        return _added([sums for _, sums in self.slots])

    def by(self, key: Callable[[datetime], Key]) -> dict[Key, Sums]:
        groups = defaultdict(list)
        for start, sums in self.slots:
            groups[key(start)].append(sums)
        return {name: _added(group) for name, group in groups.items()}

    def counts(self, sums: Sums) -> dict[str, int]:
        if self.place.kind == "line":
            return {"in": sums.inward, "out": sums.outward}
        return {"visits": sums.visits} if self.place.kind == "zone" else {"peak": sums.peak[0]}

    def figures(self, sums: Sums) -> dict[str, Any]:
        """Each is None if it is unknown."""
        stay = {"mean_seconds": sums.mean_seconds} if self.place.kind == "zone" else {}
        figures = self.counts(sums) | stay
        return figures if sums.is_known else dict.fromkeys(figures)


@dataclass(frozen=True)
class Counts:
    period: Period
    now: datetime
    series: list[Series]
    before: dict[Place, Series]
    """The same in the period before."""
    compared: dict[Place, tuple[Series, Series]]
    """Both periods in only that time which both observed without doubt, on this one's clock."""
    rooms: list[tuple[Course, Series]]
    checks: list[Check]
    """Those made by the end of the period."""
    held: tuple[datetime, datetime] | None
    """The first and last moment that the store has observed."""


def read_counts(
    store: Path,
    first: str | None = None,
    last: str | None = None,
    hours: str | None = None,
    interval: int = HOUR,
) -> Counts:
    """The texts are as a user typed them. No slot reaches across the edge of an `interval`."""
    with reading(store) as database:
        zone = _timezone(database, store)
        since, until = database.execute("SELECT min(start), max(stop) FROM observed").fetchone()
        now = datetime.fromtimestamp(math.ceil(time.time()), zone)
        period = Period.parse(first, last, hours, now)
        slots, slots_before = period.slots(interval), period.before(now).slots(HOUR)
        whole_hours = slots if interval == HOUR else period.slots(HOUR)
        held = None if until is None else (period.clock(since), period.clock(until))
        checks = [each for each in read_checks(database) if each.time < period.end.timestamp()]
        counts = Counts(period, now, [], {}, {}, [], checks, held)
        query = "SELECT camera, kind, name, in_use FROM shapes ORDER BY camera, kind, name"
        for *names, in_use in database.execute(query).fetchall():
            outages = read_outages(database, place := Place(*names))
            count = cache(partial(_counted, database, place))
            series = _series(place, outages, slots, now, count)
            if in_use or series.total.is_known:
                counts.series.append(series)
                counts.before[place] = _series(place, outages, slots_before, now, count)
                counts.compared[place] = _compared(counts, series, whole_hours, count)
            stays = f"SELECT seconds FROM visits {WITHIN} AND seconds IS NOT NULL"
            for _, *span in slots if series.total.ended else ():
                series.stays.extend(each for (each,) in database.execute(stays, (*place, *span)))
        days = [period.days[0] - timedelta(1), *period.days, period.last_day + timedelta(1)]
        for room in read_rooms(database):
            course = Course(database, room, [datetime.combine(d, room.reset, zone) for d in days])
            place, peak = Place("", "occupancy", room.name), partial(_peak, course)
            counts.rooms.append((course, _series(place, course.outages, slots, now, peak)))
    return counts


def parse_interval(text: str) -> int:
    try:
        seconds = _NAMED_INTERVALS.get(text.strip().lower()) or float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 1 or seconds % 1 or DAY % seconds:
        raise OptionError(
            "the interval must be minute, hour, day, or a number of seconds that divides a day, "
            f"such as 900, not {text!r:.40}"
        )
    return int(seconds)


def _moment(name: str, text: str, now: datetime, days_later: int = 0) -> datetime:
    """A time, or the start of the day that is `days_later` than a date."""
    recent = {"today": now.date(), "yesterday": now.date() - timedelta(1)}
    text = text.strip()
    try:
        if ":" in text:
            moment = datetime.fromisoformat(text)
        else:
            day = recent.get(text.lower()) or date.fromisoformat(text)
            moment = _midnight(day + timedelta(days_later), now.tzinfo)
        if moment.year >= 1970:
            return moment.replace(tzinfo=moment.tzinfo or now.tzinfo).astimezone(now.tzinfo)
    except (ValueError, OverflowError):
        pass
    raise OptionError(
        f"'{name}' must be a date since 1970 as YEAR-MONTH-DAY, such as {now.date()}, "
        f"not {text!r:.40}"
    )


def _hours(text: str) -> tuple[int, ...]:
    found = re.fullmatch(r"(\d\d?)(?::00)? *[-–] *(\d\d?)(?::00)?", text.strip())
    first, last = map(int, found.groups()) if found else (0, 0)
    if first == last or first > 23 or last > 24:
        raise OptionError(
            f"the hours must be a range of whole hours from 0 to 24, as in 9-18, not {text!r:.40}"
        )
    return tuple(hour % 24 for hour in range(first, last if last > first else last + 24))


def _midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, datetime.min.time(), zone)


def _timezone(database: sqlite3.Connection, store: Path) -> ZoneInfo:
    row = database.execute("SELECT value FROM settings WHERE name = 'timezone'").fetchone()
    try:
        return ZoneInfo(row[0] if row else "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        raise PedhogError(f"{store}: its time zone, {row[0]!r}, is unknown here") from None


def _series(
    place: Place, outages: list[Outage], slots: list[_Slot], now: datetime, count: _Count
) -> Series:
    spans = np.array([slot[1:] for slot in slots]).reshape(-1, 2)
    observed = seconds_between([each for each in outages if each.kind == "unobserved"], spans)
    doubtful, found = (observed - seconds_between(outages, spans)).round(3).tolist(), []
    for (clock, start, end), seen, doubted in zip(slots, observed.tolist(), doubtful, strict=True):
        elapsed = max(min(end, now.timestamp()) - start, seen)
        sums = count(start, end)._replace(elapsed=elapsed, observed=seen, doubtful=doubted)
        if sums.elapsed or sums.traffic:  # a clock that was ahead has counted in the hours to come
            found.append((clock, sums if seen else sums._replace(peak=(0, 0))))
    return Series(place, found, outages)


def _compared(
    counts: Counts, series: Series, hours: list[_Slot], count: _Count
) -> tuple[Series, Series]:
    period, now, place, outages = counts.period, counts.now, series.place, series.outages

    @cache
    def common(lag: float) -> np.ndarray:
        return between([*outages, *((each.start + lag, each.stop + lag) for each in outages)])

    pair = Series(place, [], []), Series(place, [], [])
    for clock, start, end in hours:
        earlier, end = clock - period.lag, min(end, now.timestamp())
        if clock.fold or period.clock(earlier.timestamp()) != earlier or end <= start:
            continue  # the clocks have changed, and one period lacks this hour, or it is to come
        both = common(lag := start - earlier.timestamp())
        for first, last in both[(both[:, 0] < end) & (both[:, 1] > start)].clip(start, end):
            for series, back in zip(pair, (0, lag), strict=True):
                sums, seconds = count(first - back, last - back), float(last - first)
                series.slots.append((clock, sums._replace(elapsed=seconds, observed=seconds)))
    return pair


def _counted(database: sqlite3.Connection, place: Place, *span: float) -> Sums:
    """A query for each slot reads one stretch of the table, and nothing has to be sorted."""
    if place.kind == "line":
        query = f"SELECT count(*), total(direction > 0) FROM crossings {WITHIN}"
        crossings, inward = database.execute(query, (*place, *span)).fetchone()
        return Sums(inward=int(inward), outward=crossings - int(inward))
    query = f"SELECT count(*), count(seconds), total(seconds) FROM visits {WITHIN}"
    visits, ended, stayed = database.execute(query, (*place, *span)).fetchone()
    return Sums(visits=visits, ended=ended, stayed=stayed)


def _peak(course: Course, start: float, end: float) -> Sums:
    return Sums(peak=course.peak(start, end))


def _added(group: list[Sums]) -> Sums:
    *columns, peaks = zip(Sums(), *group, strict=True)
    return Sums._make([*map(sum, columns), max(peaks, key=lambda peak: peak[0])])
