from dataclasses import replace

import numpy as np
import pytest

from detector.base.boxes import centres, ious, sizes
from detector.detection.scanning.candidates import Candidates, corrected, correction_towards
from detector.detection.scanning.cascade import Cascade, Selector
from detector.detection.scanning.presets import Preset, preset_for
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.detection.scanning.tiles import Region
from detector.training.evaluation.per_window import centred_window_score, every_window_score
from tests.detection.model.kernels import gates, plainly_added, with_kernel
from tests.detection.scanning.stages import random_stage
from tests.pictures.explanation.scenes import HEIGHT, KINDS, RICH, ring, ring_model, scene

PYRAMID = Pyramid(scene(ring(60, 100)))
STAGES = (random_stage(("fhog",)),)


def run(cascade, lowest=-np.inf, regions=None):
    selector = Selector(cascade.preset, lowest if len(cascade.stages) == 1 else cascade.preset.gate)
    return cascade.run(PYRAMID, selector, cascade.tiles(PYRAMID, regions))


def heights_scanned(low, high=np.inf, step=1.5):
    tiles = Cascade(STAGES, Preset(step), low, high).tiles(PYRAMID)
    return [tile.scale * STAGES[0].window.object_height for tile in tiles]


def test_the_least_and_greatest_height_skip_levels():
    assert heights_scanned(40) == pytest.approx([40, 60, 90, 135, 202.5])
    assert heights_scanned(60, 135) == pytest.approx([60, 90, 135])
    assert heights_scanned(60, 134) == pytest.approx([60, 90])
    assert heights_scanned(20, 20) == pytest.approx([20])
    assert heights_scanned(1000) == []


@pytest.mark.parametrize("height", [25, 40, 77])
def test_windows_are_a_cell_apart_and_reach_every_edge(height):
    windows = run(Cascade(STAGES, Preset(2), height, height))[-1].windows
    stride = height / STAGES[0].window.rows
    np.testing.assert_allclose(sizes(windows)[:, 1], height)
    xs, ys = (np.unique(axis.round(6)) for axis in centres(windows).T)
    assert len(windows) == len(xs) * len(ys)
    np.testing.assert_allclose(np.r_[np.diff(xs), np.diff(ys)], stride, atol=1e-5)
    assert windows.min(axis=0)[:2].max() <= 0
    assert (windows.max(axis=0)[2:] >= (PYRAMID.width, PYRAMID.height)).all()


def test_a_shift_adds_the_windows_in_between():
    plain, shifted = (
        run(Cascade(STAGES, Preset(2, (shift,)), 40, 40))[-1].windows
        for shift in [(0, 0), (0.5, 0.25)]
    )
    np.testing.assert_allclose(shifted, plain + np.array([4, 2, 4, 2]))


def test_the_floor_only_drops_what_scores_below_it():
    cascade = Cascade(STAGES, Preset(1.5), 40)
    every = run(cascade)[-1]
    floor = np.sort(every.scores)[-50]
    np.testing.assert_array_equal(run(cascade, floor)[-1].boxes, every[every.scores >= floor].boxes)


def test_the_heights_limit_the_scan_but_a_box_has_its_own_size():
    smaller = replace(
        STAGES[0], box_weights=0 * STAGES[0].box_weights, box_bias=np.log([1, 1, 0.8])
    )
    (found,) = run(Cascade((smaller,), Preset(1.2), 50, 55))
    np.testing.assert_allclose(sizes(found.windows)[:, 1], 50)
    np.testing.assert_allclose(sizes(found.boxes)[:, 1], 40)


def test_a_correction_leads_to_its_target():
    boxes = np.array([ring(50, 60), ring(10, 20, 100)])
    targets = np.array([ring(55, 52, 70), ring(4, 25, 90)])
    np.testing.assert_allclose(corrected(boxes, correction_towards(boxes, targets)), targets)


@pytest.mark.parametrize("count", [0, 1, 101])
def test_the_second_stage_scores_the_window_cut_around_each_box(count):
    last = random_stage(RICH)
    boxes = ring(*np.random.default_rng(0).uniform(30, 170, (3, count))).T
    cascade = Cascade((*STAGES, last), Preset(2, spacing=1), 1)
    found = cascade.rescore(
        PYRAMID, cascade.selector(-np.inf), Candidates.at(boxes, -np.arange(count) / 200)
    )
    features = cut_features(last.window, PYRAMID, boxes)
    expected = (features * last.weights).sum(axis=(1, 2, 3), dtype=float) + last.bias
    assert found.scores == pytest.approx(expected, abs=1e-5)


def test_only_what_passes_the_gate_reaches_the_second_stage():
    stages = ring_model("two stages").stages
    best = run(Cascade(stages, Preset(1.2, gate=0), HEIGHT))[-1].best_first()[:1]
    assert ious(best.boxes, ring(60, 100)[None]).item() > 0.7
    assert len(run(Cascade(stages, Preset(1.2, gate=9), HEIGHT))[-1]) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_per_window_scores_tell_an_object_from_the_background(kind):
    model, crop = ring_model(kind), scene(ring(40, 64), size=(80, 128))
    empty = scene(size=(80, 128))
    assert centred_window_score(model, crop, 0.5) > 1
    assert centred_window_score(model, empty, 0.5) < -1
    assert every_window_score(model, empty).max() < -0.5
    assert every_window_score(model, crop).max() > 0


def shifted(stage, x):
    """The stage, with a correction that always moves its box to the right."""
    return replace(stage, box_weights=0 * stage.box_weights, box_bias=np.array([x, 0, 0]))


def test_a_promising_window_is_cut_again_at_its_corrected_box():
    first, last = ring_model("two stages").stages
    stages, beside = (first, shifted(last, 0.1)), np.array([ring(60 - 0.1 * HEIGHT, 100)])

    def judged(retry):
        cascade = Cascade(stages, Preset(2, retry=retry), HEIGHT)
        return cascade.rescore(
            PYRAMID, cascade.selector(-np.inf), Candidates.at(beside, np.ones(1))
        )

    (once,) = judged(np.inf).scores
    assert len(judged(once + 0.01)) == 1
    twice = judged(once - 0.01)
    np.testing.assert_allclose(twice.windows, [beside[0], ring(60, 100)])
    assert twice.scores[0] == once < twice.scores[1] - 0.5


@pytest.mark.parametrize("name", ["fast", "balanced", "accurate"])
def test_the_kernel_stage_adds_to_every_score_that_passes_its_stored_gate(name):
    first, last = ring_model("two stages").stages
    first = replace(first, gates=gates(-20))
    gate = np.quantile(run(Cascade((first, last), Preset(2, gate=-20), HEIGHT))[-1].scores, 0.9)
    stages = first, with_kernel(shifted(last, 0.02), gate)
    preset = preset_for(name, stages)
    assert (preset.gate, preset.kernel_gate) == (gates(-20)[name], gates(gate)[name])
    found = run(Cascade(stages, preset, HEIGHT))[-1]
    features = cut_features(last.window, PYRAMID, found.windows)
    linear = (features * last.weights).sum(axis=(1, 2, 3)) + last.bias
    passed = linear >= preset.kernel_gate
    added = [plainly_added(stages[1].kernel, each) for each in features]
    assert passed.any() and not passed.all()
    np.testing.assert_allclose(found.scores, linear + passed * added, atol=5e-3)

    ceiling = np.median(np.compress(passed, added))
    capped = run(Cascade(stages, replace(preset, kernel_ceiling=ceiling, retry=np.inf), HEIGHT))[-1]
    expected = linear + passed * np.minimum(added, ceiling)
    np.testing.assert_allclose(capped.scores, expected[: len(capped)], atol=5e-3)


@pytest.mark.parametrize("seed", range(8))
def test_regions_give_their_share_of_the_whole_scan_once(seed):
    random = np.random.default_rng(seed)
    cascade = Cascade((random_stage(RICH, 4),), Preset(1.3, ((0, 0), (0.5, 0.5))), 20)
    corners, lows = random.uniform(-20, 200, (4, 2)), random.uniform(20, 60, 4)
    boxes = np.hstack([corners, corners + random.uniform(5, 60, (4, 2))])
    regions = [Region(tuple(box), low, 1.5 * low) for box, low in zip(boxes, lows, strict=True)]
    whole, part = run(cascade)[0], run(cascade, regions=regions)[0]
    scores = dict(zip(map(tuple, whole.windows.round(4)), whole.scores, strict=True))
    keys = list(map(tuple, part.windows.round(4)))
    assert len(set(keys)) == len(keys) < len(whole) / 2
    np.testing.assert_allclose(part.scores, [scores[key] for key in keys], atol=1e-4)
    middle, heights = centres(whole.windows)[:, None], sizes(whole.windows)[:, 1:]
    inside = ((boxes[:, :2] <= middle) & (middle <= boxes[:, 2:])).all(axis=2)
    asked = (inside & (lows <= heights) & (heights <= 1.5 * lows)).any(axis=1)
    assert asked.any() and set(map(tuple, whole.windows[asked].round(4))) <= set(keys)
    assert not len(run(cascade, regions=[])[0])
