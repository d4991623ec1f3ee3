"""Time `pedhog report` on a week out of a store of five million events.

    python benchmarks/report.py FOLDER

The store is made in FOLDER unless it is there. The peer is one plain query that totals each day
of that week, as a user of the sqlite3 shell would write it.
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
from common import PEDHOG

from detector.base.files.atomic import atomic_path
from detector.service.store.database import SCHEMA

SHAPES = [
    ("door", "line", "entrance"),
    ("door", "zone", "till"),
    ("back", "line", "stairs"),
    ("back", "zone", "shelves"),
]
PEER = """
SELECT shape, date(time, 'unixepoch'), count(*) FROM {} WHERE time >= ? GROUP BY 1, 2
"""


def make_store(path: Path, events: int, days: int) -> None:
    """A shop that is busiest in the afternoon, and whose cameras are down now and then."""
    random, now = np.random.default_rng(0), time.time()
    first = (now // 86400 - days) * 86400
    with atomic_path(path) as scratch, closing(sqlite3.connect(scratch)) as store, store:
        store.executescript(SCHEMA)
        store.execute("INSERT INTO settings VALUES ('timezone', 'Europe/Berlin')")
        rooms = json.dumps([["shop", SHAPES[::2], "03:00", 40]])
        store.execute("INSERT INTO settings VALUES ('occupancies', ?)", (rooms,))
        for shape, (camera, kind, name) in enumerate(SHAPES):
            store.execute("INSERT INTO shapes VALUES (?, ?, ?, ?, 1)", (shape, camera, kind, name))
            edges = np.r_[first, np.sort(random.uniform(first, now, days // 4)), now]
            starts = np.minimum(edges[:-1] + random.exponential(7200, len(edges) - 1), edges[1:])
            spans = zip(repeat(shape), starts.tolist(), edges[1:].tolist())
            store.executemany("INSERT INTO observed VALUES (?, ?, ?)", spans)

            count = events // len(SHAPES)
            hours = 24 * random.integers(0, days + 1, 2 * count) + 7
            times = first + 3600 * (hours + 12 * random.beta(3, 2, 2 * count))
            times = times[times < now]
            times = np.sort(times[times >= starts[np.searchsorted(edges, times) - 1]][:count])
            if kind == "line":
                table, last = "crossings", random.choice([1, -1], len(times))
            else:
                table, last = "visits", random.lognormal(3.3, 1, len(times))
            rows = zip(repeat(shape), times.tolist(), range(len(times)), last.tolist())
            store.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--days", type=int, default=400, help="over which the events are spread")
    given = parser.parse_args()
    path = given.folder / f"counts-{given.events}-{given.days}.db"
    if not path.exists():
        make_store(path, given.events, given.days)

    def plain_query() -> None:
        with closing(sqlite3.connect(path)) as store:
            for table in "crossings", "visits":
                store.execute(PEER.format(table), (time.time() - 8 * 86400,)).fetchall()

    peer = median_seconds(plain_query)
    print(f"a plain query: {peer:.2f} s")
    for name in "week.html", "week.csv":
        command = [*PEDHOG, "report", str(path), "--out", str(given.folder / name)]
        seconds = median_seconds(partial(subprocess.run, command, check=True, capture_output=True))
        print(f"pedhog report --out {name}: {seconds:.2f} s, {seconds / peer:.1f} times the query")


if __name__ == "__main__":
    main()
