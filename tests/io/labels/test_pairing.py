"""Which file each label's image is."""

import json

import pytest

from detector.base.errors import PedhogError
from detector.io.labels.reading import read_labels
from tests.io.labels import exports
from tests.io.labels.exports import PERSON, photos, write


def lay_out(root, label_file, names, files):
    for file in files.split(","):
        photos((root / file).parent, (root / file).name)
    ids = dict(enumerate(names.split(",")))
    document = {
        "images": [{"id": n, "file_name": name} for n, name in ids.items()],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": [n, 0, 9, 9]} for n in ids],
    }
    return write(root / label_file, json.dumps(document))


def found(path, root):
    return ",".join(image.path.relative_to(root).as_posix() for image in read_labels(path).images)


@pytest.mark.parametrize(
    ("label_file", "names", "files"),
    [
        ("annotations/instances_default.json", "a.jpg", "images/default/a.jpg"),
        ("annotations/instances_night.json", "x/a.jpg", "images/night/x/a.jpg"),
        ("result.json", "images\\my%20caf%C3%A9.jpg", "images/my café.jpg"),
        ("result.json", "images/a b.jpg,images/a%20b.jpg", "images/a b.jpg,images/a%20b.jpg"),
        ("result.json", "../../media/upload/1/9f3c11ab-a.jpg", "images/a.jpg"),
        ("result.json", "https://example.org/x/a.jpg?size=2", "a.jpg"),
        ("l.json", "/old/north/a.jpg,/old/south/a.jpg", "north/a.jpg,south/a.jpg"),
        ("l.json", "/old/north/a.jpg,/old/south/b.jpg", "a.jpg,b.jpg"),
        ("labels/l.json", "a.jpg,b.jpg", "snapshots/a.jpg,snapshots/b.jpg"),
    ],
)
def test_images_are_found(tmp_path, label_file, names, files):
    assert found(lay_out(tmp_path, label_file, names, files), tmp_path) == files


@pytest.mark.parametrize(
    ("names", "files"),
    [
        ("north/a.jpg,south/a.jpg,west/a.jpg", "north/a.jpg,a.jpg"),
        ("north/a.jpg,south/b.jpg", "north/a.jpg,b.jpg"),
        ("/old/north/a.jpg,/old/south/b.jpg", "north/a.jpg,b.jpg"),
        ("a.jpg,south/a.jpg", "a.jpg"),
        ("north/a.jpg,north/b.jpg,north/c.jpg", "north/a.jpg,b.jpg,c.jpg,a.jpg"),
        ("a.jpg,b.jpg", "val/a.jpg,a.jpg,b.jpg"),
        ("a.jpg,20240101-b.jpg", "a.jpg,b.jpg"),
    ],
)
def test_a_missing_image_does_not_become_another(tmp_path, names, files):
    file = lay_out(tmp_path, "val.json", names, files)
    assert found(file, tmp_path) == files.split(",")[0]
    assert ["cannot find" in note for note in read_labels(file).skipped] == [True] * names.count(
        ","
    )


def test_a_stray_copy_does_not_hide_the_folder_of_images(tmp_path):
    files = "images/a.jpg,images/b.jpg,images/c.jpg"
    assert (
        found(lay_out(tmp_path, "l.json", "a.jpg,b.jpg,c.jpg", f"{files},a.jpg"), tmp_path) == files
    )


def test_another_split_s_images_do_not_stand_in(tmp_path):
    with pytest.raises(PedhogError, match="cannot find"):
        read_labels(lay_out(tmp_path, "val.json", "a.jpg", "train/a.jpg"))


def test_two_entries_never_share_a_file(tmp_path):
    file = lay_out(tmp_path, "l.json", "a.jpg,A.JPG,b.jpg", "a.jpg,b.jpg")
    assert found(file, tmp_path) == "b.jpg"
    with pytest.raises(PedhogError, match=r"images\[0\].*other labels in .*images\[1\]"):
        read_labels(file, purpose="evaluate")


def test_a_stale_name_in_voc_does_not_take_another_file_s_image(tmp_path):
    exports.voc(tmp_path)
    write(tmp_path / "Annotations/copy.xml", exports.voc_text("000001.jpg", PERSON))
    labels = read_labels(tmp_path)
    assert (len(labels.images), labels.unreadable) == (2, 1)


@pytest.mark.parametrize(
    ("label_file", "image"),
    [
        ("labels/caf%C3%A9.txt", "images/café.jpg"),
        ("labels/9f3c11ab-a.txt", "images/a.jpg"),
        ("labels/9f3c11ab__photos%5Ca.txt", "images/a.jpg"),
        ("labels/a.txt", "JPEGImages/a.jpg"),
        ("annotations/north/a.txt", "img/north/a.jpg"),
    ],
)
def test_yolo_s_label_files_find_their_images(tmp_path, label_file, image):
    photos((tmp_path / image).parent, (tmp_path / image).name)
    write(tmp_path / label_file, "0 0.2 0.5 0.2 0.5")
    write(tmp_path / "notes.json", '{"categories": [{"id": 0, "name": "person"}], "info": {}}')
    (read,) = read_labels(tmp_path, purpose="evaluate").images
    assert (read.path, len(read.boxes)) == (tmp_path / image, 1)


def test_a_set_beside_its_conversion_is_read_with_a_note(tmp_path):
    exports.voc(tmp_path)
    exports.tensorflow_csv(tmp_path)
    (tmp_path / "images").rename(tmp_path / "data/images")
    (note,) = read_labels(tmp_path).skipped
    assert "VOC labels are read, and not the TensorFlow CSV" in note


def test_a_size_that_is_slightly_off_gets_a_note(tmp_path):
    file = exports.voc(tmp_path)
    write(file, file.read_text().replace(">100<", ">102<"))
    assert "102×80" in read_labels(tmp_path, purpose="evaluate").skipped[0]
    write(file, file.read_text().replace(">102<", ">110<"))
    with pytest.raises(PedhogError, match="110×80"):
        read_labels(tmp_path, purpose="evaluate")


def test_the_files_to_protect_include_other_splits(tmp_path):
    files = [exports.yolo(tmp_path / "train"), exports.yolo(tmp_path / "val")]
    assert {*files, *tmp_path.rglob("*.jpg")} <= set(read_labels(tmp_path).files)


def test_yolo_s_images_without_label_files(tmp_path):
    exports.yolo(tmp_path)
    photos(tmp_path / "drawn")
    photos(tmp_path / "images/empty", "a.jpg")
    assert found(tmp_path, tmp_path) == "images/000001.jpg,images/000002.jpg,images/empty/a.jpg"
    assert [note.split(": ")[0] for note in read_labels(tmp_path).skipped] == [
        str(tmp_path / "drawn"),
        str(tmp_path / "images/empty"),
    ]


def test_a_missing_split_of_a_yaml_file_is_not_another_folder(tmp_path):
    file = exports.yolo_yaml(tmp_path)
    write(file, "train: images\nval: ../valid/images\nnames: [person]")
    with pytest.raises(PedhogError, match="cannot find the val images"):
        read_labels(file, purpose="evaluate")


def test_the_other_files_of_a_repository_are_passed_over(tmp_path):
    exports.yolo_yaml(tmp_path / "a")
    write(tmp_path / "a/yolov5/data/coco.yaml", "train: train2017.txt\nnames: [cat]")
    assert read_labels(tmp_path / "a").label == "person"
    exports.labelme(tmp_path / "b")
    write(tmp_path / "b/losses.txt", "1 0.53 0.2 0.1 0.7")
    assert len(read_labels(tmp_path / "b").images) == 2
    exports.yolo(tmp_path / "c/data")
    assert read_labels(tmp_path / "c").label == "person"
