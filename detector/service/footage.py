"""The stretches of a camera's frames in which something moves near a line.

They lie in a file without a name, which only its owner can open, and no kill can leave behind.
"""

import errno
import math
import shutil
import tempfile
from collections import deque
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from detector.base.errors import OptionError
from detector.base.shapes import Point
from detector.counting.events import Event
from detector.service.processes import Shot, Update

MOST_SECONDS, MOST_BYTES = 600, 200_000_000  # of one check's footage
_SPARE_BYTES = 100_000_000  # so much of the disk is left to the store
_AROUND = 1.5  # so many seconds are kept before and after each motion
_NEAR = 0.05  # motion is near the line within this share of the picture's longer side
_MOVING = 0.0002  # something moves if this share of the picture does: a small person's legs
_LEVELS = (10, 25)  # a pixel moves if it changes by so many grey levels: more in a noisy picture
_FIRST_PASS, _NEXT_PASS = 0.5, 5.0  # so many seconds of motion are one passer-by, and one more


class Mark(NamedTuple):
    """A crossing, at so many seconds of the footage."""

    position: float
    way: Literal["in", "out"]


class KeptShot(NamedTuple):
    time: float
    position: float
    is_cut: bool
    """Whether time was left out before it."""
    offset: int
    size: int


class Footage:
    def __init__(self, folder: Path, line: list[Point]) -> None:
        """The line's ends are shares of the picture."""
        self.line, self._folder = line, folder
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self.shots: list[KeptShot] = []
        self._events: list[Event] = []
        self.is_still, self.seconds, self._bytes = True, 0.0, 0
        self._waiting: deque[Shot] = deque()
        self._greys: deque[np.ndarray] = deque(maxlen=3)  # a slow walker shows over a few frames
        self._keeps_until = self._filmed_until = -math.inf
        self._passes, self._to_next_pass = 0, _FIRST_PASS

    @property
    def is_full(self) -> bool:
        return self.seconds >= MOST_SECONDS or self._bytes >= MOST_BYTES

    @property
    def passers_by(self) -> int:
        """About how many. Motion tells of those whom the tracker misses."""
        return max(self._passes, len(self._events))

    def add(self, update: Update, line_name: str) -> None:
        """It raises `OSError` on a disk that is nearly full."""
        for shot in update.shots:
            self._waiting.append(shot)
            self._filmed_until = shot.time + 2 * shot.seconds
            while len(self._waiting) > 2 and self._waiting[0].time < shot.time - _AROUND:
                self._waiting.popleft()
            moves = self._moves(shot)
            self._to_next_pass = self._to_next_pass - shot.seconds if moves else _FIRST_PASS
            if self._to_next_pass <= 0:
                self._passes, self._to_next_pass = self._passes + 1, _NEXT_PASS
            self._keep(shot.time, moves)
        for event in (item for item in update.items if isinstance(item, Event)):
            is_crossing = event.name == line_name and event.event in ("in", "out")
            if is_crossing and event.moment <= self._filmed_until and not self.is_full:
                self._keep(event.moment, is_busy=True)  # so that a count of nobody shows too
                self._events.append(event)

    def crossings(self) -> list[Mark]:
        """Those that pedhog has counted."""
        known = [shot.time for shot in self.shots], [shot.position for shot in self.shots]
        return [
            Mark(float(np.interp(event.moment, *known)), "in" if event.event == "in" else "out")
            for event in self._events
        ]

    def jpeg(self, index: int) -> bytes:
        if index >= len(self.shots):
            raise OptionError("The footage has no such frame.")
        self._file.seek(self.shots[index].offset)
        return self._file.read(self.shots[index].size)

    def delete(self) -> None:
        self._file.close()

    def _moves(self, shot: Shot) -> bool:
        grey = cv2.imdecode(np.frombuffer(shot.jpeg, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_2)
        assert grey is not None
        self._greys.append(grey := cv2.blur(grey, (3, 3)).astype(np.int16))
        if self._greys[0].shape != grey.shape:
            return False
        change = grey - self._greys[0]
        change = np.abs(change - int(np.median(change[::4, ::4])))  # less that of the light
        level = np.clip(6 * np.median(change[::4, ::4]), *_LEVELS)
        near = np.zeros(grey.shape, np.uint8)
        start, end = np.multiply(self.line, grey.shape[::-1]).round().astype(int).tolist()
        cv2.line(near, start, end, (1,), math.ceil(2 * _NEAR * max(grey.shape)))
        return cv2.countNonZero(near & (change > level)) > _MOVING * grey.size

    def _keep(self, now: float, is_busy: bool) -> None:
        if is_busy:
            self._keeps_until = max(self._keeps_until, now + _AROUND)
        self.is_still = now > self._keeps_until
        while self._waiting and not (self.is_still or self.is_full):
            time, seconds, jpeg = self._waiting.popleft()
            self._file.seek(self._bytes)
            is_short = shutil.disk_usage(self._folder).free < _SPARE_BYTES
            if is_short or self._file.write(jpeg) < len(jpeg):
                raise OSError(errno.ENOSPC, "the disk is nearly full")
            is_cut = bool(self.shots) and time - self.shots[-1].time > seconds + 1
            self.seconds += seconds * bool(self.shots)
            self.shots.append(KeptShot(time, self.seconds, is_cut, self._bytes, len(jpeg)))
            self._bytes += len(jpeg)
