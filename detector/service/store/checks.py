"""The result of checking a line: an owner's count of some footage, beside pedhog's."""

import math
import sqlite3
from typing import NamedTuple

from detector.base.wording import counted
from detector.service.store.database import Place

_Z = 1.96  # 95% of a normal distribution lies within so many standard deviations


class Check(NamedTuple):
    """A row of the table `checks`. Without any crossing it has no accuracy, and is not stored."""

    place: Place
    time: float
    points: str
    owner_in: int
    owner_out: int
    counted_in: int
    counted_out: int
    agreed: int

    @property
    def crossings(self) -> int:
        """Those that are in either count."""
        return self.owner_in + self.owner_out + self.counted_in + self.counted_out - self.agreed

    @property
    def accuracy(self) -> float:
        """The share of them that is in both, so a miss does not make up for a false count."""
        return self.agreed / self.crossings

    @property
    def accuracy_range(self) -> tuple[float, float]:
        """Wilson's 95% interval, which also holds for few crossings and for no error at all."""
        trials = self.crossings + _Z**2
        middle = (self.agreed + _Z**2 / 2) / trials
        reach = _Z * math.sqrt(self.agreed * (1 - self.accuracy) + _Z**2 / 4) / trials
        return max(middle - reach, 0), min(middle + reach, 1)

    @property
    def sentence(self) -> str:
        low, high = self.accuracy_range
        crossings = counted(self.crossings, "crossing")
        return f"{self.accuracy:.0%} right of {crossings}, probably {low:.0%} to {high:.0%}"


def write_check(database: sqlite3.Connection, shape: int, check: Check) -> None:
    """It replaces an earlier result of the same footage."""
    database.execute("DELETE FROM checks WHERE shape = ? AND time = ?", (shape, check.time))
    if check.crossings:
        database.execute("INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (shape, *check[1:]))


def read_checks(database: sqlite3.Connection) -> list[Check]:
    """The oldest first."""
    query = "SELECT camera, kind, name, checks.* FROM checks JOIN shapes ON shape = id"
    return [Check(Place(*row[:3]), *row[4:]) for row in database.execute(f"{query} ORDER BY time")]
