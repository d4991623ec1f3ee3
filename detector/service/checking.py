"""Check a line: record its passers-by, let the owner count them, and compare the two counts."""

import logging
import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from detector.base.errors import OptionError, PedhogError, cause
from detector.counting.events import Event
from detector.counting.local_time import DAY, HOUR
from detector.service.footage import Footage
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


class Mark(NamedTuple):
    """A crossing, at so many seconds of the footage."""

    position: float
    way: Literal["in", "out"]


class LineCheck:
    """One check, from the owner's request until its footage is deleted. Its times are monotonic."""

    def __init__(self, place: Place, points: str, footage: Footage, dated: float) -> None:
        self.place, self.points, self.footage, self._dated = place, points, footage, dated
        self.id, self._began = secrets.randbits(48), time.monotonic()
        self.expires = self._began + KEPT_SECONDS
        self.is_recording = True
        self.remark: str | None = None
        """Why the recording has ended early."""
        self.result: dict[str, Any] | None = None
        self._events: list[Event] = []
        self._filmed_until = -math.inf

    @property
    def passers_by(self) -> int:
        return max(self.footage.passes, len(self._events))

    def record(self, updates: Iterable[Update]) -> None:
        try:
            for update in updates:
                self._add(update)
        except OSError as error:
            self.end(f"its footage cannot be kept: {cause(error)}")
        if self.passers_by >= (PASSERS_BY if self.footage.is_still else _MOST_PASSERS_BY):
            self.end()
        elif self.footage.is_full:
            self.end("its footage has reached the limit")
        elif time.monotonic() - self._began > RECORDING_SECONDS:
            self.end(f"{RECORDING_SECONDS / HOUR:g} hours had passed")

    def end(self, why: str | None = None) -> None:
        if self.is_recording:
            self.is_recording, self.remark = False, why and f"The recording ended because {why}."

    def follow(self, lines: dict[str, str]) -> None:
        """A line that is renamed is the same line. One that is moved is not."""
        if lines.get(self.place.name) == self.points or self.result:
            return
        if names := [name for name, points in lines.items() if points == self.points]:
            self.place = self.place._replace(name=names[0])
        else:
            self.end("the line was moved or removed")

    def compare(self, taps: Sequence[Mark], watched: float) -> Check:
        """The owner has made these taps, and watched so many seconds of the footage."""
        if self.is_recording or not self.footage.shots:
            raise OptionError("There is no footage to count yet.")
        ours = [
            Mark(self.footage.position_of(event.moment), "in" if event.event == "in" else "out")
            for event in self._events
        ]
        pairs = matches(taps, ours)
        paired = set(pairs.values())
        missed = [tap for index, tap in enumerate(taps) if index not in pairs]
        extra = [m for index, m in enumerate(ours) if index not in paired and m.position <= watched]
        ours = [ours[index] for index in paired] + extra
        ways = (Counter(mark.way for mark in marks) for marks in (taps, ours))
        counts = [each[way] for each in ways for way in ("in", "out")]
        check = Check._make([self.place, self._dated, self.points, *counts, len(pairs)])
        self.expires = min(self._began + KEPT_SECONDS, time.monotonic() + KEPT_AFTER_RESULT)
        self.result = {
            "counts": counts,
            "sentence": check.sentence if check.crossings else None,
            "watched": watched,
            "taps": taps,
            "counted": ours,
            "missed": missed,
            "extra": extra,
        }
        return check

    def _add(self, update: Update) -> None:
        for shot in update.shots:
            self._filmed_until = shot.time + 2 * shot.seconds
            self.footage.add(shot)
        for event in (item for item in update.items if isinstance(item, Event)):
            is_ours = event.name == self.place.name and event.event in ("in", "out")
            if is_ours and event.moment <= self._filmed_until and not self.footage.is_full:
                self.footage.keep_around(event.moment)  # so that a false count shows too
                self._events.append(event)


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

    def begin(self, camera: str, name: str) -> None:
        state, place = self._state, Place(camera, "line", name)
        own, size = state.site.cameras[camera], state.cameras[camera].size
        if name not in own.lines:
            raise OptionError("This line is no longer there.")
        if not (size and state.is_watched(place)):
            raise OptionError("This line is not being counted, so there is nothing to check.")
        line = next(line for line in own.shapes.at(size).lines if line.name == name)
        shares = [(x / size[0], y / size[1]) for x, y in line.points]
        with self._lock:
            if camera in self._checks:
                raise OptionError("This camera has a check already. Finish or cancel that first.")
            try:
                footage = Footage(state.store.path.parent, shares)
            except OSError as error:
                raise PedhogError(f"The footage cannot be kept: {cause(error)}.") from error
            self._checks[camera] = LineCheck(place, own.lines[name], footage, state.clock.now())
        _log.info(f"{camera}: recording for a check of the line {name!r}, as asked on the page.")

    def add(self, updates: Sequence[Update]) -> None:
        """Call it every second at least, also with no update."""
        now = time.monotonic()
        with self._lock:
            for camera, check in list(self._checks.items()):
                if check.is_recording:
                    check.record(update for update in updates if update.camera == camera)
                check.follow(self._state.site.cameras[camera].lines)
                if now > check.expires:
                    self.delete(check.id)
            filmed = [camera for camera, check in self._checks.items() if check.is_recording]
        if filmed and now >= self._asks_at:  # again and again, since a worker may be a new one
            self._asks_at = now + 1
            for camera in filmed:
                self._send(Film(camera, now + _FILM_SECONDS))

    def stop(self, check_id: int) -> None:
        with self._lock:
            self._find(check_id).end()

    def compare(self, check_id: int, taps: Sequence[Mark], watched: float) -> None:
        """A second result replaces the first."""
        with self._lock:
            self._state.keep(self._find(check_id).compare(taps, watched))

    def delete(self, check_id: int) -> None:
        with self._lock:
            camera = self._find(check_id).place.camera
            self._checks.pop(camera).footage.delete()
        _log.info(f"{camera}: the footage of its check was deleted.")

    def close(self) -> None:
        with self._lock:
            for check in list(self._checks.values()):
                self.delete(check.id)

    def contents(self, check_id: int) -> dict[str, Any]:
        """What the page needs to play the footage."""
        with self._lock:
            footage = self._find(check_id).footage
            shots = [(s.position, self._time_of_day(s.time), s.is_cut) for s in footage.shots]
            return {"line": footage.line, "shots": shots}

    def jpeg(self, check_id: int, index: int) -> bytes:
        with self._lock:
            footage = self._find(check_id).footage
            if index >= len(footage.shots):
                raise OptionError("The footage has no such frame.")
            return footage.jpeg(index)

    def for_page(self) -> list[dict[str, Any]]:
        """Until the owner has counted, it tells nothing of which way anybody went."""
        with self._lock:
            return [
                {
                    "id": check.id,
                    "camera": camera,
                    "line": check.place.name,
                    "recording": check.is_recording and [check.passers_by, PASSERS_BY],
                    "seconds": check.footage.seconds,
                    "remark": check.remark,
                    "left": check.expires - time.monotonic(),
                    "result": check.result,
                }
                for camera, check in self._checks.items()
            ]

    def _find(self, check_id: int) -> LineCheck:
        for check in self._checks.values():
            if check.id == check_id:
                return check
        raise OptionError("This check is over, and its footage was deleted.")

    def _time_of_day(self, monotonic: float) -> str:
        return f"{self._state.clock.local(self._state.clock.at(monotonic)):%H:%M:%S}"
