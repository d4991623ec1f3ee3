"""What a store holds for a period, summed for each line and zone. It only reads."""

import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from detector.base.errors import PedhogError
from detector.service.store.database import reading
from detector.service.store.periods import HOUR, Period

Key = TypeVar("Key", bound=Hashable)
_WITHIN = "WHERE shape = ? AND time >= ? AND time < ?"


class Sums(NamedTuple):
    """Of one line or zone in some stretch of time. A visit belongs to the time of entering."""

    elapsed: float = 0
    observed: float = 0
    inward: int = 0
    outward: int = 0
    visits: int = 0
    ended: int = 0
    stayed: float = 0
    """The seconds of the visits that have ended."""

    @property
    def share(self) -> float:
        return min(self.observed / self.elapsed, 1) if self.elapsed else 0

    @property
    def traffic(self) -> int:
        return self.inward + self.outward + self.visits

    @property
    def is_known(self) -> bool:
        return bool(self.observed or self.traffic)

    @property
    def mean_seconds(self) -> float | None:
        return round(self.stayed / self.ended, 2) if self.ended else None


@dataclass(frozen=True)
class Series:
    """One line or zone through one period."""

    camera: str
    kind: str
    name: str
    slots: list[tuple[datetime, Sums]]
    """The start of each hour or shorter interval, and what it holds."""
    stays: np.ndarray

    @property
    def title(self) -> str:
        return f"{self.camera}.{self.name}"

    @property
    def total(self) -> Sums:
        return _added([sums for _, sums in self.slots])

    def by(self, key: Callable[[datetime], Key]) -> dict[Key, Sums]:
        groups = defaultdict(list)
        for start, sums in self.slots:
            groups[key(start)].append(sums)
        return {name: _added(group) for name, group in groups.items()}

    def counts(self, sums: Sums) -> dict[str, int]:
        if self.kind == "line":
            return {"in": sums.inward, "out": sums.outward}
        return {"visits": sums.visits}

    def figures(self, sums: Sums) -> dict[str, Any]:
        stay = {"mean_seconds": sums.mean_seconds} if self.kind == "zone" else {}
        return {**self.counts(sums), **stay, "observed_share": round(sums.share, 6)}


@dataclass(frozen=True)
class Counts:
    period: Period
    now: datetime
    series: list[Series]
    before: list[Series]
    """The same in the period before."""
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
        slots, slots_before = _slots(period, interval), _slots(period.before(now), HOUR)
        series, before = [], []
        shapes = "SELECT id, camera, kind, name, in_use FROM shapes ORDER BY camera, kind, name"
        for *shape, in_use in database.execute(shapes).fetchall():
            found = _series(database, slots, now, *shape)
            if in_use or found.total.is_known:
                series.append(found)
                before.append(_series(database, slots_before, now, *shape))
    held = None if until is None else (period.clock(since), period.clock(until))
    return Counts(period, now, series, before, held)


def _timezone(database: sqlite3.Connection, store: Path) -> ZoneInfo:
    row = database.execute("SELECT value FROM settings WHERE name = 'timezone'").fetchone()
    try:
        return ZoneInfo(row[0] if row else "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        raise PedhogError(f"{store}: its time zone, {row[0]!r}, is unknown here") from None


def _slots(period: Period, interval: int) -> list[tuple[datetime, float, float]]:
    spans = pairwise(sorted({*period.edges(interval), *period.edges(HOUR)}))
    slots = ((period.clock(start), start, end) for start, end in spans)
    return [slot for slot in slots if slot[0].hour in period.hours]


def _series(
    database: sqlite3.Connection,
    slots: list[tuple[datetime, float, float]],
    now: datetime,
    shape: int,
    camera: str,
    kind: str,
    name: str,
) -> Series:
    """A query for each slot reads one stretch of the table, and nothing has to be sorted."""
    spans = np.array([slot[1:] for slot in slots]).reshape(-1, 2)
    found, stays = [], [np.empty(0)]
    for (clock, start, end), seen in zip(slots, _observed(database, shape, spans), strict=True):
        sums, place = Sums(max(min(end, now.timestamp()) - start, seen), seen), (shape, start, end)
        if kind == "line":
            query = f"SELECT count(*), total(direction > 0) FROM crossings {_WITHIN}"
            crossings, inward = database.execute(query, place).fetchone()
            sums = sums._replace(inward=int(inward), outward=crossings - int(inward))
        elif rows := database.execute(f"SELECT seconds FROM visits {_WITHIN}", place).fetchall():
            stays.append(ended := np.array([each for (each,) in rows if each is not None]))
            sums = sums._replace(visits=len(rows), ended=len(ended), stayed=float(ended.sum()))
        if sums.elapsed or sums.traffic:  # a clock that was ahead has counted in the hours to come
            found.append((clock, sums))
    return Series(camera, kind, name, found, np.concatenate(stays))


def _observed(database: sqlite3.Connection, shape: int, spans: np.ndarray) -> list[float]:
    """The seconds of each span in which the shape was observed."""
    query = "SELECT start, stop FROM observed WHERE shape = ? AND start < ? AND stop > ? ORDER BY 1"
    rows = database.execute(query, (shape, spans.max(), spans.min())) if len(spans) else []
    edges = np.fromiter(chain.from_iterable(rows), float)
    if not len(edges):
        return [0.0] * len(spans)
    # The time observed so far rises through each stretch, and is level between them.
    steps = np.diff(edges, prepend=edges[0])
    steps[::2] = 0
    return np.diff(np.interp(spans, edges, steps.cumsum())).ravel().tolist()


def _added(group: list[Sums]) -> Sums:
    return Sums(*map(sum, zip(*group, strict=True)))
