"""Drawn people walk under a steep camera that lies on its side. The bundled model misses them."""

import json
import re
import tempfile
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import detector
from detector.base.boxes import around, ious
from detector.io.media.frames import Moment, Picture, Selection
from detector.io.media.images import read_image
from detector.io.media.inputs import resolve
from detector.io.media.recordings import STRETCH_SECONDS, stretches
from detector.training.adapting import adaptation, blobs, comparison, patches, survey
from detector.training.adapting.footage import Shot
from detector.training.adapting.options import AdaptOptions
from detector.training.adapting.run import learn_camera
from tests.io.media.videos import PHOTO, make_video, number_of
from tests.training.adapting.scenes import RATE, Street

BUNDLED = detector.load_model()
SIDEWAYS = Street(roll=90)
ROAD = Street(tilt=35, height=12, people=0, cars=2)


@pytest.fixture(scope="module", autouse=True)
def less_work():
    """Drawn scenes are easy, so a quarter of the usual samples will do."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "_WITH_PEOPLE", "_ANYWHERE", "_CROWDS":
            patch.setattr(patches, name, getattr(patches, name) // 4)
        patch.setattr(adaptation, "_EFFORT", 0.05)
        patch.setattr(survey, "_SHOTS", 8)
        yield


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("adapt"), []
    clip = SIDEWAYS.film(folder / "walk.mp4", 8)
    detector.adapt(clip, out=folder / "camera.npz", report=folder / "r.html", log=lines.append)
    return clip, detector.load_model(folder / "camera.npz"), lines


def hits_and_strays(model, street, zoom=1):
    """Shares of the whole people, in frames later than any that were filmed."""
    finder, hits, strays, people = detector.Detector(model), 0, 0, 0
    for number in range(100, 130, 3):
        picture, boxes = street.frame(number)
        found = finder.detect(picture.repeat(zoom, 0).repeat(zoom, 1)).boxes / zoom
        is_whole = ((boxes[:, :2] > 0) & (boxes[:, 2:] < street.size)).all(axis=1)
        overlaps = ious(found, boxes)
        hits += (overlaps[:, is_whole] > 0.4).any(axis=0).sum()
        strays, people = strays + (overlaps < 0.1).all(axis=1).sum(), people + is_whole.sum()
    return hits / people, strays / people


def test_it_learns_the_geometry_and_finds_people_whom_it_has_not_seen(adapted):
    _, model, lines = adapted
    facts = model.geometry.facts()
    assert abs(facts["degrees_looking_down"] - SIDEWAYS.tilt) < 15
    assert abs(facts["degrees_leaning"] - SIDEWAYS.roll) < 15 and facts["anchor"] == "centre"
    assert hits_and_strays(BUNDLED, SIDEWAYS)[0] < 0.2
    for zoom in 1, 2:
        hits, strays = hits_and_strays(model, SIDEWAYS, zoom)
        assert hits > 0.8 and strays < 0.1
    assert model.training["adapted"]["outcome"] == "refined"
    assert model.training["adapted"]["reason"] in lines and model.training["held_out"] is None


def test_the_report_and_info_show_what_was_learned(adapted, pedhog):
    clip, model, lines = adapted
    page = (clip.parent / "r.html").read_text("utf-8")
    for text in "walk.mp4 at ", "How the weights changed", "pedestrian", "looks down by about":
        assert text in page
    assert not any("miss rate" in text or "precision" in text for text in (*lines, page))
    shown = json.loads(pedhog("info", clip.parent / "camera.npz", "--json").out)
    assert shown["geometry"] == model.geometry.facts()


def test_the_report_opens_with_a_verdict_and_its_outlines_lie_on_people(adapted):
    page = (adapted[0].parent / "r.html").read_text("utf-8")
    assert re.search(r"walk.mp4</h1>\s*<p><b>The model now suits this camera better", page)
    frames = re.findall(r'base64,([^"]+)" alt="A frame.*\s*<figcaption>walk.mp4 at (\S+) s', page)
    assert len(frames) == 4
    for text, seconds in frames:
        picture = cv2.imdecode(np.frombuffer(b64decode(text), np.uint8), cv2.IMREAD_COLOR)
        yellow = np.argwhere(cv2.inRange(picture, (0, 170, 200), (90, 255, 255)))[:, None, ::-1]
        points = yellow * SIDEWAYS.size[0] / picture.shape[1]
        boxes = SIDEWAYS.frame(round(float(seconds) * RATE))[1]
        is_on = ((points > boxes[:, :2] - 8) & (points < boxes[:, 2:] + 8)).all(axis=2).any(axis=1)
        assert len(points) > 50 and is_on.mean() > 0.8


def notes_of(pedhog, *arguments):
    result = pedhog("track", *arguments)
    assert result.status == 0
    return result.out + result.err


def test_track_says_when_it_misses_what_moves_and_when_the_model_is_another_cameras(
    adapted, pedhog
):
    clip, model = adapted[0], adapted[0].parent / "camera.npz"
    assert "without being counted" in notes_of(pedhog, clip, "--no-learn")
    assert "too low" not in notes_of(pedhog, clip, "--model", model)
    other = replace(SIDEWAYS, seed=1).film(Path("other.mp4"), 1)
    assert "the view is not the one" in notes_of(pedhog, other, "--model", model)


def test_in_a_picture_of_another_shape_it_warns_and_scans_upright(adapted, caplog):
    found = detector.Detector(adapted[1], min_height=60).detect(read_image(PHOTO)[:400])
    assert len(found) >= 5 and "does not fit" in caplog.text


def test_adapting_again_starts_from_the_same_weights(adapted, monkeypatch):
    clip, once, _ = adapted
    monkeypatch.setattr(comparison.Agreement, "is_better_than", lambda *_: True)
    twice = detector.adapt(clip, model=once)
    first, second, start = (each.stages[-1].weights for each in (once, twice, BUNDLED))
    np.testing.assert_array_equal(twice.stages[-1].unadapted[:-1], start.ravel())
    assert 0 < np.linalg.norm(second - first) < 0.6 * np.linalg.norm(first - start)


def test_a_blob_that_is_two_pixels_wide_has_its_moments():
    foreground = np.zeros((60, 80), np.uint8)
    foreground[10:50, 30:32] = 200
    shot = Shot("sliver", 0.0, Path(), (80, 60), foreground=foreground)
    ((x, y, length, *_),) = blobs._blobs(shot)
    assert (x, y, length) == pytest.approx((31, 30, 46), abs=0.5)


def drawn_footage(kind, random):
    if kind == "crowded":
        street = Street(tilt=random.uniform(30, 85), people=25, size=(160, 120), focal=120)
        return [street.frame(number)[0] for number in range(9)]
    count = 1 if kind == "one frame" else random.integers(2, 12)
    width, height = 2 * random.integers(1, 5 if kind == "tiny" else 60, 2)
    frames = np.repeat(random.integers(0, 256, (1, height, width, 3), np.uint8), count, axis=0)
    if kind in ("black", "flashing"):
        frames[:: 1 + (kind == "flashing")] = 0
    if kind == "noise":
        frames = random.integers(0, 256, frames.shape, np.uint8)
    for number, frame in enumerate(frames if kind in ("slivers", "tiny") else ()):
        frame[:] = 40
        frame[height // 4 :, 2 * number :: 9] = 250
    return list(frames)


@pytest.mark.parametrize("from_motion", [False, True])
@pytest.mark.parametrize(
    "kind", ["empty", "one frame", "tiny", "black", "flashing", "noise", "slivers", "crowded"]
)
def test_any_footage_gives_a_model_and_a_report(kind, from_motion, tmp_path):
    for seed in range(1 if kind == "crowded" else 3):
        pictures = drawn_footage(kind, np.random.default_rng(seed))
        footage = ((Moment(n, n / RATE, 1 / RATE), Picture(p)) for n, p in enumerate(pictures))
        files = {"out": tmp_path / "m.npz", "report": tmp_path / "r.html"}
        learn_camera([(kind, footage)], AdaptOptions.of(from_motion=from_motion, **files), None)
        reason = detector.load_model(files["out"]).training["adapted"]["reason"]
        assert reason[:20] in files["report"].read_text("utf-8")


def test_cars_are_learned_only_when_asked_and_under_their_own_name(pedhog):
    clip = ROAD.film(Path("road.mp4"), 10)
    result = pedhog("adapt", clip, "--out", "m.npz")
    assert result.status == 0 and "--from-motion" in result.err
    model = detector.load_model("m.npz")
    assert model.training["adapted"]["outcome"] == "kept" and model.geometry is None
    np.testing.assert_array_equal(model.stages[-1].weights, BUNDLED.stages[-1].weights)

    cars = detector.adapt(clip, from_motion=True, label="car")
    assert cars.label == "car" and cars.training["adapted"]["outcome"] == "new"
    finder = detector.Detector(cars)
    assert np.mean([len(finder.detect(ROAD.frame(n)[0])) > 0 for n in range(100, 115)]) > 0.7
    assert not len(finder.detect(replace(ROAD, cars=0).frame(0)[0]))
    ignored = detector.adapt(clip, from_motion=True, ignore="0,0,100%,0,100%,100%,0,100%")
    assert ignored.training["adapted"]["outcome"] == "kept"


def test_without_people_it_learns_that_a_poster_is_background(pedhog):
    def score(model, street):
        found = detector.Detector(model, threshold=-3, min_height=48).detect(street.frame(0)[0])
        place = around(street.poster_place, np.array([[25, 70]]))
        return found.scores[ious(found.boxes, place)[:, 0] > 0.2].max(initial=-3)

    walls = (Street(tilt=25, height=3.5, people=0, poster=n / 100) for n in range(4, 100, 2))
    street = next(each for each in walls if score(BUNDLED, each) > BUNDLED.threshold)
    result = pedhog("adapt", street.film(Path("w.mp4"), 3), "--out", "m.npz", "--report", "r.html")
    assert result.status == 0 and "only the background" in result.err
    assert score("m.npz", street) < BUNDLED.threshold
    assert len(detector.Detector("m.npz", min_height=60).detect(PHOTO)) == 6


def test_a_moving_camera_keeps_the_starting_model_and_says_why(pedhog):
    photo = read_image(PHOTO)
    pictures = [photo[120:360, 20 * n : 20 * n + 320].copy() for n in range(15)]
    clip = make_video(Path("pan.mp4"), range(0, 3000, 1000 // RATE), pictures=pictures)
    result = pedhog("adapt", clip, "--out", "m.npz", "--report", "r.html")
    assert result.status == 0 and "the camera moves" in result.err
    assert "the camera moves" in Path("r.html").read_text("utf-8")
    weights = detector.load_model("m.npz").stages[-1].weights
    np.testing.assert_array_equal(weights, BUNDLED.stages[-1].weights)


def test_a_stop_says_so_and_leaves_no_frames(pedhog, monkeypatch, tmp_path):
    def stop(*_):
        assert list(tmp_path.glob("pedhog-*/*.jpg"))
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(adaptation.Adaptation, "from_people", stop)
    result = pedhog("adapt", SIDEWAYS.film(Path("walk.mp4"), 1), "--out", "m.npz")
    assert result.status == 130 and "interrupted" in result.err
    assert not list(tmp_path.glob("pedhog-*")) and not Path("m.npz").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["gone.mp4"], 1, "gone.mp4"),
        ([PHOTO], 1, "not a video"),
        (["rtsp://127.0.0.1:1/door"], 2, "--end"),
        (["clip.mp4", "--start", "99"], 1, "no frame"),
        (["clip.mp4", "--out", "clip.mp4"], 2, "overwrite"),
        (["clip.mp4", "--report", "r.pdf"], 2, ".html"),
        (["clip.mp4", "--label", "car"], 2, "--from-motion"),
        (["clip.mp4", "--ignore", "900,900,950,900,950,950"], 2, "outside"),
    ],
)
def test_a_wrong_call(pedhog, arguments, status, message):
    make_video(Path("clip.mp4"))
    out = [] if "--out" in arguments else ["--out", "m.npz"]
    result = pedhog("adapt", *out, *arguments)
    assert result.status == status and message in result.err
    assert not Path("m.npz").exists()


def test_the_first_stretches_of_a_long_video_come_from_all_over_it(tmp_path):
    video = make_video(tmp_path / "long.mp4", range(0, 240_000, 10_000), options={"g": "1"})
    parts = [list(part) for part in stretches(resolve([str(video)])[0], Selection())]
    numbers = [number_of(part[0][1].rgb) for part in parts]
    assert len(set(numbers)) == len(parts) > 10
    assert {number // 8 for number in numbers[:4]} == {0, 1, 2}
    assert all(part[-1][0].time - part[0][0].time < STRETCH_SECONDS for part in parts)
