"""What the tracking report gathers: strips, bars and people, all in bounded memory."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest

from detector.base.shapes import Shapes
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.events import Event
from detector.counting.report import overview, pictures
from detector.counting.report.timeline import IN_VIEW, Timeline
from detector.io.media.frames import ImageFile, Picture
from tests.tracking.scenes import record


def gathered(line, frames):
    counter = SourceCounter("door.mp4", Shapes.parse(line, ()))
    seen = None
    for item in [*(item for frame in frames for item in counter.add(*frame)), *counter.finish()]:
        if isinstance(item, CountedFrame):
            seen = seen or overview.Overview(item, Timeline())
            seen.add(item)
        elif isinstance(item, Event):
            seen.count(item)
    return seen


def passers_by(is_turned=False, halved_from=None):
    """Three white squares pass the middle, six seconds apart. The second has no track."""
    noise = np.random.default_rng(0).integers(60, 75, (4, 480, 640, 3), np.uint8)
    for frame in range(180):
        who, step = divmod(frame, 60)
        x, y = (160 + 8 * step, 100 + 100 * who)[:: -1 if is_turned else 1]
        image = cv2.rectangle(
            noise[frame % 4].copy(), (x - 20, y - 20), (x + 20, y + 20), (255,) * 3, -1
        )
        found = record(frame, {} if who == 1 else {who: (x, y)})
        if halved_from and frame >= halved_from:
            boxes = replace(found.found, boxes=found.found.boxes / 2)
            found, image = (
                replace(found, width=320, height=240, found=boxes),
                image[::2, ::2].copy(),
            )
        yield found, Picture(image)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("door=320,400,320,-50", {}),
        ("door=320,400,320,0", {"halved_from": 120}),
        ("door=0,320,400,320", {"is_turned": True}),
    ],
)
def test_each_passer_by_is_in_the_strip_once_and_only_the_counted_have_a_mark(line, options):
    strip = gathered(line, passers_by(**options)).strips["door"]
    segments, pictures, marks = strip.segments(), [], []
    for segment in segments:
        picture = cv2.imdecode(np.frombuffer(segment.picture, np.uint8), cv2.IMREAD_GRAYSCALE)
        picture = picture if strip.is_upright else picture.T
        before = sum(each.shape[1] for each in pictures)
        for way, step in segment.marks:
            assert way == "in"
            marks.append(
                (before + segment.place(step.moment) * picture.shape[1], step.along * len(picture))
            )
        pictures.append(picture)
    *_, centres = cv2.connectedComponentsWithStats((np.hstack(pictures) > 160).astype(np.uint8))
    assert len(centres) == 1 + 3
    np.testing.assert_allclose(marks, centres[[1, 3]], atol=2)
    assert sum(len(segment.moments) for segment in segments) < 180 / 2.5


def test_a_strip_keeps_only_its_latest_segments(monkeypatch):
    monkeypatch.setattr(pictures, "MOST_SEGMENTS", 1)
    strip = gathered("door=320,400,320,0", passers_by()).strips["door"]
    [segment] = strip.segments()
    assert strip.is_cut and segment.moments[0] > 12


def test_a_video_that_ends_before_its_tracks_costs_only_the_later_pictures(tmp_path):
    gone = ImageFile(str(tmp_path / "gone.png"))
    frames = ((found, picture if found.frame < 100 else gone) for found, picture in passers_by())
    seen = gathered("door=320,400,320,0", frames)
    assert "no pictures from 0:10 on" in seen.picture_trouble and len(seen.people) == 2
    assert [
        step.track for segment in seen.strips["door"].segments() for _, step in segment.marks
    ] == [0]


def test_the_overview_of_a_long_run_stays_small(monkeypatch):
    monkeypatch.setattr(overview, "MOST_PEOPLE", 20)
    walks = ({0: (50 + n % 2 * 50, 200), 1 + n // 2: (350 - n % 2 * 99, 200)} for n in range(1000))
    seen = gathered("door=300,0,300,480", ([record(30 * n, feet)] for n, feet in enumerate(walks)))
    assert len(seen.people) == 20 and len(seen.people[0].path) <= 120
    assert seen.stays[None].total() == 501 - 20
    bars = seen.timeline.chart("door", {"in": ("in", "door")}, 3).bars
    assert len(bars) == 50 and sum(bar.values[0] for bar in bars) == 500


@pytest.mark.parametrize(("interval", "width"), [(None, 300), (900, 900), (7, 28), (0.5, 60)])
def test_bars_and_busiest_times_agree_with_a_plain_count(interval, width):
    random, timeline = np.random.default_rng(1), Timeline(interval)
    moments = np.sort(random.uniform(0, 30_000, 3000))
    present = random.integers(0, 50, len(moments))
    for moment, step, many in zip(moments, np.diff(moments, prepend=0), present, strict=True):
        timeline.advance(moment, None)
        timeline.observe(moment, step, many)
        timeline.count(("in", "door"), moment)
    assert timeline.bar_seconds == width
    numbers = (moments // width).astype(int)
    bars = timeline.chart("door", {"in": ("in", "door")}, 0).bars
    assert [bar.values[0] for bar in bars] == np.bincount(numbers)[numbers[0] :].tolist()
    assert [bar.observed for bar in bars[1:-1]] == pytest.approx([1] * (len(bars) - 2))
    most = [present[numbers == n].max(initial=0) for n in range(numbers[0], numbers[-1] + 1)]
    assert [bar.values[0] for bar in timeline.chart("", {"": IN_VIEW}, 0).bars] == most
    for seconds in 60, 3600:
        [(number, count)] = Counter(moments // seconds).most_common(1)
        span = f"{timeline.when(number * seconds)} to {timeline.when((number + 1) * seconds)}"
        assert timeline.busiest(("crossings", "door"), seconds) == (span, count)


def test_an_hour_that_comes_twice_has_two_bars():
    timeline = Timeline(3600)
    for text in "01:30+02:00", "02:30+02:00", "02:00+01:00", "03:30+01:00":
        clock = datetime.fromisoformat(f"2025-10-26T{text}")
        timeline.advance(clock.timestamp(), clock)
    ticks = [bar.tick for bar in timeline.chart("", {"": IN_VIEW}, 0).bars]
    assert ticks == ["01:00", "02:00", "02:00", "03:00"]


def test_bars_of_a_day_begin_at_midnight_also_after_the_clocks_change():
    timeline = Timeline(86400, ZoneInfo("Europe/Berlin"))
    for text in "25T12:00+02:00", "26T23:30+01:00", "27T00:30+01:00":
        clock = datetime.fromisoformat(f"2025-10-{text}")
        timeline.advance(clock.timestamp(), clock)
        timeline.count(("in", "door"), clock.timestamp())
    bars = timeline.chart("door", {"in": ("in", "door")}, 0).bars
    assert [(bar.tick[4:], *bar.values) for bar in bars] == [
        (f"{n} 00:00", 1) for n in (25, 26, 27)
    ]
