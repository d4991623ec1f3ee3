import json
import random

import pytest

from detector.base.errors import PedhogError
from detector.training.evaluation.run import evaluate
from tests.io.labels import exports
from tests.io.labels.exports import IGNORED, PERSON, write
from tests.io.labels.test_reading import mutated

FOUND = [{"box": PERSON, "score": 2}, {"box": IGNORED, "score": 3}]
WRONG = [{"box": PERSON, "score": -1}]
RECORDS = [
    {"source": "C:\\elsewhere\\000002.PNG", "detections": WRONG},
    {"source": "000001.jpg", "frame": None, "width": 100, "height": 80, "detections": FOUND},
]


def lines(root, *records):
    return write(root / "found.jsonl", "".join(json.dumps(record) + "\r\n\n" for record in records))


def results(root, *ids_and_categories):
    rows = [
        {"image_id": image, "category_id": category, "bbox": [10, 20, 20, 40], "score": 1}
        for image, category in ids_and_categories
    ]
    return write(root / "found.json", json.dumps(rows))


def test_json_lines_pair_up_by_name(tmp_path):
    options = {"data": exports.coco(tmp_path), "detections": lines(tmp_path, *RECORDS)}
    result = evaluate(**options)
    assert (result.images, result.objects, result.ignored, len(result.notes)) == (2, 2, 1, 1)
    assert (result.threshold, result.precision, result.recall) == (None, 0.5, 0.5)
    assert result.log_average_miss_rate == pytest.approx(0.5)
    assert evaluate(**options, threshold=0).precision == 1


def test_video_frames_pair_up_with_a_sequence(tmp_path):
    exports.mot(tmp_path)
    frames = [{"source": "a.mp4", "frame": n, "detections": d} for n, d in enumerate([FOUND, []])]
    assert evaluate(data=tmp_path, detections=lines(tmp_path, *frames)).precision == 1


def test_equal_names_are_told_apart_by_their_folders(tmp_path):
    exports.mot(tmp_path / "a")
    write(exports.mot(tmp_path / "b"), "")
    records = [
        {"source": "x/b/img1/000001.jpg", "detections": []},
        {"source": "x/a/img1/000001.jpg", "detections": FOUND},
    ]
    result = evaluate(data=tmp_path, detections=lines(tmp_path, *records))
    assert (result.precision, result.recall) == (1, 0.5)
    with pytest.raises(PedhogError, match="line 1: this could be of"):
        evaluate(data=tmp_path, detections=lines(tmp_path, RECORDS[1]))


def test_what_does_not_pair_up_is_noted(tmp_path):
    data = exports.coco(tmp_path)
    (tmp_path / "images/000002.jpg").unlink()
    file = lines(tmp_path, RECORDS[1], {"source": "other.jpg", "error": "damaged"})
    missing, unlabelled, absent, _ = evaluate(data=data, detections=file).notes
    assert "cannot find the image 000002.jpg" in missing
    assert "1 of its images are not labelled" in unlabelled
    assert "000002.jpg, have no record" in absent


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no record is of a labelled image"),
        ([RECORDS[1]] * 2, "line 3: this is a second record"),
        ([RECORDS[1] | {"width": 25}], "25×80 pixels"),
        ([{"source": "000001.jpg", "error": "damaged"}], "failed on 000001.jpg"),
        ([RECORDS[1] | {"detections": [{"box": PERSON}]}], r"detections\[0\]: score is missing"),
        ([RECORDS[1] | {"detections": [{"box": [9, 9, 5, 5], "score": 1}]}], "negative width"),
    ],
)
def test_records_that_would_falsify_the_figures_are_refused(tmp_path, records, message):
    with pytest.raises(PedhogError, match=message):
        evaluate(data=exports.coco(tmp_path), detections=lines(tmp_path, *records))


def test_coco_results_pair_up_by_id_and_category(tmp_path):
    data = exports.coco(tmp_path)
    result = evaluate(data=data, detections=results(tmp_path, (7, 1), (3, 0)))
    assert (result.precision, result.recall) == (1, 0.5)
    assert evaluate(data=data, detections=results(tmp_path)).log_average_miss_rate == 1
    with pytest.raises(PedhogError, match="none of its image ids"):
        evaluate(data=data, detections=results(tmp_path, (1, 1)))


def test_images_of_other_formats_count_from_one(tmp_path):
    data = exports.imglab(tmp_path)
    assert evaluate(data=data, detections=results(tmp_path, (1, 1))).recall == 0.5
    with pytest.raises(PedhogError, match="count from 1 to 2"):
        evaluate(data=data, detections=results(tmp_path, (0, 1), (1, 1)))
    with pytest.raises(PedhogError, match="which of its categories"):
        evaluate(data=data, detections=results(tmp_path, (1, 1), (1, 2)))


@pytest.mark.filterwarnings("error")
def test_mutated_results_give_figures_or_our_own_error(tmp_path):
    data, rng = exports.coco(tmp_path), random.Random(0)
    for file in (lines(tmp_path, *RECORDS), results(tmp_path, (7, 1), (3, 1))):
        original = file.read_bytes()
        for _ in range(150):
            file.write_bytes(mutated(original, rng))
            try:
                assert 0 <= evaluate(data=data, detections=file).average_precision <= 1
            except PedhogError as error:
                assert str(file) in str(error)


def test_equal_names_in_many_folders_pair_by_folder(tmp_path):
    clips = range(300)
    images = [{"id": n, "file_name": f"c{n}/1.jpg", "width": 400, "height": 99} for n in clips]
    boxes = [{"image_id": n, "category_id": 1, "bbox": [n, 0, 1, 9]} for n in clips]
    data = exports.coco(tmp_path, {"images": images, "annotations": boxes})
    records = (
        {"source": f"D:\\c{n}\\1.png", "detections": [{"box": [n, 0, n + 1, 9], "score": 1}]}
        for n in reversed(clips)
    )
    assert evaluate(data=data, detections=lines(tmp_path, *records)).recall == 1


@pytest.mark.parametrize("video", ["{}/video.mp4", "clips/{}.mp4"])
def test_videos_pair_with_sequences_that_have_no_images(tmp_path, video):
    records = []
    for left, name in enumerate(("north", "south")):
        exports.write(tmp_path / name / "seqinfo.ini", "imWidth=99\nimHeight=99\nseqLength=2")
        exports.write(tmp_path / name / "gt/gt.txt", f"2,1,{left + 1},1,1,9")
        found = [{"box": [left, 0, left + 1, 9], "score": 1}]
        records.append({"source": video.format(name), "frame": 1, "detections": found})
    assert evaluate(data=tmp_path, detections=lines(tmp_path, *records)).recall == 1
