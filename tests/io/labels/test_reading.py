import random
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detector.base.errors import OptionError, PedhogError
from detector.io.labels.reading import read_labels
from tests.io.labels import exports
from tests.io.labels.exports import AT_THE_EDGE, EXPORTS, IGNORED, PERSON, WITH_IGNORED, write

RETYPED = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "tabs": lambda text: with_tabs(text).encode(),
}


def with_tabs(text):
    return text if "{" in text else re.sub(r"(?<=\d) (?=\d)|,", "\t", text)


def assert_is_the_scene(labels, has_flags=True):
    first, second = labels.images
    assert labels.label in ("person", "object") and labels.skipped == []
    assert (first.path.name, first.width, first.height) == ("000001.jpg", 100, 80)
    np.testing.assert_allclose(first.boxes, [PERSON, AT_THE_EDGE])
    assert first.ignored.tolist() == ([IGNORED] if has_flags else [])
    assert second.boxes.shape == second.ignored.shape == (0, 4)


@pytest.mark.parametrize("retyped", RETYPED)
@pytest.mark.parametrize("export", EXPORTS)
def test_every_format_gives_the_same_scene(tmp_path, export, retyped):
    root = tmp_path / "my [set] é"
    export(root)
    for file in root.rglob("*"):
        if file.is_file() and file.suffix != ".jpg":
            file.write_bytes(RETYPED[retyped](file.read_text()))
    write(root / "README.txt", "About this set\n")
    write(root / "._labels.json", "junk")
    assert_is_the_scene(read_labels(root), export in WITH_IGNORED)


@pytest.mark.parametrize("export", EXPORTS)
def test_a_label_folder_can_be_the_current_one(tmp_path, monkeypatch, export):
    monkeypatch.chdir(export(tmp_path).parent)
    assert_is_the_scene(read_labels("."), export in WITH_IGNORED)


def test_numbers_may_be_strings(tmp_path):
    file = exports.coco(tmp_path)
    write(file, re.sub(r"(?<= )(\d+)", r'"\1"', file.read_text()))
    labels = read_labels(file)
    assert_is_the_scene(labels)
    assert [image.image_id for image in labels.images] == [7, 3]


def test_several_classes_are_listed_with_their_counts(tmp_path):
    file = exports.yolo(tmp_path)
    write(file, file.read_text() + "1 0.5 0.5 0.1 0.1\n")
    for label in (None, "dog"):
        with pytest.raises(OptionError, match=r"--label: person \(2\), car \(1\)"):
            read_labels(tmp_path, label)
    np.testing.assert_allclose(read_labels(tmp_path, "Car").images[0].boxes, [[45, 36, 55, 44]])


def test_another_class_s_crowd_is_not_ignored(tmp_path):
    document = exports.coco_document()
    document["annotations"][2]["category_id"] = 0
    assert_is_the_scene(read_labels(exports.coco(tmp_path, document)), has_flags=False)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"bbox": [5, 5, 0, 10]}, "less than a pixel"),
        ({"bbox": [5, 5, -3, 10]}, "less than a pixel"),
        ({"bbox": []}, "less than a pixel"),
        ({"bbox": [100, 5, 10, 10]}, "outside"),
        ({"bbox": [5, 5, float("nan"), 10]}, "not finite"),
        ({"bbox": [5, 5, 1e9, 10]}, "far larger"),
        ({"image_id": 99}, "no image has the id 99"),
    ],
)
def test_an_unusable_box_is_skipped_and_listed(tmp_path, change, reason):
    document = exports.coco_document()
    document["annotations"][1] |= change
    labels = read_labels(exports.coco(tmp_path, document), purpose="evaluate")
    assert labels.images[0].boxes.tolist() == [PERSON]
    (message,) = labels.skipped
    assert re.search(rf"labels.json, annotations\[1\].*{reason}", message)


@pytest.mark.parametrize("export", EXPORTS)
def test_a_missing_image_is_listed_in_training_and_stops_an_evaluation(tmp_path, export):
    export(tmp_path)
    if "yolo" in export.__name__:
        write(tmp_path / "labels/000002.txt", "0 0.5 0.5 0.1 0.1\n")
    next(tmp_path.rglob("000002.jpg")).unlink()
    labels = read_labels(tmp_path)
    assert len(labels.images) == 1
    assert re.search("cannot find the image (.*000002|frame 2)", labels.skipped[0])
    with pytest.raises(PedhogError, match="1 of 2 images"):
        read_labels(tmp_path, purpose="evaluate")


def test_labels_are_in_the_upright_image(tmp_path):
    file = exports.coco(tmp_path)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (80, 100)).save(tmp_path / "images/000001.jpg", exif=exif)
    assert_is_the_scene(read_labels(file))
    Image.new("RGB", (100, 80)).save(tmp_path / "images/000002.jpg", exif=exif)
    (note,) = read_labels(file, purpose="evaluate").skipped
    assert "taken as upright" in note
    # Here a box lies beyond the upright image, so it was drawn on the stored one.
    Image.new("RGB", (100, 80)).save(tmp_path / "images/000001.jpg", exif=exif)
    with pytest.raises(PedhogError, match=r"is 80×100 pixels, but the labels say 100×80.*EXIF"):
        read_labels(file, purpose="evaluate")


@pytest.mark.parametrize(
    ("export", "old", "new", "message"),
    [
        (exports.coco, "90", '"x"', r"labels.json, annotations\[1\]: .*bbox.* not 'x'"),
        (exports.coco, '"id": 3', '"id": 7', r"images\[1\]: .*same id"),
        (exports.coco, '"id": 1', '"id": 2', r"annotations\[0\]: category_id 1"),
        (exports.voc, "<xmin>91</xmin>", "", "000001.xml, object 2: xmin is missing"),
        (exports.voc, "<annotation>", "", "000001.xml: not valid XML"),
        (exports.imglab, "'90'", "'9px'", "faces.xml, image 1, box 2: left"),
        (exports.pascal, "(91, 11)", "(91)", "000001.txt, line 6"),
        (exports.pascal, ": 3 {", ": 4 {", "announces 4 objects but has 3"),
        (exports.mot, "1,2,91", "0,2,91", "gt.txt, line 2: MOT counts frames from 1"),
        (exports.mot, "91,11,20,60,1,1,0.5", "91", "gt.txt, line 2: top is missing"),
        (exports.mot, "1,2,91,11,20,60,1,1,0.5", "1,2,9x,11,20,60", "line 2: left .*'9x'"),
        (exports.yolo, " 0.75", "", "000001.txt, line 2: expected"),
        (exports.yolo, "1.0 0.5", "100 40", "line 2: .*from 0 to 1"),
        (exports.yolo_yaml, "train: images", "train: gone", "set.yaml: .*train images, gone"),
    ],
)
def test_a_malformed_label_names_its_place(tmp_path, export, old, new, message):
    file = export(tmp_path)
    write(file, file.read_text().replace(old, new))
    with pytest.raises(PedhogError, match=message):
        read_labels(tmp_path)


def test_a_folder_must_hold_one_set(tmp_path):
    with pytest.raises(PedhogError, match="found no labels"):
        read_labels(tmp_path)
    with pytest.raises(PedhogError, match="no such file"):
        read_labels(tmp_path / "gone")
    exports.coco(tmp_path / "a")
    exports.coco(tmp_path / "b")
    with pytest.raises(OptionError, match="name one of these label files"):
        read_labels(tmp_path)
    exports.voc(tmp_path / "c")
    with pytest.raises(OptionError, match=r"COCO in .* VOC in "):
        read_labels(tmp_path)


_TOKENS = [b"", b"-1", b"1e999", b"nan", b"null", b"[]", b"{}", b'""', b"9" * 400, b"\0", b"\xff"]
_TOKENS += [b"..", b"/", b",", b"<", b"*a", b"\n", b":", b"[[1]]", b"true", b"\\u0000", b"1e300"]


def mutated(data, rng):
    pieces = re.findall(rb'"\w*"|[\w.]+|.', data, re.S)
    for _ in range(rng.randint(1, 3)):
        pieces[rng.randrange(len(pieces))] = rng.choice([*_TOKENS, rng.choice(pieces)])
    return b"".join(pieces[: rng.choice([None] * 9 + [rng.randrange(len(pieces))])])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("export", EXPORTS)
def test_mutated_files_give_sound_labels_or_our_own_error(tmp_path, export):
    export(tmp_path)
    files = sorted(file for file in tmp_path.rglob("*.*") if file.suffix != ".jpg")
    files = [file for file in files if file.stat().st_size]
    rng = random.Random(0)
    label, outcomes = read_labels(tmp_path).label, set()
    for _ in range(80):
        file = rng.choice(files)
        original = file.read_bytes()
        file.write_bytes(mutated(original, rng))
        try:
            for image in read_labels(tmp_path, label).images:
                boxes = np.vstack([image.boxes, image.ignored])
                assert Path(image.path).is_file()
                assert np.isfinite(boxes).all() and (boxes[:, 2:] > boxes[:, :2]).all()
            outcomes.add("read")
        except PedhogError as error:
            assert str(tmp_path) in str(error)
            outcomes.add("refused")
        file.write_bytes(original)
    assert outcomes == {"read", "refused"}
