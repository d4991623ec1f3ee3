"""The store's tables, and opening and checking its file."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from detector.base.errors import PedhogError, cause

APPLICATION = int.from_bytes(b"phog")
VERSION = 2

# Times are seconds since 1970. Rows lie in the order of their key, so a week of one line or zone is
# one stretch of the file, however much else it holds.
_VERSION_1 = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE shapes (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('line', 'zone')),
    name TEXT NOT NULL,
    in_use INTEGER NOT NULL,  -- 0 once it has left the site file
    UNIQUE (camera, kind, name)
);
CREATE TABLE crossings (
    shape INTEGER NOT NULL REFERENCES shapes,
    time REAL NOT NULL,
    track INTEGER NOT NULL,
    direction INTEGER NOT NULL CHECK (direction IN (1, -1)),  -- 1 is in
    PRIMARY KEY (shape, time, track, direction)
) WITHOUT ROWID;
CREATE TABLE visits (
    shape INTEGER NOT NULL REFERENCES shapes,
    time REAL NOT NULL,  -- of entering
    track INTEGER NOT NULL,
    seconds REAL,  -- NULL until they leave
    PRIMARY KEY (shape, time, track)
) WITHOUT ROWID;
CREATE INDEX open_visits ON visits (shape, track) WHERE seconds IS NULL;
CREATE TABLE observed (  -- a shape's stretches never overlap
    shape INTEGER NOT NULL REFERENCES shapes,
    start REAL NOT NULL,
    stop REAL NOT NULL,
    PRIMARY KEY (shape, start)
) WITHOUT ROWID;
CREATE TABLE corrections (
    occupancy TEXT NOT NULL,
    time REAL NOT NULL,
    people INTEGER NOT NULL,
    PRIMARY KEY (occupancy, time)
) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION};
"""
_ADDED_IN_2 = """
CREATE TABLE doubtful (  -- parts of the observed stretches, whose counts are probably too low
    shape INTEGER NOT NULL REFERENCES shapes,
    start REAL NOT NULL,
    stop REAL NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (shape, start, stop, reason)  -- SQLite 3.40 calls a key that skips one damaged
) WITHOUT ROWID;
CREATE TABLE checks (  -- an owner's count of a line's footage, beside pedhog's
    shape INTEGER NOT NULL REFERENCES shapes,
    time REAL NOT NULL,  -- when the recording began
    points TEXT NOT NULL,  -- the line as it was typed then
    owner_in INTEGER NOT NULL,
    owner_out INTEGER NOT NULL,
    counted_in INTEGER NOT NULL,
    counted_out INTEGER NOT NULL,
    agreed INTEGER NOT NULL,  -- the crossings that are in both counts
    PRIMARY KEY (shape, time)
) WITHOUT ROWID;
"""
_UPGRADE = f"{_ADDED_IN_2} PRAGMA user_version = {VERSION};"
SCHEMA = _VERSION_1 + _UPGRADE
SHAPE = "(SELECT id FROM shapes WHERE camera = ?1 AND kind = ?2 AND name = ?3)"
WITHIN = f"WHERE shape = {SHAPE} AND time >= ?4 AND time < ?5"
"""Parts of queries, whose values are a `Place` and then two times."""


class Place(NamedTuple):
    """A line or a zone, by its names. An occupancy has no camera."""

    camera: str
    kind: str
    name: str

    @property
    def title(self) -> str:
        return f"{self.camera}.{self.name}" if self.camera else self.name


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """The store as it is at one moment. It neither waits for the writer nor holds it up."""
    if not path.is_file():
        raise PedhogError(f"{path}: there is no such store")
    try:
        with ExitStack() as stack:
            database = _open_for_reading(path.resolve(), stack)
            if version_of(database, path) == 1:  # empty stand-ins, which leave the file as it is
                stand_ins = _ADDED_IN_2.replace("CREATE TABLE", "CREATE TEMP TABLE")
                database.executescript(f"PRAGMA temp_store = MEMORY; {stand_ins}")
            database.execute("BEGIN")
            yield database
    except (sqlite3.Error, OSError) as error:
        raise PedhogError(f"{path}: cannot read the store: {cause(error)}") from error


def open_for_writing(path: Path, stack: ExitStack) -> sqlite3.Connection:
    """The tables are made or upgraded, and a kill leaves either version whole."""
    needs_tables = is_new(path)
    database = sqlite3.connect(path, timeout=1, check_same_thread=False)  # the threads take turns
    stack.enter_context(closing(database))
    # Readers never wait, and a commit is on the disk when it returns.
    for setting in "journal_mode = WAL", "synchronous = FULL", "fullfsync = ON":
        database.execute(f"PRAGMA {setting}")
    if needs_tables or version_of(database, path) == 1:
        database.executescript(f"BEGIN; {SCHEMA if needs_tables else _UPGRADE} COMMIT;")
    return database


def read_only(path: Path, options: str = "") -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro{options}", uri=True)


def _open_for_reading(path: Path, stack: ExitStack) -> sqlite3.Connection:
    """SQLite needs two files beside the store. If it cannot make them, no service is running."""
    try:
        database = stack.enter_context(closing(read_only(path)))
        database.execute("PRAGMA user_version")
        return database
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
            raise
    if not Path(f"{path}-wal").exists():
        return stack.enter_context(closing(read_only(path, "&immutable=1")))
    copy = Path(stack.enter_context(TemporaryDirectory()), path.name)
    for ending in "", "-wal":  # which holds the last events before a kill
        shutil.copyfile(f"{path}{ending}", f"{copy}{ending}")
    return stack.enter_context(closing(read_only(copy)))


def is_damage(error: BaseException | None) -> bool:
    """Python raises this very class for a corrupt file, and subclasses for all else."""
    return type(error) is sqlite3.DatabaseError


def is_new(path: Path) -> bool:
    """Whether the store is yet to be made. It is opened for reading, so a damaged one stays."""
    if not path.exists():
        return True
    if Path(f"{path}-journal").exists():  # a kill came while it was made, which a writer undoes
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version")
    with closing(read_only(path)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return True
        version_of(database, path)
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it fails SQLite's check")
    return False


def version_of(database: sqlite3.Connection, path: Path) -> int:
    """It refuses another program's database, and a newer version."""
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION:
        raise PedhogError(f"{path}: it is not a store that `pedhog serve` wrote")
    if version > VERSION:
        raise PedhogError(f"{path}: the store is of version {version}, which needs a newer pedhog")
    return version
