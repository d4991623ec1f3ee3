import csv
import io
import json

import numpy as np
import pytest
from pycocotools.coco import COCO

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.io.records.formats import Coco, Csv, JsonLines, Mot, Table
from detector.io.records.record import Failure, Record

FOUND = Detections(np.float32([[101.5, 88, 163, 238.1]]), np.float32([1.42]))


def still(source, found=FOUND):
    return Record(source, None, None, 640, 480, found)


def text(form, *records):
    return "".join([form.header, *map(form.text, records), *form.ending()])


def test_json_lines():
    frame = Record("a.mp4", 12, 0.48, 640, 480, FOUND)
    lines = text(JsonLines(), frame, still("b.jpg", FOUND[:0]), Failure("c", "why")).splitlines()
    size, hit = {"width": 640, "height": 480}, {"box": [101.5, 88, 163, 238.1], "score": 1.42}
    assert list(map(json.loads, lines)) == [
        {"source": "a.mp4", "frame": 12, "time": 0.48, **size, "detections": [hit]},
        {"source": "b.jpg", "frame": None, "time": None, **size, "detections": []},
        {"source": "c", "error": "why"},
    ]


def test_the_table_shows_empty_images_and_no_control_characters():
    _, hit, empty = text(Table(), still("a.jpg"), still("b\x1b.jpg", FOUND[:0])).splitlines()
    assert hit.split() == ["-", "-", "1.42", "102", "88", "163", "238", "a.jpg"]
    assert empty.split() == ["-"] * 7 + [r"'b\x1b.jpg'"]


@pytest.mark.parametrize(
    ("name", "cell"),
    [('a,"b"\n.jpg', 'a,"b"\n.jpg'), *((f"{sign}1.jpg", f"'{sign}1.jpg") for sign in "=+-@")],
)
def test_a_name_in_a_csv_stays_text(name, cell):
    (row,) = csv.DictReader(io.StringIO(text(Csv(), still(name))))
    assert (row["source"], row["frame"], row["y1"], row["score"]) == (cell, "", "238.1", "1.42")


def test_mot_counts_frames_and_pixels_from_one():
    rest = ",-1,102.50,89.00,61.50,150.10,1.42,-1,-1,-1\n"
    assert text(Mot(), Record("a.mp4", 12, 0.48, 640, 480, FOUND)) == "13" + rest
    assert text(Mot(), still("a"), Failure("b", "why"), still("c")) == f"1{rest}3{rest}"


def test_pycocotools_loads_the_results():
    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": 1}, {"id": 3}], "categories": [{"id": 1}]}
    truth.createIndex()
    results = truth.loadRes(json.loads(text(Coco(), still("a"), Failure("b", ""), still("c"))))
    loaded = [(result["image_id"], result["bbox"]) for result in results.anns.values()]
    assert loaded == [(1, [101.5, 88, 61.5, 150.1]), (3, [101.5, 88, 61.5, 150.1])]
    assert json.loads(text(Coco())) == []


def test_coco_ids_follow_the_end_of_the_path():
    ids = {"../set/day/1.jpg": 7, "night\\1.jpg": 8, "2.jpg": 9}
    records = map(still, ["data/night/1.jpg", "day/1.jpg", "x/2.jpg"])
    assert [result["image_id"] for result in json.loads(text(Coco(ids), *records))] == [8, 7, 9]
    with pytest.raises(PedhogError, match="several images"):
        Coco(ids).record(still("dusk/1.jpg"))
    with pytest.raises(PedhogError, match="does not list"):
        Coco(ids).record(still("3.jpg"))
