"""The stretches of a camera's frames in which something moves near a line.

They lie in a file without a name, which only its owner can open, and no kill can leave behind.
"""

import errno
import math
import os
import shutil
import tempfile
from bisect import bisect_left
from collections import deque
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.base.shapes import Point
from detector.service.processes import Shot

MOST_SECONDS, MOST_BYTES = 600, 200_000_000  # of one check's footage
SPARE_BYTES = 100_000_000  # so much of the disk is left to the store
_AROUND = 1.5  # so many seconds are kept before and after each motion
_NEAR = 0.05  # motion is near the line within this share of the picture's longer side
_MOVING = 0.0002  # something moves if this share of the picture does: a small person's legs
_LEVELS = (10, 25)  # a pixel moves if it changes by so many grey levels: more in a noisy picture
_FIRST_PASS, _NEXT_PASS = 0.5, 5.0  # so many seconds of motion are one passer-by, and one more


class KeptShot(NamedTuple):
    time: float
    position: float
    """Seconds from the start of the footage."""
    is_cut: bool
    """Whether time was left out before it."""
    offset: int
    size: int


class Footage:
    def __init__(self, folder: Path, line: list[Point]) -> None:
        """The line's ends are shares of the picture."""
        self.line, self._folder = line, folder
        self._check_room()
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self.shots: list[KeptShot] = []
        self.passes = 0
        """About how many have passed, to judge by the motion alone."""
        self.is_still, self.seconds, self._bytes = True, 0.0, 0
        self._waiting: deque[Shot] = deque()
        self._greys: deque[np.ndarray] = deque(maxlen=3)  # a slow walker shows over a few frames
        self._keeps_until, self._to_next_pass = -math.inf, _FIRST_PASS

    @property
    def is_full(self) -> bool:
        return self.seconds >= MOST_SECONDS or self._bytes >= MOST_BYTES

    def add(self, shot: Shot) -> None:
        """Like `keep_around`, it raises `OSError` on a disk that is nearly full."""
        self._waiting.append(shot)
        if self._moves(shot):
            self._keeps_until = shot.time + _AROUND
            self._to_next_pass -= shot.seconds
            if self._to_next_pass <= 0:
                self.passes, self._to_next_pass = self.passes + 1, _NEXT_PASS
        else:
            self._to_next_pass = _FIRST_PASS
        self.is_still = shot.time > self._keeps_until
        while len(self._waiting) > 2 and self._waiting[0].time < shot.time - _AROUND:
            self._waiting.popleft()
        if not self.is_still:
            self._keep_waiting()

    def keep_around(self, time: float) -> None:
        """Whether or not anything has moved then."""
        self._keeps_until, self.is_still = max(self._keeps_until, time + _AROUND), False
        self._keep_waiting()

    def position_of(self, time: float) -> float:
        index = bisect_left(self.shots, time, key=lambda shot: shot.time)
        return self.shots[min(index, len(self.shots) - 1)].position

    def jpeg(self, index: int) -> bytes:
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
        return np.count_nonzero(near & (change > level)) > _MOVING * grey.size

    def _keep_waiting(self) -> None:
        while self._waiting and not self.is_full:
            time, seconds, jpeg = self._waiting.popleft()
            self._check_room()
            self._file.seek(self._bytes)
            if self._file.write(jpeg) < len(jpeg):
                raise _no_room()
            is_cut = bool(self.shots) and time - self.shots[-1].time > seconds + 1
            self.seconds += seconds * bool(self.shots)
            self.shots.append(KeptShot(time, self.seconds, is_cut, self._bytes, len(jpeg)))
            self._bytes += len(jpeg)

    def _check_room(self) -> None:
        if shutil.disk_usage(self._folder).free < SPARE_BYTES:
            raise _no_room()


def _no_room() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
