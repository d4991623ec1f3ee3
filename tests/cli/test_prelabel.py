import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from detector.base.boxes import Detections
from detector.detection.detector import Detector
from detector.io.labels.reading import read_labels
from detector.io.media.frames import Moment, Picture
from detector.io.pipeline.frame import Frame
from detector.training.adapting.prelabelling import _choose, _Collector
from tests.io.media.videos import PHOTO, make_video


@pytest.mark.parametrize("name", ["coco", "yolo", "voc"])
def test_training_reads_the_proposed_boxes(pedhog, name):
    for folder in ("in/a", "in/b"):
        Path(folder).mkdir(parents=True)
        shutil.copy(PHOTO, f"{folder}/my café #1.jpg")
    result = pedhog("prelabel", "in", "--out", "set", "--format", name, "--threads", 1)
    assert (result.status, "Wrote 2 images" in result.err) == (0, True)
    parts = [read_labels("set", split=s) for s in (["train", "val"] if name == "yolo" else [None])]
    images = [image for part in parts for image in part.images]
    assert (parts[0].label, parts[0].skipped, len(images)) == ("person", [], 2)
    expected = Detector(threads=1).detect(PHOTO).boxes
    for image in images:
        inside = expected.clip(0, [image.width, image.height] * 2)
        np.testing.assert_allclose(image.boxes, inside, atol=0.51)


def test_yolo_is_laid_out_for_ultralytics_and_cvat_under_the_given_name(pedhog):
    call = ("prelabel", *[PHOTO] * 6, "--out=set", "--format=yolo", "--threads=1", "--label")
    assert pedhog(*call, "a\nb").status == 2
    assert "boxes of 'Fußgänger'" in pedhog(*call, "Fußgänger").err
    config = yaml.safe_load(Path("set/data.yaml").read_text())
    assert config == {"train": "train.txt", "val": "val.txt", "names": {0: "Fußgänger"}}
    for subset, count in (("train", 4), ("val", 2)):
        images = sorted(Path("set/images", subset).iterdir())
        listed = sorted(Path("set", config[subset]).read_text().split())
        assert listed == [f"./images/{subset}/{image.name}" for image in images]
        assert sum(Path("set/labels", subset, f"{i.stem}.txt").is_file() for i in images) == count


def test_an_interrupt_says_so_and_leaves_nothing(pedhog, monkeypatch):
    def save_and_stop(self, frame, save=_Collector.save):
        assert save(self, frame).image.path.is_file()
        raise KeyboardInterrupt

    monkeypatch.setattr(_Collector, "save", save_and_stop)
    result = pedhog("prelabel", PHOTO, "--out", "set", "--threads", 1)
    assert (result.status, "set was not written" in result.err) == (130, True)
    assert not Path("set").exists()


def test_a_bad_input_is_reported_and_a_used_folder_is_kept(pedhog):
    assert pedhog("prelabel", "typo.mp4", "--out", "set").status == 1
    assert not Path("set").exists()
    result = pedhog("prelabel", "typo.mp4", make_video(Path("a.mp4")), "--out=set", "--frames=3")
    assert (result.status, "typo.mp4" in result.err) == (1, True)
    written = sorted(Path("set").rglob("*"))
    assert [path.suffix for path in written if path.is_file()] == [".json", *[".jpg"] * 3]
    assert pedhog("prelabel", "a.mp4", "--out", "set").status == 2
    assert sorted(Path("set").rglob("*")) == written


def test_the_chosen_frames_are_doubtful_and_varied(tmp_path):
    views = np.random.default_rng(0).integers(0, 256, (3, 36, 48, 3), np.uint8)
    # The first view has the most doubtful frames, but one of them is enough.
    scores = {10: 0.0, 30: 0.05, 50: 0.05, 150: 0.2, 299: -0.2}
    frames = (
        Frame(
            "a.mp4",
            Picture(views[index // 100]),
            Moment(index, index, 1),
            Detections(np.array([[0, 0, 9, 9]]), np.array([scores.get(index, 2.0)])),
            (48, 36),
        )
        for index in range(300)
    )
    chosen = _choose(frames, 3, _Collector(tmp_path, threshold=0))
    assert [image.path.stem for image in chosen] == ["a_000010", "a_000150", "a_000299"]
    assert [len(image.boxes) for image in chosen] == [1, 1, 0]
    assert sorted(tmp_path.iterdir()) == [image.path for image in chosen]


def test_a_single_yolo_image_serves_both_of_the_lists_that_ultralytics_needs(pedhog):
    assert pedhog("prelabel", PHOTO, "--out=set", "--format=yolo", "--frames=1").status == 0
    config = yaml.safe_load(Path("set/data.yaml").read_text())
    for subset in ("train", "val"):
        (image,) = Path("set", config[subset]).read_text().split()
        assert Path("set", image).is_file()
    assert len(read_labels("set").images) == 1
