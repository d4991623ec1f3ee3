"""The box corrections that training learns lead back to the object, from either side."""

import numpy as np
import pytest

import detector
from detector.base.boxes import around, centres, sizes
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.detection.scanning.sliding import apply_heads
from tests.training.scenes import labelled, scene


@pytest.fixture(scope="module", params=[True, False], ids=["mirrored", "plain"])
def model(request, tmp_path_factory):
    labels = labelled(tmp_path_factory.mktemp("data"), 8)
    return detector.train(data=labels, rounds=0, mirror=request.param, threads=1)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(("axis", "amount"), [(0, 0.06), (1, 0.06), (2, 0.14)])
def test_a_misplaced_window_is_sent_back(model, axis, amount, sign):
    """With a wrong sign for the mirror images, the two halves of the data would cancel in x."""
    error, rng = sign * amount * np.eye(3)[axis], np.random.default_rng(7)
    for stage in model.stages:
        corrections = []
        for picture, box in (scene(rng) for _ in range(8)):
            size = sizes(box)
            off = around(centres(box) + error[:2] * size[1], size * np.exp(error[2]))[None]
            features = cut_features(stage.window, Pyramid(np.asarray(picture)), off)
            corrections.append(apply_heads(stage, features)[0, 1:])
        np.testing.assert_allclose(np.mean(corrections, axis=0), -error, atol=amount / 2)
