"""What the tracking report shows of one source, gathered frame by frame in bounded memory."""

import logging
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from detector.base.errors import PedhogError
from detector.base.shapes import Point, anchors_of
from detector.counting.counter import CountedFrame
from detector.counting.events import Event
from detector.counting.report.pictures import Backdrop, Strip, thumbnail
from detector.counting.report.timeline import ARRIVALS, Timeline
from detector.io.media.frames import Picture
from detector.pictures.pages.charts import stay_class

MOST_PEOPLE = 1000  # paths and thumbnails are kept of so many people, the latest
_MOST_POINTS = 120  # a path with more points loses every second one
_HEAT_COLUMNS = 128  # the heat map has so many squares along its longer side
_LONGEST_STEP = 1.5  # a strip shows frames side by side that are less than so many seconds apart
_BETTER = 0.3  # a box replaces a person's thumbnail if its score is higher by so much

_log = logging.getLogger(__name__)


@dataclass
class Person:
    id: int
    first: float
    last: float
    place: Point
    """Where they were last seen."""
    path: list[Point] = field(default_factory=list)
    stride: float = 0.1
    """The heights between two points of the path."""
    score: float = -math.inf
    thumbnail: bytes = b""
    """A JPEG file."""


class Overview:
    """Places are in the pixels of the first frame, as a typed line or zone is."""

    def __init__(self, first: CountedFrame, timeline: Timeline, pictures: bool = True) -> None:
        self.counter, self.shapes, record = first.counter, first.shapes, first.record
        self.size = (record.width, record.height) if record.width else (1, 1)
        self.timeline, self.pictures, self.backdrop = timeline, pictures, Backdrop()
        lines = self.shapes.lines if pictures and first.picture and record.width else ()
        self.strips = {line.name: Strip(line, self.size) for line in lines}
        self.people: dict[int, Person] = {}
        self.heat: Counter[tuple[int, int]] = Counter()
        """How many boxes had their anchor in each square of `square` pixels."""
        self.square = max(self.size) / _HEAT_COLUMNS if record.width else 8.0
        self.stays: defaultdict[str | None, Counter[int]] = defaultdict(Counter)
        """Of each zone, by their class. Under None are those of whoever has left `people`."""
        self.picture_trouble: str | None = None

    @property
    def last_seconds(self) -> float:
        """For how long the last frame is taken to last."""
        return self.counter.frame_seconds if self.counter.is_observing else 0

    def add(self, frame: CountedFrame) -> None:
        record, found, now = frame.record, frame.record.found, frame.now
        self.timeline.advance(now, record.clock)
        self.timeline.observe(now, frame.observed, frame.present[None], bool(frame.doubt))
        if frame.newcomers:
            self.timeline.count(ARRIVALS, now, frame.newcomers)
        if not record.width and len(found):  # a MOT file does not say
            width, height = np.maximum(self.size, found.boxes[:, 2:].max(axis=0)).clip(1, 10**4)
            self.size = math.ceil(width), math.ceil(height)
        scale = np.divide(self.size, (record.width, record.height)) if record.width else np.ones(2)

        ids = [] if found.ids is None else found.ids.tolist()
        places = (anchors_of(found.boxes, record.anchor) * scale).tolist()
        portraits = []
        for track, box, (x, y), score in zip(ids, found.boxes, places, found.scores, strict=True):
            place = x, min(y, self.size[1] - 1) if record.width else y  # as the counter takes it
            person = self._walk(track, place, (box[3] - box[1]) * scale[1], now)
            if score > person.score + _BETTER or not person.thumbnail:
                portraits.append((person, box, score))
        while len(self.people) > MOST_PEOPLE:
            gone = self.people.pop(next(iter(self.people)))
            self.stays[None][stay_class(gone.last - gone.first)] += 1
        if self.pictures and frame.picture and not (record.blind or self.picture_trouble):
            try:
                self._look(frame.picture, frame, portraits)
            except PedhogError as error:  # a video that was cut short must not cost the counts
                since = self.timeline.when(now // 1)
                self.picture_trouble = f"There are no pictures from {since} on: {error}"
                _log.warning(self.picture_trouble)

    def count(self, event: Event) -> None:
        if event.event == "gap_end":
            self.timeline.advance(event.moment, event.clock)
        elif event.event == "leave":
            self.stays[event.name][stay_class(event.seconds or 0)] += 1
        elif event.name is not None:
            self.timeline.count((event.event, event.name), event.moment)
            if event.event != "enter" and event.name in self.strips and event.id is not None:
                self.strips[event.name].mark(event.id, event.event, event.moment)

    def _look(
        self,
        picture: Picture,
        frame: CountedFrame,
        portraits: list[tuple[Person, np.ndarray, float]],
    ) -> None:
        """The pixels are read only if something needs them."""
        for person, box, score in portraits:
            person.thumbnail = thumbnail(picture.rgb, box)
            person.score = person.score if math.isnan(score) else score
        if frame.now >= self.backdrop.next_moment:
            self.backdrop.add(picture.rgb, frame.now)
        for strip in self.strips.values():
            strip.add(picture.rgb, frame.now, follows=0 < frame.observed < _LONGEST_STEP)

    def _walk(self, track: int, place: Point, height: float, now: float) -> Person:
        person = self.people.pop(track, None) or Person(track, now, now, place)
        for strip in self.strips.values():
            strip.step(track, person.place, place, person.last, now)
        self.people[track], person.place, person.last = person, place, now
        x, y = place
        if 0 <= x <= self.size[0] and 0 <= y <= self.size[1]:
            self.heat[int(x / self.square), int(y / self.square)] += 1
        if not person.path or math.dist(place, person.path[-1]) > person.stride * height:
            person.path.append(place)
        if len(person.path) > _MOST_POINTS:
            person.path, person.stride = person.path[::2], 2 * person.stride
        return person
