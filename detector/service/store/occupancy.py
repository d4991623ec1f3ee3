"""How many people an occupancy held over time, replayed from its crossings and corrections."""

import json
import sqlite3
from datetime import date, datetime, time
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from detector.service.store.database import WITHIN, Place
from detector.service.store.outages import Outage, first_missed, read_outages

_CORRECTIONS = "SELECT time, people FROM corrections WHERE occupancy = ? AND time BETWEEN ? AND ?"
_STEPS = f"SELECT time, direction FROM crossings {WITHIN}"


class Room(NamedTuple):
    """An occupancy of the site file, as the service last noted it in the store."""

    name: str
    lines: tuple[Place, ...]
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
        Room(name, tuple(map(Place._make, lines)), time.fromisoformat(reset), capacity)
        for name, lines, reset, capacity in (json.loads(row[0]) if row else [])
    ]


class Course:
    """One room from each of these resets to the next."""

    def __init__(self, database: sqlite3.Connection, room: Room, resets: list[datetime]) -> None:
        first = resets[0].timestamp()
        lost = [each for line in room.lines for each in read_outages(database, line, first)]
        self.room, self.outages = room, [*lost]
        self.flows: dict[date, Flow] = {}
        """By the date on which most of that time lies."""
        times, levels = [], []
        for start, end in pairwise(reset.timestamp() for reset in resets):
            rows = (database.execute(_STEPS, (*line, start, end)) for line in room.lines)
            steps = np.fromiter(chain(*chain(*rows)), float).reshape(-1, 2)
            steps = steps[np.lexsort((-steps[:, 1], steps[:, 0]))]
            day = datetime.fromtimestamp((start + end) / 2, resets[0].tzinfo).date()
            inward = int((steps[:, 1] > 0).sum())
            self.flows[day] = Flow(inward, len(steps) - inward, end)
            settings = dict([(start, 0), *database.execute(_CORRECTIONS, (room.name, start, end))])
            for since, until in pairwise(sorted({*settings, end})):
                own = steps[(since <= steps[:, 0]) & (steps[:, 0] < until)]
                walk = np.cumsum(np.r_[settings[since], own[:, 1]])
                # Nobody leaves an empty room.
                levels.append(walk - np.minimum.accumulate(np.minimum(walk, 0)))
                times.append(np.r_[since, own[:, 0]])
                # Whoever was missed stays missing until the next reset or correction.
                if missed := first_missed(lost, since, until):
                    self.outages.append(Outage(missed, until, "doubtful"))
        self._times, self._levels = np.concatenate(times), np.concatenate(levels)
        self.people, self.is_doubtful = int(self._levels[-1]), bool(missed)
        """At its end."""

    def peak(self, start: float, end: float) -> tuple[int, float]:
        """The most people inside, and the time at which that was first so."""
        first, last = self._times.searchsorted(start, "right") - 1, self._times.searchsorted(end)
        best = first + self._levels[first : max(last, first + 1)].argmax()
        return int(self._levels[best]), max(float(self._times[best]), start)
