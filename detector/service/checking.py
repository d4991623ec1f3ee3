"""Check a line: record its passers-by, let the owner count them, and compare the two counts."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from detector.base.errors import OptionError, PedhogError, cause
from detector.counting.local_time import DAY, HOUR
from detector.service.footage import Footage, Mark
from detector.service.processes import Film, Update
from detector.service.state import SiteState
from detector.service.store.checks import Check
from detector.service.store.database import Place

_log = logging.getLogger(__name__)

PASSERS_BY, _MOST_PASSERS_BY = 50, 60  # it records so many, and up to so many until a lull comes
RECORDING_SECONDS = 8 * HOUR  # or for so long, where few pass
KEPT_SECONDS, KEPT_AFTER_RESULT = DAY, HOUR  # footage is deleted so long after the start or result
_FILM_SECONDS = 3.0  # a worker films for so long, unless it is asked again
_APART = 3.0  # a tap and a crossing can be the same passer-by if at most so many seconds apart
_REACTION = 0.3  # a tap usually comes so many seconds after pedhog's crossing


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

    def compare(self, taps: Sequence[Mark], watched: float) -> None:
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


def matches(taps: Sequence[Mark], crossings: Sequence[Mark]) -> dict[int, int]:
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
        self._lock, self._asks_at = threading.RLock(), 0.0

    def begin(self, place: Place) -> None:
        with self._lock:
            if place.camera in self._checks:
                raise OptionError("This camera has a check already. Finish or cancel that first.")
            try:
                self._checks[place.camera] = LineCheck(self._state, place)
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
            filmed = [camera for camera, check in self._checks.items() if check.is_recording]
        if now >= self._asks_at:  # again and again, since a worker may be a new one
            self._asks_at = now + 1
            for camera in filmed:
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
