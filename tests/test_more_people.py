"""The script that prepares the bundled model's photos, on a download made from the sample."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.io.media.videos import PHOTO

prepare = runpy.run_path(str(Path(__file__).parents[1] / "datasets/more_people.py"))["prepare"]
WALKER = np.array([502, 283, 36, 89])  # centre and size in the sample
WIDE, TALL = (280, 198), (198, 280)


def export(download, name, size, others=""):
    """The walker in the middle of a photo of this size, which is then stretched to a square."""
    for folder in ("images", "labels"):
        (download / "train" / folder).mkdir(parents=True, exist_ok=True)
    corner = WALKER[:2] - np.array(size) // 2
    photo = Image.open(PHOTO).crop((*corner, *(corner + size))).resize((416, 416))
    photo.save(download / f"train/images/{name}.jpg")
    width, height = WALKER[2:] / size
    (download / f"train/labels/{name}.txt").write_text(f"0 0.5 0.5 {width} {height}\n{others}")


def test_photos_get_their_shape_back_and_only_upright_people_count(tmp_path):
    small, lying, at_the_edge = "0 0.2 0.2 0.02 0.1", "0 0.2 0.8 0.3 0.2", "0 0.96 0.5 0.08 0.5"
    export(tmp_path, "000000000001_jpg.rf.a", WIDE, "\n".join([small, lying, at_the_edge]))
    export(tmp_path, "0123456789abcdef_jpg.rf.a", TALL)
    export(tmp_path, "0123456789abcdef_jpg.rf.b", TALL)
    export(tmp_path, "img_1_jpg.rf.a", WIDE)

    assert prepare(tmp_path, tmp_path / "out") == (2, 2)
    coco = json.loads((tmp_path / "out/labels.json").read_text())
    shapes = [Image.open(tmp_path / "out" / image["file_name"]).size for image in coco["images"]]
    assert shapes == [(588, 416), (416, 588)]
    assert [label["iscrowd"] for label in coco["annotations"]] == [0, 1, 1, 1, 0]
    walkers = [label["bbox"] for label in coco["annotations"] if not label["iscrowd"]]
    np.testing.assert_allclose(walkers, [[256, 115, 76, 187], [170, 201, 76, 187]], atol=1)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="found no photos"):
        prepare(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
