"""`--rotate` and `--frame-aspect` reach every reader."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import detector
from detector.io.media.frames import Correction, ImageFile, Picture, Selection
from detector.io.media.images import read_image, write_image
from detector.io.media.inputs import resolve
from detector.io.media.recordings import sample_pictures, stretches
from detector.io.options import ReadingOptions
from tests.cli.detecting import parsed, person
from tests.io.media.videos import make_video, numbered, serving

OPTIONS = ("--rotate", 90, "--frame-aspect", "2:3")


def stored(shift=0):
    """At half the width, and on its side."""
    return np.rot90(person(shift)[:, ::2]).copy()


def make_clip():
    return make_video(Path("a.mp4"), range(0, 1200, 100), pictures=[*map(stored, range(12))])


def shapes(text):
    return {(each["width"], each["height"], len(each["detections"])) for each in parsed(text)}


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_the_turn_is_clockwise(rotate):
    picture = Correction(rotate).of(Picture(numbered(3)))
    assert np.array_equal(picture.rgb, np.rot90(numbered(3), -rotate // 90))
    assert np.array_equal(picture.luma, Picture(picture.rgb).luma)
    assert picture.size == picture.rgb.shape[1::-1]


@pytest.mark.parametrize(
    ("size", "aspect", "true_size"),
    [((960, 1080), "16:9", (1920, 1080)), ((704, 288), "4/3", (704, 528))],
)
def test_the_side_that_is_too_short_is_stretched(size, aspect, true_size):
    assert ReadingOptions(frame_aspect=aspect).correction.size(*size) == true_size


@pytest.mark.parametrize("wrong", ["--rotate 45", "--frame-aspect 16", "--frame-aspect 1:0"])
@pytest.mark.parametrize("command", ["detect", "track", "adapt --out m.npz", "prelabel --out set"])
def test_a_wrong_value_is_refused(pedhog, command, wrong):
    result = pedhog(*command.split(), "a.mp4", *wrong.split())
    assert result.status == 2 and f"{wrong.split()[0]} must be" in result.err


def test_photos_folders_videos_and_cameras_are_corrected(pedhog):
    def camera(request, connection):
        request.start_camera()
        while not request.stall(0.02):
            request.send_frames([stored()])

    write_image("photos/a.png", stored())
    inputs = "photos/a.png", "photos", make_clip()
    with serving(camera) as host:
        result = pedhog("detect", *inputs, f"http://{host}/", *OPTIONS, "--end", 0.3)
    assert shapes(result.out) == {(128, 192, 1)}
    assert len({record["source"] for record in parsed(result.out)}) == 3
    frames = detector.Detector().stream("photos", rotate=90, frame_aspect="2:3")
    assert next(frames).image.shape == (192, 128, 3)
    assert pedhog("prelabel", "photos", *OPTIONS, "--out", "set").status == 0
    assert read_image(next(Path("set").rglob("*.jpg"))).shape == (192, 128, 3)


def test_a_photo_goes_to_a_cluster_as_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("a.png", stored())
    sent = pickle.dumps(Correction(90, 2 / 3).of(ImageFile("a.png")))
    assert len(sent) < 2000 and pickle.loads(sent).rgb.shape == (192, 128, 3)


def test_resuming_needs_the_same_correction(pedhog):
    pedhog("detect", make_clip(), "--out", "r.jsonl", *OPTIONS)
    assert "begun with --rotate 90" in pedhog("detect", "a.mp4", "--out", "r.jsonl", "--resume").err


def test_samples_from_a_long_video_are_corrected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_video(Path("long.mp4"), range(0, 100_000, 1000))
    (source,) = resolve(["long.mp4"], Correction(270))
    assert {pixels.shape for pixels in sample_pictures([source], Selection())} == {(64, 48, 3)}
    assert {next(part)[1].size for part in stretches(source, Selection())} == {(48, 64)}


def test_a_site_files_camera_is_tracked_drawn_and_reported_upright(pedhog):
    make_clip()
    camera = 'source = "a.mp4"\nrotate = 90\nframe_aspect = "2:3"\nlines.l = "64,150,64,190"'
    Path("site.toml").write_text(f"[cameras.door]\n{camera}\n")
    result = pedhog("track", "--site", "site.toml", "--out", "t.jsonl", "--draw", "out", "--json")
    assert json.loads(result.out)["sources"][0]["people"] == 1
    assert shapes(Path("t.jsonl").read_text()) == {(128, 192, 1)}
    assert next(detector.Detector().stream("out/*.mp4")).size == (128, 192)
    pedhog("count", "t.jsonl", "--site", "site.toml", "--report", "r.html")
    assert "data:image/jpeg" in Path("r.html").read_text()
