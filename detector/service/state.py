"""What the cameras' updates add up to. It commits each event, and only then tells of it."""

import json
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from detector.base.shapes import Size
from detector.base.wording import day_text
from detector.counting.events import Event
from detector.counting.local_time import DAY, HOUR, Span, interval_around
from detector.counting.site import Camera, Site
from detector.service.clock import Clock
from detector.service.messages import Update
from detector.service.mqtt import Mqtt, Sensor
from detector.service.store.checks import Check, read_checks
from detector.service.store.database import Place
from detector.service.store.occupancy import Course, Room
from detector.service.store.outages import first_missed, read_outages
from detector.service.store.store import Item, Observed, Store
from detector.service.web.editing import drawing_of

COMMIT_SECONDS = 5.0
"""Without events, so much observed time waits for the next commit. That spares a memory card."""
DayTotals = dict[Place, dict[str, int]]


class CameraState:
    """How a camera is doing."""

    def __init__(self, name: str, memory: str) -> None:
        self.last, self.frames, self.late = Update(name, trouble="starting", memory=memory), 0, 0
        self.changed = time.monotonic()
        """The monotonic time at which its trouble became what it is."""
        self.size: Size | None = None

    def hear(self, update: Update) -> None:
        if update.trouble != self.last.trouble:
            self.changed = time.monotonic()
        self.last, self.size = update, update.size or self.size
        self.frames, self.late = self.frames + update.frames, self.late + update.late

    @property
    def doubt(self) -> str | None:
        return None if self.last.trouble else self.last.doubt


class RoomNow(NamedTuple):
    """An occupancy as it is shown."""

    name: str
    people: int | None
    """None while one of its lines is not observed."""
    capacity: int | None
    doubt: str | None


class SiteState:
    """Every figure is read back from the store, so it is the same after a restart."""

    def __init__(self, site: Site, store: Store, mqtt: Mqtt | None) -> None:
        self.store, self.mqtt, self.clock = store, mqtt, Clock(store)
        self.cameras = {
            name: CameraState(name, store.setting(f"memory of {name}") or "")
            for name in site.cameras
        }
        self.totals: DayTotals = {}
        """Today's. A place has none, and a room no occupancy, while the store cannot be read."""
        self.occupancy: dict[str, int] = {}
        self._lock = threading.RLock()
        self._commit_at = self._remove_at = 0.0
        self._outside: dict[Place, str] = {}
        """The lines and zones that lie outside their camera's picture, each with a sentence."""
        self.use(site)

    def use(self, site: Site) -> None:
        """Take up other lines and zones."""
        with self._lock:
            self.site, self._days = site, list[Span]()
            self._places = [place for camera in site.cameras.values() for place in places(camera)]
            self._lines = [place for place in self._places if place.kind == "line"]
            self._rooms = []
            for name, area in site.occupancy.items():
                doors = tuple(line for line in self._lines if line.title in area.lines)
                self._rooms.append(Room(name, doors, area.reset, area.capacity))
            self.store.use(self._places)
            # For reports, which have no site file.
            self.store.set("occupancies", json.dumps(self._rooms, default=str))
            self.add([])

    def add(self, updates: Iterable[Update]) -> None:
        """Call it every second at least, also with no update."""
        with self._lock:
            is_urgent = is_stale = False
            for update in updates:
                state = self.cameras[update.camera]
                is_stale |= update.size not in (None, state.size)
                is_stale |= (update.trouble, update.doubt) != (state.last.trouble, state.last.doubt)
                if update.memory not in ("", state.last.memory):
                    self.store.set(f"memory of {update.camera}", update.memory)
                    is_urgent = True
                state.hear(update)
                for item in update.items:
                    self.store.write(self._dated(item))
                    is_urgent |= not isinstance(item, Observed)
            has_leapt = self.clock.check()
            before, self._days = self._days, self._current_days()
            is_stale |= has_leapt or before != self._days
            if is_urgent or is_stale or time.monotonic() >= self._commit_at:
                self._commit(is_stale)
            self._remove_old()
            self._show()

    def correct(self, name: str, people: int) -> None:
        with self._lock:
            self.store.correct(name, self.clock.now(), people)
            self._commit(is_stale=True)
            self._show()

    def keep(self, check: Check) -> None:
        with self._lock:
            self.store.write(check)
            self._commit(is_stale=True)

    def troubles(self) -> list[str]:
        """Why something that happens now might not be counted, or not at its time."""
        cameras = [f"{name}: {why}" for name in self.cameras if (why := self._trouble_of(name))]
        cameras += [f"{name}: {each.doubt}" for name, each in self.cameras.items() if each.doubt]
        return [*filter(None, [self.store.trouble, self.clock.trouble]), *cameras]

    def rooms(self) -> list[RoomNow]:
        with self._lock:
            return list(map(self._now_of, self._rooms))

    def is_observed(self, camera: str) -> bool:
        own = places(self.site.cameras[camera])
        is_all_outside = bool(own) and all(place in self._outside for place in own)
        return not (self.cameras[camera].last.trouble or self.store.trouble or is_all_outside)

    def for_page(self) -> dict[str, Any]:
        mqtt = self.mqtt
        return {
            "store": self.store.trouble,
            "clock": self.clock.trouble,
            "broker": mqtt and {"address": mqtt.address, "trouble": mqtt.trouble},
            "cameras": [self._camera_for_page(*each) for each in self.site.cameras.items()],
            "occupancy": [room._asdict() for room in self.rooms()],
        }

    def is_watched(self, place: Place) -> bool:
        return self.is_observed(place.camera) and place not in self._outside

    def _now_of(self, room: Room) -> RoomNow:
        reasons = [self.cameras[line.camera].doubt for line in room.lines]
        reasons += ["people may have been missed since it was last set"] * (room in self._doubtful)
        people = self.occupancy.get(room.name) if all(map(self.is_watched, room.lines)) else None
        return RoomNow(room.name, people, room.capacity, next(filter(None, reasons), None))

    def _camera_for_page(self, name: str, camera: Camera) -> dict[str, Any]:
        state = self.cameras[name]
        return {
            "name": name,
            "observed": self.is_observed(name),
            "trouble": self._trouble_of(name),
            "doubt": state.doubt,
            "learning": " ".join(state.last.notes),
            "question": "yes" in state.last.answers,
            "said_no": "again" in state.last.answers,
            "check_lines": "lines" in state.last.answers,
            "learned": state.last.has_learned,
            "size": state.size,
            "drawing": drawing_of(camera, state.size) if state.size else [],
            "today": [
                {"kind": place.kind, "name": place.name, "observed": self.is_watched(place)}
                | self.totals.get(place, {})
                | {"doubtful": place in self._doubtful, "checked": self._last_check_of(place)}
                for place in places(camera)
            ],
        }

    def _last_check_of(self, place: Place) -> str | None:
        if not (check := self._checks.get(place)):
            return None
        day = self.clock.local(check.time)
        has_moved = check.points != self.site.cameras[place.camera].lines.get(place.name)
        when = f"{day_text(day)} {day.year}{', before it was moved' * has_moved}"
        return f"Checked {when}: {check.sentence}."

    def _trouble_of(self, camera: str) -> str | None:
        state = self.cameras[camera]
        if state.last.trouble:
            since = self.clock.local(self.clock.at(state.changed))
            return f"{state.last.trouble}, since {since:%H:%M:%S} on {day_text(since)}"
        outside = (text for place, text in self._outside.items() if place.camera == camera)
        return "; ".join(f"{text}, and is not observed" for text in outside) or None

    def _dated(self, item: Item) -> Item:
        """Workers tell the time by the monotonic clock."""
        if isinstance(item, Observed):
            return replace(item, start=self.clock.at(item.start), stop=self.clock.at(item.stop))
        if isinstance(item, Event):
            return replace(item, clock=self.clock.local(self.clock.at(item.moment)))
        return item

    def _commit(self, is_stale: bool) -> None:
        self._outside = {
            place: sentence
            for name, camera in self.site.cameras.items()
            if (size := self.cameras[name].size) and (outside := camera.shapes.outside(size))
            for place in places(camera)
            if (sentence := outside.get(f"{place.kind} {place.name!r}"))
        }
        had_trouble, events = self.store.trouble, self.store.commit()
        self._commit_at = time.monotonic() + COMMIT_SECONDS
        if events or is_stale or had_trouble != self.store.trouble:
            self._add_up()
        if self.mqtt:
            for event in events:
                self.mqtt.write(event)

    def _remove_old(self) -> None:
        """Both the calendar and the time that was lived through must say that a day is too old."""
        days, timezone = self.site.keep_days, self.store.timezone
        if days and not self.clock.trouble and time.monotonic() >= self._remove_at:
            self._remove_at = time.monotonic() + min(HOUR, self._days[0][1] - self.clock.now())
            midday = self._days[0][0] + (0.5 - days) * DAY  # days differ in length
            lived = self.store.lived_since(days * DAY, self.clock.now())
            self.store.remove_before(interval_around(min(midday, lived), DAY, timezone)[0])

    def _add_up(self) -> None:
        (today, *days), store = self._days, self.store
        now = self.clock.now() + 1  # which takes in what has just happened
        self.totals = {place: store.total(place, *today) for place in self._places}
        self._checks = {check.place: check for check in store.read(read_checks) or ()}
        lost = {place: store.read(read_outages, place, today[0]) or [] for place in self._places}
        doubtful: set[Place | Room] = {p for p in lost if first_missed(lost[p], today[0], now)}
        courses = [
            course
            for room, (reset, _) in zip(self._rooms, days, strict=True)
            if (course := store.read(Course, room, [*map(self.clock.local, (reset, now))]))
        ]
        self.occupancy = {each.room.name: each.people for each in courses}
        self._doubtful = doubtful | {each.room for each in courses if each.is_doubtful}
        self._last_reset, self._published = self._totals_to_publish(*today)

    def _totals_to_publish(self, midnight: float, end: float) -> tuple[datetime, DayTotals]:
        """Since when, and the lines' totals for the broker. They leave out what it has heard of
        today before, if a wrong clock has been to another day and come back."""
        start = float(self.store.setting("totals since") or midnight)
        if not midnight <= start < end:
            start = max(midnight, self.clock.unpublished_from)
        self.store.set("totals since", str(start))
        totals = {line: self.store.total(line, start, end) for line in self._lines}
        is_whole = all(totals[line] == self.totals[line] for line in totals)
        return self.clock.local(midnight if is_whole else start), totals

    def _show(self) -> None:
        if not self.mqtt:
            return
        figures: dict[Sensor, int | str | None] = {}
        for place in self._places:
            is_line = place.kind == "line"
            is_withheld = is_line and self.clock.is_provisional
            known = {} if is_withheld else self._published.get(place, self.totals[place])
            for key in ("in", "out") if is_line else ("now",):
                topic = place.camera, place.name, key
                figures[Sensor(topic, f"{place.name} {key}", (place,), is_line)] = known.get(key)
        for room in self._rooms:
            name, people, capacity, doubt = self._now_of(room)
            path, doors = ("occupancy", name), room.lines
            figures[Sensor(path, name, doors)] = self.occupancy.get(name)
            figures[Sensor((*path, "doubt"), f"{name} doubt", doors, off="none")] = doubt or "none"
            if capacity:
                is_full = None if people is None else str(people >= capacity).lower()
                figures[Sensor((*path, "full"), f"{name} full", doors, off="false")] = is_full
        for name, state in self.cameras.items():
            doubt = None if state.last.trouble else state.doubt or "none"
            figures[Sensor((name, "doubt"), "doubt", (), off="none")] = doubt
        cameras = {name: self.is_observed(name) for name in self.cameras}
        self.mqtt.show(cameras, figures, self._last_reset, self._outside)

    def _current_days(self) -> list[Span]:
        """Today, and the day of each occupancy."""
        resets = (area.reset for area in self.site.occupancy.values())
        begins = [0, *(HOUR * each.hour + 60 * each.minute + each.second for each in resets)]
        now = self.clock.now()
        return [interval_around(now, DAY, self.store.timezone, each) for each in begins]


def places(camera: Camera) -> tuple[Place, ...]:
    named = ("line", camera.lines), ("zone", camera.zones)
    return tuple(Place(str(camera.name), kind, name) for kind, names in named for name in names)
