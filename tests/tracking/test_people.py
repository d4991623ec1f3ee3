"""From video to counts: weak and small people are found, and one person stays one."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

import detector
from tests.io.media.videos import make_video
from tests.tracking.scenes import SIZE, crossing, picture
from tests.tracking.test_tracker import follow, ids_in

WALK = [picture()] * 3 + [picture([40 + 8 * n], seed=n) for n in range(30)]


def events_of(folder, source, **options):
    shapes = {"line": "door=180,0,180,160", "zone": "mat=110,0,230,0,230,160,110,160"}
    frames = list(detector.track(source, events=folder / "e.jsonl", threads=1, **shapes, **options))
    assert ids_in(frame.detections for frame in frames) == [1]
    return [json.loads(line)["event"] for line in (folder / "e.jsonl").read_text().splitlines()]


def behind_glass(image, n):
    image = image.copy()
    image[:, 130:200] = 0.6 * image[:, 130:200] + (0, 60, 90)
    return image


def in_infrared(image, n):
    return image if n < 19 else np.dstack([255 - image[..., 1]] * 3)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("change", [behind_glass, in_infrared])
def test_one_person_stays_one_though_their_colours_change(tmp_path, change, online):
    pictures = [change(image, n) for n, image in enumerate(WALK)]
    clip = make_video(tmp_path / "clip.mp4", range(0, 3300, 100), pictures=pictures)
    assert events_of(tmp_path, clip, online=online) == ["enter", "out", "leave"]


@pytest.mark.parametrize(("size", "online"), [((512, 256), False), ((224, 128), True)])
def test_one_person_stays_one_through_a_change_of_resolution(tmp_path, size, online):
    parts = (
        WALK[:19],
        [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in WALK[19:]],
    )
    files = [
        make_video(tmp_path / f"{n}.ts", range(0, 100 * len(part), 100), pictures=part)
        for n, part in enumerate(parts)
    ]
    (tmp_path / "whole.ts").write_bytes(b"".join(path.read_bytes() for path in files))
    assert events_of(tmp_path, tmp_path / "whole.ts", online=online) == ["enter", "out", "leave"]


def test_a_new_resolution_is_taken_up_once_nobody_is_in_view():
    tracker, frames = follow(WALK[:10])
    found = tracker.update(cv2.resize(WALK[10], (640, 320)), 1)
    assert np.allclose(found.boxes, 2 * frames[-1].boxes, atol=25)
    assert tracker._tracker.scene.size == SIZE
    for time in range(2, 8):
        tracker.update(cv2.resize(WALK[0], (640, 320)), time)
    assert tracker._tracker.scene.size == (640, 320)


def test_motion_speaks_for_a_weak_person():
    scores = np.concatenate([found.scores for found in follow(WALK)[1]])
    threshold = float(np.nanmax(scores)) + 0.3
    assert ids_in(follow(WALK, threshold=threshold)[1]) == [1]
    assert not ids_in(follow(WALK, threshold=threshold, camera="moving")[1])


def test_motion_does_not_speak_for_an_object_of_another_shape():
    model = detector.load_model("pedestrian")
    wide = [
        replace(each, window=replace(each.window, object_width=each.window.object_height * 0.55))
        for each in model.stages
    ]
    options = {"model": replace(model, stages=tuple(wide), label="pram"), "min_height": 48}
    scores = np.concatenate([found.scores for found in follow(WALK, threshold=-1, **options)[1]])
    assert not ids_in(follow(WALK, threshold=float(np.nanmax(scores)) + 0.3, **options)[1])


@pytest.mark.parametrize("level", [30, 100, 240])
def test_a_door_that_opens_and_stays_open_is_nobody(level):
    pictures = [picture(seed=n) for n in range(60)]
    for n, image in enumerate(pictures[10:]):
        image[35:125, 140 : 140 + min(4 * n, 36)] = level
    assert not ids_in(follow(pictures)[1])


def test_small_people_are_found_where_they_move_unless_a_height_is_given():
    pictures = [picture()] * 3 + crossing()[:12]
    small = [cv2.resize(each, (107, 53), interpolation=cv2.INTER_AREA) for each in pictures]
    small = [np.pad(each, ((50, 57), (100, 113), (0, 0)), "edge") for each in small]
    found = follow(small)[1][-1]
    assert len(found) == 2 and np.allclose(found.boxes[:, 3] - found.boxes[:, 1], 30, atol=6)
    assert not ids_in(follow(small, min_height=80)[1])
