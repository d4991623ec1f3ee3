"""How many people an occupancy held over time, replayed from its crossings and corrections."""

import json
import sqlite3
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from detector.pictures.pages.charts import NOTICED
from detector.service.store.database import Place
from detector.service.store.outages import NOT_BEGUN, Outage

_CORRECTIONS = "SELECT time, people FROM corrections WHERE occupancy = ? AND time BETWEEN ? AND ?"


class Room(NamedTuple):
    """An occupancy of the site file, as the service last noted it in the store."""

    name: str
    lines: list[Place]
    reset: time
    capacity: int | None


class Flow(NamedTuple):
    """Who went in and out from one reset to the next."""

    inward: int
    outward: int
    end: float


def read_rooms(database: sqlite3.Connection) -> list[Room]:
    row = database.execute("SELECT value FROM settings WHERE name = 'occupancies'").fetchone()
    return [
        Room(name, list(map(Place._make, lines)), time.fromisoformat(reset), capacity)
        for name, lines, reset, capacity in (json.loads(row[0]) if row else [])
    ]


class Course:
    """One room through some days. `doors` has the outages of each line, by its shape's id."""

    def __init__(
        self,
        database: sqlite3.Connection,
        room: Room,
        doors: dict[int, list[Outage]],
        days: list[date],
        zone: tzinfo | None,
    ) -> None:
        self.room, self.outages = room, list(chain(*doors.values()))
        self.flows: dict[date, Flow] = {}
        """By the date on which most of that time lies."""
        days = [days[0] - timedelta(1), *days, days[-1] + timedelta(1)]
        resets = [datetime.combine(day, room.reset, zone).timestamp() for day in days]
        times, levels = [], []
        for start, end in pairwise(resets):
            query = f"""
                SELECT time, direction FROM crossings WHERE shape IN ({",".join(map(str, doors))})
                AND time >= ? AND time < ? ORDER BY time, direction DESC"""
            steps = np.fromiter(chain(*database.execute(query, (start, end))), float).reshape(-1, 2)
            day = datetime.fromtimestamp((start + end) / 2, zone).date()
            inward = int((steps[:, 1] > 0).sum())
            self.flows[day] = Flow(inward, len(steps) - inward, end)
            settings = dict([(start, 0), *database.execute(_CORRECTIONS, (room.name, start, end))])
            for since, until in pairwise(sorted({*settings, end})):
                own = steps[(since <= steps[:, 0]) & (steps[:, 0] < until)]
                walk = np.cumsum(np.r_[settings[since], own[:, 1]])
                # Nobody leaves an empty room.
                levels.append(walk - np.minimum.accumulate(np.minimum(walk, 0)))
                times.append(np.r_[since, own[:, 0]])
                self._doubt(since, until, doors)
        self._times, self._levels = np.concatenate(times), np.concatenate(levels)

    def peak(self, start: float, end: float) -> tuple[int, float]:
        """The most people inside, and the time at which that was first so."""
        first, last = self._times.searchsorted(start, "right") - 1, self._times.searchsorted(end)
        best = first + self._levels[first : max(last, first + 1)].argmax()
        return int(self._levels[best]), max(float(self._times[best]), start)

    def _doubt(self, since: float, until: float, doors: dict[int, list[Outage]]) -> None:
        """Whoever was missed stays missing until the next reset or correction."""
        missed = [
            max(start, since)
            for start, stop, kind, reason in chain(*doors.values())
            if min(stop, until) - max(start, since) > (0 if kind == "doubtful" else NOTICED)
            and reason != NOT_BEGUN
        ]
        if missed:
            self.outages.append(Outage(min(missed), until, "doubtful"))
