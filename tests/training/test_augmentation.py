from dataclasses import replace

import numpy as np
import pytest

from detector import load_model
from detector.training.augmentation import softened, varied, without_colour
from detector.training.plan import make_plan
from detector.training.trainer import Trainer
from tests.training.scenes import RUNNER, crops, loaded, negatives

WINDOW = load_model().stages[-1].window


@pytest.mark.parametrize("upright", [False, True])
def test_copies_vary_but_keep_the_object_in_its_place(upright):
    width, height = WINDOW.pixels()
    y, x = np.mgrid[:height, :width]
    planes = np.tile(np.stack([x, y, x]).astype(np.uint8), (200, 1, 1, 1))
    copies = varied(planes, WINDOW, upright, np.random.default_rng(0)).astype(int)
    assert 0.2 < (copies != planes).any(axis=(1, 2, 3)).mean() < 0.9
    middle = (..., height // 2, width // 2)
    assert np.abs(copies[middle] - planes[middle]).max() <= (8 if upright else 0)
    # Cut by the lower edge, a copy repeats its last row, and shows as much as the scan allows.
    lowest = (copies[:, 1, -1, width // 2] - height / 2) / WINDOW.object_height
    assert lowest.min() == pytest.approx(0.5 - WINDOW.overhang[2], abs=0.08)


def test_a_night_image_is_grey_and_sometimes_noisy():
    rng, image = np.random.default_rng(0), np.full((40, 50, 3), (200, 100, 30), np.uint8)
    greys = np.array([without_colour(image, rng) for _ in range(20)])
    assert greys.shape == (20, 40, 50, 1) and greys.mean() == pytest.approx(122, abs=1)
    assert greys.std(axis=(1, 2, 3)).min() == 0 and 5 < greys.std(axis=(1, 2, 3)).max() < 12


@pytest.mark.parametrize("seed", range(4))
def test_a_soft_copy_loses_fine_detail_and_keeps_shapes_in_their_place(seed):
    rng = np.random.default_rng(seed)
    shapes = np.kron(rng.integers(60, 200, (4, 3, 1)), np.ones((32, 32, 3)))
    grain = rng.normal(0, 15, (128, 96, 1))
    soft = softened((shapes + grain).clip(0, 255).astype(np.uint8), 1, rng)
    assert np.abs(soft - shapes).mean() < 0.6 * np.abs(grain).mean()
    assert softened(np.zeros((1, 2, 3), np.uint8), 0.01, rng).shape == (1, 2, 3)


def test_negatives_are_soft_as_often_as_positives(tmp_path, monkeypatch):
    """Otherwise softness alone would tell them apart. Here a soft image is one without features."""
    monkeypatch.setattr("detector.training.sampling.softened", lambda pixels, *_: 0 * pixels)
    pos, neg = crops(tmp_path / "pos", 2), negatives(tmp_path / "neg", 40)
    data, options = loaded(pos=pos, neg=neg, object_fill=0.6)
    plan = replace(make_plan(data, options), effort=0.001)  # so that one copy in four is soft
    trainer = Trainer(data, plan, options, RUNNER)
    trainer.cut(data.images)
    pool = trainer.svms[-1].pool
    is_blank = ~pool.X.reshape(len(pool.X), -1, WINDOW.shape[2])[..., :27].any(axis=(1, 2))
    for y in -1, 1:
        assert 0.1 < is_blank[pool.about["y"] == y].mean() < 0.4
