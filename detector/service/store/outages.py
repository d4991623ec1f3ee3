"""The stretches of time in which counts are missing or doubtful."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.pictures.pages.charts import NOTICED
from detector.service.store.database import SHAPE, Place

NEVER = 1e10  # seconds since 1970, at which the last stretch ends
NOT_BEGUN = "counting had not begun"


class Outage(NamedTuple):
    start: float
    stop: float
    kind: str
    """Either "unobserved" or "doubtful"."""
    reason: str | None = None


def read_outages(database: sqlite3.Connection, place: Place, since: float = 0) -> list[Outage]:
    """From `since` on. The first and the last are those before and after all counting."""
    latest = f"SELECT coalesce(max(start), 0) FROM observed WHERE shape = {SHAPE} AND start <= ?4"
    query = f"SELECT start, stop FROM observed WHERE shape = {SHAPE} AND start >= ({latest})"
    lost = between(database.execute(query, (*place, since)).fetchall()).tolist()
    outages = [Outage(start, stop, "unobserved") for start, stop in lost]
    if database.execute(
        f"SELECT 1 FROM shapes WHERE id = {SHAPE} AND NOT in_use", place
    ).fetchone():
        outages[-1] = outages[-1]._replace(reason="it has left the site file")
    outages[0] = outages[0]._replace(reason=NOT_BEGUN)
    query = f"SELECT start, stop, 'doubtful', reason FROM doubtful WHERE shape = {SHAPE}"
    doubts = database.execute(f"{query} AND stop > ?4", (*place, since))
    return outages + list(map(Outage._make, doubts))


def first_missed(outages: Sequence[Outage], since: float, until: float) -> float | None:
    """When people may first have been missed between those times. A short outage is let pass."""
    starts = (
        max(start, since)
        for start, stop, kind, reason in outages
        if min(stop, until) - max(start, since) > (0 if kind == "doubtful" else NOTICED)
        and reason != NOT_BEGUN
    )
    return min(starts, default=None)


def between(stretches: Sequence[tuple]) -> np.ndarray:
    """The start and stop of each stretch that none of these covers. They may overlap."""
    starts, stops = np.reshape(sorted(each[:2] for each in stretches), (-1, 2)).T
    rest = np.c_[np.r_[0, np.maximum.accumulate(stops)], np.r_[starts, NEVER]]
    return rest[rest[:, 0] < rest[:, 1]]


def seconds_between(stretches: Sequence[tuple], spans: np.ndarray) -> np.ndarray:
    """How much of each span none of the stretches covers."""
    if not len(edges := between(stretches).ravel()):
        return np.zeros(len(spans))
    # The time so far rises between the stretches, and is level within them.
    steps = np.diff(edges, prepend=edges[0])
    steps[::2] = 0
    return np.diff(np.interp(spans, edges, steps.cumsum())).ravel().round(3)
