"""Write the store: every crossing and visit, and which time was observed."""

import logging
import math
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from detector.base.errors import PedhogError
from detector.counting.events import Event
from detector.io.records.file import locked
from detector.service.store.database import SCHEMA, check_format, read_only

_log = logging.getLogger(__name__)

MOST_WAITING = 100_000
"""So many items wait in memory while the disk is full. Time after that is unobserved."""
_SEAM = 1.0  # seconds: observed stretches that are no further apart are one
_SHAPE = "(SELECT id FROM shapes WHERE camera = ? AND kind = ? AND name = ?)"
_EVERY_SHAPE = "shape IN (SELECT id FROM shapes)"  # so that the key finds the rows
_DIRECTIONS = {"in": 1, "out": -1}


class Place(NamedTuple):
    """A line or a zone."""

    camera: str
    kind: str
    name: str


@dataclass(frozen=True)
class Observed:
    """These places were watched from `start` to `stop`, in seconds since 1970."""

    places: tuple[Place, ...]
    start: float
    stop: float


@dataclass(frozen=True)
class Stopped:
    """A camera's tracks have ended without notice, so its open visits must be closed."""

    camera: str


@dataclass(frozen=True)
class Redated:
    """What is dated from `start` to `stop` really happened so many `seconds` later."""

    start: float
    stop: float
    seconds: float


Item = Event | Observed | Stopped | Redated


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
                    stack.enter_context(closing(read_only(self.path))).execute(
                        "PRAGMA user_version"
                    )
                self._database.close()

    def write(self, item: Item) -> None:
        if isinstance(item, Observed):
            for index in reversed(range(len(self._waiting))):
                last = self._waiting[index]
                if isinstance(last, Observed) and last.places == item.places:
                    if _continues(last, item) and len(self._waiting) < MOST_WAITING:
                        self._waiting[index] = Observed(item.places, last.start, item.stop)
                        return
                    break
        if len(self._waiting) < MOST_WAITING or isinstance(item, Stopped | Redated):
            self._waiting.append(item)
        else:
            self._dropped += _count_events([item])

    @property
    def unsaved(self) -> int:
        """How many events still wait, or were given up."""
        return self._dropped + _count_events(self._waiting)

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
                    _use(database, self._places)
                events = [event for item in self._waiting for event in self._add(database, item)]
                replace = "INSERT OR REPLACE INTO settings VALUES (?, ?)"
                database.executemany(replace, self._settings.items())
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
                "DELETE FROM settings WHERE name LIKE 'ran from %' AND value + 0 <= :time",
            ):
                database.execute(statement, {"time": time})

    # These give nothing if the store cannot be read, and `is_readable` then says so.

    @property
    def is_readable(self) -> bool:
        return self._database is not None and not self._is_damaged

    def total(self, place: Place, start: float, stop: float) -> dict[str, int]:
        """A line's `in` and `out`, or a zone's `visits` and how many are in it `now`."""
        within = f"WHERE shape = {_SHAPE} AND time >= ? AND time < ?"
        if place.kind == "zone":
            rows = self._read(f"SELECT count(*) FROM visits {within}", *place, start, stop)
            still = f"INDEXED BY open_visits WHERE shape = {_SHAPE} AND seconds IS NULL"
            rows += self._read(f"SELECT count(*) FROM visits {still}", *place)
            return {key: row[0] for key, row in zip(("visits", "now"), rows, strict=False)}
        sums = "SELECT total(direction > 0), total(direction < 0)"
        rows = self._read(f"{sums} FROM crossings {within}", *place, start, stop)
        return dict(zip(_DIRECTIONS, map(int, rows[0] if rows else ()), strict=False))

    def steps(self, line: Place, start: float, stop: float) -> list[tuple[float, int]]:
        """The time of each crossing, with 1 for in and -1 for out."""
        within = f"shape = {_SHAPE} AND time >= ? AND time < ?"
        query = f"SELECT time, direction FROM crossings WHERE {within}"
        return self._read(query, *line, start, stop)

    def correction(self, occupancy: str, start: float, stop: float) -> tuple[float, int] | None:
        """The last one between those times: when it was made, and to how many people."""
        within = "occupancy = ? AND time >= ? AND time < ?"
        query = f"SELECT time, people FROM corrections WHERE {within} ORDER BY time DESC LIMIT 1"
        return next(iter(self._read(query, occupancy, start, stop)), None)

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

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            self.notice(error)

    def _read(self, query: str, *values: object) -> list[Any]:
        with self._guarded():
            if self._database and not self._is_damaged:
                return self._database.execute(query, values).fetchall()
        return []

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
            if file.st_mtime_ns != self._file.st_mtime_ns and _examine(self.path):
                raise PedhogError
        except (OSError, PedhogError):
            raise sqlite3.DatabaseError("its file was removed or replaced") from None

    def _open(self) -> sqlite3.Connection:
        is_new = _examine(self.path)
        with ExitStack() as stack:
            # The service's threads take turns.
            database = sqlite3.connect(self.path, timeout=1, check_same_thread=False)
            stack.enter_context(closing(database))
            # Readers never wait, and a commit is on the disk when it returns.
            for setting in "journal_mode = WAL", "synchronous = FULL", "fullfsync = ON":
                database.execute(f"PRAGMA {setting}")
            if is_new:
                database.executescript(f"BEGIN; {SCHEMA} COMMIT;")
            with database:
                zone = "timezone", self.timezone.key
                database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", zone)
            cameras = database.execute("SELECT DISTINCT camera FROM shapes").fetchall()
            self._stack.push(stack.pop_all())
        self._waiting[:0] = [Stopped(camera) for (camera,) in cameras]
        self._database, self._file = database, self.path.stat()
        return database

    def _add(self, database: sqlite3.Connection, item: Item) -> list[Event]:
        if isinstance(item, Observed):
            for place in item.places:
                _observe(database, _shape(database, place), item.start, item.stop)
            return []
        if isinstance(item, Stopped):
            return self._close_visits(database, item.camera)
        if isinstance(item, Redated):
            _redate(database, item)
            return []
        if item.name is not None and item.clock is not None:
            kind = "line" if item.event in _DIRECTIONS else "zone"
            shape = _shape(database, Place(item.source, kind, item.name))
            row = shape, round(item.clock.timestamp(), 3), item.id
            if kind == "line":
                direction = _DIRECTIONS[item.event]
                insert = "INSERT OR IGNORE INTO crossings VALUES (?, ?, ?, ?)"
                database.execute(insert, (*row, direction))
            elif item.event == "enter":
                database.execute("INSERT OR IGNORE INTO visits VALUES (?, ?, ?, NULL)", row)
            else:
                _end_visit(database, shape, item.id, item.seconds)
        return [item]

    def _close_visits(self, database: sqlite3.Connection, camera: str) -> list[Event]:
        """Each ends with the stretch in which it began."""
        query = """
            SELECT shape, name, track, time, (
                SELECT stop FROM observed WHERE observed.shape = id AND start <= time + ?
                ORDER BY start DESC LIMIT 1
            )
            FROM visits INDEXED BY open_visits JOIN shapes ON shape = id
            WHERE seconds IS NULL AND camera = ?"""
        events = []
        for shape, name, track, time, stop in database.execute(query, (_SEAM, camera)).fetchall():
            seconds = round(max((stop or time) - time, 0), 3)
            _end_visit(database, shape, track, seconds)
            clock = datetime.fromtimestamp(time + seconds, self.timezone)
            events.append(Event(camera, None, None, clock, "leave", track, name, seconds))
        return events


def is_damage(error: BaseException | None) -> bool:
    """Python raises this very class for a corrupt file, and subclasses for all else."""
    return type(error) is sqlite3.DatabaseError


def _examine(path: Path) -> bool:
    """Whether the store is yet to be made. It is opened for reading, so a damaged one stays."""
    if not path.exists():
        return True
    if Path(f"{path}-journal").exists():  # a kill came while it was made, which a writer undoes
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version")
    with closing(read_only(path)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return True
        check_format(database, path)
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it fails SQLite's check")
    return False


def _count_events(items: Iterable[Item]) -> int:
    return sum(isinstance(item, Event) and item.name is not None for item in items)


def _continues(last: Observed, item: Observed) -> bool:
    return last.start <= item.start <= last.stop + _SEAM and item.stop >= last.stop


def _shape(database: sqlite3.Connection, place: Place) -> int:
    database.execute("INSERT OR IGNORE INTO shapes VALUES (NULL, ?, ?, ?, 0)", place)
    return database.execute(f"SELECT {_SHAPE}", place).fetchone()[0]


def _use(database: sqlite3.Connection, places: list[Place]) -> None:
    database.execute("UPDATE shapes SET in_use = 0")
    for place in places:
        database.execute("UPDATE shapes SET in_use = 1 WHERE id = ?", [_shape(database, place)])


def _observe(database: sqlite3.Connection, shape: int, start: float, stop: float) -> None:
    """Join it with the stretches that it touches."""
    touching = "FROM observed WHERE shape = ? AND start <= ? AND stop >= ?"
    values = shape, stop + _SEAM, start - _SEAM
    first, last = database.execute(f"SELECT min(start), max(stop) {touching}", values).fetchone()
    if first is not None:
        database.execute(f"DELETE {touching}", values)
        start, stop = min(start, first), max(stop, last)
    database.execute("INSERT INTO observed VALUES (?, ?, ?)", (shape, start, stop))


def _redate(database: sqlite3.Connection, item: Redated) -> None:
    span = item.start, item.stop + _SEAM
    for table in "crossings", "visits", "corrections":
        move = f"UPDATE OR REPLACE {table} SET time = time + ? WHERE time BETWEEN ? AND ?"
        database.execute(move, (item.seconds, *span))
    touching = "FROM observed WHERE stop > ? AND start < ?"
    stretches = database.execute(f"SELECT shape, start, stop {touching}", span).fetchall()
    database.execute(f"DELETE {touching}", span)
    for shape, start, stop in stretches:
        if start < item.start:
            _observe(database, shape, start, item.start)
        _observe(database, shape, max(start, item.start) + item.seconds, stop + item.seconds)


def _end_visit(
    database: sqlite3.Connection, shape: int, track: int | None, seconds: float | None
) -> None:
    database.execute(
        "UPDATE visits INDEXED BY open_visits SET seconds = ? "
        "WHERE shape = ? AND track = ? AND seconds IS NULL",
        (seconds, shape, track),
    )
