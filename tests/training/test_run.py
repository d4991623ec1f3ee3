import re
from dataclasses import replace
from itertools import chain, repeat

import numpy as np
import pytest

import detector
from detector.training.evaluation.curve import Curve
from detector.training.stage_trainer import C_CHOICES
from detector.training.trainer import Trainer
from detector.training.validation import HeldOut
from tests.training.scenes import crops, labelled, negatives, share_found

QUICK = {"features": "fhog", "rounds": 1, "threads": 1}


def test_the_seed_alone_decides_the_bytes(tmp_path):
    data = labelled(tmp_path, 3)

    def trained(name, **options):
        detector.train(data=data, out=tmp_path / name, rounds=1, **options)
        return (tmp_path / name).read_bytes()

    assert trained("a.npz", threads=1) == trained("b.npz", threads=2)
    trained("c.npz", threads=1, seed=1)
    # The seed is stored in the file, so different bytes would prove nothing.
    first, other = (detector.load_model(tmp_path / name) for name in ("a.npz", "c.npz"))
    assert first.stages[-1].weights.tobytes() != other.stages[-1].weights.tobytes()


@pytest.mark.parametrize(("asked", "size"), [(None, (64, 128)), ("48x96", (48, 96))])
def test_the_window_follows_from_the_crops_unless_it_is_given(tmp_path, asked, size):
    lines = []
    model = detector.train(
        pos=crops(tmp_path / "pos", 2, (64, 128), 0.75),
        neg=negatives(tmp_path / "neg", 1),
        object_fill=0.75,
        object_aspect=0.41,
        window=asked,
        rounds=0,
        log=lines.append,
    )
    window = model.stages[-1].window
    assert (window.width, window.height) == size
    assert model.object_aspect == pytest.approx(0.41)
    assert lines[0].startswith("Window {}×{} px".format(*size))


def test_held_out_images_give_the_quality_and_threshold_and_then_join_in(tmp_path):
    lines = []
    model = detector.train(data=labelled(tmp_path, 15), log=lines.append, **QUICK)
    quality = model.training["held_out"]
    assert 0 < quality["images"] < 15 / 2
    assert quality["average_precision"] > 0.9
    assert quality["recall"] > 0.6
    assert f"Threshold {model.threshold:g}, for the best F1 on the held-out images" in lines
    assert lines[-1].startswith("Refit on all images")
    assert model.training["last_fit"][-1]["positives"] % 15 == 0


def test_too_few_images_to_hold_out(tmp_path):
    lines = []
    model = detector.train(data=labelled(tmp_path, 2), log=lines.append, **QUICK)
    assert (model.threshold, model.training["held_out"]) == (0, None)
    assert "too few images" in lines[-1]


def test_a_given_threshold_and_c_are_kept_and_mirroring_doubles_the_positives(tmp_path):
    options = QUICK | {"data": labelled(tmp_path, 2), "rounds": 0}
    plain = detector.train(threshold=0.4, c=0.7, mirror=False, **options)
    (fit,), (mirrored,) = plain.training["last_fit"], detector.train(**options).training["last_fit"]
    assert (plain.threshold, fit["c"]) == (0.4, 0.7)
    assert mirrored["positives"] == 2 * fit["positives"]


@pytest.mark.parametrize(("images", "how"), [(6, "by cross-validation"), (1, "too few images")])
def test_c_auto(tmp_path, images, how):
    lines = []
    model = detector.train(data=labelled(tmp_path, images), c="auto", log=lines.append, **QUICK)
    c = model.training["last_fit"][-1]["c"]
    assert any(line.startswith(f"C = {c:g},") and how in line for line in lines)
    assert images == 1 or c in C_CHOICES


def test_memory_bounds_the_pool(tmp_path):
    data, budget = labelled(tmp_path), 4 * 2**20

    def pool_bytes(model):
        fits = zip(model.training["last_fit"], model.stages, strict=True)
        return sum((f["positives"] + f["negatives"]) * stage.weights.nbytes for f, stage in fits)

    bounded = detector.train(data=data, memory=budget, **QUICK)
    assert pool_bytes(bounded) <= budget < pool_bytes(detector.train(data=data, **QUICK))
    assert share_found(bounded) >= 0.9


def test_an_interrupt_leaves_the_last_finished_round(tmp_path):
    def log(line):
        if line.startswith("Round 1"):
            raise KeyboardInterrupt

    out = tmp_path / "models" / "model.npz"
    with pytest.raises(KeyboardInterrupt):
        detector.train(data=labelled(tmp_path), out=out, log=log, threads=1)
    model = detector.load_model(out)
    assert model.training["finished"] is False
    assert share_found(model) >= 0.9
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("options", [{"window": "128x32"}, {"object_aspect": 20}])
def test_a_shape_that_contradicts_the_crops_is_refused(tmp_path, options):
    pos, neg, out = crops(tmp_path / "pos", 2), negatives(tmp_path / "neg", 1), tmp_path / "m.npz"
    with pytest.raises(detector.PedhogError, match="these crops"):
        detector.train(pos=pos, neg=neg, out=out, rounds=0, **options)
    assert not out.exists()


def test_tiny_objects_get_a_model_that_looks_for_them(tmp_path):
    pos, neg = crops(tmp_path / "pos", 2, (8, 10), 1), negatives(tmp_path / "neg", 1)
    detector.train(pos=pos, neg=neg, rounds=0, out=tmp_path / "m.npz")
    assert detector.load_model(tmp_path / "m.npz").object_height == 10


def test_the_smallest_crops_say_from_what_height_the_model_looks(tmp_path):
    pos = [crops(tmp_path / "small", 2, (30, 50)), crops(tmp_path / "large", 4, (60, 100))]
    model = detector.train(pos=pos, neg=negatives(tmp_path / "neg", 1), object_fill=0.6, rounds=0)
    assert 24 <= detector.Detector(model).min_height <= 30


def test_crops_without_a_margin_and_negatives_without_a_photo_get_advice(tmp_path):
    lines = []
    pos, neg = crops(tmp_path / "pos", 4, (24, 48), 1), negatives(tmp_path / "neg", 4, (32, 64))
    detector.train(pos=pos, neg=neg, rounds=0, log=lines.append)
    assert any("laid side by side" in line for line in lines)


def test_tight_crops_keep_their_whole_object_in_an_fhog_window(tmp_path):
    pos, neg = crops(tmp_path / "pos", 4, (48, 96), 1), negatives(tmp_path / "neg", 1)
    window = detector.train(pos=pos, neg=neg, rounds=0, features="fhog").stages[0].window
    assert (window.width, window.height) == (window.object_width, window.object_height)


@pytest.mark.parametrize(("rates", "advised"), [((0.5, 0.3), True), ((0.31, 0.3), False)])
def test_more_rounds_are_suggested_when_the_last_gained_much(tmp_path, monkeypatch, rates, advised):
    measure, rates, lines = HeldOut.curve, chain(rates, repeat(rates[-1])), []

    def curve(self, found):
        measured = measure(self, found)
        return type("Fixed", (Curve,), {"log_average_miss_rate": next(rates)})(**vars(measured))

    monkeypatch.setattr(HeldOut, "curve", curve)
    detector.train(data=labelled(tmp_path, 10), log=lines.append, memory="8M", **QUICK)
    assert any("try --rounds 3" in line for line in lines) == advised


def test_a_round_that_does_harm_is_undone(tmp_path, monkeypatch):
    options, lines = QUICK | {"data": labelled(tmp_path, 10), "memory": "20M"}, []
    fit = Trainer.fit

    def spoiled(self, name):
        fitted, svm = fit(self, name), self.svms[0]
        if name == "Round 2":
            svm._fitted = replace(svm.stage, weights=-svm.stage.weights)
        return fitted

    monkeypatch.setattr(Trainer, "fit", spoiled)
    monkeypatch.setattr("detector.training.validation.FEW_OBJECTS", 1)
    model = detector.train(**options | {"rounds": 5}, log=lines.append)
    number = int(re.search(r"goes back to round (\d)", " ".join(lines))[1])
    good = detector.train(**options | {"rounds": number})
    assert model.threshold == good.threshold
    assert not any(line.startswith("Round 3") for line in lines)
    np.testing.assert_array_equal(model.stages[0].weights, good.stages[0].weights)
