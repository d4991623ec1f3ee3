"""Kernels on seeded random sizes and settings. test_bounds.py runs this with bounds checks on."""

import numpy as np
import pytest

from detector import Detector, Model
from detector.base.runtime.compiling import kernel
from detector.base.runtime.simd import load, store, total, zeros
from detector.detection.features.extractor import FAMILIES, Extractor
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.pyramid import Pyramid
from detector.detection.scanning.sliding import Templates
from detector.pictures.explanation.scan import heat_map
from tests.detection.scanning.stages import random_stage


@pytest.fixture
def random():
    return np.random.default_rng(0)


def side(random, most):
    """From 1 up, with small ones as likely as large ones."""
    return int((most + 1) ** random.random())


def noise(random, *shape):
    return random.integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(
    ("access", "last"),
    [
        (lambda array, at: array[at], 7),
        (lambda array, at: total(load(array, at, 4)), 4),
        (lambda array, at: store(array, at, zeros(4)), 4),
    ],
)
def test_the_check_fails_one_element_beyond_either_end(access, last):
    compiled, array = kernel(access), np.zeros(64, np.float32)[24:32]
    compiled(array, last)
    for at in (last + 1, -9):
        with pytest.raises(IndexError):
            compiled(array, at)


def test_the_check_fails_in_a_kernel_of_the_detector():
    grid = np.ones((2, 4, 4, 16), np.float32)[:1]
    heads = np.ones((1, 2, 2, 16), np.float32), np.zeros(1)
    assert Templates(*heads).at(grid, np.array([10])) == 64
    with pytest.raises(IndexError):
        Templates(*heads).at(grid, np.array([11]))


@pytest.mark.parametrize("name", FAMILIES)
def test_features(name, random):
    for cell in range(2, 33):
        extractor = Extractor((name,), cell)
        for spare in [(0, 0), (cell - 1, cell - 1), *random.integers(0, cell, (4, 2))]:
            cells = side(random, 4), side(random, 20)
            planes = noise(
                random, side(random, 2), 3, *np.add([*map(extractor.pixels, cells)], spare)
            )
            grid = extractor(planes if random.random() < 0.7 else planes // 128 * 255)
            assert grid.shape[1:3] == cells
            assert np.isfinite(grid).all()


def test_resampling(random):
    for _ in range(500):
        image = noise(random, side(random, 200), side(random, 200), random.choice([1, 3]))
        width, height = side(random, 70), side(random, 70)
        starts = random.uniform(-2, 2, (6, 2)) * image.shape[1::-1]
        regions = np.hstack([starts, starts + 2 ** random.uniform(-6, 8, (6, 1)) * (width, height)])
        regions[::2] = regions[::2, [2, 1, 0, 3]]
        planes = Pyramid(image, bgr=random.random() < 0.5).cut(regions, width, height)
        assert image.min() <= planes.min() <= planes.max() <= image.max()


@pytest.mark.parametrize("stages", [1, 2])
@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_detection(preset, stages):
    random, boxes = np.random.default_rng([stages, len(preset)]), 0

    def stage():
        hog = str(random.choice([name for name in FAMILIES if FAMILIES[name].angles]))
        names = hog, *random.permutation(list(FAMILIES))[: random.integers(3)].tolist()
        cell, rows, columns = random.integers((2, 1, 1), (11, 7, 5)).tolist()
        return random_stage(names, cell, rows, columns, random.integers(1000))

    for _ in range(25):
        chosen = tuple(stage() for _ in range(stages))
        model = Model(chosen, -np.inf, chosen[0].window.object_height)
        least = model.object_height * 2 ** random.uniform(-1, 1)
        finder = Detector(model, preset=preset, min_height=least, threads=1)
        for height, width in [(side(random, 4 * least), side(random, 4 * least)) for _ in range(4)]:
            found = finder.detect(noise(random, height, width, random.integers(1, 5)))
            assert np.isfinite(found.scores).all()
            assert ((found.boxes >= 0) & (found.boxes <= (width, height) * 2)).all()
            boxes += len(found)
    assert boxes > 20


def test_heat_maps(random):
    marked = 0
    for _ in range(50):
        width, height = side(random, 2000), side(random, 2000)
        starts = random.uniform(-1, 2, (20, 2)) * (width, height)
        windows = np.hstack([starts, starts + random.uniform(1, 500, (20, 2))])
        scores = random.normal(size=20)
        heat = heat_map([Candidates.at(windows, scores)], 0.5, (width, height))
        zoom = min(640 / max(width, height), 1)
        expected = np.full(heat.shape, np.nan)
        for index in np.argsort(scores):  # the best is painted last
            x0, y0, x1, y1 = windows[index]
            centre, reach = np.array([x0 + x1, y0 + y1]) / 2, (y1 - y0) / 4
            left, top = np.floor((centre - reach) * zoom).clip(0).astype(int)
            right, bottom = np.ceil((centre + reach) * zoom).clip(0).astype(int)
            expected[top:bottom, left:right] = scores[index]
        np.testing.assert_allclose(heat, expected, rtol=1e-6)
        marked += np.isfinite(heat).any()
    assert marked > 10
