"""The tracker on pictures."""

import cv2
import numpy as np
import pytest

import detector
from detector.base.boxes import centres
from detector.detection.scanning.cascade import Cascade
from detector.io.media.images import read_image
from detector.tracking.planning import Perspective
from tests.io.media.videos import PHOTO
from tests.tracking.scenes import crossing, make_crossing, picture


def follow(pictures, rate=10, **options):
    tracker = detector.Tracker(threads=1, **options)
    return tracker, [tracker.update(image, n / rate) for n, image in enumerate(pictures)]


def ids_in(frames):
    return sorted({track for found in frames for track in found.ids.tolist()})


@pytest.fixture
def windows(monkeypatch):
    """The number of sliding windows in each scan."""
    counts, run = [], Cascade.run

    def counting(self, pyramid, gate, tiles):
        counts.append(sum(tile.across.windows * tile.down.windows for tile in tiles))
        return run(self, pyramid, gate, tiles)

    monkeypatch.setattr(Cascade, "run", counting)
    return counts


def test_a_fixed_camera_gives_the_same_people_for_a_fraction_of_the_windows(windows):
    pictures, scanned = [picture(seed=n) for n in range(20)] + crossing(), {}
    for camera in "auto", "moving":
        windows.clear()
        _, frames = follow(pictures, camera=camera)
        assert ids_in(frames) == [1, 2] and not ids_in(frames[:20]) and len(frames[25]) == 2
        first, last = (centres(frames[n].boxes)[:, 0] for n in (25, -1))
        assert np.allclose(np.abs(last - first), 168, atol=12)
        scanned[camera] = sum(windows)
    assert scanned["auto"] < scanned["moving"] / 2  # two people crowd so small a frame


@pytest.mark.parametrize("camera", ["fixed", "moving"])
def test_the_kernel_stage_is_for_moving_cameras_and_raises_no_score(camera):
    pictures = [picture(seed=n) for n in range(5)] + crossing()[:10]
    full, linear = (
        np.concatenate([each.scores for each in follow(pictures, camera=camera, linear=only)[1]])
        for only in (False, True)
    )
    full, linear = full[~np.isnan(full)], linear[~np.isnan(linear)]
    assert len(full) > 4 and (full <= linear).all()
    assert (full < linear).any() == (camera == "moving")


def test_an_empty_scene_is_only_swept(windows):
    stills = [picture(seed=n) for n in range(5)]
    assert not ids_in(follow(stills * 60, rate=5)[1])
    assert len(windows) <= 5


def test_rain_is_not_searched(windows):
    random, pictures = np.random.default_rng(0), [picture(seed=n) for n in range(30)]
    for image in pictures[1:]:
        for x in random.choice(np.arange(0, 320, 4), 20, replace=False):
            image[(y := random.integers(140)) : y + 30, x] = 255
    assert not ids_in(follow(pictures)[1]) and sum(windows[1:]) < windows[0] / 20


def test_someone_who_stands_for_minutes_is_kept():
    walk = [picture([40 + 20 * n]) for n in range(6)]
    stills = [picture([140], seed=n) for n in range(5)]
    _, frames = follow([picture(), *walk, *stills * 60], rate=2.5)
    assert [found.ids.tolist() for found in frames[3:]] == [[1]] * (len(frames) - 3)


def test_whoever_stands_there_from_the_start_is_found():
    assert follow([picture([160])] * 8)[1][-1].ids.tolist() == [1]


@pytest.mark.parametrize("light", [1, 0.6])
def test_a_patch_of_background_that_scores_a_little_is_no_track(light):
    score = detector.Detector(min_height=48, linear=True).detect(picture([160])).scores[0]
    pictures = [picture([160], light=1 if n < 10 else light, seed=n) for n in range(35)]
    assert not ids_in(follow(pictures, threshold=score - 0.1)[1])
    assert ids_in(
        follow(pictures[:10], threshold=score - 0.1, camera="moving", linear=True)[1]
    ) == [1]


UPSETS = {
    "light": lambda n: {"light": 1 if n < 15 else 0.55},
    "clouds": lambda n: {"light": 0.8 + 0.2 * np.cos(n / 4)},
    "knock": lambda n: {"camera": (0, 0) if n < 15 else (9, -6)},
    "shaking": lambda n: {"camera": (n * 7 % 5 - 2, n * 3 % 7 - 3)},
}


@pytest.mark.parametrize("upset", UPSETS)
def test_an_upset_costs_no_people(upset):
    def places(n):
        return 40 + 3 * n, 290 - 2 * (n - 18) if n >= 18 else None

    _, frames = follow(picture(places(n), seed=n, **UPSETS[upset](n)) for n in range(42))
    assert ids_in(frames) == [1, 2]
    assert all(
        len(found) == 1 + (n > 20)
        for n, found in enumerate(frames)
        if n > 3 and n not in (18, 19, 20)
    )


def test_a_pan_is_noticed_and_measured_and_so_is_its_end():
    tracker, frames = follow(picture([200], camera=(5 * n, 0)) for n in range(20))
    scene = tracker._tracker.scene
    assert ids_in(frames) == [1] and scene.background is None
    assert scene.camera.shift == pytest.approx([-95, 0], abs=12)
    for n in range(20, 45):
        found = tracker.update(picture([200], camera=(95, 0)), n / 10)
    assert scene.background and found.ids.tolist() == [1]


@pytest.mark.parametrize("camera", ["auto", "fixed"])
def test_a_camera_that_sways_is_fixed_and_keeps_its_background(camera):
    photo = read_image(PHOTO)

    def view(x, y):
        return photo[400 + y : 560 + y, 40 + x : 360 + x]

    sway = (view(round(6 * np.sin(n / 5)), round(4 * np.sin(n / 3))) for n in range(40))
    tracker, _ = follow(sway, camera=camera)
    background = tracker._tracker.scene.background
    assert tracker._tracker.camera == "fixed" and background.changed_share < 0.01
    for n in range(40, 70):  # it comes to rest elsewhere, and no edge of the view stays unknown
        tracker.update(view(8, 5), n / 10)
    assert tracker._tracker.scene.background is background and background.changed_share < 0.01
    entering = background.thumbnail.copy()
    entering[:, -3:] = 255
    background.compare(entering)
    assert background.foreground[:, -3:].all()


def test_the_heights_follow_the_footage_unless_they_are_given():
    def scaled(image, factor):
        size = np.multiply(image.shape[1::-1], factor).astype(int)
        return np.pad(
            cv2.resize(image, size), ((0, 160 - size[1]), (0, 320 - size[0]), (0, 0)), "edge"
        )

    large = [picture([80 + n % 2, 240], seed=n) for n in range(20)]
    assert follow(large, 2, min_height=50)[0]._tracker.scene.planner.min_height == 50
    tracker, _ = follow(large, 2, camera="moving")
    assert 60 < tracker._tracker.scene.planner.min_height < 80
    small = [tracker.update(scaled(large[0], 0.55), 14 + n / 2) for n in range(12)]
    assert len(small[-1]) and tracker._tracker.scene.planner.min_height == 48


def test_bgr_grey_another_size_and_a_repeated_time_all_work():
    pictures = crossing(6)
    tracker, frames = follow(pictures)
    other = detector.Tracker(threads=2)
    for n, image in enumerate(pictures):
        assert np.array_equal(other.update(image[..., ::-1], n / 10, "bgr").boxes, frames[n].boxes)
    later = [tracker.update(crossing(9)[n][..., 1], n / 10) for n in (5, 6, 6, 7, 8)]
    assert later[-1].ids.tolist() == [1, 2]
    assert not len(tracker.update(np.zeros((1, 1), np.uint8), 5))


@pytest.mark.parametrize("time", [0.5, float("nan"), float("inf"), "2", None])
def test_a_wrong_time_is_refused(time):
    tracker = detector.Tracker()
    tracker.update(picture(), 1)
    with pytest.raises(detector.PedhogError, match="time"):
        tracker.update(picture(), time)


def test_track_gives_each_frames_own_pixels(tmp_path):
    clip = make_crossing(tmp_path / "clip.mp4")
    plain = [frame.image for frame in detector.Detector(min_height=150).stream(clip)]
    frames = list(detector.track(clip, threads=1))
    assert [frame.detections.ids.tolist() for frame in frames] == [[1, 2]] * 30
    assert all(np.array_equal(frames[n].image, plain[n]) for n in (3, 29, 0))


def test_noise_in_the_dark_is_no_moving_camera(windows):
    tracker, _ = follow(picture(light=0.1, seed=n) for n in range(40))
    assert tracker._tracker.camera == "fixed" and len(windows) == 1


def test_heights_are_learned_by_place():
    perspective, feet = Perspective(), np.linspace(100, 500, 30)
    boxes = np.array([[0, 400 - height, 30, 400] for height in (40, 85, 140, 170, 260)], float)
    assert not perspective.are_odd(boxes).any()
    heights = 20 + 0.3 * feet
    perspective.learn(np.column_stack([feet, feet - heights / 2, heights]))
    assert perspective.heights(200, 400) == pytest.approx((80 / 1.3, 140 * 1.3))
    assert perspective.are_odd(boxes).tolist() == [True, False, False, False, True]
