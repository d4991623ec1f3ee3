"""What the service and its child processes tell each other, and how those end with it."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from multiprocessing import resource_tracker
from typing import Literal, NamedTuple

from detector.counting.site import Camera
from detector.service.store.store import Item

SPAWN = multiprocessing.get_context("spawn")
PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 30.0  # before what has failed is started again


class Shot(NamedTuple):
    """A small frame without boxes, for the check of a line."""

    time: float
    seconds: float
    """Since the shot before, by the camera's own time."""
    jpeg: bytes


class Update(NamedTuple):
    """What a worker has seen since its last one."""

    camera: str
    items: Sequence[Item] = ()
    trouble: str | None = None
    """Why the camera is not observed."""
    frames: int = 0
    late: int = 0
    """How many frames were skipped to keep up."""
    size: tuple[int, int] | None = None
    notes: Sequence[str] = ()
    """What it is learning, and why its counts may be too low."""
    doubt: str | None = None
    """Why its counts are probably too low now."""
    shots: Sequence[Shot] = ()


class Notice(NamedTuple):
    """What a worker asks of a camera's owner, and what it must not forget. Sent at each change."""

    camera: str
    memory: str = "{}"
    question: bytes = b""
    learned: bytes = b""
    """JPEGs: of things that may be people, and of those that it has learned to find."""
    check_lines: bool = False


class Answer(NamedTuple):
    camera: str
    word: Literal["yes", "no", "lines"]
    """Whether those are people, or that the lines are right."""


class Photo(NamedTuple):
    """The newest frame with its boxes. A worker that is sent an empty one answers with its own."""

    camera: str
    jpeg: bytes = b""


class DrawnFor(NamedTuple):
    """The size of the frames that a camera's shapes in pixels refer to."""

    camera: str
    size: tuple[int, int]


class Film(NamedTuple):
    """Asks for shots until this monotonic time."""

    camera: str
    until: float


Request = Answer | Camera | DrawnFor | Film | Photo
"""What a worker is sent. A camera brings new shapes."""


class Pauses:
    """Each is twice as long as the last, until a try has lasted."""

    def __init__(self) -> None:
        self._seconds, self._due = 0.0, -math.inf

    def next(self) -> float:
        has_lasted = time.monotonic() - self._due > LONGEST_PAUSE_SECONDS
        doubled = min(2 * self._seconds, LONGEST_PAUSE_SECONDS)
        self._seconds = PAUSE_SECONDS if has_lasted else doubled
        self._due = time.monotonic() + self._seconds
        return self._seconds


def shield_children() -> None:
    """Ctrl-C reaches every process. Those that this thread starts must not hear it as they load."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # starting it would undo the next line
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def follow_parent() -> None:
    """Make this process end with the service, even when that is killed, and not before."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
