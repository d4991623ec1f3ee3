"""Evaluation with the bundled model, whose own detections serve as the labels."""

import json
import shutil
from importlib.resources import files

import pytest
from PIL import Image

from detector.base.errors import OptionError
from detector.detection.detector import Detector
from detector.training.evaluation.run import evaluate
from tests.io.labels.exports import write

STREET = str(files("detector._sample") / "street.jpg")


@pytest.fixture(scope="module")
def people():
    return Detector().detect(STREET).boxes


def labelled(folder, boxes):
    shutil.copy(STREET, folder)
    annotations = [
        {"image_id": 1, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        for x0, y0, x1, y1 in boxes
    ]
    document = {"images": [{"id": 1, "file_name": "street.jpg"}], "annotations": annotations}
    return write(folder / "labels.json", json.dumps(document))


def test_the_curves_reach_below_the_threshold(tmp_path, people):
    data = labelled(tmp_path, people.tolist())
    usual, strict = evaluate(data=data), evaluate(data=data, threshold=1000, threads=1)
    assert (usual.precision, usual.recall) == (1, 1)
    assert f"only {len(people)} objects" in usual.notes[-1]
    assert (strict.recall, strict.average_precision) == (0, 1)


def test_each_of_several_models_does_as_it_does_alone(tmp_path, people):
    data, names = labelled(tmp_path, people.tolist()), ["pedestrian", "dalal-triggs"]
    alone = {name: evaluate(data=data, model=name) for name in names}
    assert evaluate(data=data, model=names) == alone
    assert alone["pedestrian"] != alone["dalal-triggs"]


def test_boxes_take_the_model_s_aspect_except_for_coco(tmp_path, people):
    thin = [[(x0 + x1) / 2 - 2, y0, (x0 + x1) / 2 + 2, y1] for x0, y0, x1, y1 in people.tolist()]
    result = evaluate(data=labelled(tmp_path, thin))
    assert (result.recall, result.coco_ap50) == (1, 0)


def test_short_labels_count_and_the_option_to_change_is_named(tmp_path, people):
    data = labelled(tmp_path, [*people.tolist(), *[[0, 0, 12, 30]] * len(people)])
    result = evaluate(data=data)
    assert result.recall == 0.5
    assert "--min-height 30" in result.notes[0]
    result = evaluate(data=data, ignore_below=40)
    assert (result.recall, result.ignored) == (1, len(people))
    with pytest.raises(OptionError, match="leaves no label"):
        evaluate(data=data, ignore_below=9999)


def test_the_per_window_test_tells_a_person_from_a_blank(tmp_path, people):
    x0, y0, x1, y1 = people[0]
    x, y, height = (x0 + x1) / 2, (y0 + y1) / 2, (y1 - y0) / 0.75
    for name in ("pos", "neg"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (128, 256), "grey").save(tmp_path / name / "blank.png")
    with Image.open(STREET) as photo:
        crop = photo.crop((x - height / 4, y - height / 2, x + height / 4, y + height / 2))
    crop.save(tmp_path / "pos/person.png")
    plot = tmp_path / "curve.svg"
    result = evaluate(pos=tmp_path / "pos", neg=tmp_path / "neg", object_fill=0.75, plot=plot)
    assert (result.positives, result.miss_rate, result.false_positives_per_window) == (2, 0.5, 0)
    assert result.negative_windows > 100
    assert "too few windows" in result.notes[0]
    assert "False positives per window" in plot.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pos": "a"}, "both --pos and --neg"),
        ({"data": "a", "neg": "b"}, "--neg does not go with --data"),
        ({"pos": "a", "neg": "b", "detections": "c"}, "--detections does not go"),
        ({"data": "a", "detections": "b", "model": "c"}, "--model does not go"),
        ({"pos": "a", "neg": "b", "object_fill": 60}, "--object-fill"),
        ({"data": "a", "aspect": 0}, "--aspect"),
        ({"data": "a", "ignore_below": -1}, "--ignore-below"),
        ({"data": "a", "threshold": float("nan")}, "--threshold"),
        ({"data": "a", "plot": "a.gif"}, "must end in"),
        ({"pos": "a", "neg": "b", "draw": "c"}, "--draw does not go"),
        ({"data": "a", "model": ["b", "b"]}, "given twice"),
        ({"data": "a", "model": ["b", "c"], "draw": "d"}, "--draw does not go"),
        ({"data": "a", "detections": "b", "linear": True}, "--linear does not go"),
        ({"data": 3}, "data must be a path"),
        ({"data": "a", "label": 0}, "label must be text"),
        ({"data": "a", "threads": "2"}, "threads must be"),
        ({"data": "a", "progress": True}, "progress must be"),
        ({"data": "a", "aspect": "wide"}, "aspect must be"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_read(options, message):
    with pytest.raises(OptionError, match=message):
        evaluate(**options)


@pytest.mark.parametrize("name", ["model", "min_height"])
def test_a_wrong_type_for_the_detector_is_our_own_error(tmp_path, name):
    with pytest.raises(OptionError, match=name):
        evaluate(data=labelled(tmp_path, [[0, 0, 40, 99]]), **{name: [1]})
