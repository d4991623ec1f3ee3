from dataclasses import replace

import numpy as np
import pytest

from detector import Detector, explain
from detector.pictures.explanation.explanation import MOST_DETECTIONS, explanation_of
from tests.detection.model.kernels import with_kernel
from tests.pictures.explanation.scenes import KINDS, ring, ring_model, scan_of, scene

RINGS = scene(ring(14, 50), ring(150, 110, 130), broken=[ring(70, 150, 75)])


def with_corrections(model):
    shift = np.array([0.03, -0.02, 0.04])
    stages = [replace(stage, box_bias=shift) for stage in model.stages]
    return replace(model, stages=tuple(stages))


@pytest.mark.parametrize("preset", ["fast", "accurate"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_parts_and_the_bias_add_up_to_the_score_that_detect_reports(kind, preset):
    model = with_corrections(ring_model(kind))
    found = Detector(model, preset=preset, threshold=-0.5).detect(RINGS)
    windows = explanation_of(scan_of(model, RINGS, preset, -0.5)).windows.values()
    assert len(found) >= 3
    for evidence, score in zip(windows, found.scores[:MOST_DETECTIONS], strict=True):
        stage = model.stages[-1]
        by_label = sum(cells.sum() for cells in evidence.by_label().values())
        assert stage.bias + evidence.baseline + by_label == pytest.approx(score, abs=1e-4)
        assert stage.bias + (stage.weights * evidence.features).sum() == pytest.approx(
            score, abs=1e-4
        )


def kernel_model(gate, **changes):
    first, last = (model := ring_model("two stages")).stages
    last = with_kernel(last, gate)
    return replace(model, stages=(first, replace(last, kernel=replace(last.kernel, **changes))))


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_the_kernel_stage_is_part_of_the_sum_where_it_looked(preset):
    model = kernel_model(gate=0, bias=3.0)
    found = Detector(model, preset=preset, threshold=-3).detect(RINGS)
    windows = list(explanation_of(scan_of(model, RINGS, preset, -3)).windows.values())
    assert {"kernel stage" in evidence.sums() for evidence in windows} == {True, False}
    assert [each.score for each in windows] == pytest.approx(found.scores[: len(windows)], abs=1e-3)
    assert all(bool(np.any(each.kernel_parts)) == bool(each.added) for each in windows)


def test_a_miss_that_the_kernel_stage_caused_is_put_down_to_it():
    box, model = ring(60, 100), kernel_model(gate=-1, bias=-9.0)
    verdict, advice = explanation_of(scan_of(model, scene(box)), box).summary
    assert "the kernel stage took away" in verdict and advice.startswith("--linear finds it")
    titles = [axes.get_title() for axes in explain(scene(box), model, box=box).axes]
    assert "kernel stage" in titles
    assert explain(scene(box), model, box=box, linear=True).subfigs[0].get_suptitle()[:5] == "Found"


def test_a_missing_piece_costs_evidence_where_it_is_missing():
    whole, broken = ring(60, 100), ring(170, 100)
    scan = scan_of(ring_model("rich"), scene(whole, broken=[broken]))
    lost = (scan.evidence_around(whole).parts - scan.evidence_around(broken).parts).sum(axis=2)
    row, column = np.unravel_index(lost.argmax(), lost.shape)
    assert row <= 4 and column >= 3  # the gap is at the upper right


def test_a_blank_photo_holds_no_evidence_either_way():
    evidence = scan_of(ring_model("rich"), np.full((150, 150), 99, np.uint8)).evidence_around(
        ring(70, 70)
    )
    assert np.abs(evidence.parts).max() < 1e-5 < abs(evidence.baseline)


def test_a_crowd_is_cut_short_with_a_note():
    rings = [ring(30 + 50 * x, 50 + 90 * y) for x in range(7) for y in range(2)]
    explanation = explanation_of(scan_of(ring_model("dalal"), scene(*rings, size=(360, 190))))
    assert len(explanation.windows) == MOST_DETECTIONS
    assert "14 detections" in explanation.summary[0] and "--box" in explanation.summary[1]
