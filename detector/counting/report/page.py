"""One web page on who came by: paths, a heat map, strips to check the counts by, and stays."""

import math
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import tzinfo
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, Self

from detector.base.files.atomic import check_writable
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.events import Event
from detector.counting.local_time import HOUR
from detector.counting.overlay import colour_of
from detector.counting.report.offers import offers
from detector.counting.report.overview import Overview
from detector.counting.report.pictures import SEGMENT_SECONDS, THUMBNAIL, Strip, heat_map
from detector.counting.report.timeline import ARRIVALS, IN_VIEW, Key, Timeline
from detector.io.pipeline.outputs import End
from detector.io.records.file import locked
from detector.io.records.record import Failure
from detector.pictures.pages.charts import Chart, stay_class, stays
from detector.pictures.pages.rendering import image_address, write_page

_REWRITE_SECONDS = 300.0  # a live run writes the page anew after so many seconds
_MOST_FAILURES = 20  # the page names so many inputs that failed
# A strip runs at so many pixels a second at least and at most, so that a segment fits on a phone.
_STRIP_PACE = (15, 300 / SEGMENT_SECONDS)
_LEAST_STRIP = 120  # a strip shows its line so many pixels long at least
_WHOLE = "Whole picture"
_INTERRUPTED = "The run was interrupted, so this page covers only what had been read by then."
_RUNNING = "The run had not ended when this page was written, so it may have counted more since."


class ReportFile(ExitStack):
    """The page is written at the end of a run, and now and then during a live one."""

    def __init__(
        self,
        path: Path,
        interval: float | None = None,
        pictures: bool = True,
        timezone: tzinfo | None = None,
        live: bool = False,
    ) -> None:
        super().__init__()
        self._path, self._pictures, self._live = path, pictures, live
        self._new_timeline = partial(Timeline, interval, timezone)
        self._overviews: dict[SourceCounter, Overview] = {}
        self._current: dict[str, Overview] = {}
        self._failures: list[str] = []
        self._unseen: dict[str, str] = {}
        """Why a live source has given no frame so far."""
        self._written = time.monotonic()

    def __enter__(self) -> Self:
        check_writable(self._path)
        self.enter_context(locked(self._path))
        return self

    def write(self, item: object) -> None:
        if isinstance(item, CountedFrame):
            if (counter := item.counter) not in self._overviews:
                overview = Overview(item, self._new_timeline(), self._pictures)
                self._overviews[counter] = self._current[counter.source] = overview
                self._unseen.pop(counter.source, None)
            self._overviews[counter].add(item)
        elif isinstance(item, Event) and item.source in self._current:
            self._current[item.source].count(item)
        elif isinstance(item, Event) and item.reason:
            self._unseen[item.source] = item.reason
        elif isinstance(item, SourceCounter) and item in self._overviews:
            self._overviews[item].backdrop.finish()
        elif isinstance(item, Failure):
            self._failures.append(item.error)
            self._unseen.pop(item.source, None)
        if isinstance(item, End):
            self._save(*[_INTERRUPTED] * item.was_interrupted)
        elif self._live and time.monotonic() - self._written > _REWRITE_SECONDS:
            self._save(_RUNNING)

    def _save(self, *states: str) -> None:
        self._written = time.monotonic()
        failed = [f"An input failed: {error}" for error in self._failures]
        failed += [f"No frame came from {source}: {why}" for source, why in self._unseen.items()]
        if (more := len(failed) - _MOST_FAILURES) > 1:
            failed[_MOST_FAILURES:] = [f"{more:,} more inputs failed."]
        sources = [_section(each, len(self._overviews) > 1) for each in self._overviews.values()]
        if sources:  # an earlier report stays until there is something to show
            shown = {"sources": sources, "troubles": [*states, *failed], "thumbnail": THUMBNAIL}
            write_page(self._path, "counting/report/page.html", **shown)


def _section(overview: Overview, is_one_of_several: bool) -> dict[str, Any]:
    timeline = overview.timeline
    people = [
        {
            "id": person.id,
            "colour": "#{:02x}{:02x}{:02x}".format(*colour_of(person.id)),
            "path": " ".join(f"{x:.0f},{y:.0f}" for x, y in (*person.path, person.place)),
            "first": timeline.when(math.floor(person.first), with_day=False),
            "seconds": person.last - person.first,
            "picture": image_address("jpeg", person.thumbnail),
        }
        for person in sorted(overview.people.values(), key=lambda person: person.id)
    ]
    columns, rows = (min(int(side / overview.square) + 1, 2000) for side in overview.size)
    return {
        "overview": overview,
        "scene": image_address("jpeg", overview.backdrop.picture()),
        "heat": image_address("png", heat_map(overview.heat, columns, rows)),
        "heat_size": (columns * overview.square, rows * overview.square),
        "camera": _camera(overview, is_one_of_several),
        "people": people,
        "strips": [_strip(strip, timeline) for strip in overview.strips.values()],
        "busiest": _busiest(overview),
        "over_time": _over_time(overview),
        "stays": _stays(overview),
    }


def _camera(overview: Overview, is_one_of_several: bool) -> dict[str, Any]:
    """What the page's script needs to offer the options, and the text for a site file."""
    source, shapes = overview.counter.source, overview.shapes
    kinds = {"lines": shapes.lines, "zones": shapes.zones, "ignore": shapes.ignored}
    return {
        "size": overview.size,
        "drawing": [
            {"kind": kind, "name": shape.name, "points": shape.points}
            for kind in kinds
            for shape in kinds[kind]
        ],
        "choice": source if is_one_of_several else None,
        "name": source,  # by which `count --site` finds its tracks
        **offers(overview.counter),
    }


def _strip(strip: Strip, timeline: Timeline) -> dict[str, Any]:
    segments, across = strip.segments(), max(strip.samples, _LEAST_STRIP)
    # Whoever passes at the usual speed is then as wide as in the video.
    speeds = [step.speed for segment in segments for _, step in segment.marks]
    pace = min(max(across * median(speeds or [0.5]), _STRIP_PACE[0]), _STRIP_PACE[1])
    steps = [later - then for segment in segments for then, later in pairwise(segment.moments)]
    step_seconds = min(median(steps or [0.1]), SEGMENT_SECONDS)
    runs: list[list[dict[str, Any]]] = []
    for segment in segments:
        if not (runs and segment.follows):
            runs.append([])
        steps_in = [*segment.marks, *((None, step) for step in strip.uncounted(segment))]
        marks = [(way, step, segment.place(step.moment)) for way, step in steps_in]
        seconds = range(math.floor(segment.moments[0]), math.floor(segment.moments[-1]) + 1)
        edges = pairwise([0, *map(segment.place, seconds[1:]), 1])
        length = math.ceil(pace * min(step_seconds * len(segment.moments), SEGMENT_SECONDS))
        part = {"picture": image_address("jpeg", segment.picture), "length": length}
        runs[-1].append(part | {"marks": marks, "seconds": list(zip(seconds, edges, strict=True))})
    return {
        "line": strip.line,
        "is_upright": strip.is_upright,
        "since": timeline.when(math.floor(segments[0].moments[0])) if strip.is_cut else None,
        "marks": len(speeds),
        "across": across,
        "runs": runs,
    }


def _busiest(overview: Overview) -> list[dict[str, Any]]:
    timeline, shapes = overview.timeline, overview.shapes
    counted = [
        (_WHOLE, "arrival", ARRIVALS),
        *((line.name, "crossing", ("crossings", line.name)) for line in shapes.lines),
        *((zone.name, "visit", ("enter", zone.name)) for zone in shapes.zones),
    ]
    return [
        {"name": name, "unit": unit, "peaks": [timeline.busiest(key, s) for s in (60, HOUR)]}
        for name, unit, key in counted
    ]


def _over_time(overview: Overview) -> list[Chart]:
    lines, zones = overview.shapes.lines, overview.shapes.zones
    charts: list[tuple[str, Mapping[str, Key]]] = [
        (f"Most {overview.counter.nouns[1]} in view", {"at once": IN_VIEW}),
        ("First seen", {"arrivals": ARRIVALS}),
        *((line.name, {"in": ("in", line.name), "out": ("out", line.name)}) for line in lines),
        *((zone.name, {"visits": ("enter", zone.name)}) for zone in zones),
    ]
    return [overview.timeline.chart(*each, overview.last_seconds) for each in charts]


def _stays(overview: Overview) -> list[Chart]:
    in_view = Counter(stay_class(each.last - each.first) for each in overview.people.values())
    zones = [stays(zone.name, overview.stays[zone.name]) for zone in overview.shapes.zones]
    return [stays(_WHOLE, in_view + overview.stays[None]), *zones]
