import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from detector.base.errors import PedhogError
from detector.counting.events import Event
from detector.service.store import store as store_module
from detector.service.store.database import Place, reading
from detector.service.store.report import counts_json
from detector.service.store.store import Observed, Redated, Stopped, Store
from tests.processes import run_python
from tests.service.sites import rows

BERLIN = ZoneInfo("Europe/Berlin")
LINE, ZONE = Place("door", "line", "entrance"), Place("door", "zone", "till")
FIXTURES = Path(__file__).parent / "fixtures"
NOON = datetime(2024, 1, 2, 12, tzinfo=BERLIN).timestamp()


def event(kind, after, track=1, seconds=None):
    name = LINE.name if kind in ("in", "out") else ZONE.name
    return Event(
        "door", 0, 0, datetime.fromtimestamp(NOON + after, UTC), kind, track, name, seconds
    )


def observed(start, stop, doubt=None):
    return Observed((LINE, ZONE), NOON + start, NOON + stop, doubt)


def committed(store, *items):
    for item in items:
        store.write(item)
    return store.commit()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "counts.db"


def test_an_event_is_given_back_only_when_it_is_on_the_disk(path):
    with Store(path, BERLIN) as store:
        store.write(crossing := event("in", 1))
        assert rows(path, "SELECT * FROM crossings") == []
        assert store.commit() == [crossing]
        assert rows(path, "SELECT time, direction FROM crossings") == [(NOON + 1, 1)]
        assert store.commit() == []


def test_visits_that_a_kill_left_open_end_with_the_observed_time(path):
    with Store(path, BERLIN) as store:
        committed(store, observed(0, 30), event("enter", 5), event("enter", 10, track=2))
        committed(store, event("leave", 8, seconds=3))
        assert store.total(ZONE, NOON, NOON + 60) == {"visits": 2, "now": 1}
    with Store(path, BERLIN) as store:
        told = committed(store, observed(100, 110), event("enter", 105, track=2))
        assert [(each.event, each.id, each.seconds) for each in told] == [
            ("leave", 2, 20),
            ("enter", 2, None),
        ]
        assert committed(store, Stopped("yard")) == []
        assert committed(store, Stopped("door"))[0].seconds == 5
    assert rows(path, "SELECT seconds FROM visits") == [(3,), (20,), (5,)]


@pytest.mark.parametrize("seed", range(3))
def test_observed_time_is_the_union_of_its_pieces_in_any_order(path, seed):
    chance, covered = random.Random(seed), set()
    with Store(path, BERLIN) as store:
        for _ in range(40):
            first, length = chance.randrange(200), chance.randrange(1, 6)
            covered |= set(range(first, first + length))
            store.write(observed(10 * first, 10 * (first + length)))
            if chance.random() < 0.3:
                store.commit()
        store.commit()
    spans = rows(path, "SELECT start - ?1, stop - ?1 FROM observed WHERE shape = 1", NOON)
    tens = [ten for start, stop in spans for ten in range(int(start) // 10, int(stop) // 10)]
    assert tens == sorted(covered)


def test_old_events_are_removed(path):
    with Store(path, BERLIN) as store:
        committed(store, observed(0, 5), observed(10, 90), event("in", 1), event("out", 80))
        committed(store, event("enter", 2), event("leave", 3, seconds=1))
        store.remove_before(NOON + 50)
        assert store.total(LINE, 0, 2 * NOON) == {"in": 0, "out": 1}
        assert store.total(ZONE, 0, 2 * NOON)["visits"] == 0
    assert rows(path, "SELECT DISTINCT start, stop FROM observed") == [(NOON + 50, NOON + 90)]


def test_events_wait_for_room_on_a_full_disk_and_time_past_the_limit_is_unobserved(
    path, monkeypatch
):
    monkeypatch.setattr(store_module, "MOST_WAITING", 1001)
    with Store(path, BERLIN) as store:
        store._database.execute("PRAGMA max_page_count = 1")
        crossings = [event("in", number / 100, number) for number in range(1000)]
        assert committed(store, observed(0, 10), *crossings) == []
        assert "disk is full" in store.trouble
        assert committed(store, observed(10, 20), event("out", 15)) == []
        assert store.unsaved == 1001
        with pytest.raises(PedhogError, match="disk is full"):
            store.correct("shop", NOON, 3)
        store._database.execute("PRAGMA max_page_count = 10000")
        assert store.commit() == crossings
        assert (store.trouble, store.unsaved) == (None, 1)
    assert rows(path, "SELECT DISTINCT stop FROM observed") == [(NOON + 10,)]


@pytest.mark.parametrize("damage", ["header", "middle", "cut"])
def test_a_damaged_store_is_told_of_and_left_as_it_is(path, damage):
    with Store(path, BERLIN) as store:
        committed(store, *(event("in", number, number) for number in range(2000)))
    whole = path.read_bytes()
    content = {
        "header": b"x" * 100 + whole[100:],
        "middle": whole[:-8192] + b"x" * 8192,
        "cut": whole[:-8192],
    }[damage]
    path.write_bytes(content)
    with Store(path, BERLIN) as store:
        store.use([LINE])
        store.remove_before(2 * NOON)
        assert committed(store, event("in", 1)) == []
        assert "the store is damaged" in store.trouble
        assert store.total(LINE, 0, 2 * NOON) == {}
    assert path.read_bytes() == content


def test_a_store_that_is_damaged_while_it_is_written_is_noticed_and_left_as_it_is(path):
    with Store(path, BERLIN) as store:
        committed(store, *(event("in", number, number) for number in range(2000)))
    os.utime(path, (0, 0))
    with Store(path, BERLIN) as store:
        assert committed(store, observed(0, 5), event("enter", 1))
        spoil = f"file = open({str(path)!r}, 'r+b'); file.seek(-8192, 2); file.write(b'x' * 8192)"
        run_python("-c", spoil + "; file.close()")  # closing it here would drop SQLite's locks
        content = run_python("-c", digest := f"print(open({str(path)!r}, 'rb').read().hex())")
        assert committed(store, event("enter", 2, track=2)) == []
        assert "the store is damaged" in store.trouble
    assert run_python("-c", digest) == content


def test_a_store_that_is_removed_while_it_is_written_is_noticed(path):
    with Store(path, BERLIN) as store:
        path.unlink()
        assert committed(store, event("in", 1)) == []
        assert "removed or replaced" in store.trouble


def test_a_second_writer_is_refused(path):
    with Store(path, BERLIN), pytest.raises(PedhogError, match="another run is writing"):
        Store(path, BERLIN).__enter__()


@pytest.mark.parametrize(
    ("pragma", "message"), [("application_id = 0", "not a store"), ("user_version = 99", "newer")]
)
def test_a_database_that_is_not_ours_to_write_is_refused(path, pragma, message):
    with Store(path, BERLIN):
        pass
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {pragma}")
    content = path.read_bytes()
    with pytest.raises(PedhogError, match=message), Store(path, BERLIN):
        pass
    assert path.read_bytes() == content


def test_a_store_of_version_1_opens_whole(path):
    shutil.copy(FIXTURES / "store-1.db", path)
    with Store(path, BERLIN) as store:
        assert [each.seconds for each in committed(store, event("out", 4000, 9))] == [600, None]
    assert rows(path, "SELECT occupancy, people FROM corrections") == [("shop", 4)]
    counts = counts_json(path, "2024-01-02", "2024-01-02")
    line, zone = counts["lines"]["door.entrance"], counts["zones"]["door.till"]
    assert (line["in"], line["out"], zone["visits"], zone["mean_seconds"]) == (2, 2, 2, 320)


def test_doubtful_time_is_a_part_of_the_observed_time_and_moves_and_ages_with_it(path):
    def stretches(table, more=""):
        return rows(path, f"SELECT start - ?1, stop - ?1{more} FROM {table} WHERE shape = 1", NOON)

    with Store(path, BERLIN) as store:
        committed(store, observed(0, 10), observed(10, 20, "fog"))
        committed(store, observed(20, 30, "fog"), observed(30, 40, "turned"), observed(40, 50))
        assert stretches("observed") == [(0, 50)]
        assert stretches("doubtful", ", reason") == [(10, 30, "fog"), (30, 40, "turned")]
        committed(store, Redated(NOON + 35, NOON + 50, 100))
        store.remove_before(NOON + 32)
    assert stretches("observed") == [(32, 35), (135, 150)]
    assert stretches("doubtful", ", reason") == [(32, 35, "turned"), (135, 140, "turned")]


@pytest.mark.parametrize("mode", [0o700, 0o500])
def test_a_store_of_version_1_is_read_without_a_change(path, mode):
    shutil.copy(FIXTURES / "store-1.db", path)
    path.parent.chmod(mode)
    with reading(path) as database:
        assert database.execute("SELECT * FROM doubtful").fetchall() == []
    assert counts_json(path, "2024-01-02", "2024-01-02")["lines"]["door.entrance"]["in"] == 2
    path.parent.chmod(0o700)
    assert path.read_bytes() == (FIXTURES / "store-1.db").read_bytes()


KILLED_AT = """
import os, pathlib, sqlite3, sys, zoneinfo
from detector.service.store.store import Store

def connect(*arguments, connect=sqlite3.connect, **options):
    database = connect(*arguments, **options)
    database.set_trace_callback(lambda statement: sys.argv[2] in statement and os._exit(9))
    return database

sqlite3.connect = connect
Store(pathlib.Path(sys.argv[1]), zoneinfo.ZoneInfo("Europe/Berlin")).__enter__()
"""


@pytest.mark.parametrize(("statement", "version"), [("COMMIT", 1), ("'timezone'", 2)])
def test_a_kill_during_the_migration_loses_nothing(path, statement, version):
    shutil.copy(FIXTURES / "store-1.db", path)
    before = counts_json(path, "2024-01-02", "2024-01-02")
    assert subprocess.run([sys.executable, "-c", KILLED_AT, path, statement]).returncode == 9
    assert rows(path, "PRAGMA user_version") == [(version,)]
    assert counts_json(path, "2024-01-02", "2024-01-02") == before
    with Store(path, BERLIN) as store:
        committed(store, observed(5000, 5010, "fog"))
        assert store.trouble is None
    assert rows(path, "SELECT DISTINCT reason FROM doubtful") == [("fog",)]


def test_a_store_with_doubtful_time_opens_again(path):
    for start in 0, 20:
        with Store(path, ZoneInfo("UTC")) as store:
            store.use([LINE, ZONE])
            store.write(observed(start, start + 10, "fog"))
            store.commit()
            assert not store.trouble
    assert len(rows(path, "SELECT * FROM doubtful")) == 4
