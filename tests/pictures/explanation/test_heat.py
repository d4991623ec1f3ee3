import numpy as np
import pytest

from detector.detection.scanning.candidates import Candidates
from detector.pictures.explanation.scan import heat_map
from tests.pictures.explanation.scenes import ring, ring_model, scan_of, scene

MODEL = ring_model("dalal")


def test_each_place_has_the_best_score_of_the_windows_centred_there():
    random = np.random.default_rng(1)
    x, y, heights = random.uniform([-9, -9, 20], [60, 45, 99], (40, 3)).T
    windows, scores = ring(x, y, heights).T, random.normal(size=40)
    found = Candidates.at(windows, scores)
    heat = heat_map([found[:25], found[25:]], 1 / 8, (50, 35))
    rows, columns = np.mgrid[:35, :50, :1][:2] + 0.5
    reach = heights / 16 + 0.5
    near = (np.abs(columns - x) < reach) & (np.abs(rows - y) < reach)
    expected = np.where(near.any(axis=2), np.where(near, scores, -9).max(axis=2), np.nan)
    np.testing.assert_array_equal(heat, expected)


def test_the_hottest_place_of_a_wide_photo_is_the_detection():
    scan = scan_of(MODEL, scene(ring(1000, 60, 80), size=(1280, 130)))
    (heat,) = scan.heat_maps()
    assert np.nanmax(heat) == scan.detections.scores[0]
    assert 2 * np.argwhere(heat == np.nanmax(heat)).mean(axis=0) == pytest.approx([60, 1000], abs=6)
