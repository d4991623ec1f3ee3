"""One web page on who came by: paths, a heat map, strips to check the counts by, and stays."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from detector.counting.overlay import colour_of
from detector.counting.report.overview import Overview
from detector.counting.report.pictures import THUMBNAIL, heat_map
from detector.counting.report.strips import PIECE_SECONDS, Strip
from detector.counting.report.timeline import Key, Timeline
from detector.pictures.pages.charts import Chart, stay_class, stays
from detector.pictures.pages.rendering import image_address, write_page

_STRIP_PACE = (15, 300 / PIECE_SECONDS)  # pixels a second, so that a piece fits on a phone
_LEAST_STRIP = 120  # pixels along the line
_WHOLE = "Whole picture"


def write_report(path: Path, overviews: Sequence[Overview], troubles: Sequence[str] = ()) -> None:
    """`troubles` are sentences on the whole run, such as that it was interrupted."""
    sources = [_section(each, len(overviews) > 1) for each in overviews]
    write_page(
        path, "counting/report/page.html", sources=sources, troubles=troubles, thumbnail=THUMBNAIL
    )


def _section(overview: Overview, is_one_of_several: bool) -> dict[str, Any]:
    census, timeline = overview.census, overview.timeline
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
        "census": census,
        "summary": census.summary(),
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
    source, shapes = overview.census.source, overview.shapes
    kinds = {"lines": shapes.lines, "zones": shapes.zones, "ignore": shapes.ignored}
    is_address = re.search(r"[/\\:]|\.[a-zA-Z]\w+$", source)  # and else a camera's name
    return {
        "size": overview.size,
        "drawing": [
            {"kind": kind, "name": shape.name, "points": shape.points}
            for kind in kinds
            for shape in kinds[kind]
        ],
        "choice": source if is_one_of_several else None,
        "name": source,  # by which `count --site` finds its tracks
        "source": source if is_address else None,
    }


def _strip(strip: Strip, timeline: Timeline) -> dict[str, Any]:
    pieces, across = strip.pieces(), max(strip.samples, _LEAST_STRIP)
    # Whoever passes at the usual speed is then as wide as in the video.
    speeds = [step.speed for piece in pieces for _, step in piece.marks]
    pace = min(max(across * median(speeds or [0.5]), _STRIP_PACE[0]), _STRIP_PACE[1])
    steps = [later - then for piece in pieces for then, later in pairwise(piece.moments)]
    step_seconds = min(median(steps or [0.1]), PIECE_SECONDS)
    runs: list[tuple[str, list[dict[str, Any]]]] = []
    for piece in pieces:
        if not (runs and piece.follows):
            runs.append((timeline.when(math.floor(piece.moments[0]), with_day=False), []))
        marks = [
            (way, step, piece.place(step.moment), timeline.when(math.floor(step.moment)))
            for way, step in sorted(piece.marks, key=lambda mark: mark[1].moment)
        ]
        length = math.ceil(pace * min(step_seconds * len(piece.moments), PIECE_SECONDS))
        picture = image_address("jpeg", piece.picture)
        runs[-1][1].append({"picture": picture, "length": length, "marks": marks})
    return {
        "line": strip.line,
        "is_upright": strip.is_upright,
        "since": timeline.when(math.floor(pieces[0].moments[0])) if strip.is_cut else None,
        "marks": len(speeds),
        "across": across,
        "runs": runs,
    }


def _busiest(overview: Overview) -> list[dict[str, Any]]:
    timeline, shapes = overview.timeline, overview.shapes
    counted = [
        (_WHOLE, "arrival", ("arrivals", None)),
        *((line.name, "crossing", ("crossings", line.name)) for line in shapes.lines),
        *((zone.name, "visit", ("enter", zone.name)) for zone in shapes.zones),
    ]
    return [
        {"name": name, "unit": unit, "peaks": [timeline.busiest(key, s) for s in (60, 3600)]}
        for name, unit, key in counted
    ]


def _over_time(overview: Overview) -> list[Chart]:
    census, timeline, shapes = overview.census, overview.timeline, overview.shapes
    series: list[tuple[str, dict[str, Key]]] = [("First seen", {"arrivals": ("arrivals", None)})]
    for line in shapes.lines:
        series.append((line.name, {"in": ("in", line.name), "out": ("out", line.name)}))
    for zone in shapes.zones:
        series.append((zone.name, {"visits": ("enter", zone.name)}))
    in_view = timeline.in_view(f"Most {census.nouns[1]} in view", overview.last_seconds)
    return [in_view, *(timeline.chart(*each, overview.last_seconds) for each in series)]


def _stays(overview: Overview) -> list[Chart]:
    in_view = Counter(stay_class(each.last - each.first) for each in overview.people.values())
    zones = [stays(zone.name, overview.stays[zone.name]) for zone in overview.shapes.zones]
    return [stays(_WHOLE, in_view + overview.stays[None]), *zones]
