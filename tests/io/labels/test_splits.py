import json

import pytest

from detector.base.errors import OptionError
from detector.io.labels.reading import read_labels
from tests.io.labels import exports
from tests.io.labels.exports import EXPORTS, PERSON, photos, write


def paths(root, **options):
    images = read_labels(root, **options).images
    return [image.path.resolve().relative_to(root).as_posix() for image in images]


@pytest.mark.parametrize(
    "export", [e for e in EXPORTS if e not in (exports.yolo_yaml, exports.darknet)]
)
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


@pytest.mark.parametrize("data_file", [True, False])
def test_darknet_s_lists(tmp_path, data_file):
    file = exports.darknet(tmp_path)
    write(tmp_path / "obj/000002.txt", "0 0.2 0.5 0.2 0.5")
    for name, image in (("train", "000001"), ("valid", "000002")):
        write(tmp_path / f"{name}.txt", f"/content/x/obj/{image}.jpg\n")
    write(file, "train = x/train.txt\nvalid = x/valid.txt\n" if data_file else "")
    write(tmp_path / "cfg/coco.data", "train = /home/coco/5k.txt\nnames = data/coco.names\n")
    assert paths(tmp_path) == ["obj/000001.jpg"]
    assert paths(tmp_path, purpose="evaluate") == ["obj/000002.jpg"]


def test_the_subsets_of_a_cvat_project(tmp_path):
    box, images = exports.cvat_box(PERSON, 'label="person"'), ""
    for subset in ("Train", "Validation", "night"):
        photos(tmp_path / "images" / subset, "a.jpg")
        images += f'<image name="a.jpg" subset="{subset}">{box}</image>'
    file = write(tmp_path / "annotations.xml", f"<annotations>{images}</annotations>")
    assert paths(tmp_path) == ["images/Train/a.jpg"]
    assert paths(tmp_path, purpose="evaluate") == ["images/Validation/a.jpg"]
    assert read_labels(file, split="night").images[0].path.parent.name == "night"


def test_voc_s_lists_with_subfolders(tmp_path):
    for camera, split in (("north", "Train"), ("south", "Test")):
        photos(tmp_path / "JPEGImages/site" / camera, "a.jpg")
        write(tmp_path / f"Annotations/site/{camera}/a.xml", exports.voc_text("a.jpg", PERSON))
        write(tmp_path / f"ImageSets/Main/{split}.txt", f"site/{camera}/a\n")
    assert paths(tmp_path, purpose="evaluate") == ["JPEGImages/site/south/a.jpg"]


def test_kitti_s_lists(tmp_path):
    exports.kitti(tmp_path / "training")
    write(tmp_path / "ImageSets/train.txt", "000001\n000002\n")
    write(tmp_path / "ImageSets/val.txt", "000001\n")
    assert paths(tmp_path, purpose="evaluate") == ["training/image_2/000001.jpg"]
