"""Small stores, written without the service."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

from detector.service.store.database import SCHEMA


def at(text, zone="Europe/Berlin"):
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).timestamp()


def make_store(
    path,
    crossings=(),
    visits=(),
    observed=(),
    zone="Europe/Berlin",
    names=("entrance", "till"),
    doubtful=(),
    capacity=None,
    corrections=(),
):
    """One camera, "door", with a line and a zone. Events are (time, direction or seconds).

    With a `capacity`, the line leads into the occupancy "shop".
    """
    with closing(sqlite3.connect(path)) as store, store:
        store.executescript(SCHEMA)
        store.execute("INSERT INTO settings VALUES ('timezone', ?)", (zone,))
        parts = zip(
            ("line", "zone"), ("crossings", "visits"), names, (crossings, visits), strict=True
        )
        for shape, (kind, table, name, events) in enumerate(parts):
            store.execute("INSERT INTO shapes VALUES (?, 'door', ?, ?, 1)", (shape, kind, name))
            rows = [(shape, time, track, last) for track, (time, last) in enumerate(events)]
            store.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)
            store.executemany(f"INSERT INTO observed VALUES ({shape}, ?, ?)", observed)
            store.executemany(f"INSERT INTO doubtful VALUES ({shape}, ?, ?, ?)", doubtful)
        if capacity:
            rooms = [["shop", [["door", "line", names[0]]], "03:00:00", capacity]]
            store.execute("INSERT INTO settings VALUES ('occupancies', ?)", (json.dumps(rooms),))
            store.executemany("INSERT INTO corrections VALUES ('shop', ?, ?)", corrections)
    return path


def shop(path, **options):
    """Two weeks. The camera is down from 10:15 to 12:00 on the second Tuesday."""
    crossings = [(at("2025-03-03 09:30"), 1), (at("2025-03-04 09:30"), -1)]
    crossings += [(at("2025-03-10 00:00"), 1), (at("2025-03-11 10:05"), 1)]
    crossings += [(at("2025-03-12 17:59:59"), way) for way in (1, 1, -1)]
    crossings += [(at("2025-03-12 18:00"), -1), (at("2025-03-17 00:00"), 1)]
    visits = [(at("2025-03-12 09:00"), seconds) for seconds in (5, 9, 46, None)]
    observed = [
        (at("2025-03-03"), at("2025-03-11 10:15")),
        (at("2025-03-11 12:00"), at("2025-03-18")),
    ]
    return make_store(path, crossings, visits, observed, **options)
