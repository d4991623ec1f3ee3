"""The stretch of time that a store is asked about, cut up by the clock on the site's wall."""

import math
import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo

from detector.base.errors import OptionError

HOUR, DAY = 3600, 86400
MOST_DAYS = 3660
MOST_INTERVALS = 100_000
_NAMED_INTERVALS = {"minute": 60, "hour": HOUR, "day": DAY}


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
        edges = {start, end}
        for day in self.days:
            for seconds in range(0, DAY, interval):
                clock = _midnight(day, self.start.tzinfo) + timedelta(seconds=seconds)
                edges.add(first := clock.timestamp())
                if interval <= HOUR:  # when the clocks go back, this time comes again
                    edges.add(max(first, clock.replace(fold=1).timestamp()))
        return sorted(edge for edge in edges if start <= edge <= end)

    def clock(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.start.tzinfo)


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
    return datetime.combine(day, time(), zone)
