"""What is particular to one format."""

import numpy as np
import pytest

from detector.labels.coco import read_image_ids
from detector.labels.reading import read_labels
from tests.labels import exports
from tests.labels.exports import PERSON, photos, write


def test_coco_image_ids_need_no_annotations_or_images(tmp_path):
    file = write(tmp_path / "ids.json", '{"images": [{"id": "7", "file_name": "a/b.jpg"}]}')
    assert read_image_ids(file) == {"a/b.jpg": 7}


@pytest.mark.parametrize(
    ("row", "config"),
    [
        ("0 0.1 0.25 0.3 0.5 0.2 0.75", ""),
        ("0 0.2 0.5 0.2 0.5 0.93", ""),
        ("0 0.2 0.5 0.2 0.5 0.9 0.9", "kpt_shape: [1, 2]\n"),
    ],
    ids=["polygon", "score", "key point"],
)
def test_longer_yolo_rows(tmp_path, row, config):
    file = exports.yolo_yaml(tmp_path)
    write(file, file.read_text() + config)
    write(tmp_path / "labels/000001.txt", row)
    np.testing.assert_allclose(read_labels(file).images[0].boxes, [PERSON])


def test_yolo_beside_its_images_without_names(tmp_path):
    photos(tmp_path)
    write(tmp_path / "000002.txt", "3 0.2 0.5 0.2 0.5")
    labels = read_labels(tmp_path)
    assert (labels.label, [len(image.boxes) for image in labels.images]) == ("3", [0, 1])


def test_mot15_has_a_world_position_in_place_of_a_class(tmp_path):
    write(exports.mot(tmp_path), "1,1,11,21,20,40,1,7,5.5,0\n2,1,11,21,20,40,0,-1,-1,-1\n")
    first, second = read_labels(tmp_path).images
    assert first.boxes.tolist() == second.ignored.tolist() == [PERSON]


def test_mot_with_named_classes_and_frames_from_zero(tmp_path):
    photos(tmp_path / "img1", "frame_000000.PNG", "frame_000001.PNG")
    write(tmp_path / "gt/labels.txt", "cat\ndog\n")
    write(tmp_path / "gt/gt.txt", "1,1,11,21,20,40,1,2,1.0\n")
    first = read_labels(tmp_path, "dog").images[0]
    assert (first.path.name, first.boxes.tolist()) == ("frame_000000.PNG", [PERSON])


def test_a_subset_of_pascal_files_with_latin_1_text(tmp_path):
    file = exports.pascal(tmp_path)
    file.write_bytes(file.read_bytes() + 'Database : "Rhône-Alpes"'.encode("latin-1"))
    write(tmp_path / "added-object-list.txt", "000001.jpg\t3\ngone.png\t1\n")
    (tmp_path / "Annotation/000002.txt").unlink()
    (image,) = read_labels(tmp_path, purpose="evaluate").images
    assert (len(image.boxes), len(image.ignored)) == (2, 1)


def test_a_voc_size_of_zero_is_unknown(tmp_path):
    file = exports.voc(tmp_path)
    write(file, file.read_text().replace(">100<", ">0<").replace(">80<", ">0<"))
    assert read_labels(file, purpose="evaluate").images[0].width == 100
