"""Who crosses which line and stays in which zone. A person is where their anchor is."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from detector.base.shapes import Line, Point, Shapes, Zone, anchors_of
from detector.io.records.record import Record, clock_text

SWAY = 0.1
"""By this share of their height must someone be beyond a line or outside a zone for it to count."""
PATIENCE = 3.5
"""After so many seconds unseen, a person has left their zones. The tracker gives up sooner."""
_AT_EDGE = 0.25  # a box within this share of its height from the frame's edge is at that edge
_FORGOTTEN = 60.0  # seconds unseen until a track is over; other programs' pause longer than ours


@dataclass(frozen=True)
class Event:
    source: str
    frame: int | None
    time: float | None
    clock: datetime | None
    event: str
    id: int | None = None
    name: str | None = None
    seconds: float | None = None
    reason: str | None = None

    @property
    def moment(self) -> float:
        return moment_of(self)

    def to_json(self) -> dict[str, Any]:
        clock = self.clock and clock_text(self.clock)
        rest = {key: getattr(self, key) for key in ("id", "event", "name", "seconds", "reason")}
        given = {key: each for key, each in ({"clock": clock} | rest).items() if each is not None}
        return {"source": self.source, "frame": self.frame, "time": self.time, **given}


def moment_of(item: Record | Event) -> float:
    """Seconds since 1970 for a live source, and else of the video."""
    return item.clock.timestamp() if item.clock else item.time or 0.0


@dataclass
class Totals:
    """The counts of some stretch of time. Zones and lines are known by name."""

    people: int = 0
    """Who were first seen in it."""
    events: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    seconds: defaultdict[str | None, float] = field(default_factory=lambda: defaultdict(float))
    """Of the visits that ended in it."""
    most_at_once: Counter[str | None] = field(default_factory=Counter)
    """None stands for the whole picture."""

    def add(self, event: Event) -> None:
        self.events[event.event, event.name] += 1
        self.seconds[event.name] += event.seconds or 0

    def observe(self, newcomers: int, present: Counter[str | None]) -> None:
        self.people += newcomers
        self.most_at_once |= present

    def line(self, name: str) -> dict[str, int]:
        return {"in": self.events["in", name], "out": self.events["out", name]}

    def zone(self, name: str) -> dict[str, Any]:
        ended = self.events["leave", name]
        return {
            "visits": self.events["enter", name],
            "mean_seconds": round(self.seconds[name] / ended, 2) if ended else None,
            "most_at_once": self.most_at_once[name],
        }


@dataclass
class _Visit:
    entry: Record
    is_told: bool = False
    """Whether it has lasted long enough to count."""


@dataclass
class _Path:
    place: Point
    box: list[float]
    record: Record
    """The last one that shows them."""
    sides: dict[str, int] = field(default_factory=dict)
    """Of each line, the side on which they last stood clear of it: 1 or -1."""
    passes: Counter[str] = field(default_factory=Counter)
    """Their steps in through each line since then, less those out."""
    visits: dict[str, _Visit] = field(default_factory=dict)


class EventFinder:
    """Turns one source's records into events."""

    def __init__(self, min_stay: float = 0.0) -> None:
        self.shapes, self._min_stay = Shapes(), min_stay
        self._paths: dict[int, _Path] = {}
        self.present: Counter[str | None] = Counter()
        """How many people the last record shows in each zone, and under None in all."""
        self.cut_off: Counter[str] = Counter()
        """For each line, how many came or went over the frame's edge too near it to be counted."""

    def reshape(self, shapes: Shapes) -> list[Event]:
        """Count at these from now on. Visits to a zone that has changed end."""
        events: list[Event] = []
        for shape in set(self.shapes) - set(shapes):
            for track, path in self._paths.items():
                if isinstance(shape, Line):
                    path.sides.pop(shape.name, None)
                    del path.passes[shape.name]
                elif shape.name in path.visits:
                    events += _leave(track, path, shape.name)
        self.shapes = shapes
        return events

    def rescale(self, shapes: Shapes, zoom: Point) -> None:
        """Take the same shapes at another resolution. Visits and crossings go on."""
        self.shapes = shapes
        for path in self._paths.values():
            path.place = path.place[0] * zoom[0], path.place[1] * zoom[1]

    def update(self, record: Record) -> list[Event]:
        events = self._absent(record.time or 0)
        found = record.found
        self.present = Counter({None: len(found)})
        if found.ids is None or not any(self.shapes):
            return events
        places = anchors_of(found.boxes, record.anchor).tolist()
        ids, boxes = found.ids.tolist(), found.boxes.tolist()
        for track, box, (x, y) in zip(ids, boxes, places, strict=True):
            # Feet that the frame's edge cuts off are somewhere below it.
            is_cut = 0 < record.height <= y + 0.5
            place, sway = (x, record.height - 1 if is_cut else y), SWAY * (box[3] - box[1])
            if (path := self._paths.get(track)) is None:
                path = self._paths[track] = _Path(place, box, record)
                self._note_edge(path)
            for line in self.shapes.lines:
                if direction := _crossed(path, line, place, sway, is_cut):
                    events.append(_event(record, direction, track, line.name))
            step = path.place, (record.time or 0) - (path.record.time or 0)
            path.place, path.box, path.record = place, box, record
            for zone in self.shapes.zones:
                events += self._visit(track, path, zone, sway, *step)
        return events

    def end(self) -> list[Event]:
        """No track goes on: whoever is in a zone leaves it."""
        self.present = Counter()
        return self._absent(float("inf"))

    def _visit(
        self, track: int, path: _Path, zone: Zone, sway: float, before: Point, seconds: float
    ) -> Iterator[Event]:
        record, name, depth = path.record, zone.name, zone.depth(path.place)
        if name not in path.visits and depth < 0:
            # At a low frame rate, one step may lead right through a narrow zone.
            may_pass = seconds <= PATIENCE and -depth < math.dist(before, path.place)
            share = zone.share_inside(before, path.place) if may_pass else 0
            if share and share * seconds >= self._min_stay:
                self.present[name] += 1
                yield _event(record, "enter", track, name)
                yield _event(record, "leave", track, name, round(share * seconds, 3))
            return
        visit = path.visits.setdefault(name, _Visit(record))
        if not visit.is_told and _seconds(visit, path) >= self._min_stay:
            visit.is_told = True
            yield _event(visit.entry, "enter", track, name)
        if depth < -sway:
            yield from _leave(track, path, name)
        else:
            self.present[name] += 1

    def _absent(self, time: float) -> list[Event]:
        events: list[Event] = []
        for track, path in list(self._paths.items()):
            unseen = time - (path.record.time or 0)
            for name in list(path.visits) if unseen > PATIENCE else ():
                events += _leave(track, path, name)
            if unseen > _FORGOTTEN:
                self._note_edge(self._paths.pop(track))
        return events

    def _note_edge(self, path: _Path) -> None:
        """Count the lines between a track's first or last place and an edge that its box is at."""
        (x, y), (x0, y0, x1, y1), record = path.place, path.box, path.record
        near, sway = _AT_EDGE * (y1 - y0), SWAY * (y1 - y0)
        above = y if y + 1 >= record.height else y - sway
        ways = (
            (x0, (x + sway, y), (-1, y)),
            (record.width - x1, (x - sway, y), (record.width + 1, y)),
            (y0, (x, y + sway), (x, -1)),
            (record.height - y1, (x, above), (x, record.height)),
        )
        room, *way = min(ways)
        if record.width and room < near:
            self.cut_off.update(line.name for line in self.shapes.lines if line.crossing(*way))


def _crossed(path: _Path, line: Line, place: Point, sway: float, is_cut: bool) -> str | None:
    path.passes[line.name] += line.crossing(path.place, place)
    depth = line.depth(place)
    if is_cut and depth * line.inwards[1] > 0:
        depth += sway * line.inwards[1]
    if abs(depth) <= sway:
        return None
    side, before = 1 if depth > 0 else -1, path.sides.get(line.name)
    path.sides[line.name] = side
    # Whoever went round the line's end has changed sides without a pass.
    if path.passes.pop(line.name) * side > 0 and before == -side:
        return "in" if side > 0 else "out"
    return None


def _seconds(visit: _Visit, path: _Path) -> float:
    return round((path.record.time or 0) - (visit.entry.time or 0), 3)


def _leave(track: int, path: _Path, name: str) -> Iterator[Event]:
    if (visit := path.visits.pop(name)).is_told:
        yield _event(path.record, "leave", track, name, _seconds(visit, path))


def _event(record: Record, kind: str, track: int, name: str, seconds: float | None = None) -> Event:
    return Event(record.source, record.frame, record.time, record.clock, kind, track, name, seconds)
