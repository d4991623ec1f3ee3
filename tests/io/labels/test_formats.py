"""What is particular to one format."""

import json
import re

import numpy as np
import pytest

from detector.base.errors import OptionError, PedhogError
from detector.io.labels.json_formats import read_image_ids
from detector.io.labels.reading import read_labels
from tests.io.labels import exports
from tests.io.labels.exports import PERSON, photos, write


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


def boxes(path, *arguments, **options):
    images = read_labels(path, *arguments, **options).images
    return [image.boxes.round(3).tolist() for image in images]


SKELETON = " 0.2 0.3 0.98" * 17


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ("0 0.2 0.5 0.2 0.5 0.91 7", None),
        ("0 0.2 0.5 0.2 0.5 0.91 1", "a triangle"),
        ("0 0.2 0.5 0.2 0.5 0.2 0.3 2 0 0 0", None),
        (f"0 0.2 0.5 0.2 0.5{SKELETON} 0.9", None),
        ("0 0.1 0.25 0.3 0.25 0.3 0.75 0.1 0.75 4", None),
        ("0 0.1 0.25 0.3 0.25 0.3 0.75 0.1 0.75 0.93 4", None),
        ("0 0.2 0.5 0.2 0.5 0.2 0.3 0.9", "a polygon with a score"),
        ("0 0.3 0.75 0.1 0.25 0.3 0.7", "kpt_shape"),
    ],
)
def test_yolo_rows_with_scores_ids_and_undeclared_key_points(tmp_path, rows, doubt):
    write(exports.yolo(tmp_path), rows)
    assert boxes(tmp_path)[0] == [PERSON]
    assert [doubt in note for note in read_labels(tmp_path).skipped] == [True] * bool(doubt)


def test_a_class_name_may_start_with_a_hash(tmp_path):
    write(exports.yolo(tmp_path), "1 0.2 0.5 0.2 0.5")
    write(tmp_path / "classes.txt", "#1 jersey\nperson\ncar\n")
    assert read_labels(tmp_path).label == "person"


@pytest.mark.parametrize("name", ["classes.txt", "data.yaml"])
def test_names_that_are_not_utf_8_stay_apart(tmp_path, name):
    write(exports.yolo(tmp_path), "0 0.2 0.5 0.2 0.5\n1 0.5 0.5 0.2 0.5")
    (tmp_path / "classes.txt").unlink()
    text = "он\nты" if name == "classes.txt" else "names: [он, ты]"
    (tmp_path / name).write_bytes(text.encode("cp1251"))
    with pytest.raises(OptionError, match=r"several classes.*not UTF-8"):
        read_labels(tmp_path)
    assert boxes(tmp_path, r"\xee\xed")[0] == [PERSON]


@pytest.mark.parametrize("encoding", ["gb2312", "shift_jis", "utf-16"])
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, encoding):
    file = exports.voc(tmp_path)
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + file.read_text()
    file.write_bytes(text.replace("person", "行人").encode(encoding))
    assert read_labels(tmp_path).label == "行人"


@pytest.mark.parametrize("left", ['"1,088"', "1,088"])
def test_a_thousands_separator_does_not_shift_mot_s_columns(tmp_path, left):
    write(exports.mot(tmp_path), f"1,1,11,21,20,40,1,1,1\n1,2,{left},21,20,40,1,1,1\n")
    with pytest.raises(PedhogError, match=r"line 2: .*1,088"):
        read_labels(tmp_path)


@pytest.mark.parametrize(
    ("name", "purpose", "ignored"),
    [
        ("MOT17-02", "evaluate", [2, 7, 8, 12]),
        ("MOT20-01", "evaluate", [2, 6, 7, 8, 12]),
        ("MOT17-02", "train", [2, 7, 8, 12, 13]),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_mot_ignores_trackeval_s_distractors(tmp_path, name, purpose, ignored, named):
    rows = (f"1,{n},{n + 1},1,9,9,{int(n == 1)},{n},1\n" for n in range(1, 14))
    file = write(exports.mot(tmp_path / name), "".join(rows))
    if named:
        names = (
            "pedestrian,person on vehicle,car,bicycle,motorbike,non motorized vehicle,"
            "static_person,distractor,occluder,on ground,full,reflection,crowd"
        )
        write(file.with_name("labels.txt"), names.replace(",", "\n"))
    first = read_labels(file, purpose=purpose).images[0]
    assert (len(first.boxes), first.ignored[:, 0].tolist()) == (1, ignored)


def test_cvat_s_mot_of_photos_goes_by_their_order(tmp_path):
    photos(tmp_path / "img1", "IMG_2041.jpg", "IMG_2077.jpg")
    write(tmp_path / "gt/labels.txt", "person\n")
    write(tmp_path / "gt/gt.txt", "2,1,11,21,20,40,1,1,1.0\n")
    assert boxes(tmp_path) == [[], [PERSON]]


@pytest.mark.parametrize(
    "shape",
    [
        'box xtl="0" ytl="30" xbr="40" ybr="50" rotation="90.00"',
        'polygon points="10,30;20,20;30,60"',
        'ellipse cx="20" cy="40" rx="20" ry="10" rotation="270"',
        'mask rle="0, 800" left="10" top="20" width="20" height="40"',
    ],
)
def test_cvat_s_shapes_give_their_bounds(tmp_path, shape):
    photos(tmp_path)
    shapes = f'<{shape} label="person"/><points label="nose" points="1,2"/>'
    text = f'<annotations><image name="000001.jpg">{shapes}</image></annotations>'
    assert boxes(write(tmp_path / "a.xml", text)) == [[PERSON]]


def test_cvat_s_rotation_in_coco_and_voc(tmp_path):
    document = exports.coco_document()
    document["annotations"][0] |= {"bbox": [0, 30, 40, 20], "attributes": {"rotation": 90.0}}
    assert boxes(exports.coco(tmp_path / "coco", document))[0][0] == PERSON
    turn = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    text = exports.voc_text("000001.jpg", [0, 30, 40, 50]).replace("<bndbox>", f"{turn}<bndbox>")
    assert boxes(write(exports.voc(tmp_path / "voc"), text)) == [[PERSON]]


@pytest.mark.parametrize(
    "names",
    [
        [f"frame_{n:06}.PNG" for n in range(3)],
        [f"{n:04}.jpg" for n in range(1, 4)],
        ["door.jpg", "hall.jpg", "yard.jpg"],
    ],
    ids=["CVAT's frames", "FFmpeg's frames", "photos"],
)
def test_cvat_s_tracks(tmp_path, names):
    photos(tmp_path / "images", *names)
    track = "".join(exports.cvat_box(PERSON, f'frame="{n}" outside="{n - 1}"') for n in (1, 2))
    write(
        tmp_path / "annotations.xml",
        "<annotations><meta><task><size>3</size><start_frame>0</start_frame></task></meta>"
        f'<track id="0" label="person">{track}</track></annotations>',
    )
    images = read_labels(tmp_path, purpose="evaluate").images
    assert [(image.frame, image.path.name) for image in images] == [*enumerate(names)]
    assert boxes(tmp_path) == [[], [PERSON], []]


def test_labelme_s_circles_groups_and_points(tmp_path):
    shapes = [
        {"points": [[20, 40], [23, 44]], "shape_type": "circle"},
        {"points": [[10, 20], [30, 20], [20, 30]], "group_id": 0},
        {"points": [[10, 50], [30, 50], [20, 60]], "group_id": 0},
        {"points": [[1, 1], [9, 9]], "shape_type": "line"},
    ]
    document = {"shapes": [shape | {"label": "person"} for shape in shapes]}
    file = write(exports.labelme(tmp_path), json.dumps(document))
    assert boxes(file) == [[[15, 35, 25, 45], PERSON]]
    assert "a line" in read_labels(file).skipped[0]


def test_label_studio_turns_a_box_about_its_first_corner(tmp_path):
    turned = exports.label_studio_result([30, 20, 70, 40], rotation=90)
    old = {"created_at": "2024", "result": [exports.label_studio_result([0, 0, 9, 9])]}
    skipped = {"created_at": "2026", "was_cancelled": True, "result": []}
    tasks = [
        {
            "data": {"photo": "/data/local-files/?d=set%5Cimages%5C000001.jpg"},
            "annotations": [{"created_at": "2025", "result": [turned]}, old, skipped],
        },
        {"data": {"image": "000002.jpg"}, "annotations": [], "predictions": [old]},
    ]
    write(exports.label_studio(tmp_path), json.dumps(tasks))
    assert boxes(tmp_path) == [[PERSON]]
    assert len(read_labels(tmp_path).skipped) == 2


def test_label_studio_s_json_min(tmp_path):
    result = exports.label_studio_result(PERSON)
    task = {"image": "s3://bucket/000001.jpg", "label": [result.pop("value") | result]}
    write(exports.label_studio(tmp_path), json.dumps([task]))
    assert boxes(tmp_path) == [[PERSON]]


def test_kitti_ignores_a_sitting_person(tmp_path):
    rows = exports.kitti_row("Pedestrian", PERSON) + exports.kitti_row("Person_sitting", PERSON)
    (image,) = read_labels(write(exports.kitti(tmp_path), rows), "pedestrian").images
    assert image.boxes.tolist() == image.ignored.tolist() == [PERSON]


def test_a_csv_goes_by_its_header(tmp_path):
    photos(tmp_path, "a;b.jpg")
    text = 'My boxes\n;Label;X_Min;X_Max;Y_Min;Y_Max;Image\n0;person;10;30;20;60;"a;b.jpg"\n;;\n'
    write(tmp_path / "boxes.csv", text)
    assert boxes(tmp_path) == [[PERSON]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[{"image": "a", "annotations": [{"coordinates": {}}]}]', "CreateML.*COCO"),
        ("a.json", '{"categories": {"label": {}}, "items": []}', "Datumaro.*COCO 1.0"),
        ("a.json", '{"a.jpg1": {"regions": [{"shape_attributes": {}}]}}', "VIA.*COCO"),
        ("a.xml", "<annotation><imagesize></imagesize></annotation>", "LabelMe XML.*COCO 1.0"),
        ("a.txt", "a.jpg 10,20,30,60,0", "any of these formats: COCO"),
        ("a.tfrecord", "", "any of these formats: COCO"),
    ],
)
def test_a_format_that_is_not_read_gets_one_that_is(tmp_path, name, text, message):
    for path in (write(tmp_path / name, text), tmp_path):
        with pytest.raises(PedhogError, match=message):
            read_labels(path)


@pytest.mark.parametrize("separator", [",", ", ", ";", "; ", "\t", " "])
@pytest.mark.parametrize("mark", [".", ","])
def test_yolo_with_other_separators_and_decimal_commas(tmp_path, separator, mark):
    photos(tmp_path)
    row = separator.join(["0", *[f"0{mark}200", f"0{mark}5"] * 2, ""])
    write(tmp_path / "000001.txt", row)
    if separator == mark:
        with pytest.raises(PedhogError):
            read_labels(tmp_path)
    else:
        np.testing.assert_allclose(read_labels(tmp_path).images[0].boxes, [PERSON])


def csv_box(folder, separator, *edges):
    photos(folder)
    name = next(folder.glob("000001.*")).name
    rows = [["filename", "class", "xmin", "ymin", "xmax", "ymax"], [name, "a", *edges]]
    file = write(folder / "a.csv", "".join(separator.join(row) + "\n" for row in rows))
    return read_labels(file).images[0].boxes.tolist()


@pytest.mark.parametrize("separator", [";", "\t", ","])
def test_decimal_commas_in_csv(tmp_path, separator):
    edges = '"10,5"', '"2,125"', "30", '"40,25"'
    assert csv_box(tmp_path, separator, *edges) == [[10.5, 2.125, 30, 40.25]]


@pytest.mark.parametrize("edges", [("10", "1,088"), ("10.5", "1,088"), ("10,5", "1.088")])
def test_a_mark_that_may_part_thousands_is_refused(tmp_path, edges):
    with pytest.raises(PedhogError, match=r"line 2: ymax is 1.088; write 1088"):
        csv_box(tmp_path, ";", edges[0], "0", "30", edges[1])


@pytest.mark.parametrize(("export", "pattern"), [("kitti", "*.txt"), ("voc", "*.xml")])
def test_decimal_commas_in_other_formats(tmp_path, export, pattern):
    data = getattr(exports, export)(tmp_path)
    expected = read_labels(data, "person").images[0].boxes
    for file in tmp_path.rglob(pattern):
        text = re.sub(r"(\.0)?(</[xy]m)", r",0\2", file.read_text())
        file.write_text(text.replace(".", ",") if export == "kitti" else text)
    np.testing.assert_array_equal(read_labels(data, "person").images[0].boxes, expected)
