"""Most frames are not looked at, and no crossing is lost for that."""

import json

import numpy as np
import pytest

import detector
from detector.base.boxes import centres
from tests.io.media.videos import make_video
from tests.tracking.scenes import picture
from tests.tracking.test_tracker import follow, ids_in

RATE, HEIGHT = 25, 90
SHAPES = {"line": "door=200,0,200,160", "zone": "mat=150,0,154,0,154,160,150,160"}


def film(*paths, empty=4):
    return [picture(seed=n) for n in range(empty)] + [
        picture(places, seed=n) for n, places in enumerate(zip(*paths, strict=False))
    ]


def walk(speed, start=20, end=300):
    """`speed` is in heights a second."""
    return np.arange(start, end, np.sign(end - start) * speed * HEIGHT / RATE)


def looked_at(frames):
    return np.mean([not np.isnan(found.scores).all() for found in frames])


def events_of(folder, pictures, **options):
    clip = make_video(folder / "clip.mp4", range(0, 40 * len(pictures), 40), pictures=pictures)
    frames = list(
        detector.track(clip, events=folder / "e.jsonl", threads=1, learn=False, **options)
    )
    assert len(frames) == len(pictures)
    lines = (folder / "e.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines], [frame.detections for frame in frames]


def test_a_lone_walker_is_seldom_looked_at_and_has_a_box_in_every_frame():
    places = walk(0.8, 40, 280)
    frames = follow(film(places, empty=0), RATE)[1][15:]
    assert looked_at(frames) < 0.2 and ids_in(frames) == [1]
    assert np.allclose([centres(found.boxes)[0, 0] for found in frames], places[15:], atol=9)


def test_whoever_is_fast_or_near_another_is_looked_at_more_often():
    lone, fast, pair = (
        looked_at(follow(film(*paths, empty=0), RATE)[1][10:])
        for paths in ([walk(0.8, 100)], [walk(2.5)], [walk(0.8, 100), walk(0.4, 130)])
    )
    assert fast > 1.5 * lone and pair > 1.5 * lone


def test_the_accurate_preset_looks_at_every_frame():
    assert looked_at(follow(film(walk(0.8, 100, 150), empty=0), RATE, preset="accurate")[1]) == 1


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("speed", [0.8, 2.5, 5])
def test_no_crossing_is_lost_to_a_runner_or_a_thin_zone(tmp_path, speed, online):
    places = walk(speed, -20, 340)
    events, _ = events_of(tmp_path, film(places), online=online, **SHAPES)
    assert [event["event"] for event in events] == ["enter", "leave", "out"]
    crossed = 4 + np.searchsorted(places, 200 + 0.1 * HEIGHT)
    assert abs(events[-1]["frame"] - crossed) <= 2


def test_someone_who_turns_back_at_a_line_is_not_carried_over_it(tmp_path):
    places = np.append(walk(1.1, 40, 185), walk(1.1, 185, 100))
    events, frames = events_of(tmp_path, film(places), online=True, line=SHAPES["line"])
    far_from_any = follow(film(places), RATE)[1]
    assert not events and looked_at(frames[36:50]) > looked_at(far_from_any[36:50])


def test_looking_ahead_gives_boxes_up_to_the_last_frame(tmp_path):
    _, frames = events_of(tmp_path, film(walk(0.5, 100, 190), empty=0))
    assert all(len(found) == 1 for found in frames)
