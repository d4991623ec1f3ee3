import json
from dataclasses import replace

import numpy as np
import pytest

import detector
from detector.base.boxes import ious
from tests.training.scenes import crops, labelled, negatives, share_found


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    data = labelled(tmp_path_factory.mktemp("start"), 4)
    return replace(detector.train(data=data, rounds=1, threads=1), threshold=-0.125)


def test_it_keeps_the_geometry_stays_near_and_compares_both_models(start, tmp_path):
    lines = []
    model = detector.train(data=labelled(tmp_path, 12), init=start, rounds=0, log=lines.append)
    for old, new in zip(start.stages, model.stages, strict=True):
        assert new.window == old.window
        np.testing.assert_array_equal(new.box_weights, old.box_weights)
        assert 0 < np.linalg.norm(new.weights - old.weights) < 0.5 * np.linalg.norm(old.weights)
    assert model.threshold == start.threshold
    assert [line.split(":")[0] for line in lines if line.startswith(("Held", "Caution"))] == [
        "Held out, starting model",
        "Held out",
        "Caution",
    ]
    assert model.training["held_out"]["start"]["average_precision"] > 0.8
    assert share_found(model) >= 0.9


def test_a_sure_object_without_a_label_is_listed_and_not_learned_as_background(start, tmp_path):
    data, lines = labelled(tmp_path, 3), []
    document = json.loads(data.read_text())
    x, y, width, height = document["annotations"].pop(0)["bbox"]
    data.write_text(json.dumps(document))
    model = detector.train(data=data, init=start, c=1, rounds=1, log=lines.append)
    assert [line for line in lines if line.startswith("  ") and "0.png: box" in line]
    found = detector.Detector(model, threshold=0).detect(tmp_path / "0.png")
    assert ious(found.boxes, np.array([[x, y, x + width, y + height]])).max(initial=0) > 0.5


def test_it_takes_tight_crops(start, tmp_path):
    pos, neg = crops(tmp_path / "pos", 4, (24, 48), 1), negatives(tmp_path / "neg", 2)
    model = detector.train(pos=pos, neg=neg, init=start, object_aspect=0.5, rounds=0, threads=1)
    assert model.stages[-1].window == start.stages[-1].window
    assert share_found(model) >= 0.9
