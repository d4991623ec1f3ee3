"""How many people are inside, from those who went in and out since the day's reset."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo


def day_around(now: float, timezone: ZoneInfo, begins: time = time.min) -> tuple[float, float]:
    """The start and the end of the day that begins at this local time, in seconds since 1970."""
    today = datetime.fromtimestamp(now, timezone).date()
    starts = [
        datetime.combine(today + timedelta(days), begins, timezone).timestamp()
        for days in range(-2, 3)
    ]
    return max(each for each in starts if each <= now), min(each for each in starts if each > now)


def people_inside(steps: Iterable[tuple[float, int]], at_first: int = 0) -> int:
    """Each step is a time with 1 for in or -1 for out. Nobody leaves an empty room."""
    people = at_first
    for _, step in sorted(steps, key=lambda each: (each[0], -each[1])):
        people = max(people + step, 0)
    return people
