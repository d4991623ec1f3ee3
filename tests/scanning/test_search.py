import numpy as np
import pytest

from detector.boxes import centres, ious, sizes
from detector.scanning.corrections import corrected, correction_towards
from detector.scanning.per_window import centred_window_score, every_window_score
from detector.scanning.presets import Preset
from detector.scanning.pyramid import Pyramid
from detector.scanning.search import Search
from detector.scanning.windows import cut_features
from tests.explanation.scenes import HEIGHT, KINDS, RICH, ring, ring_model, scene
from tests.scanning.stages import random_stage

PYRAMID = Pyramid(scene(ring(60, 100)))
STAGES = (random_stage(("fhog",)),)


def heights_scanned(low, high=np.inf, step=1.5):
    tiles = Search(STAGES, Preset(step), low, high).tiles(PYRAMID)
    return [tile.scale * STAGES[0].window.object_height for tile in tiles]


def test_the_least_and_greatest_height_skip_levels():
    assert heights_scanned(40) == pytest.approx([40, 60, 90, 135, 202.5])
    assert heights_scanned(60, 135) == pytest.approx([60, 90, 135])
    assert heights_scanned(60, 134) == pytest.approx([60, 90])
    assert heights_scanned(20, 20) == pytest.approx([20])
    assert heights_scanned(1000) == []


@pytest.mark.parametrize("height", [25, 40, 77])
def test_windows_are_a_cell_apart_and_reach_every_edge(height):
    windows = Search(STAGES, Preset(2), height, height).slide(PYRAMID, -np.inf).windows
    stride = height / STAGES[0].window.rows
    np.testing.assert_allclose(sizes(windows)[:, 1], height)
    xs, ys = (np.unique(axis.round(6)) for axis in centres(windows).T)
    assert len(windows) == len(xs) * len(ys)
    np.testing.assert_allclose(np.r_[np.diff(xs), np.diff(ys)], stride, atol=1e-5)
    assert windows.min(axis=0)[:2].max() <= 0
    assert (windows.max(axis=0)[2:] >= (PYRAMID.width, PYRAMID.height)).all()


def test_a_shift_adds_the_windows_in_between():
    plain, shifted = (
        Search(STAGES, Preset(2, (shift,)), 40, 40).slide(PYRAMID, -np.inf).windows
        for shift in [(0, 0), (0.5, 0.25)]
    )
    np.testing.assert_allclose(shifted, plain + np.array([4, 2, 4, 2]))


def test_the_floor_only_drops_what_scores_below_it():
    search = Search(STAGES, Preset(1.5), 40)
    every = search.run(PYRAMID, -np.inf)
    floor = np.sort(every.scores)[-50]
    np.testing.assert_array_equal(
        search.run(PYRAMID, floor).boxes, every[every.scores >= floor].boxes
    )


def test_corrected_boxes_keep_within_the_heights():
    found = Search(STAGES, Preset(1.2), 50, 60).run(PYRAMID, -np.inf)
    heights = sizes(found.boxes)[:, 1]
    assert not np.allclose(found.boxes, found.windows)
    assert 50 - 1e-9 <= heights.min() <= heights.max() <= 60 + 1e-9


def test_a_correction_leads_to_its_target():
    boxes = np.array([ring(50, 60), ring(10, 20, 100)])
    targets = np.array([ring(55, 52, 70), ring(4, 25, 90)])
    np.testing.assert_allclose(corrected(boxes, correction_towards(boxes, targets)), targets)


@pytest.mark.parametrize("count", [0, 1, 101])
def test_the_second_stage_scores_the_window_cut_around_each_box(count):
    last = random_stage(RICH)
    boxes = ring(*np.random.default_rng(0).uniform(30, 170, (3, count))).T
    found = Search((*STAGES, last), Preset(2), 1).rescore(PYRAMID, boxes)
    features = cut_features(last.window, PYRAMID, boxes)
    expected = (features * last.weights).sum(axis=(1, 2, 3), dtype=float) + last.bias
    assert found.scores == pytest.approx(expected, abs=1e-5)


def test_only_what_passes_the_gate_reaches_the_second_stage():
    stages = ring_model("two stages").stages
    best = Search(stages, Preset(1.2, gate=0), HEIGHT).run(PYRAMID, -np.inf).best_first()[:1]
    assert ious(best.boxes, ring(60, 100)[None]).item() > 0.7
    assert len(Search(stages, Preset(1.2, gate=9), HEIGHT).run(PYRAMID, -np.inf)) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_per_window_scores_tell_an_object_from_the_background(kind):
    model, crop = ring_model(kind), scene(ring(40, 64), size=(80, 128))
    empty = scene(size=(80, 128))
    assert centred_window_score(model, crop, 0.5) > 1
    assert centred_window_score(model, empty, 0.5) < -1
    assert every_window_score(model, empty).max() < -0.5
    assert every_window_score(model, crop).max() > 0
