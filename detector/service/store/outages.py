"""The stretches of time in which counts are missing or doubtful."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NEVER = 1e10  # seconds since 1970, at which the last stretch ends
NOT_BEGUN = "counting had not begun"


class Outage(NamedTuple):
    start: float
    stop: float
    kind: str
    """Either "unobserved" or "doubtful"."""
    reason: str | None = None


def read_outages(database: sqlite3.Connection, shape: int, in_use: bool) -> list[Outage]:
    """Through all of time, so the first and the last are those before and after all counting."""
    query = "SELECT start, stop FROM observed WHERE shape = ?"
    lost = between(database.execute(query, (shape,)).fetchall()).tolist()
    outages = [Outage(start, stop, "unobserved") for start, stop in lost]
    if not in_use:
        outages[-1] = outages[-1]._replace(reason="it has left the site file")
    outages[0] = outages[0]._replace(reason=NOT_BEGUN)
    query = "SELECT start, stop, 'doubtful', reason FROM doubtful WHERE shape = ?"
    return outages + list(map(Outage._make, database.execute(query, (shape,))))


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
