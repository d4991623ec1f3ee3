import shutil

import numpy as np
import pytest

import detector
from detector.base.runtime.workers import Threads
from detector.training.evaluation.curve import Curve
from detector.training.evaluation.margins import estimate_fill
from detector.training.messages import advice_on_tuning
from tests.training.scenes import ASPECT, crops, labelled, negatives

QUICK = {"features": "dalal", "rounds": 0, "threads": 1, "memory": "8M"}


def said(**options):
    lines = []
    return detector.train(log=lines.append, **QUICK | options), "\n".join(lines)


def test_a_margin_is_estimated_and_figures_from_crops_are_called_that(tmp_path):
    folders = {"pos": crops(tmp_path / "pos", 16), "neg": negatives(tmp_path / "neg", 10)}
    model, text = said(**folders, report=tmp_path / "report.html")
    assert model.object_height == pytest.approx(48, rel=0.1)
    assert model.object_aspect == pytest.approx(ASPECT, rel=0.1)
    notes = " ".join(detector.evaluate(**folders, model=model).notes)
    for words in text, (tmp_path / "report.html").read_text("utf-8"), notes:
        assert "have a margin" in words and "--object-fill" in words
        assert "centred crops" in words and "photos will be harder" in words


def test_tight_crops_and_pictures_of_nothing_have_no_margin(tmp_path):
    for folder in crops(tmp_path / "a", 16, (24, 48), 1), negatives(tmp_path / "b", 16, (48, 80)):
        assert estimate_fill(sorted(folder.iterdir()), Threads(1)) is None


def test_labels_of_many_shapes_are_named_with_the_worst_first(tmp_path):
    odd = [[0, 0, 40, 40], [100, 0, 50, 20]]
    _, text = said(data=labelled(tmp_path / "odd", 4, odd))
    assert "0.png: box 100, 0, 150, 20" in text.split("The worst are:\n")[1].splitlines()[0]
    assert "shapes vary" not in said(data=labelled(tmp_path / "even", 4))[1]


@pytest.mark.parametrize("features", ["rich", "dalal"])
def test_init_is_advised_only_where_it_is_accepted(tmp_path, features):
    pos, neg = crops(tmp_path / "pos", 2, (24, 48), 1), negatives(tmp_path / "neg", 1)
    options = {"pos": pos, "neg": neg, "label": "person", "features": features}
    if "--init pedestrian" in said(**options)[1]:
        assert said(**options, init="pedestrian")[0].training["fine_tuned"]
    else:
        with pytest.raises(detector.PedhogError, match="does not go with --init"):
            said(**options, init="pedestrian")


@pytest.mark.parametrize(("hits", "is_said"), [([1, 1, 0], 0), ([1, 0, 1], 1), ([0, 1, 1], 1)])
def test_fine_tuning_without_a_gain_is_called_that(hits, is_said):
    before, after = (Curve(-np.arange(3.0), np.array(h, bool), 5, 3) for h in ([1, 0, 1], hits))
    assert len(list(advice_on_tuning(before, after))) == is_said


def test_evaluation_knows_the_training_images_under_other_names(tmp_path):
    said(data=labelled(tmp_path / "a", 2), out=tmp_path / "model.npz")
    neg, pos = negatives(tmp_path / "neg", 2), crops(tmp_path / "pos", 1)

    def notes(**options):
        return " ".join(detector.evaluate(model=tmp_path / "model.npz", **options).notes)

    assert "trained on 2 of these 3 images" in notes(data=labelled(tmp_path / "b", 3))
    assert "trained on" not in notes(pos=pos, neg=neg)
    shutil.copy(tmp_path / "a/1.png", neg / "renamed.png")
    assert "trained on 1 of these 4 images" in notes(pos=pos, neg=neg)
