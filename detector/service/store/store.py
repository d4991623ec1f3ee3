"""Write the store: every crossing and visit, and which time was observed or doubtful."""

import logging
import math
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from zoneinfo import ZoneInfo

from detector.base.errors import PedhogError
from detector.counting.events import Event
from detector.io.records.file import locked
from detector.service.store.checks import Check, write_check
from detector.service.store.database import (
    SHAPE,
    WITHIN,
    Place,
    is_damage,
    is_new,
    open_for_writing,
    read_only,
)

_log = logging.getLogger(__name__)

MOST_WAITING = 100_000
"""So many items wait in memory while the disk is full. Time after that is unobserved."""
_SEAM = 1.0  # observed stretches that are at most so many seconds apart are one
_SET = "INSERT OR REPLACE INTO settings VALUES (?, ?)"
_EVERY_SHAPE = "shape IN (SELECT id FROM shapes)"  # so that the key finds the rows
_DIRECTIONS = {"in": 1, "out": -1}
Found = TypeVar("Found")


@dataclass
class Observed:
    """These places were observed from `start` to `stop`, in seconds since 1970."""

    places: tuple[Place, ...]
    start: float
    stop: float
    doubt: str | None = None
    """Why their counts of that time are probably too low."""


class Stopped(NamedTuple):
    """A camera's tracks have ended without notice, so its open visits must be closed."""

    camera: str


class Redated(NamedTuple):
    """What is dated from `start` to `stop` really happened so many `seconds` later."""

    start: float
    stop: float
    seconds: float


Item = Event | Observed | Stopped | Redated | Check


class Store:
    """Items wait until `commit`. A disk that fails raises nothing: it sets `trouble`.

    Entering it refuses a second writer, another program's database and a newer version.
    """

    def __init__(self, path: Path, timezone: ZoneInfo) -> None:
        self.path, self.timezone = path, timezone
        self.trouble: str | None = None
        self._is_damaged = False
        self._database: sqlite3.Connection | None = None
        self._file: os.stat_result | None = None
        self._waiting: list[Item] = []
        self._dropped = 0
        self._settings: dict[str, str] = {}
        self._places: list[Place] | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as self._stack:
            self._stack.enter_context(locked(self.path))
            with self._guarded():
                self._open()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        with self._stack, ExitStack() as stack:
            if self._is_damaged and self._database:
                # The last one to leave copies the journal into the file, unless it only reads.
                with suppress(sqlite3.Error):
                    reader = stack.enter_context(closing(read_only(self.path)))
                    reader.execute("PRAGMA user_version")
                self._database.close()

    def write(self, item: Item) -> None:
        if len(self._waiting) >= MOST_WAITING and isinstance(item, Event | Observed):
            self._dropped += _is_counted(item)
        elif not (isinstance(item, Observed) and self._extend_last(item)):
            self._waiting.append(item)

    @property
    def unsaved(self) -> int:
        """How many events still wait, or were given up."""
        return self._dropped + sum(map(_is_counted, self._waiting))

    def set(self, name: str, value: str) -> None:
        self._settings[name] = value

    def ran(self, start: float, stop: float) -> None:
        """This time was lived through, whether or not a camera saw anything."""
        self.set(f"ran from {start}", str(stop))

    def use(self, places: Iterable[Place]) -> None:
        """These are now the site's lines and zones. The counts of any others stay."""
        self._places = list(places)

    def commit(self) -> list[Event]:
        """Put all that waits on the disk, or none of it. Returns the events to tell of."""
        if self._is_damaged:
            self._dropped, self._waiting = self.unsaved, []
            return []
        with self._guarded():
            with self._transaction() as database:
                if self._places is not None:
                    used = ", ".join(str(_shape(database, place)) for place in self._places)
                    database.execute(f"UPDATE shapes SET in_use = id IN ({used})")
                events = [event for item in self._waiting for event in self._add(database, item)]
                database.executemany(_SET, self._settings.items())
            if self.trouble and (self._waiting or self._settings or self._places is not None):
                self.trouble = None
                _log.warning(f"{self.path}: the store is being written again")
            self._waiting, self._settings, self._places = [], {}, None
            return events
        return []

    def correct(self, occupancy: str, time: float, people: int) -> None:
        with self._guarded():
            if not self.trouble:
                with self._transaction() as database:
                    # Any that is dated later was made before, by a clock that was ahead.
                    later = "DELETE FROM corrections WHERE occupancy = ? AND time >= ?"
                    database.execute(later, (occupancy, time))
                    row = occupancy, time, people
                    database.execute("INSERT INTO corrections VALUES (?, ?, ?)", row)
        if self.trouble:
            raise PedhogError(self.trouble)

    def remove_before(self, time: float) -> None:
        if self._is_damaged:
            return
        with self._guarded(), self._transaction() as database:
            for statement in (
                f"DELETE FROM crossings WHERE {_EVERY_SHAPE} AND time < :time",
                f"DELETE FROM visits WHERE {_EVERY_SHAPE} AND time < :time",
                "DELETE FROM corrections WHERE time < :time",
                "DELETE FROM observed WHERE stop <= :time",
                "UPDATE observed SET start = :time WHERE start < :time",
                "DELETE FROM doubtful WHERE stop <= :time",
                "UPDATE doubtful SET start = :time WHERE start < :time",
                "DELETE FROM settings WHERE name LIKE 'ran from %' AND value + 0 <= :time",
            ):
                database.execute(statement, {"time": time})

    # These give nothing if the store cannot be read.

    def read(self, reader: Callable[..., Found], *arguments: object) -> Found | None:
        """What the reader makes of the database and these arguments."""
        with self._guarded():
            if self._database and not self._is_damaged:
                return reader(self._database, *arguments)
        return None

    def total(self, place: Place, start: float, stop: float) -> dict[str, int]:
        """A line's `in` and `out`, or a zone's `visits` and how many are in it `now`."""
        if place.kind == "zone":
            rows = self._read(f"SELECT count(*) FROM visits {WITHIN}", *place, start, stop)
            still = f"INDEXED BY open_visits WHERE shape = {SHAPE} AND seconds IS NULL"
            rows += self._read(f"SELECT count(*) FROM visits {still}", *place)
            return {key: row[0] for key, row in zip(("visits", "now"), rows, strict=False)}
        sums = "SELECT total(direction > 0), total(direction < 0)"
        rows = self._read(f"{sums} FROM crossings {WITHIN}", *place, start, stop)
        return dict(zip(_DIRECTIONS, map(int, rows[0] if rows else ()), strict=False))

    def setting(self, name: str) -> str | None:
        rows = self._read("SELECT value FROM settings WHERE name = ?", name)
        return self._settings.get(name, rows[0][0] if rows else None)

    def first_observed(self, after: float) -> float:
        return self._number(math.inf, "min(max(start, ?1)) FROM observed WHERE stop > ?1", after)

    def last_observed(self) -> float:
        return self._number(0, "max(stop) FROM observed")

    def lived_since(self, seconds: float, now: float) -> float:
        """The latest time after which the service ran, or one shape was observed, for so long."""
        query = """
            max(min(stop, start + lived - ?1)) FROM (
                SELECT start, stop,
                    total(min(stop, ?2) - start) OVER (PARTITION BY shape ORDER BY start DESC) lived
                FROM (
                    SELECT shape, start, stop FROM observed UNION ALL
                    SELECT NULL, substr(name, 10) + 0, value + 0
                    FROM settings WHERE name LIKE 'ran from %'
                ) WHERE start < ?2
            ) WHERE lived >= ?1"""
        return self._number(0, query, seconds, now)

    def notice(self, error: sqlite3.Error) -> None:
        """Hear of an error. Anything but a lack of room or access ends all writing."""
        if self._is_damaged:
            return
        self._is_damaged = is_damage(error)
        trouble = f"{self.path}: cannot write the store: {error}"
        if self._is_damaged:
            trouble = (
                f"{self.path}: the store is damaged ({error}), and nothing is being recorded. "
                "Stop pedhog, and restore a backup or move the file away"
            )
        if trouble != self.trouble:
            _log.warning(trouble)
        self.trouble = trouble

    def _extend_last(self, item: Observed) -> bool:
        """Lengthen the last stretch of the same places that waits, if this one continues it."""
        stretches = (each for each in reversed(self._waiting) if isinstance(each, Observed))
        last = next((each for each in stretches if each.places == item.places), None)
        if last and last.doubt == item.doubt and last.start <= item.start <= last.stop + _SEAM:
            last.stop = max(last.stop, item.stop)
            return True
        return False

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            self.notice(error)

    def _read(self, query: str, *values: object) -> list[Any]:
        return self.read(lambda database: database.execute(query, values).fetchall()) or []

    def _number(self, otherwise: float, selection: str, *values: object) -> float:
        rows = self._read(f"SELECT {selection}", *values)
        return rows[0][0] if rows and rows[0][0] is not None else otherwise

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        database = self._database or self._open()
        self._check_file()
        with database:
            yield database
        with suppress(OSError):  # the next check finds it
            self._file = self.path.stat()

    def _check_file(self) -> None:
        """SQLite would go on writing to a file that has lost its name, or that another spoilt."""
        assert self._file
        try:
            file = self.path.stat()
            if not os.path.samestat(file, self._file):
                raise FileNotFoundError
            if file.st_mtime_ns != self._file.st_mtime_ns and is_new(self.path):
                raise PedhogError
        except (OSError, PedhogError):
            raise sqlite3.DatabaseError("its file was removed or replaced") from None

    def _open(self) -> sqlite3.Connection:
        with ExitStack() as stack:
            database = open_for_writing(self.path, stack)
            with database:
                database.execute(_SET, ("timezone", self.timezone.key))
            cameras = database.execute("SELECT DISTINCT camera FROM shapes").fetchall()
            self._stack.push(stack.pop_all())
        self._waiting[:0] = [Stopped(camera) for (camera,) in cameras]
        self._database, self._file = database, self.path.stat()
        return database

    def _add(self, database: sqlite3.Connection, item: Item) -> list[Event]:
        """Returns the events to tell of."""
        if isinstance(item, Observed):
            for shape in (_shape(database, place) for place in item.places):
                _add_stretch(database, shape, item.start, item.stop)
                if item.doubt:
                    _add_stretch(database, shape, item.start, item.stop, item.doubt)
        elif isinstance(item, Check):
            write_check(database, _shape(database, item.place), item)
        elif isinstance(item, Redated):
            _redate(database, item)
        else:
            events = self._last_leaves(database, item) if isinstance(item, Stopped) else [item]
            for event in events:
                _add_event(database, event)
            return events
        return []

    def _last_leaves(self, database: sqlite3.Connection, stopped: Stopped) -> list[Event]:
        """Each open visit ends with the observed stretch in which it began."""
        query = """
            SELECT name, track, time, (
                SELECT stop FROM observed WHERE observed.shape = id AND start <= time + ?
                ORDER BY start DESC LIMIT 1
            )
            FROM visits INDEXED BY open_visits JOIN shapes ON shape = id
            WHERE seconds IS NULL AND camera = ?"""
        events, camera = [], stopped.camera
        for name, track, time, stop in database.execute(query, (_SEAM, camera)).fetchall():
            seconds = round(max((stop or time) - time, 0), 3)
            clock = datetime.fromtimestamp(time + seconds, self.timezone)
            events.append(Event(camera, None, None, clock, "leave", track, name, seconds))
        return events


def _is_counted(item: Item) -> bool:
    return isinstance(item, Event) and item.name is not None


def _shape(database: sqlite3.Connection, place: Place) -> int:
    database.execute("INSERT OR IGNORE INTO shapes VALUES (NULL, ?, ?, ?, 0)", place)
    return database.execute(f"SELECT {SHAPE}", place).fetchone()[0]


def _add_event(database: sqlite3.Connection, event: Event) -> None:
    if event.name is None or event.clock is None:
        return
    direction = _DIRECTIONS.get(event.event)
    shape = _shape(database, Place(event.source, "line" if direction else "zone", event.name))
    if event.event == "leave":
        visit = "WHERE shape = ? AND track = ? AND seconds IS NULL"
        end = f"UPDATE visits INDEXED BY open_visits SET seconds = ? {visit}"
        database.execute(end, (event.seconds, shape, event.id))
    else:  # a visit has no seconds yet, where a crossing has its direction
        table = "crossings" if direction else "visits"
        row = shape, round(event.clock.timestamp(), 3), event.id, direction
        database.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?, ?)", row)


def _add_stretch(
    database: sqlite3.Connection, shape: int, start: float, stop: float, *reason: str
) -> None:
    """Observed or, with a reason, doubtful. Join it with those of its kind that it touches."""
    table, alike = ("doubtful", "AND reason = ?") if reason else ("observed", "")
    touching = f"FROM {table} WHERE shape = ? AND start <= ? AND stop >= ? {alike}"
    values = shape, stop + _SEAM, start - _SEAM, *reason
    first, last = database.execute(f"SELECT min(start), max(stop) {touching}", values).fetchone()
    if first is not None:
        database.execute(f"DELETE {touching}", values)
        start, stop = min(start, first), max(stop, last)
    row = shape, start, stop, *reason
    database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _redate(database: sqlite3.Connection, item: Redated) -> None:
    span = item.start, item.stop + _SEAM
    for table in "crossings", "visits", "corrections", "checks":
        move = f"UPDATE OR REPLACE {table} SET time = time + ? WHERE time BETWEEN ? AND ?"
        database.execute(move, (item.seconds, *span))
    for table in "observed", "doubtful":
        touching = f"FROM {table} WHERE stop > ? AND start < ?"
        stretches = database.execute(f"SELECT * {touching}", span).fetchall()
        database.execute(f"DELETE {touching}", span)
        for shape, start, stop, *reason in stretches:
            if start < item.start:
                _add_stretch(database, shape, start, item.start, *reason)
            moved = max(start, item.start) + item.seconds, stop + item.seconds
            _add_stretch(database, shape, *moved, *reason)
