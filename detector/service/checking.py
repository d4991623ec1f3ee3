"""Check a line: record its passers-by, let the owner count them, and compare the two counts.

The footage lies in a file without a name, which only its owner can open, and no kill leaves behind.
"""

import errno
import logging
import math
import secrets
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from detector.base.errors import OptionError, PedhogError, cause
from detector.base.shapes import Point
from detector.counting.events import Event
from detector.counting.local_time import DAY, HOUR
from detector.service.messages import Film, Shot, Update
from detector.service.state import SiteState
from detector.service.store.checks import Check
from detector.service.store.database import Place

_log = logging.getLogger(__name__)

MOST_SECONDS, MOST_BYTES = 600, 200_000_000  # of one check's footage
_SPARE_BYTES = 100_000_000  # so much of the disk is left to the store
_AROUND = 1.5  # so many seconds are kept before and after each motion
_NEAR = 0.05  # motion is near the line within this share of the picture's longer side
_MOVING = 0.0002  # something moves if this share of the picture does: a small person's legs
_LEVELS = (10, 25)  # a pixel moves if it changes by so many grey levels: more in a noisy picture
_FIRST_PASS, _NEXT_PASS = 0.5, 5.0  # so many seconds of motion are one passer-by, and one more

PASSERS_BY, _MOST_PASSERS_BY = 50, 60  # it records so many, and up to so many until a lull comes
RECORDING_SECONDS = 8 * HOUR  # or for so long, where few pass
KEPT_SECONDS, KEPT_AFTER_RESULT = DAY, HOUR  # footage is deleted so long after the start or result
_FILM_SECONDS = 3.0  # a worker films for so long, unless it is asked again
_APART = 3.0  # a tap and a crossing can be the same passer-by if at most so many seconds apart
_REACTION = 0.3  # a tap usually comes so many seconds after pedhog's crossing


class Crossing(NamedTuple):
    """As the owner or pedhog has counted it, at so many seconds of the footage."""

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
    """The stretches of a camera's frames in which something moves near a line."""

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

    def crossings(self) -> list[Crossing]:
        """Those that pedhog has counted."""
        known = [shot.time for shot in self.shots], [shot.position for shot in self.shots]
        return [
            Crossing(float(np.interp(event.moment, *known)), "in" if event.event == "in" else "out")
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


class LineCheck:
    """One check, from the owner's request until its footage is deleted. Its times are monotonic."""

    def __init__(self, state: SiteState, place: Place) -> None:
        camera, size = state.site.cameras[place.camera], state.cameras[place.camera].size
        if not (place.name in camera.lines and size and state.is_watched(place)):
            raise OptionError("This line is not being counted, so there is nothing to check.")
        line = next(line for line in camera.shapes.at(size).lines if line.name == place.name)
        self.footage = Footage(state.store.path.parent, np.divide(line.points, size).tolist())
        self._state, self._place, self._points = state, place, camera.lines[place.name]
        self.id = secrets.randbits(48)
        self._dated, self._began = state.clock.now(), time.monotonic()
        self.is_recording, self.expires = True, self._began + KEPT_SECONDS
        self._why_ended: str | None = None
        self._result: dict[str, Any] | None = None

    def record(self, updates: Iterable[Update]) -> None:
        footage, lines = self.footage, self._state.site.cameras[self._place.camera].lines
        try:
            for update in updates if self.is_recording else ():
                footage.add(update, self._place.name)
        except OSError as error:
            self.end(f"its footage cannot be kept: {cause(error)}")
        names = [name for name, points in lines.items() if points == self._points]
        if not names:
            self.end("the line was moved or removed")
        elif self._place.name not in names and not self._result:  # it is the same line, renamed
            self._place = self._place._replace(name=names[0])
        if footage.passers_by >= (PASSERS_BY if footage.is_still else _MOST_PASSERS_BY):
            self.end()
        elif footage.is_full or time.monotonic() - self._began > RECORDING_SECONDS:
            self.end("it had reached its limit of time or size")

    def end(self, why: str | None = None) -> None:
        if self.is_recording:
            self.is_recording, self._why_ended = False, why

    def compare(self, taps: Sequence[Crossing], watched: float) -> None:
        """The owner has watched so many seconds, and made these taps. It replaces any result."""
        if self.is_recording or not self.footage.shots:
            raise OptionError("There is no footage to count yet.")
        ours = self.footage.crossings()
        pairs = matches(taps, ours)
        missed = [tap for index, tap in enumerate(taps) if index not in pairs]
        unpaired = (mark for index, mark in enumerate(ours) if index not in pairs.values())
        extra = [mark for mark in unpaired if mark.position <= watched]
        ours = [ours[index] for index in pairs.values()] + extra
        counts = [sum(m.way == way for m in each) for each in (taps, ours) for way in ("in", "out")]
        check = Check._make([self._place, self._dated, self._points, *counts, len(pairs)])
        self._state.keep(check)
        self.expires = min(self._began + KEPT_SECONDS, time.monotonic() + KEPT_AFTER_RESULT)
        self._result = {"taps": taps, "counted": ours, "missed": missed, "extra": extra}
        sentence = check.sentence if check.crossings else None
        self._result |= {"counts": counts, "watched": watched, "sentence": sentence}

    def for_player(self) -> dict[str, Any]:
        clock, shots = self._state.clock, self.footage.shots
        times = [(s.position, f"{clock.local(clock.at(s.time)):%H:%M:%S}", s.is_cut) for s in shots]
        return {"line": self.footage.line, "shots": times}

    def for_page(self) -> dict[str, Any]:
        """Until the owner has counted, it does not tell when or which way anybody went."""
        return {
            "id": self.id,
            "camera": self._place.camera,
            "line": self._place.name,
            "recording": self.is_recording and [self.footage.passers_by, PASSERS_BY],
            "seconds": self.footage.seconds,
            "ended": self._why_ended,
            "left": self.expires - time.monotonic(),
            "result": self._result,
        }


def matches(taps: Sequence[Crossing], crossings: Sequence[Crossing]) -> dict[int, int]:
    """Each tap's crossing, by their indices: as many pairs as there can be, and the closest."""
    from scipy.optimize import linear_sum_assignment  # here, since it is slow to load

    costs = np.full((len(taps), len(crossings)), unpaired := 1e6)
    for row, tap in enumerate(taps):
        for column, crossing in enumerate(crossings):
            if tap.way == crossing.way and abs(delay := tap.position - crossing.position) <= _APART:
                costs[row, column] = (delay - _REACTION) ** 2
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(row): int(column) for row, column in pairs if costs[row, column] < unpaired}


class Checks:
    """At most one for each camera. The page's threads and the service's take turns."""

    def __init__(self, state: SiteState, send: Callable[[Film], None]) -> None:
        self._state, self._send = state, send
        self._checks: dict[str, LineCheck] = {}
        self._lock = threading.RLock()

    def begin(self, camera: str, line: str) -> None:
        place = Place(camera, "line", line)
        with self._lock:
            if camera in self._checks:
                raise OptionError("This camera has a check already. Finish or cancel that first.")
            try:
                self._checks[camera] = LineCheck(self._state, place)
            except OSError as error:
                raise PedhogError(f"The footage cannot be kept: {cause(error)}.") from error
        _log.info(f"{place.title}: recording for a check, as asked on the page.")

    def add(self, updates: Sequence[Update]) -> None:
        """Call it every second at least, also with no update."""
        now = time.monotonic()
        with self._lock:
            self.delete(lambda check: now > check.expires)
            for camera, check in self._checks.items():
                check.record(update for update in updates if update.camera == camera)
            filmed = {camera for camera, check in self._checks.items() if check.is_recording}
        for camera in filmed & {update.camera for update in updates}:  # its worker may be a new one
            self._send(Film(camera, now + _FILM_SECONDS))

    @contextmanager
    def using(self, check_id: int) -> Iterator[LineCheck]:
        with self._lock:
            if not (found := [each for each in self._checks.values() if each.id == check_id]):
                raise OptionError("This check is over, and its footage was deleted.")
            yield found[0]

    def delete(self, is_over: Callable[[LineCheck], bool] = lambda check: True) -> None:
        with self._lock:
            for camera in [camera for camera, check in self._checks.items() if is_over(check)]:
                self._checks.pop(camera).footage.delete()

    def for_page(self) -> list[dict[str, Any]]:
        with self._lock:
            return [check.for_page() for check in self._checks.values()]
