"""All that is counted of one source: its events, its totals, and which time was observed."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from detector.base.errors import OptionError
from detector.base.shapes import Shapes, Size
from detector.counting.events import PATIENCE, Event, EventFinder, Totals, moment_of
from detector.io.media.frames import Gap, Picture
from detector.io.records.record import DOUBTS, Record

if TYPE_CHECKING:
    from detector.counting.site import Camera

# Two records have a gap between them if they lie further apart than their frames would take at the
# usual rate, times this factor, plus so many seconds.
_LEAP_FACTOR, _LEAP_SECONDS = 4, 5.0
_MOST_CUT_OFF = 0.1  # a line gets a note if the frame's edge costs it over this share of crossings
_NO_FRAMES = "no frames were recorded"
_CUT = "the recording is cut, for an unknown time"


@dataclass(frozen=True)
class CountedFrame:
    counter: "SourceCounter"
    record: Record
    """Without the people in ignored areas."""
    picture: Picture | None = field(repr=False)
    shapes: Shapes
    """In the pixels of this frame."""
    now: float
    """Seconds since 1970 for a live source, and else of the video."""
    observed: float
    """The seconds since the frame before, or 0 after a gap."""
    newcomers: int
    present: Counter[str | None]
    """How many people are in each zone, and under None in the picture. Empty if it is blind."""
    doubt: str | None = None
    """Why the `observed` seconds are doubtful."""


class SourceCounter:
    """Each method returns the frames and events that are now final. The last item is itself."""

    def __init__(
        self,
        source: str,
        shapes: Shapes,
        anchor: str | None = None,
        min_stay: float = 0.0,
        nouns: tuple[str, str] = ("person", "people"),
    ) -> None:
        """`anchor` overrides that of the records."""
        self.source, self.nouns = source, nouns
        self.typed_shapes = shapes
        """They may be replaced. The next frame is counted at the new ones."""
        self.patience = PATIENCE + min_stay
        """An event comes at most so many seconds after its moment."""
        self.clock_jump = 30.0
        """By so many seconds may the clock outrun a stream's own time."""
        self.totals, self.frames, self.unobserved, self.frame_seconds = Totals(), 0, 0.0, 0.0
        self.camera: str | None = None
        self.settings: Camera | None = None
        self.footage: str | None = None
        """The video that the pictures of saved tracks come from."""
        self.remarks: list[str] = []
        """What the reader of saved tracks has to say of the counts."""
        self.first_size: Size | None = None
        self.last: Record | None = None
        self.is_observing = False
        self.doubt: str | None = None
        """Why its counts are probably too low now."""
        self._in_doubt: defaultdict[str, float] = defaultdict(float)  # the seconds of each reason
        self._doubt_began = 0.0
        self._anchor, self._finder = anchor, EventFinder(min_stay)
        self._placed: tuple[Shapes, Size] | None = None
        self._known: dict[int, None] = {}
        self._held: list[Event] = []
        self._lost: Event | None = None
        self._pace, self._cuts = math.inf, 0

    @property
    def shapes(self) -> Shapes:
        """In the pixels of the last frame, without those that lie outside it."""
        return self._finder.shapes if self._placed else self.typed_shapes

    @property
    def anchor(self) -> str:
        return self._anchor or (self.last.anchor if self.last else "feet")

    @property
    def present(self) -> Counter[str | None]:
        return self._finder.present

    @property
    def doubtful(self) -> float:
        return sum(self._in_doubt.values())

    @property
    def notes(self) -> list[str]:
        """Sentences on why a count may be too low."""
        spent = self._in_doubt.items()
        timed = (f"For {s:,.0f} s the counts are probably too low: {why}." for why, s in spent)
        return [*timed, *self.warnings]

    @property
    def warnings(self) -> list[str]:
        """The notes that are not about doubt."""
        outside = self.typed_shapes.outside(self.first_size) if self.first_size else {}
        cuts = "a cut" if self._cuts == 1 else f"{self._cuts:,} cuts"
        return [
            *self.remarks,
            *[f"An unknown time was not observed, at {cuts} in the recording."] * bool(self._cuts),
            *(f"Left out: {sentence}." for sentence in outside.values()),
            *(
                f"The line {name!r} is too near the frame's edge: {count:,} came or went there "
                "and could not be counted. Move it a step or two inwards."
                for name, count in self._finder.cut_off.copy().items()  # any thread may ask
                if count > _MOST_CUT_OFF * sum(self.totals.line(name).values())
            ),
        ]

    def add(self, record: Record, picture: Picture | None = None) -> list[object]:
        counted = self._follow_time(record)
        counted += self._count(self._place_shapes(record), -math.inf)
        if self._anchor:
            record = replace(record, anchor=self._anchor)
        if self.shapes.ignored:
            are_ignored = self.shapes.are_ignored(record.found.boxes, record.anchor)
            record = replace(record, found=record.found[~are_ignored])
        now, observed, newcomers, events = moment_of(record), 0.0, 0, []
        if self.last and self.is_observing:
            observed = self.frame_seconds = max(now - moment_of(self.last), 0)
        if doubt := self.doubt:
            self._in_doubt[doubt] += observed
        if not record.blind:
            newcomers, events = self._newcomers(record), self._finder.update(record)
            self.totals.observe(newcomers, self.present)
        self.frames, self.last, self.is_observing = self.frames + 1, record, not record.blind
        events += self._follow_doubt(DOUBTS[record.doubt] if record.doubt else None)
        frame = CountedFrame(
            self, record, picture, self.shapes, now, observed, newcomers, self.present, doubt
        )
        # That somebody has left is known only later. A file's events wait, and so come in order.
        until = math.inf if record.clock else now - self.patience
        return [*counted, frame, *self._count(events, until)]

    def gap(self, gap: Gap) -> list[object]:
        """Hear that a live source is lost, or that the gap is over."""
        if gap.end is None:
            return self._lose(gap.start, gap.start_clock, gap.reason)
        return self._regain(gap.end, gap.end_clock)

    def finish(self) -> list[object]:
        lost, last = self._lost, self.last
        if lost and lost.clock:
            clock = datetime.now().astimezone() if not (last and last.blind) else last.clock
            assert clock
            end = (lost.time or 0) + clock.timestamp() - lost.moment
            return [*self._regain(round(end, 3), clock), self]
        if lost and last:
            return [*self._regain(last.time or 0, None), self]
        return [*self._end(), self]

    def summary(self) -> dict[str, Any]:
        optional = {
            "unobserved_seconds": round(self.unobserved, 1),
            "doubtful_seconds": round(self.doubtful, 1),
            "notes": self.notes,
        }
        return {
            "source": self.source,
            "frames": self.frames,
            "people": self.totals.people,
            "camera": self.camera,
            "lines": {line.name: self.totals.line(line.name) for line in self.shapes.lines},
            "zones": {zone.name: self.totals.zone(zone.name) for zone in self.shapes.zones},
            **{key: value for key, value in optional.items() if value},
        }

    def _place_shapes(self, record: Record) -> list[Event]:
        """Shapes in pixels are for the first frame, and follow a change of resolution.

        If some lie outside that frame, they were drawn for a larger one, which may yet come.
        """
        typed, size = self.typed_shapes, (record.width, record.height)
        if self._placed and self._placed[0] is typed and self._placed[1] == size:
            return []
        if self._placed and self._placed[1][0] and record.width:
            earlier, (width, height) = self._placed
            zoom = size[0] / width, size[1] / height
            self._finder.rescale(earlier.at(size, self.first_size).within(size), zoom)
        self._placed = typed, size
        if record.width:
            sizes = self.first_size or size, size
            self.first_size = min(sizes, key=lambda each: len(typed.outside(each)))
            typed = typed.at(size, self.first_size).within(size)
        elif typed.need_size:
            raise OptionError(f"{self.source}: it states no frame size, so give pixels, not %")
        return self._finder.reshape(typed)

    def _follow_time(self, record: Record) -> list[object]:
        """The gaps that only the records tell of."""
        counted: list[object] = []
        last, time = self.last, record.time or 0
        if last and self.is_observing and self._has_leapt(last, record):
            reason = _CUT if record.gap == 0 and not record.clock else _NO_FRAMES
            counted = self._lose(last.time or 0, last.clock, reason)
        if last and time < (last.time or 0):  # a new run, which took the pixels as they are typed
            self.first_size = self._placed = None
        if record.blind:
            return counted + self._lose(time, record.clock, f"the picture is {record.blind}")
        if (lost := self._lost) and lost.clock:  # a run that was started anew has times of its own
            time = round((lost.time or 0) + max(moment_of(record) - lost.moment, 0), 3)
        return counted + self._regain(time, record.clock)

    def _has_leapt(self, last: Record, record: Record) -> bool:
        """At a stated gap, a restart, a computer's sleep, or far fewer frames than are usual."""
        played = (record.time or 0) - (last.time or 0)
        frames = max((record.frame or 0) - (last.frame or 0), 1)
        is_leap = played > _LEAP_FACTOR * frames * self._pace + _LEAP_SECONDS
        self._pace = played / frames if played > 0 else self._pace
        waited = moment_of(record) - moment_of(last)
        has_slept = waited - played >= self.clock_jump
        return record.gap is not None or is_leap or played < 0 or has_slept

    def _lose(self, time: float, clock: datetime | None, reason: str) -> list[object]:
        if self._lost:
            return []
        self.is_observing, self._known = False, {}
        self._lost = Event(self.source, None, time, clock, "gap", reason=reason)
        return [*self._end(), self._lost]

    def _end(self) -> list[object]:
        """Visits and doubt end with the observed time."""
        return self._count(self._finder.end() + self._follow_doubt(None), math.inf)

    def _follow_doubt(self, reason: str | None) -> list[Event]:
        """From the last frame on, this is the doubt."""
        if reason == self.doubt or not (last := self.last):
            return []
        when, events = (self.source, last.frame, last.time, last.clock), []
        if self.doubt:
            seconds = round(self.doubtful - self._doubt_began, 3)
            events.append(Event(*when, "doubt_end", seconds=seconds))
        if reason:
            events.append(Event(*when, "doubt", reason=reason))
        self.doubt, self._doubt_began = reason, self.doubtful
        return events

    def _regain(self, time: float, clock: datetime | None) -> list[object]:
        if not self._lost:
            return []
        seconds = round(max(time - (self._lost.time or 0), 0), 3)
        if self._lost.reason == _CUT:
            self._cuts += 1
        else:
            self.unobserved += seconds
        self._lost = None
        return [Event(self.source, None, time, clock, "gap_end", seconds=seconds)]

    def _newcomers(self, record: Record) -> int:
        before = len(self._known)
        for track in () if record.found.ids is None else record.found.ids.tolist():
            self._known.pop(track, None)
            self._known[track] = None
        newcomers = len(self._known) - before
        while record.clock and len(self._known) > 10_000:  # those seen longest ago will not return
            del self._known[next(iter(self._known))]
        return newcomers

    def _count(self, events: list[Event], until: float) -> list[object]:
        for event in events:
            self.totals.add(event)
        held = sorted(self._held + events, key=moment_of)
        self._held = [event for event in held if event.moment >= until]
        return [event for event in held if event.moment < until]
