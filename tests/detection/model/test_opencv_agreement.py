"""Against an OpenCV that has HOGDescriptor: this one, or that of PEDHOG_OPENCV_PYTHON."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from detector import Detector, PedhogError, load_model
from detector.base.boxes import around, ious
from detector.detection.model.opencv_file import write_descriptor
from detector.detection.model.weights import in_order
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.detection.scanning.sliding import apply_heads
from detector.io.media.images import read_image
from tests.io.media.videos import PHOTO
from tests.pictures.explanation.scenes import ring_model

PYTHON = os.environ.get("PEDHOG_OPENCV_PYTHON") or (
    hasattr(cv2, "HOGDescriptor") and sys.executable
)
pytestmark = pytest.mark.skipif(not PYTHON, reason="set PEDHOG_OPENCV_PYTHON to run these")


def opencv(*arguments):
    script = Path(__file__).with_name("real_opencv.py")
    subprocess.run([PYTHON, "-I", script, *arguments], check=True)


def check_agreement(model, path):
    image, folder = read_image(PHOTO)[120:540, 300:700], path.parent
    np.save(folder / "bgr.npy", image[..., ::-1].copy())
    opencv("scan", path, folder / "bgr.npy", folder / "scanned.npz")
    theirs, (stage,) = np.load(folder / "scanned.npz"), model.stages
    window = stage.window
    centres = theirs["corners"] + np.array([window.width, window.height]) / 2
    boxes = around(centres, np.array([window.object_width, window.object_height]))
    features = cut_features(window, Pyramid(image), boxes)
    assert len(features) > 150
    assert np.abs(apply_heads(stage, features)[:, 0] - theirs["scores"]).max() < 0.02
    assert np.abs(in_order(features, "opencv") - theirs["vectors"]).max() < 0.005


@pytest.mark.parametrize("name", ["m.yml", "m.xml", "m.json", "m.xml.gz"])
@pytest.mark.parametrize("kind", ["dalal-triggs", "dalal-linear"])
def test_opencv_scores_an_exported_model_as_we_do(tmp_path, kind, name):
    model = load_model(kind) if kind == "dalal-triggs" else ring_model(kind)
    write_descriptor(tmp_path / name, model.stages[0].window, model.stages[0])
    check_agreement(model, tmp_path / name)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ("people", "m.yml"),
        ("people", "m.xml"),
        ("people", "m.json"),
        ("people", "m.xml.gz"),
        ("people", "m.json.gz"),
        ("people", "m.gz"),
        ("daimler", "m.yaml"),
        ("[[48, 36], [12, 12], [6, 6], [6, 6], 9]", "m.xml"),
        ("[[25, 40], [10, 10], [5, 5], [5, 5], 9]", "m.yml"),
    ],
)
def test_we_score_a_saved_detector_as_opencv_does(tmp_path, settings, name):
    opencv("save", tmp_path / name, settings)
    check_agreement(load_model(tmp_path / name), tmp_path / name)


def test_opencv_s_people_detector_finds_a_person_here(tmp_path):
    opencv("save", tmp_path / "people.yml", "people")
    found = Detector(tmp_path / "people.yml").detect(PHOTO)
    assert ious(found.boxes, np.array([[337, 382, 393, 520]])).max() > 0.6


def test_a_setting_that_we_lack_is_refused_by_name(tmp_path):
    opencv("save", tmp_path / "m.yml", json.dumps([[32, 32], [16, 16], [4, 4], [8, 8], 9]))
    with pytest.raises(PedhogError, match="blockStride is 4 4, but pedhog supports only 8 8"):
        load_model(tmp_path / "m.yml")
