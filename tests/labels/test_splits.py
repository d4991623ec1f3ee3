import json

import pytest

from detector.errors import OptionError
from detector.labels.reading import read_labels
from tests.labels import exports
from tests.labels.exports import EXPORTS, PERSON, photos, write


def paths(root, **options):
    images = read_labels(root, **options).images
    return [image.path.resolve().relative_to(root).as_posix() for image in images]


@pytest.mark.parametrize("export", [e for e in EXPORTS if e is not exports.yolo_yaml])
def test_subfolders_are_splits(tmp_path, export):
    for split in ("Train", "valid", "test"):
        export(tmp_path / split)
    for options, folder in [
        ({}, "Train"),
        ({"purpose": "evaluate"}, "valid"),
        ({"split": "val"}, "valid"),
        ({"split": "TEST"}, "test"),
    ]:
        assert [path.split("/")[0] for path in paths(tmp_path, **options)] == [folder] * 2


def test_an_evaluation_never_falls_back_on_the_training_split(tmp_path):
    exports.mot(tmp_path / "train/first")
    exports.mot(tmp_path / "train/second")
    with pytest.raises(OptionError, match=r"no 'val' split.*--split: train"):
        read_labels(tmp_path, purpose="evaluate")
    assert len(paths(tmp_path, purpose="evaluate", split="train")) == 4


def test_a_split_of_a_set_that_has_none_is_refused(tmp_path):
    for path in (exports.coco(tmp_path), tmp_path):
        with pytest.raises(OptionError, match="no splits"):
            read_labels(path, split="val")


def test_coco_s_own_layout(tmp_path):
    for split in ("train2017", "val2017"):
        photos(tmp_path / split)
        write(tmp_path / f"annotations/instances_{split}.json", json.dumps(exports.coco_document()))
        write(tmp_path / f"annotations/captions_{split}.json", '{"images": []}')
    assert paths(tmp_path, purpose="evaluate")[0] == "val2017/000001.jpg"


def test_voc_s_image_sets(tmp_path):
    exports.voc(tmp_path)
    photos(tmp_path / "JPEGImages", "b.JPG")
    write(tmp_path / "Annotations/b.xml", exports.voc_text("renamed.jpg", PERSON))
    for name, text in {"train": "000001\n000002", "val": "b", "person_val": "000001 -1"}.items():
        write(tmp_path / f"ImageSets/Main/{name}.txt", text)
    assert paths(tmp_path) == ["JPEGImages/000001.jpg", "JPEGImages/000002.jpg"]
    assert paths(tmp_path, purpose="evaluate") == ["JPEGImages/b.JPG"]


def test_yolo_s_yaml_names_folders_or_lists(tmp_path):
    exports.yolo(tmp_path / "train")
    exports.yolo(tmp_path / "other")
    write(tmp_path / "list.txt", "./other/images/000001.jpg\n")
    write(tmp_path / "data.yaml", "train: ../train/images\nval: list.txt\ntest:\nnames: {0: no}\n")
    assert paths(tmp_path) == ["train/images/000001.jpg", "train/images/000002.jpg"]
    assert paths(tmp_path, purpose="evaluate", label="no") == ["other/images/000001.jpg"]
