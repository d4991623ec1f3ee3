"""The scan's score of a window is w·x + b for the vector that training takes from it."""

import numpy as np
import pytest
from skimage import data

from detector.detection.features.extractor import FAMILIES
from detector.detection.scanning import tiles
from detector.detection.scanning.cascade import Cascade
from detector.detection.scanning.presets import Preset
from detector.detection.scanning.pyramid import Pyramid, cut_features, region_features
from detector.detection.scanning.sliding import TileScan, apply_heads
from tests.detection.scanning.stages import random_stage
from tests.pictures.explanation.scenes import RICH

PHOTO = data.astronaut()[30:270, 120:330]
SETS = [(name,) if FAMILIES[name].angles else ("fhog", name) for name in FAMILIES]
every_feature_set = pytest.mark.parametrize("names", [*SETS, RICH], ids="+".join)


def level(stage, scale, shift=(0, 0)):
    window, pyramid = stage.window, Pyramid(PHOTO)
    height = scale * window.object_height
    (tile,) = tiles.plan_tiles(window, *PHOTO.shape[1::-1], (height, height), Preset(2, (shift,)))
    return pyramid, tile, TileScan(stage, pyramid, tile)


@every_feature_set
@pytest.mark.parametrize(("cell", "scale"), [(8, 1), (4, 2.3), (5, 0.8)])
def test_scores_and_corrections_are_linear_in_the_vectors(names, cell, scale):
    stage = random_stage(names, cell)
    *_, scan = level(stage, scale)
    chosen = np.random.default_rng(0).permutation(len(scan.scores))
    vectors = scan.vectors(chosen).astype(float)
    scores = vectors @ stage.weights.ravel() + stage.bias
    corrections = vectors @ stage.box_weights.reshape(3, -1).T + stage.box_bias
    np.testing.assert_allclose(scan.scores[chosen], scores, atol=1e-5)
    np.testing.assert_allclose(scan.table(chosen)[:, 5:8], corrections, atol=1e-5)
    assert scan.vectors(chosen[:0]).shape == (0, stage.window.length)


@every_feature_set
@pytest.mark.parametrize(
    ("cell", "scale", "shift"), [(8, 1, (0, 0)), (4, 2, (0.5, 0.5)), (5, 2**0.5, (0, 0))]
)
def test_a_window_cut_with_its_context_is_the_one_that_was_scanned(names, cell, scale, shift):
    stage = random_stage(names, cell)
    pyramid, tile, scan = level(stage, scale, shift)
    context = stage.window.extractor.context
    # A level has no cells beyond its outermost windows, so those lack part of their context.
    rows, columns = tile.down.windows, tile.across.windows
    every = np.arange(rows * columns).reshape(rows, columns)
    chosen = every[context : rows - context, context : columns - context].ravel()
    features = cut_features(stage.window, pyramid, scan.boxes(chosen), context)
    assert len(chosen) > 100
    np.testing.assert_allclose(features.reshape(len(chosen), -1), scan.vectors(chosen), atol=1e-5)
    expected = np.column_stack([scan.scores[chosen], scan.table(chosen)[:, 5:8]])
    np.testing.assert_allclose(apply_heads(stage, features), expected, atol=1e-5)


@every_feature_set
def test_splitting_into_tiles_changes_no_score(names, monkeypatch):
    cascade, pyramid = Cascade((random_stage(names),), Preset(step=1.7), 40), Pyramid(PHOTO)

    def scanned():
        found = cascade.run(pyramid, cascade.selector(-np.inf))[0]
        table = np.column_stack([found.windows.round(6), found.scores])
        return len(list(cascade.tiles(pyramid))), table[np.lexsort(table.T[::-1])]

    few, whole = scanned()
    monkeypatch.setattr(tiles, "_TILE", 5)
    many, split = scanned()
    assert many > 5 * few
    np.testing.assert_allclose(split, whole, atol=1e-5)


def test_a_mirrored_window_is_the_window_of_the_mirrored_photo():
    window, box = random_stage(RICH).window, np.array([[60.0, 50, 100, 130]])
    flipped = box.copy()
    flipped[:, [2, 0]] = PHOTO.shape[1] - box[:, [0, 2]]
    np.testing.assert_array_equal(
        region_features(window, Pyramid(PHOTO), window.regions(box, 1)[:, [2, 1, 0, 3]], 1),
        cut_features(window, Pyramid(PHOTO[:, ::-1]), flipped, 1),
    )
